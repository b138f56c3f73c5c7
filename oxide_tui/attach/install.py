"""Our hooks in each agent's user-level settings: putting them in, taking them out, and finding them."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from oxide_tui.attach.agents import adapter_of
from oxide_tui.attach.jsontext import JsonText
from oxide_tui.config.folders import write_private
from oxide_tui.errors import OxideError, Refused

_MODULE = "oxide_tui.attach.hook"
_OURS = re.compile(rf"{re.escape(_MODULE)}|^\S*\boxide(-tui)?['\"]? hook \w+$")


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
    adapter = adapter_of(agent)
    return Path(adapter.folder(), adapter.hooks_file)


def has_own_file(agent: str) -> bool:
    return adapter_of(agent).own_file([]) is not None


def attaching(agent: str) -> Change:
    file = settings_file(agent)
    old = _read(file)
    if (text := adapter_of(agent).own_file(hook_command(agent))) is None:
        return Change(file, old, _with_hooks(agent, file, old, _groups(agent)))
    if old is not None and _MODULE not in old:
        raise Refused(f"{file} is not a plugin of ours, so it was left alone. Rename it, and try again.")
    return Change(file, old, text)


def detaching(agent: str) -> Change:
    file = settings_file(agent)
    old = _read(file)
    if has_own_file(agent):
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
    adapter = adapter_of(agent)
    return {event: adapter.hook_entry(kind, command) for event, kind in adapter.events.items()}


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
