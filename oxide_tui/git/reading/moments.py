"""Moments to go back to: finding one by its name, and the files as they were then."""

import re
import stat
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import one_line, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.plumbing import status, trees
from oxide_tui.git.plumbing.convert import git_mode, to_states
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree
from oxide_tui.git.program.runner import GitError
from oxide_tui.git.recording import turns
from oxide_tui.git.storage import large_files
from oxide_tui.git.storage.journal import LOG_BEGINS
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, FileWrite, GitEntry, file_only, is_under
from oxide_tui.git.types.views import FileVersion
from oxide_tui.git.worktree import Worktree

_FIRST_SCAN_SECONDS = 600  # by which a worktree's first turn may be older than its log


class PointInHistory(Struct, frozen=True):
    """A point in the log, by `sequence` or by `time`. With a `commit`, tracked files are as that has them."""

    name: str  # for showing, as in "the end of turn 7k2m9x"
    sequence: int | None = None
    time: float = 0.0
    commit: str | None = None
    only_paths: frozenset[str] | None = None  # where it is older than the log, the files that are known


def resolve(worktree: Worktree, when: str) -> PointInHistory:
    """Find the moment that `when` names.

    It takes a version's id, a turn (`TURN^` for its start), a commit, or a time such as "20 minutes ago".
    """
    journal, begins = worktree.journal, worktree.journal.note(LOG_BEGINS, float) or time.time()
    if version := re.fullmatch(r"@(\d{1,15})", when):
        if int(version[1]) > journal.last_sequence():
            raise Refused(f"There is no version {when}. `oxide versions PATH` lists a file's versions.")
        return PointInHistory(f"version {when}", int(version[1]))
    if (op := journal.get(when.removesuffix("^"))) and op.kind in turns.STEPS:
        return _of_turn(op, begins, at_start=when.endswith("^"))
    if commit := worktree.commit_named(when):
        return PointInHistory(
            f"commit {commit[:7]}", time=trees.log(worktree, "-1", commit, "--")[0].time, commit=commit
        )
    moment, shown = _as_time(worktree, when), one_line(when, 60)
    if moment is None:
        raise Refused(
            f"`{shown}` is not a version, a turn, a commit or a time. `oxide versions PATH` and `oxide log` "
            'list the first two, and a time is written like "20 minutes ago" or "2026-03-01 14:00".'
        )
    if moment < int(begins):
        raise Refused(
            f"The record of this folder begins at {_clock(begins)}. Name a later time, or a commit."
        )
    return PointInHistory(_clock(moment), time=moment)


def _of_turn(op: Operation, begins: float, *, at_start: bool) -> PointInHistory:
    sequences = [write.sequence for write in op.writes if write.path]
    name = f"the {'start' if at_start else 'end'} of {turns.label(op)}"
    start = op.log_start if op.log_start is not None else min(sequences) - 1 if sequences else None
    if start is None:
        return PointInHistory(name, time=op.time)
    is_older = op.time < begins - _FIRST_SCAN_SECONDS or (op.kind == "turn" and op.log_start is None)
    known = frozenset(op.files) if is_older else None
    return PointInHistory(name, start if at_start else max(sequences, default=start), only_paths=known)


def _as_time(worktree: Worktree, text: str) -> float | None:
    """Have git parse a time, or return None.

    git takes stray words for the present, so text with no unit or digit is refused first.
    """
    if "\0" in text or not re.search(
        r"\bago\b|\d[:/-]\d|\d\s*[ap]m\b|yesterday|noon|midnight|^now$", text, re.I
    ):
        return None
    if text == "now":
        return time.time()
    asked = "-c", f"oxide.when={text}", "config", "--type=expiry-date", "oxide.when"
    answer = worktree.git.text(*asked, ok=None)
    is_understood = answer.isdigit() and (
        "ago" not in text or re.search("sec|min|hour|day|week|month|year", text)
    )
    return float(answer) if is_understood else None


def _clock(moment: float) -> str:
    return time.strftime("%d %b %Y, %H:%M:%S", time.localtime(moment))


