"""Our hooks in each agent's user-level settings: putting them in, taking them out, and finding them."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from msgspec import Struct

from oxide_tui.attach.jsontext import JsonText
from oxide_tui.attach.tools import EVENTS, READING
from oxide_tui.calls.spool import HOOK_PATIENCE
from oxide_tui.config.folders import write_private
from oxide_tui.errors import OxideError, Refused

TITLES = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI", "opencode": "OpenCode"}

_MODULE = "oxide_tui.attach.hook"
_OURS = re.compile(rf"{re.escape(_MODULE)}|^\S*\boxide(-tui)?['\"]? hook \w+$")
# Codex's patterns have no lookahead. This is any name that does not start with list_, read_ or view_.
_CODEX_MATCHER = (
    "^([^lrv]|l([^i]|i([^s]|s([^t]|t[^_])))|r([^e]|e([^a]|a([^d]|d[^_])))|v([^i]|i([^e]|e([^w]|w[^_])))"
    "|.{0,4}$)"
)


class Change(Struct, frozen=True):
    """A file's text now and as it should be; None where there is no file."""

    file: Path
    old: str | None
    new: str | None

    def make(self) -> None:
        if self.new is None:
            self.file.unlink()
        else:
            write_private(self.file, self.new)


def settings_file(agent: str) -> Path:
    def named(variable: str, otherwise: Path) -> Path:
        return Path(os.environ.get(variable) or otherwise).absolute()

    home = Path.home()
    return {
        "claude": named("CLAUDE_CONFIG_DIR", home / ".claude") / "settings.json",
        "codex": named("CODEX_HOME", home / ".codex") / "hooks.json",
        "gemini": named("GEMINI_CLI_HOME", home) / ".gemini/settings.json",
        "opencode": named("OPENCODE_CONFIG_DIR", named("XDG_CONFIG_HOME", home / ".config") / "opencode")
        / "plugins/oxide.js",
    }[agent]


def attaching(agent: str) -> Change:
    file = settings_file(agent)
    old = _read(file)
    if agent != "opencode":
        return Change(file, old, _with_hooks(agent, file, old, _groups(agent)))
    if old is not None and _MODULE not in old:
        raise Refused(f"{file} is not a plugin of ours, so it was left alone. Rename it, and try again.")
    plugin = resources.files(__package__).joinpath("opencode.js").read_text(encoding="utf-8")
    plugin = plugin.replace("__READING__", json.dumps(READING[agent]))
    return Change(file, old, plugin.replace("__COMMAND__", json.dumps(hook_command(agent))))


def detaching(agent: str) -> Change:
    file = settings_file(agent)
    old = _read(file)
    if agent == "opencode":
        return Change(file, old, None if _MODULE in (old or "") else old)
    return Change(file, old, _with_hooks(agent, file, old, {}))


def check_command() -> None:
    """A hook fails in silence, so find out now whether it can start."""
    try:
        subprocess.run(
            _python(f"import {_MODULE}"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise OxideError(
            f"The hooks would not start: {sys.executable} does not find oxide without PYTHONPATH. "
            "Install it with `uv tool install` or `pipx install`, and attach from there."
        ) from error


def read_settings(agent: str) -> dict[str, Any]:
    file = settings_file(agent)
    settings: dict[str, Any] = _parsed(agent, file, _read(file)).data()
    return settings


def our_hooks(settings: dict[str, Any]) -> Iterator[tuple[str, int, int]]:
    """The event, and the numbers of the group and of the hook in it."""
    for event, groups in settings.get("hooks", {}).items():
        for number, group in enumerate(groups if isinstance(groups, list) else []):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for place, hook in enumerate(hooks if isinstance(hooks, list) else []):
                if isinstance(hook, dict) and _OURS.search(str(hook.get("command"))):
                    yield event, number, place


def _python(code: str) -> list[str]:
    """-P and -E: no module of the repository, or on the agent's PYTHONPATH, stands in for one of ours."""
    return [sys.executable, "-P", "-E", "-c", code]


def hook_command(agent: str) -> list[str]:
    return _python(f'from {_MODULE} import main; main("{agent}")')


def _groups(agent: str) -> dict[str, dict[str, Any]]:
    # With oxide uninstalled, the agent must neither stop nor show an error at each call.
    command = f"{shlex.join(hook_command(agent))} 2>/dev/null || true"
    matcher = _CODEX_MATCHER if agent == "codex" else f"^(?!({'|'.join(READING[agent])})$)"
    groups: dict[str, dict[str, Any]] = {}
    for event, kind in EVENTS[agent].items():
        # Codex warns of more than 3 seconds there.
        seconds = 3 if agent == "codex" and kind in ("abort", "end") else int(HOOK_PATIENCE) + 15
        timeout = seconds * 1000 if agent == "gemini" else seconds
        hook = {"type": "command", "command": command, "timeout": timeout}
        named = {"name": "oxide"} if agent == "gemini" else {}  # or it shows the command while that runs
        groups[event] = ({"matcher": matcher} if kind in ("before", "after") else {}) | {
            "hooks": [named | hook]
        }
    return groups


def _with_hooks(agent: str, file: Path, old: str | None, wanted: dict[str, dict[str, Any]]) -> str | None:
    """The settings with `wanted` as our only hooks. Groups stay in place: Codex trusts each by its number."""
    document = _parsed(agent, file, old)
    if not wanted and not any(our_hooks(document.data())):
        return old
    missing = dict(wanted)
    for event, number, place in reversed(list(our_hooks(document.data()))):
        group = document.data()["hooks"][event][number]
        if len(group["hooks"]) > 1:
            document.remove(("hooks", event, number, "hooks", place))
        elif event not in missing:
            document.remove(("hooks", event, number))
            if document.is_blank(("hooks", event)):
                document.remove(("hooks", event))
        elif missing.pop(event) != group:
            document.replace(("hooks", event, number), wanted[event])
    if "hooks" not in document.data():
        document.add((), {event: [group] for event, group in missing.items()}, "hooks")
        return document.text
    for event, group in missing.items():
        if event in document.data()["hooks"]:
            document.add(("hooks", event), group)
        else:
            document.add(("hooks",), [group], event)
    if document.is_blank(("hooks",)):
        document.remove(("hooks",))
    return document.text


def _read(file: Path) -> str | None:
    if not file.exists():
        return None
    if not file.is_file():
        raise _unreadable(file, "it is not a file")
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise _unreadable(file, "it is not UTF-8") from error


def _parsed(agent: str, file: Path, text: str | None) -> JsonText:
    if not (text or "").strip("\ufeff \t\r\n"):
        text = "{}\n"
    try:
        document = JsonText(text or "", comments=agent == "gemini")
    except (ValueError, RecursionError) as error:
        raise _unreadable(file, f"it is not JSON: {error}") from error
    settings = document.data()
    if not isinstance(settings, dict) or not isinstance(hooks := settings.get("hooks", {}), dict):
        raise _unreadable(file, "it, or `hooks` in it, is not an object")
    for event in EVENTS[agent]:
        if not isinstance(hooks.get(event, []), list):
            raise _unreadable(file, f"`hooks.{event}` is not a list")
    return document


def _unreadable(file: Path, cause: str) -> Refused:
    return Refused(f"{file} was left alone, because {cause}. Mend it, and try again.")
