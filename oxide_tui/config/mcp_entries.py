"""Parses one MCP server's entry, in the format of any of the agents."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.base.text import is_address, one_line
from oxide_tui.errors import OxideError

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]{0,2000}))?\}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_TYPES = ("stdio", "local", "http", "streamable-http", "streamableHttp", "remote", "sse")


class McpServerEntry(Struct, frozen=True):
    name: str
    source: str  # the file, as the user is shown it
    folder: Path  # where its program starts, and `cwd` from
    proposed: bool  # by the repository, so that it needs the user's consent
    command: tuple[str, ...] = ()
    cwd: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    sse: bool = False  # the transport that came before streamable HTTP
    only: tuple[str, ...] | None = None  # the tools to offer
    without: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.url or shlex.join(self.command)

    @property
    def terms(self) -> tuple[str, str]:
        """The name and text under which consent is stored: all that decides what runs and what is sent."""
        lines = [
            shlex.join(self.command or [self.url]),
            *([f"in {shlex.quote(self.cwd)}"] if self.cwd else []),
            *(f"with {shlex.join([*pair])}" for pair in self.variables.items()),
            *(f"sending {shlex.join([*pair])}" for pair in self.headers.items()),
        ]
        return f"{self.source}: {self.name}", "\n".join(lines)

    @property
    def signs_in(self) -> bool:
        """Whether we handle OAuth: the server has a URL and no `Authorization` header of its own."""
        return bool(self.url) and "authorization" not in map(str.lower, self.headers)

    def offers(self, tool: str) -> bool:
        return tool not in self.without and (self.only is None or tool in self.only)

    def filled(self) -> "McpServerEntry":
        """Return a copy with each `${NAME}` and `${NAME:-default}` replaced.

        An error's message is worded to follow the server's name.
        """
        known = {"CLAUDE_PROJECT_DIR": str(self.folder), **os.environ}

        def value(found: re.Match[str]) -> str:
            if found[2] is None and found[1] not in known:
                raise OxideError(f"needs the variable {found[1]}. Set it, and start oxide again.")
            return known.get(found[1]) or found[2] or ""

        def fill(text: str) -> str:
            return _VARIABLE.sub(value, text)

        entry = replace(
            self,
            command=tuple(map(fill, self.command)),
            folder=self.folder / fill(self.cwd),
            cwd="",
            variables={name: fill(text) for name, text in self.variables.items()},
            url=fill(self.url),
            headers={name: fill(text).strip() for name, text in self.headers.items()},
        )
        if self.url and not is_address(entry.url):
            raise OxideError(f"has no http:// or https:// address. Fix it in {self.source}.")
        for name, text in entry.headers.items():
            if not (text.isascii() and text.isprintable()):
                raise OxideError(f"has a line break or other than ASCII in its header {name}. Fix the value.")
        return entry


def read_entry(blank: McpServerEntry, written: Any) -> McpServerEntry | None:
    """Parse a server's entry, or return None if it is switched off. Raises `ValueError`.

    One parser serves all the agents, since no two give the same key different meanings.
    """
    if not isinstance(written, dict):
        raise ValueError("it is no object")
    if written.get("enabled") is False or written.get("disabled") is True:
        return None
    given = {key: value for key, value in written.items() if value is not None}
    if (kind := given.get("type", "stdio")) not in _TYPES:
        raise ValueError(f"its type, {one_line(str(kind), 40)}, is none of stdio, http and sse")
    only = _words(given, "includeTools", "enabled_tools")
    entry = replace(
        blank,
        only=only if {"includeTools", "enabled_tools"} & given.keys() else None,
        without=_words(given, "excludeTools", "disabled_tools"),
    )
    if url := _text(given, "httpUrl") or _text(given, "url"):
        headers = _table(given, "headers", "http_headers")
        headers |= {name: f"${{{each}:-}}" for name, each in _table(given, "env_http_headers").items()}
        if token := _text(given, "bearer_token_env_var"):
            headers["Authorization"] = f"Bearer ${{{token}}}"
        if not all(map(_HEADER_NAME.fullmatch, headers)):
            raise ValueError("a header's name holds a space or a sign that none may have")
        looks_older = kind in ("stdio", "remote") and url.partition("?")[0].rstrip("/").endswith("/sse")
        return replace(entry, url=url, headers=headers, sse=kind == "sse" or looks_older)
    command = _words(given, "command")
    if not (command and command[0]):
        raise ValueError("it has neither `command` nor `url`")
    variables = {name: f"${{{name}:-}}" for name in _words(given, "env_vars") if name in os.environ}
    variables |= _table(given, "env", "environment")
    return replace(
        entry, command=command + _words(given, "args"), cwd=_text(given, "cwd"), variables=variables
    )


def _scalar(value: Any, key: str) -> str:
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise ValueError(f"`{key}` holds something that is not text")
    str(value).encode()  # JSON can spell half a character
    return str(value).lower() if isinstance(value, bool) else str(value)


def _text(given: dict[str, Any], key: str) -> str:
    return _scalar(given.get(key, ""), key)


def _words(given: dict[str, Any], *keys: str) -> tuple[str, ...]:
    lists = {
        key: given[key] if isinstance(given[key], list) else [given[key]] for key in keys if key in given
    }
    return tuple(_scalar(word, key) for key, words in lists.items() for word in words)


def _table(given: dict[str, Any], *keys: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for key in keys:
        if not isinstance(table := given.get(key) or {}, dict):
            raise ValueError(f"`{key}` is no object")
        found |= {_scalar(name, key): _scalar(value, key) for name, value in table.items()}
    return found