def changes_since(
    worktree: Worktree, moment: PointInHistory, paths: Sequence[str] = ("",)
) -> list[FileWrite]:
    """List what has been logged since, in order, under any of `paths`."""
    if moment.only_paths is not None and (unknown := [p for p in paths if p not in moment.only_paths]):
        raise Refused(
            f"The record does not reach back to {moment.name} for {visible_name(unknown[0] or '.')}. "
            "Name a file that the turn changed, or a commit."
        )
    logged = (write for _, write in worktree.journal.changes(moment.sequence or 0))
    return [
        write
        for write in logged
        if (moment.sequence is not None or write.time > moment.time)
        and any(_is_in(name, path) for path in paths for name in (write.path, write.moved_to) if name)
    ]


def _is_in(name: str, path: str) -> bool:
    return is_under(name, path) and (bool(path) or name[0] != "/")


def files_at(
    worktree: Worktree, moment: PointInHistory, paths: Sequence[str] = ("",)
) -> dict[str, FileState | None]:
    """Return the state at `moment` of each file and folder under `paths` that may have changed since.

    Ignored ones are left out. The log must be up to date, by a checkpoint.
    """
    first: dict[str, FileWrite] = {}
    for write in changes_since(worktree, moment, paths):
        if not write.moved_to and (write.before or write.after):
            first.setdefault(write.path, write)
    earliest = [write for write in first.values() if not write.ignored]
    if not moment.commit:
        return earlier_states(worktree, earliest)
    head = worktree.head().commit
    changed = {*trees.changes(worktree, moment.commit, head), *status.tracked_changes(worktree), *first}
    wanted = [path for path in changed if any(_is_in(path, each) for each in paths)]
    then, now = (CommitTree(worktree, commit).files(wanted) for commit in (moment.commit, head))
    tracked = {
        path: then[path] for path in wanted if (each := then[path] or now[path]) and each.mode != SUBMODULE
    }
    made_since = {write.path: None for write in earliest if not write.before}
    return made_since | dict(zip(tracked, to_states(worktree, list(tracked.items())), strict=True))


def files_of_other_worktree(
    worktree: Worktree, when: str, paths: Sequence[str]
) -> tuple[PointInHistory, dict[str, FileState | None]] | None:
    """If `when` is a turn of another worktree, give what had been changed there by then, in our own store.

    A file that is named by itself is given even if it had not been changed, or is ignored.
    """
    with worktree.holding(turn := when.removesuffix("^")) as other:
        if other is worktree:
            return None
        moment, found = resolve(other, when), dict[str, FileWrite]()
        for id, write in other.journal.changes():
            is_wanted = write.path in paths or (
                not write.ignored and any(_is_in(write.path, p) for p in paths)
            )
            if not (is_wanted and write.is_file):
                continue
            if write.sequence > (moment.sequence or 0):
                if id == turn or write.path in paths:
                    found.setdefault(write.path, write)
            elif write.path in paths or id or not write.only_in_git:  # not what a checkout brought
                found[write.path] = replace(write, before=write.after)
        states = earlier_states(other, list(found.values()))
        unchanged = CommitTree(other, other.journal[turn].head).files(
            [p for p in paths if p and p not in states]
        )
        entries = [(path, entry) for path, entry in unchanged.items() if entry and entry.mode != SUBMODULE]
        states |= zip((path for path, _ in entries), to_states(other, entries), strict=True)
        for blob in (state.blob for state in states.values() if state and state.blob):
            if large_files.is_large_file_id(blob):
                worktree.store.large_files.take_in(other.store.file(blob), blob)
            else:
                worktree.store.put(other.store.get(blob))
        return moment, states


def file_at(worktree: Worktree, moment: PointInHistory, path: str) -> FileState | None:
    """Return one file's state at `moment`, whether it is ignored or not."""
    if moment.commit:
        return to_states(worktree, list(CommitTree(worktree, moment.commit).files([path]).items()))[0]
    changes_since(worktree, moment, [path])  # which refuses where it is not known
    for _, write in worktree.journal.changes(moment.sequence or 0):
        if moment.sequence is None and write.time <= moment.time:
            continue
        if write.moved_to and is_under(path, write.path):
            path = write.moved_to + path[len(write.path) :]
        elif write.moved_to and is_under(path, write.moved_to):
            return None
        elif write.path == path:
            return earlier_states(worktree, [write])[path]
    return worktree.disk.read(path)


