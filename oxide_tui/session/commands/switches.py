"""`/auto-commit` and `oxide auto-commit`: the two switches, the allow-list, the report and the log."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from oxide_tui.base.text import count, did_you_mean, one_line, sentences, some
from oxide_tui.config.folders import typed_path
from oxide_tui.config.layers import override_note
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git.program.location import locate
from oxide_tui.session.workspace import NO_REPOSITORY, OpenWorkspace

if TYPE_CHECKING:
    from oxide_tui.git.types.views import AuditEntry

USAGE = {
    "status": "show what is on, where it was set, and the last commit or error",
    "on": "commit each turn in this repository",
    "off": "leave turns uncommitted in this repository",
    "push on": "push after each turn's commit",
    "push off": "stop pushing",
    "now": "commit the uncommitted turns as the AI's",
    "add PATH": "allow automatic commits only under PATH and the other added folders",
    "remove PATH": "take a folder off that list",
    "log [COUNT]": "the last entries of the audit log (20)",
    "help": "this list",
}
PUSH_WARNING = "A pushed turn cannot be undone, only reverted."


class SwitchState(NamedTuple):
    on: bool  # the preference, also while it is disabled
    source: str
    disabled: str = ""  # why it has no effect now


def switches(workspace: OpenWorkspace) -> tuple[SwitchState, SwitchState]:
    """Return the state of auto-commit and of auto-push."""
    config = workspace.config
    no_repository = "" if workspace.location.git_folder else NO_REPOSITORY
    # Unless it is set, auto-commit is off only where there is no screen.
    is_off = config.is_set("commit.auto") and not config.settings.commit.auto
    commit_off = "Auto-push waits while auto-commit is off." if is_off else ""
    return (
        SwitchState(config.settings.commit.auto, config.source("commit.auto"), no_repository),
        SwitchState(config.settings.push.auto, config.source("push.auto"), no_repository or commit_off),
    )


async def report(workspace: OpenWorkspace) -> tuple[tuple[str, str], ...]:
    """Return the status report, as labels and values."""
    git = workspace.git
    auto_commit, auto_push = switches(workspace)
    status, changed, entries = await asyncio.gather(git.status(), git.changed_files(), git.audit_log(200))
    roots = workspace.config.settings.commit.roots
    last = next((each for each in reversed(entries) if each.event in ("commit", "failure", "skip")), None)
    committing = _describe(auto_commit)
    if not workspace.config.is_set("commit.auto") and not auto_commit.disabled:
        committing = "on in the app, off in `run` and `wrap` (default)"
    return (
        ("Repository", str(workspace.location.root) if status.has_repository else "none"),
        ("Branch", status.branch or ("detached HEAD" if status.has_repository else "none")),
        ("Auto-commit", committing),
        ("Auto-push", _describe(auto_push)),
        (
            "Allowed roots",
            f"{', '.join(roots)} ({workspace.config.source('commit.roots')})" if roots else "everywhere",
        ),
        ("Changes", count(len(changed), "uncommitted file")),
        ("Last", _describe_entry(last) if last else "no commit or error yet"),
    )


def set_auto_commit(workspace: OpenWorkspace, on: bool) -> str:
    """Store the auto-commit switch for the repository, and return the text to show."""
    require_repository(workspace)
    workspace.config.set_for_repository("commit.auto", on)
    pushing = " Auto-push is on too." if on and workspace.config.settings.push.auto else ""
    return f"Auto-commit is {_word(on)} for this repository.{pushing}{override_note('commit.auto')}"


def set_auto_push(workspace: OpenWorkspace, on: bool) -> str:
    require_repository(workspace)
    workspace.config.set_for_repository("push.auto", on)
    warning = f" {PUSH_WARNING} {switches(workspace)[1].disabled}".rstrip() if on else ""
    return f"Auto-push is {_word(on)} for this repository.{warning}{override_note('push.auto')}"


def toggle_for_session(workspace: OpenWorkspace) -> str:
    require_repository(workspace)
    on = not workspace.config.settings.commit.auto
    workspace.config.set_for_session("commit.auto", on)
    return f"Auto-commit is {_word(on)} for this session."


async def run(workspace: OpenWorkspace, words: Sequence[str]) -> str:
    """Run an auto-commit subcommand, and return the text to show. The caller runs `now`, which is a job."""
    match list(words):
        case [] | ["status"]:
            return _table(await report(workspace))
        case ["on" | "off" as word]:
            return set_auto_commit(workspace, word == "on")
        case ["push", "on" | "off" as word]:
            return set_auto_push(workspace, word == "on")
        case ["add" | "remove" as verb, first, *rest] if first:
            return await (_add if verb == "add" else _remove)(
                workspace, _absolute(workspace, " ".join((first, *rest)))
            )
        case ["log"]:
            return await _log(workspace, 20)
        case ["log", number] if number.isdecimal() and len(number) < 9:
            return await _log(workspace, int(number))
        case ["help"]:
            return _table(tuple(USAGE.items()))
    typed = one_line(" ".join(words), 60)
    same_verb = [usage for usage in USAGE if usage.split()[0] == words[0]]
    hint = did_you_mean(typed, same_verb, likeness=0) or did_you_mean(typed, USAGE)
    raise UsageError(sentences(f"auto-commit does not take `{typed}`.", hint, "`help` lists all."))


def _describe_entry(entry: "AuditEntry") -> str:
    parts = (
        entry.time[:19].replace("T", " "),
        entry.event,
        entry.turn,
        entry.commit[:7],
        one_line(entry.reason, 300),
        some(entry.files),
    )
    return "  ".join(filter(None, parts))


async def _log(workspace: OpenWorkspace, number: int) -> str:
    return "\n".join(map(_describe_entry, await workspace.git.audit_log(number))) or "The audit log is empty."


async def _add(workspace: OpenWorkspace, root: str) -> str:
    roots = workspace.config.stored_for_user("commit.roots")
    workspace.config.set_for_user("commit.roots", list(dict.fromkeys((*roots, root))))
    effect = "Automatic commits now happen only under the folders that you have added."
    return (
        f"Added {root}. {effect}{await asyncio.to_thread(_root_warning, root)}{override_note('commit.roots')}"
    )


def _root_warning(root: str) -> str:
    if not Path(root).is_dir():
        return " Warning: there is no such folder."
    try:
        return "" if locate(root).git_folder else " Warning: it is not a git repository."
    except OxideError as error:
        return f" Warning: {error}"


async def _remove(workspace: OpenWorkspace, root: str) -> str:
    roots = workspace.config.stored_for_user("commit.roots")
    left = [each for each in roots if _absolute(workspace, each) != root]
    if len(left) == len(roots):
        raise Refused(f"{root} is not on the allow-list, which holds: {', '.join(roots) or 'nothing'}.")
    workspace.config.set_for_user("commit.roots", left)
    ended = (
        "" if left else " That was the last one, so automatic commits are no longer limited to any folder."
    )
    return f"Removed {root}.{ended}{override_note('commit.roots')}"


def _absolute(workspace: OpenWorkspace, name: str) -> str:
    return str(typed_path(name, workspace.location.workspace))


def require_repository(workspace: OpenWorkspace) -> None:
    if workspace.location.git_folder is None:
        raise Refused(NO_REPOSITORY)


def _word(on: bool) -> str:
    return "on" if on else "off"


def _describe(switch: SwitchState) -> str:
    return f"{_word(switch.on)} ({switch.source}). {switch.disabled}".rstrip(". ")


def _table(rows: Sequence[tuple[str, str]]) -> str:
    width = max(len(label) for label, _ in rows)
    return "\n".join(f"{label:<{width}}  {value}" for label, value in rows)
