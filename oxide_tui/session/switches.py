"""`/auto-commit` and `oxide auto-commit`: the two switches, the allow-list, the report and the log."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oxide_tui.config.folders import typed_path
from oxide_tui.config.layers import override_note
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.program.location import locate
from oxide_tui.git.types.views import AuditEntry
from oxide_tui.session.events import Outcome
from oxide_tui.session.session import Session
from oxide_tui.text import count, did_you_mean, nearest, one_line, some

USAGE = {
    "status": "the switches, their source, and the last commit or error",
    "on": "commit each turn in this repository",
    "off": "leave turns uncommitted in this repository",
    "push on": "push after each turn's commit",
    "push off": "stop pushing",
    "now": "commit the uncommitted turns as the AI's",
    "add PATH": "allow automatic commits only under PATH and the other roots",
    "remove PATH": "take a root off the allow-list",
    "log [COUNT]": "the last entries of the audit log (20)",
    "help": "this list",
}
PUSH_WARNING = "A pushed turn cannot be undone, only reverted."
NO_REPOSITORY = "This folder is not a git repository. Run `git init` to get commits; undo works without."


@dataclass(frozen=True)
class Switch:
    on: bool  # the preference, also while it is disabled
    source: str
    disabled: str = ""  # why it has no effect now


@dataclass(frozen=True)
class Report:
    auto_commit: Switch
    auto_push: Switch
    lines: tuple[tuple[str, str], ...]  # label and value


def switches(git: GitContext) -> tuple[Switch, Switch]:
    """Auto-commit and auto-push."""
    config = git.config
    no_repository = "" if git.location.git_folder else NO_REPOSITORY
    # Unless it is set, auto-commit is off only where there is no screen.
    is_off = config.is_set("commit.auto") and not config.settings.commit.auto
    commit_off = "Auto-push waits while auto-commit is off." if is_off else ""
    return (
        Switch(config.settings.commit.auto, config.source("commit.auto"), no_repository),
        Switch(config.settings.push.auto, config.source("push.auto"), no_repository or commit_off),
    )


async def report(git: GitContext) -> Report:
    auto_commit, auto_push = switches(git)
    status, changed, entries = await asyncio.gather(git.status(), git.changed_files(), git.audit_log(200))
    roots = git.config.settings.commit.roots
    last = next((each for each in reversed(entries) if each.event in ("commit", "failure", "skip")), None)
    committing = _describe(auto_commit)
    if not git.config.is_set("commit.auto") and not auto_commit.disabled:
        committing = "on in the app, off in `run` and `wrap` (default)"
    lines = (
        ("Repository", str(git.location.root) if status.has_repository else "none"),
        ("Branch", status.branch or ("detached HEAD" if status.has_repository else "none")),
        ("Auto-commit", committing),
        ("Auto-push", _describe(auto_push)),
        (
            "Allowed roots",
            f"{', '.join(roots)} ({git.config.source('commit.roots')})" if roots else "everywhere",
        ),
        ("Changes", count(len(changed), "uncommitted file")),
        ("Last", describe_entry(last) if last else "no commit or error yet"),
    )
    return Report(auto_commit, auto_push, lines)


def set_auto_commit(git: GitContext, on: bool) -> str:
    """Store the switch for the repository, and say so."""
    _store(git, "commit.auto", on)
    pushing = " Auto-push is on too." if on and git.config.settings.push.auto else ""
    return f"Auto-commit is {_word(on)} for this repository.{pushing}{override_note('commit.auto')}"


def set_auto_push(git: GitContext, on: bool) -> str:
    _store(git, "push.auto", on)
    warning = f" {PUSH_WARNING} {switches(git)[1].disabled}".rstrip() if on else ""
    return f"Auto-push is {_word(on)} for this repository.{warning}{override_note('push.auto')}"


def toggle_for_session(git: GitContext) -> str:
    if git.location.git_folder is None:
        raise Refused(NO_REPOSITORY)
    on = not git.config.settings.commit.auto
    git.config.set_for_session("commit.auto", on)
    git.publish()
    return f"Auto-commit is {_word(on)} for this session."


async def run(session: Session, words: Sequence[str]) -> str | Outcome:
    """Do what the words say. Returns the text to show, or for `now` the outcome, which was shown already."""
    git = session.git
    match list(words):
        case [] | ["status"]:
            return _table((await report(git)).lines)
        case ["on" | "off" as word]:
            return set_auto_commit(git, word == "on")
        case ["push", "on" | "off" as word]:
            return set_auto_push(git, word == "on")
        case ["now"]:
            return await session.commit_turns()
        case ["add" | "remove" as verb, first, *rest] if first:
            return await asyncio.to_thread(_add if verb == "add" else _remove, git, " ".join((first, *rest)))
        case ["log"]:
            return await _log(git, 20)
        case ["log", number] if number.isdecimal() and len(number) < 9:
            return await _log(git, int(number))
        case ["help"]:
            return _table(tuple(USAGE.items()))
    typed = one_line(" ".join(words), 60)
    same_verb = [usage for usage in USAGE if usage.split()[0] == words[0]]
    hint = f"Did you mean `{nearest(typed, same_verb)}`? " if same_verb else did_you_mean(typed, USAGE)
    raise UsageError(f"auto-commit does not take `{typed}`. {hint}`help` lists all.")


def describe_entry(entry: AuditEntry) -> str:
    parts = (
        entry.time[:19].replace("T", " "),
        entry.event,
        entry.turn,
        entry.commit[:7],
        one_line(entry.reason, 300),
        some(entry.files),
    )
    return "  ".join(filter(None, parts))


async def _log(git: GitContext, number: int) -> str:
    return "\n".join(map(describe_entry, await git.audit_log(number))) or "The audit log is empty."


def _add(git: GitContext, name: str) -> str:
    root = _absolute(git, name)
    roots = git.config.stored_for_user("commit.roots")
    git.config.set_for_user("commit.roots", list(dict.fromkeys((*roots, root))))
    effect = "Automatic commits now happen only under the allow-list's roots."
    return f"Added {root}. {effect}{_doubt(root)}{override_note('commit.roots')}"


def _doubt(root: str) -> str:
    if not Path(root).is_dir():
        return " Warning: there is no such folder."
    try:
        return "" if locate(root).git_folder else " Warning: it is not a git repository."
    except OxideError as error:
        return f" Warning: {error}"


def _remove(git: GitContext, name: str) -> str:
    root, roots = _absolute(git, name), git.config.stored_for_user("commit.roots")
    left = [each for each in roots if _absolute(git, each) != root]
    if len(left) == len(roots):
        raise Refused(f"{root} is not on the allow-list, which holds: {', '.join(roots) or 'nothing'}.")
    git.config.set_for_user("commit.roots", left)
    ended = (
        "" if left else " That was the last root, so automatic commits are no longer limited to any folder."
    )
    return f"Removed {root}.{ended}{override_note('commit.roots')}"


def _absolute(git: GitContext, name: str) -> str:
    return str(typed_path(name, git.location.workspace))


def _store(git: GitContext, key: str, on: bool) -> None:
    if git.location.git_folder is None:
        raise Refused(NO_REPOSITORY)
    git.config.set_for_repository(key, on)
    git.publish()


def _word(on: bool) -> str:
    return "on" if on else "off"


def _describe(switch: Switch) -> str:
    return f"{_word(switch.on)} ({switch.source}). {switch.disabled}".rstrip(". ")


def _table(rows: Sequence[tuple[str, str]]) -> str:
    width = max(len(label) for label, _ in rows)
    return "\n".join(f"{label:<{width}}  {value}" for label, value in rows)
