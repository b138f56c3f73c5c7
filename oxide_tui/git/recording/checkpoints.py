"""Checkpoints: comparing the disk with the baseline, logging what differs, and moving the baseline on.

A checkpoint does not ask who made a change. `labelling` works that out, and again as more evidence comes.
Everything here needs the worktree's write lock.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.calls import spool
from oxide_tui.git.plumbing import kept_repositories, nested_repositories, trees
from oxide_tui.git.program.runner import GitError, GitTimeout
from oxide_tui.git.recording import (
    baseline,
    differences,
    git_actions,
    git_folder_changes,
    labelling,
    mending,
    unnamed_git_changes,
)
from oxide_tui.git.recording.differences import SnapshotDifference
from oxide_tui.git.storage import identity, large_files
from oxide_tui.git.storage.disk import CLOCK_STEP
from oxide_tui.git.storage.journal import LOG_BEGINS
from oxide_tui.git.types.records import GIT_STATE, UNNAMED_GIT_STATE, FileState, FileWrite, GitChange, differs
from oxide_tui.git.types.snapshot import OWN_GIT_CHANGE, Snapshot
from oxide_tui.git.types.spans import OPEN_WORK, OpenWork, Span
from oxide_tui.git.worktree import Worktree

_LoggedGitChange = tuple[FileWrite, GitChange]  # with the row that gives it a place in the log


def checkpoint(
    worktree: Worktree, work: OpenWork, named: Collection[str] = (), *, skip_large: bool = False
) -> SnapshotDifference:
    """Log and label all that has changed. `named` paths are kept from here on, for a call about to run."""
    journal, before = worktree.journal, baseline.load(worktree)
    named = {*named, *(path for span in work.open_spans for path in span.endangered)}
    if before is None:  # so a file tool's own copy is all that there is to compare with
        edited = [path for span in work.open_spans if span.kind == "edit" for path in span.paths]
        checkpoint_files(worktree, work, worktree.disk.read_all(edited))
    after, mended = mending.scan(worktree, work, before, named, skip_large)
    found, in_git = SnapshotDifference([], []), list[_LoggedGitChange]()
    if before:
        spooled = _leave_to_the_spool(worktree, before, after)
        found, in_git = _compare(worktree, work, before, after, was_mended=bool(mended))
        found.notes += mended
        found.writes = [
            _dated(worktree, _as_written(work, write), before.time)
            for write in (*found.writes, *_lost_mentions(worktree, work))
            if write.path not in spooled
        ]
    start = journal.last_sequence()
    for row, change in in_git:
        found.writes.append(row)
        work.git_changes.append(replace(change, sequence=start + len(found.writes)))
    after.sequence = start + len(found.writes)
    notes = baseline.as_notes(worktree, after, before) | {OWN_GIT_CHANGE: None}
    notes |= {OPEN_WORK: work} if in_git else {} if before else {LOG_BEGINS: after.time}
    journal.append("", found.writes, notes=notes)
    if any(change.replaces_repository for _, change in in_git):
        identity.adopt(worktree.location)
    labelling.relabel(worktree, work, start)
    labelling.add_notes(worktree, work, found.notes)
    return found


def checkpoint_files(
    worktree: Worktree,
    work: OpenWork,
    now: Mapping[str, FileState | None],
    changed_at: Mapping[str, float] | None = None,
    *,
    remember: bool = False,
) -> list[FileWrite]:
    """Log and label the changes of some files, which are as `now` has them, without a scan.

    With `remember`, a file that the baseline does not cover is logged as it is, to compare with later.
    """
    journal, snapshot = worktree.journal, baseline.load(worktree, now)
    then = known_states(worktree, snapshot, now)
    since, start, writes = snapshot.time if snapshot else 0, journal.last_sequence(), []
    for path, state in now.items():
        write = differences.with_large_side(FileWrite(path, then.get(path), state, ignored=path[0] == "/"))
        if path in then and differences.has_changed(worktree, path, then[path], state):
            writes.append(_dated(worktree, write, since, (changed_at or {}).get(path)))
        elif remember and (path not in then or differs(then[path], state)):
            writes.append(FileWrite(path, state, state, time.time(), ignored=path[0] == "/"))
    if writes:
        journal.append("", writes)
        labelling.relabel(worktree, work, start)
    return [replace(write, sequence=sequence) for sequence, write in enumerate(writes, start + 1)]


def known_states(
    worktree: Worktree, snapshot: Snapshot | None, now: Mapping[str, FileState | None]
) -> baseline.States:
    """Look up how the log last had the paths of `now`, leaving out those that it knows nothing of."""
    if snapshot is None:
        return {
            write.path: write.after for write in worktree.journal.latest_changes(0, now) if write.path in now
        }
    try:
        return baseline.states_in(worktree, snapshot, now)
    except GitError:  # the baseline's commit has been taken by `git gc`, or with the whole repository
        with suppress(GitError):
            return baseline.states_in(kept_repositories.as_it_was(worktree, snapshot), snapshot, now)
        return baseline.states_in(worktree, replace(snapshot, head=worktree.head().commit), now)


def _compare(
    worktree: Worktree, work: OpenWork, before: Snapshot, after: Snapshot, *, was_mended: bool
) -> tuple[SnapshotDifference, list[_LoggedGitChange]]:
    """Find the changes of files and of git. Where git has lost objects, find what can still be known."""
    commands = [span for span in work.open_commands if not span.sandboxed]
    takes_git = bool(commands) and not worktree.journal.note(OWN_GIT_CHANGE, bool)
    is_replaced, as_stored = git_folder_changes.is_replaced(before, after), before
    try:
        earlier = kept_repositories.as_it_was(worktree, before)
        is_lost = (is_replaced or before.head != after.head) and not earlier.commit_named(before.head or "")
        if before.head and is_lost:  # so only the files that we copied can be compared
            before, earlier = replace(before, head=after.head, ref=""), worktree
        if is_replaced:
            in_history = trees.changes_across(earlier, before.head, worktree, after.head)
        else:
            in_history = trees.changes(earlier, before.head, after.head)
        listed = before.files.entries.keys() | after.files.entries.keys()
        by_the_user = {} if commands else {p: sides for p, sides in in_history.items() if p not in listed}
        pinned = {inode for span in work.open_commands for inode in span.pinned}
        moved = (
            set() if is_replaced else git_actions.moved_files(earlier, before, after, in_history, commands)
        )
        kept = {*before.git_folders, *after.git_folders} if takes_git else set()
        to_compare = {path: sides for path, sides in in_history.items() if path not in by_the_user}
        found = differences.between(earlier, before, after, to_compare, pinned, kept)
        change = GitChange(time=after.time)
        if takes_git:
            folders = git_folder_changes.between(worktree, as_stored, after, found.writes, commands)
            change = git_actions.between(earlier, before, after, folders, commands)
            change = replace(change, nested=nested_repositories.changes_between(before, after))
        in_git = _as_logged(earlier, replace(change, was_mended=was_mended), before, after, commands)
    except GitTimeout:
        raise
    except GitError as error:
        return SnapshotDifference([], [f"Some changes could not be recorded. {error}"]), []
    if commands and not is_replaced and after.stashes.keys() - before.stashes.keys():
        found.notes.append(
            "It added an entry to the stash. Undo leaves that entry, since its work may be nowhere else."
        )
    only_moves = bool(commands) and all(span.only_moves for span in commands)
    writes = [replace(w, moved=True) if only_moves or w.path in moved else w for w in found.writes]
    return replace(found, writes=[*differences.brought_by_git(by_the_user), *writes]), in_git


def _as_logged(
    worktree: Worktree, change: GitChange, before: Snapshot, after: Snapshot, commands: Sequence[Span]
) -> list[_LoggedGitChange]:
    """Divide a change of git's state into the parts that are labelled separately, each with its commits."""
    nothing, since = GitChange(time=after.time), before.time - CLOCK_STEP
    if change == nothing:
        return []
    rest, unnamed = unnamed_git_changes.split(worktree, change, since, commands)
    parts = (
        [(GIT_STATE, git_actions.time_of(worktree, rest, since, commands), rest)] if rest != nothing else []
    )
    parts += [(UNNAMED_GIT_STATE, moment, part) for moment, part in unnamed.items()]
    logged = []
    for path, moment, part in parts:
        part = git_actions.with_commits(worktree, part, before, after)
        if unnamed_git_changes.is_unnamed_commit(worktree, part, before, commands):
            path = UNNAMED_GIT_STATE
        logged.append((FileWrite(path, time=moment, moved=True, inferred=True), part))
        # So that no commit is in two parts.
        moved = {ref.name: ref.after for ref in part.refs if ref.after}
        before = replace(before, branches=before.branches | moved)
    return logged


