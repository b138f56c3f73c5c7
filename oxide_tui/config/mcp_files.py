"""The files that name servers: the user's own, and those that a repository keeps for other agents."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oxide_tui.base.text import one_line
from oxide_tui.config.files import text_of
from oxide_tui.config.folders import config_folder, write_private
from oxide_tui.config.mcp_entries import McpServerEntry, read_entry
from oxide_tui.errors import OxideError

_KEY = "mcpServers"
_MOST_SERVERS = 50  # in one file
# Each file's key, and how it names a variable that may be unset.
_IN_A_REPOSITORY = {
    ".mcp.json": (_KEY, r"\$\{env:(\w+)\}"),
    ".codex/config.toml": ("mcp_servers", ""),
    ".gemini/settings.json": (_KEY, r"\$\{(\w+)\}|\$(\w+)"),
    **{
        f"{folder}opencode.{suffix}": ("mcp", r"\{env:(\w+)\}")
        for folder in (".opencode/", "")
        for suffix in ("json", "jsonc")
    },
}
_STRING = r'("(?:\\.|[^"\\])*+"?)'
_NOT_JSON = (r"//.*|/\*[\s\S]*?(?:\*/|\Z)", r",(?=\s*[}\]])")  # comments, then last commas


def user_file() -> Path:
    return config_folder() / "mcp.json"


def find_entries(root: Path, workspace: Path) -> tuple[dict[str, McpServerEntry], list[str]]:
    """Return the configured servers by name, and warnings.

    Of two with the same name the user's wins, or else the nearest file's.
    """
    entries: dict[str, McpServerEntry] = {}
    warnings = []
    for file, blank, key, variable in _files(root, workspace):
        try:
            servers = _servers_in(_parsed(file), key, file)
        except OxideError as error:
            warnings.append(f"{error} Its MCP servers are left out.")
            continue
        for name, written in servers.items():
            try:
                if not (name.isprintable() and 0 < len(name) <= 100):
                    raise ValueError("its name is empty, too long or not printable")
                written = _respelled(written, variable) if variable else written
                if entry := read_entry(
                    McpServerEntry(name, blank.source, blank.folder, blank.proposed), written
                ):
                    entries.setdefault(name, entry)
            except (ValueError, RecursionError) as error:
                warnings.append(
                    f"The MCP server {one_line(name, 60)} in {blank.source} is left out: {error}."
                )
    return entries, warnings


def stored_names() -> list[str]:
    return [*_servers_in(_parsed(user_file()), _KEY, user_file())]


def store(name: str, written: dict[str, Any] | None) -> None:
    """Put an entry in the user's file, or remove it if `written` is None."""
    document = _parsed(user_file())
    servers = _servers_in(document, _KEY, user_file())
    servers = {each: entry for each, entry in (servers | {name: written}).items() if entry is not None}
    rest = document if _KEY in document else {}
    write_private(user_file(), json.dumps(rest | {_KEY: servers}, indent=2) + "\n")


def _files(root: Path, workspace: Path) -> Iterator[tuple[Path, McpServerEntry, str, str]]:
    yield user_file(), McpServerEntry("", str(user_file()), workspace, proposed=False), _KEY, ""
    for folder in (each for each in (workspace, *workspace.parents) if each.is_relative_to(root)):
        for name, (key, variable) in _IN_A_REPOSITORY.items():
            source = str((folder / name).relative_to(root))
            yield folder / name, McpServerEntry("", source, folder, proposed=True), key, variable


def _parsed(file: Path) -> Any:
    text = text_of(file).removeprefix("\ufeff")
    try:
        if file.suffix == ".toml":
            return tomllib.loads(text)
        for extra in _NOT_JSON:
            text = re.sub(f"{_STRING}|{extra}", lambda found: found[1] or "\n" * found[0].count("\n"), text)
        return json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise OxideError(f"{file} cannot be parsed: {error}. Fix or remove it.") from error


def _servers_in(document: Any, key: str, file: Path) -> dict[str, Any]:
    servers = document
    if isinstance(document, dict):
        # A plugin's file has its servers at the top, and VS Code's under `servers`.
        otherwise = document.get("servers", document) if file.name.endswith("mcp.json") else {}
        servers = document.get(key, otherwise)
    if not isinstance(servers, dict):
        raise OxideError(f"{file} has no object under `{key}`. Fix or remove it.")
    if len(servers) > _MOST_SERVERS:
        raise OxideError(f"{file} names more than {_MOST_SERVERS} servers. Remove some.")
    return servers


def _respelled(written: Any, variable: str) -> Any:
    text = json.dumps(written, ensure_ascii=False)
    if unread := re.search(r"\{file:|\$\{input:", text):
        raise ValueError(f"`{unread[0]}…}}` is not read. Use a variable")
    return json.loads(re.sub(variable, lambda found: f"${{{found[found.lastindex or 0]}:-}}", text))
