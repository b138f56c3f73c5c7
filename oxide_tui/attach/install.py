"""Our hooks in each agent's user-level settings: putting them in, taking them out, and finding them."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from oxide_tui.attach.agents import adapter_of
from oxide_tui.attach.jsontext import JsonText
from oxide_tui.config.folders import write_private
from oxide_tui.errors import OxideError, Refused
from oxide_tui.system.processes import why_it_fails

_MODULE = "oxide_tui.attach.hook"
_OURS = re.compile(rf"{re.escape(_MODULE)}|^\S*\boxide(-tui)?['\"]? hook \w+$")
_OUR_STATUS_LINE = re.compile(r"('[^']*'|\S+) -P -E -m oxide_tui status --line 2>/dev/null")


class SettingsChange(Struct, frozen=True):
    """A file's text now and as it should be; None where there is no file."""

    file: Path
    old: str | None
    new: str | None

    def make(self) -> None:
        if self.new is None:
            self.file.unlink(missing_ok=True)
        else:
            write_private(self.file, self.new)


def settings_file(agent: str) -> Path:
    adapter = adapter_of(agent)
    return Path(adapter.folder(), adapter.hooks_file)


def has_own_file(agent: str) -> bool:
    return adapter_of(agent).own_file([]) is not None


def attaching(agent: str, *, status_line: bool = False) -> SettingsChange:
    """Work out the change to the file of hooks. A status line of ours that is there already is renewed."""
    file = settings_file(agent)
    old = read_text(file)
    if (text := adapter_of(agent).own_file(hook_command(agent))) is None:
        text = _with_hooks(agent, file, old, _groups(agent))
        return SettingsChange(file, old, _with_status_line(agent, file, text, wanted=status_line or None))
    if old is not None and _MODULE not in old:
        raise Refused(f"{file} is not a plugin of ours, so it was left alone. Rename it, and try again.")
    return SettingsChange(file, old, text)


def detaching(agent: str) -> SettingsChange:
    file = settings_file(agent)
    old = read_text(file)
    if has_own_file(agent):
        return SettingsChange(file, old, None if _MODULE in (old or "") else old)
    return SettingsChange(
        file, old, _with_status_line(agent, file, _with_hooks(agent, file, old, {}), wanted=False)
    )


def hooked_python(agent: str) -> str:
    """Return the Python that the installed hooks start, or nothing if that cannot be told."""
    if has_own_file(agent):
        found = re.search(r"(?m)^const COMMAND = (.*)$", read_text(settings_file(agent)) or "")
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(found[1])[0]) if found else ""
        return ""
    settings = read_settings(agent)
    for event, number, place in our_hooks(settings):
        group = settings["hooks"][event][number]
        with suppress(ValueError):
            return shlex.split(str((group["hooks"][place] if place >= 0 else group)["command"]))[0]
    return ""


def oxide_command(*arguments: str) -> str:
    """Word a shell command that runs this copy of oxide, whatever the PATH."""
    return shlex.join([sys.executable, "-P", "-E", "-m", "oxide_tui", *arguments])


def check_command() -> None:
    """A hook fails in silence, so find out now whether it can start."""
    if why_it_fails(_python(f"import {_MODULE}")):
        raise OxideError(
            f"The hooks would not start: {sys.executable} does not find oxide without PYTHONPATH. "
            "Install it with `uv tool install` or `pipx install`, and attach from there."
        )


def read_settings(agent: str) -> dict[str, Any]:
    file = settings_file(agent)
    settings: dict[str, Any] = _parsed(agent, file, read_text(file)).data()
    return settings


def our_hooks(settings: dict[str, Any]) -> Iterator[tuple[str, int, int]]:
    """Yield each one's event, the number of its group, and its number in that, or -1 if it has no group."""
    for event, groups in settings.get("hooks", {}).items():
        for number, group in enumerate(groups if isinstance(groups, list) else []):
            if isinstance(group, dict) and _OURS.search(str(group.get("command"))):
                yield event, number, -1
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
    adapter = adapter_of(agent)
    return {event: adapter.hook_entry(kind, command) for event, kind in adapter.events.items()}


def _with_hooks(agent: str, file: Path, old: str | None, wanted: dict[str, dict[str, Any]]) -> str | None:
    """The settings with `wanted` as our only hooks. Groups stay in place: Codex trusts each by its number."""
    document = _parsed(agent, file, old)
    if not wanted and not any(our_hooks(document.data())):
        return old
    missing = dict(wanted)
    for key, value in (adapter_of(agent).required_settings or {}).items() if wanted else ():
        if key not in document.data():
            document.add((), value, key)
    for event, number, place in reversed(list(our_hooks(document.data()))):
        group = document.data()["hooks"][event][number]
        if place >= 0 and len(group["hooks"]) > 1:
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


def _with_status_line(agent: str, file: Path, text: str | None, *, wanted: bool | None) -> str | None:
    """Add or remove our status line, or with None only renew it. The user's own is never touched."""
    if not adapter_of(agent).has_status_line:
        return text
    document = _parsed(agent, file, text)
    line = {"type": "command", "command": f"{oxide_command('status', '--line')} 2>/dev/null"}
    present = document.data().get("statusLine")
    is_ours = isinstance(present, dict) and _OUR_STATUS_LINE.fullmatch(str(present.get("command")))
    if is_ours and wanted is False:
        document.remove(("statusLine",))
    elif is_ours:
        document.replace(("statusLine", "command"), line["command"])
    elif wanted and "statusLine" in document.data():
        raise Refused(
            f"{file} has a status line of your own, so nothing was changed. "
            "To show ours in it, have its command also run `oxide status --line`."
        )
    elif wanted:
        document.add((), line, "statusLine")
    else:
        return text
    return document.text


def read_text(file: Path) -> str | None:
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
        document = JsonText(text or "", comments=adapter_of(agent).allows_comments)
    except (ValueError, RecursionError) as error:
        raise _unreadable(file, f"it is not JSON: {error}") from error
    settings = document.data()
    if not isinstance(settings, dict) or not isinstance(hooks := settings.get("hooks", {}), dict):
        raise _unreadable(file, "it, or `hooks` in it, is not an object")
    for event in adapter_of(agent).events:
        if not isinstance(hooks.get(event, []), list):
            raise _unreadable(file, f"`hooks.{event}` is not a list")
    return document


def _unreadable(file: Path, cause: str) -> Refused:
    return Refused(f"{file} was left alone, because {cause}. Mend it, and try again.")