def _lost_mentions(worktree: Worktree, work: OpenWork) -> list[FileWrite]:
    """Find what a command has destroyed of the outside paths that it mentions and that have no copy."""
    lost = []
    for span in work.open_commands:
        for path, was in list(span.uncopied.items()):
            with suppress(OSError):
                status = worktree.disk.status(path)
                now = status and FileState(status.st_mode, large_files.large_file_id(status))
                write = FileWrite(path, was, now, ignored=True, new=True)
                if not (now and now.is_folder) and not large_files.same_state(was, now) and write.is_lost:
                    lost.append(write)
                    del span.uncopied[path]
    return lost


def _leave_to_the_spool(worktree: Worktree, before: Snapshot, after: Snapshot) -> set[str]:
    """Keep the baseline as it was for files that a hook read during the scan, since its copy may be older."""
    for path in (paths := set(map(worktree.disk.spelling.of, spool.waiting_paths(str(worktree.root))))):
        if path in before.files.entries:
            after.files.entries[path] = before.files.entries[path]
        else:
            after.files.entries.pop(path, None)
    return paths


def _as_written(work: OpenWork, write: FileWrite) -> FileWrite:
    """Treat a file that a file tool is writing as ordinary work, even if git ignores it."""
    if write.ignored and any(span.kind == "edit" and write.path in span.paths for span in work.open_spans):
        return differences.with_large_side(replace(write, ignored=write.path[0] == "/", new=False))
    return write


def _dated(worktree: Worktree, write: FileWrite, since: float, changed_at: float | None = None) -> FileWrite:
    """Give a change the time at which it was saved, which may be known already, or else the present."""
    if changed_at is None or not since - CLOCK_STEP <= changed_at <= time.time():
        changed_at = worktree.disk.changed_at(write.moved_to or write.path, since)
    return replace(write, time=changed_at, inferred=not write.only_in_git)
