"""All that attaching an agent changes (its hooks, the `/oxide` command and the skill), and taking it back."""

from contextlib import suppress
from difflib import SequenceMatcher
from importlib import resources
from pathlib import Path

import msgspec
from msgspec import Struct, field

from oxide_tui.attach import install
from oxide_tui.attach.adapter import WRITTEN_BY
from oxide_tui.attach.agents import adapter_of
from oxide_tui.attach.install import SettingsChange
from oxide_tui.base.places import last_hook_file
from oxide_tui.calls.requests import digest
from oxide_tui.config.folders import write_private
from oxide_tui.errors import Refused

_SKILL = "skills/oxide-record/SKILL.md"


class _AttachReceipt(Struct, omit_defaults=True):
    """What detaching cannot tell from the files themselves."""

    folders: list[str] = field(default_factory=list)  # that attaching made
    # Taking our hooks out gives the text with this digest. If that is not how the file was, as where it had
    # an empty `hooks`, the `repairs` make it so: each is a start, an end, and the text to put there.
    detached: str = ""
    repairs: list[tuple[int, int, str]] = field(default_factory=list)
    was_missing: bool = False


def changes_to_attach(agent: str, *, status_line: bool = False) -> list[SettingsChange]:
    """List the changes that are still to be made. A file of the user's own under one of our names stays."""
    changes = [install.attaching(agent, status_line=status_line)]
    for file, text in _own_files(agent).items():
        if _is_ours(file) or not (file.exists() or file.is_symlink()):
            changes.append(SettingsChange(file, install.read_text(file), text))
    return [change for change in changes if change.old != change.new]


def changes_to_detach(agent: str) -> list[SettingsChange]:
    hooks, receipt = install.detaching(agent), _receipt(agent)
    if hooks.new is not None and hooks.new != hooks.old and digest(hooks.new) == receipt.detached:
        text = hooks.new
        for start, end, original in reversed(receipt.repairs):
            text = text[:start] + original + text[end:]
        hooks = SettingsChange(hooks.file, hooks.old, None if receipt.was_missing else text)
    files = [
        SettingsChange(file, install.read_text(file), None) for file in _own_files(agent) if _is_ours(file)
    ]
    return [change for change in (hooks, *files) if change.old != change.new]


def files_in_the_way(agent: str) -> list[Path]:
    return [file for file in _own_files(agent) if file.exists() and not _is_ours(file)]


def has_own_files(agent: str) -> bool:
    """Say whether the agent was attached and never detached, even if its hooks have gone since."""
    return any(map(_is_ours, _own_files(agent)))


def attach(agent: str, changes: list[SettingsChange]) -> None:
    receipt, before = _receipt(agent), install.detaching(agent)
    missing = {str(folder) for change in changes for folder in change.file.parents if not folder.exists()}
    receipt.folders = sorted({*receipt.folders, *missing})
    was_missing = not (before.file.exists() or before.file.is_symlink())
    for change in changes:
        change.make()
    if before.old == before.new and (detached := install.detaching(agent).new) is not None:
        receipt.detached, receipt.was_missing = digest(detached), was_missing
        receipt.repairs = _repairs(detached, before.old or "")
    write_private(_receipt_file(agent), msgspec.json.encode(receipt))


def detach(agent: str, changes: list[SettingsChange]) -> None:
    for change in changes:
        change.make()
    skills = (str(file.parent) for file in _own_files(agent) if file.name == "SKILL.md")
    for folder in sorted({*_receipt(agent).folders, *skills}, reverse=True):
        with suppress(OSError):  # it holds something else by now
            Path(folder).rmdir()
    for file in (_receipt_file(agent), Path(last_hook_file(agent))):
        file.unlink(missing_ok=True)


def _own_files(agent: str) -> dict[Path, str]:
    adapter = adapter_of(agent)
    skill = resources.files(__package__).joinpath("skill.md").read_text(encoding="utf-8")
    texts = {
        _SKILL: skill.replace("__WRITTEN_BY__", WRITTEN_BY).replace("__OXIDE__", install.oxide_command())
    }
    texts.update(filter(None, [adapter.command_file()]))
    return {Path(adapter.folder(), name): text for name, text in texts.items()}


def _is_ours(file: Path) -> bool:
    with suppress(Refused):
        return WRITTEN_BY in (install.read_text(file) or "")
    return False


def _repairs(text: str, original: str) -> list[tuple[int, int, str]]:
    if text == original:
        return []
    have, want = text.splitlines(keepends=True), original.splitlines(keepends=True)
    return [
        (len("".join(have[:start])), len("".join(have[:end])), "".join(want[first:last]))
        for tag, start, end, first, last in SequenceMatcher(None, have, want).get_opcodes()
        if tag != "equal"
    ]


def _receipt_file(agent: str) -> Path:
    return Path(f"{last_hook_file(agent)}-{digest(adapter_of(agent).folder())[:8]}.json")


def _receipt(agent: str) -> _AttachReceipt:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_receipt_file(agent).read_bytes(), type=_AttachReceipt)
    return _AttachReceipt()