def earlier_states(worktree: Worktree, writes: Sequence[FileWrite]) -> dict[str, FileState | None]:
    """Return each write's file as it was before. Refuses where that version is no longer kept."""
    states = {write.path: write.before for write in writes}
    for write in writes:
        state = file_only(write.before)
        if state and (write.only_in_git or not worktree.store.has_copy(state.blob)):
            states[write.path] = _from_git(worktree, write.path, state)
    return states


def _from_git(worktree: Worktree, path: str, state: FileState) -> FileState:
    with suppress(GitError):
        if worktree.has_repository and not large_files.is_large_file_id(state.blob):
            (found,) = to_states(worktree, [(path, GitEntry(f"{git_mode(state):o}", state.blob))])
            assert found
            return found
    raise Refused(
        f"That version of {visible_name(path)} is no longer kept (see `store.max_days` and "
        "`store.max_megabytes`). `oxide versions PATH` lists those that are."
    )


def content_at(worktree: Worktree, place: str) -> bytes:
    """Read `WHEN:PATH`. Either part may hold a colon, so the shortest WHEN that names a moment counts."""
    splits = [(place[: colon.start()], place[colon.end() :]) for colon in re.finditer(":", place)]
    splits = [
        (when, name)
        for when, name in splits
        if name and not (when[-1:].isdigit() and re.match(r"\d\d\b.*:", name))
    ]
    if not splits:
        raise Refused(
            f"`{one_line(place, 80)}` names no file. Write WHEN:PATH, as in @12:src/app.py. "
            "To see what a turn changed, run `oxide diff TURN`."
        )
    when, name = splits[0]
    path = worktree.location.path_for_log(name)
    if elsewhere := files_of_other_worktree(worktree, when, [path] if path else []):
        moment, state = elsewhere[0], elsewhere[1].get(path)
    else:
        moment = resolve(worktree, when)
        state = file_at(worktree, moment, path) if path else None
    if state is None or stat.S_ISDIR(state.mode):
        raise Refused(
            f"There was no file {visible_name(name)} at {moment.name}. `oxide versions` lists when there was."
        )
    return (
        worktree.store.file(state.blob).read_bytes()
        if large_files.is_large_file_id(state.blob)
        else worktree.store.get(state.blob)
    )


def versions(worktree: Worktree, path: str) -> list[FileVersion]:
    """List the versions of a file that are still kept, newest first."""
    changes, found = worktree.journal.changes(path=path), list[tuple[FileVersion, FileState | None, bool]]()
    steps = {id: worktree.journal.header(id) for id, _ in changes if id}
    last: FileState | None = None
    for id, write in (each for each in changes if not each[1].moved_to):
        before, after = file_only(write.before), file_only(write.after)
        if before and (last is None or not large_files.same_content(before.blob, last.blob)):
            found.append(
                (
                    FileVersion(f"@{write.sequence - 1}", _first_seen(worktree, write)),
                    before,
                    write.only_in_git,
                )
            )
        if after and write.before != write.after:
            found.append((_version(write, id, steps.get(id)), after, write.only_in_git))
        last = after
    kept = [
        each for each, state, in_git in found if in_git or (state and worktree.store.has_copy(state.blob))
    ]
    if not changes and (now := worktree.disk.status(path)) and not stat.S_ISDIR(now.st_mode):
        kept.append(FileVersion(f"@{worktree.journal.last_sequence()}", now.st_mtime))
    return kept[::-1]


def _version(write: FileWrite, id: str, step: Operation | None) -> FileVersion:
    kind = step.kind if step else "turn" if id else ""
    by_ai = kind == "turn" and not (write.uncertain or write.moved)
    prompt, agent = (step.prompt, step.agent or step.model) if step else ("", "")
    turn = id if step and kind in turns.STEPS else None
    return FileVersion(f"@{write.sequence}", write.time, by_ai, write.uncertain, turn, kind, prompt, agent)


def _first_seen(worktree: Worktree, next_change: FileWrite) -> float:
    """Return the time to show for a version that was already there when the log began."""
    return min(worktree.journal.note(LOG_BEGINS, float) or next_change.time, next_change.time)
