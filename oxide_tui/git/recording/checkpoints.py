"""Checkpoints: comparing the disk with the baseline, logging what differs, and moving the baseline on.

A checkpoint does not ask who made a change. `labelling` works that out, and again as more evidence comes.
Everything here needs the worktree's write lock.
"""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from oxide_tui.calls import spool
from oxide_tui.git.plumbing import damage, kept_repositories, nested_repositories, trees
from oxide_tui.git.program.runner import GitError, GitTimeout
from oxide_tui.git.recording import (
    baseline,
    differences,
    git_actions,
    git_folder_changes,
    labelling,
    labels,
    scanning,
)
from oxide_tui.git.recording.baseline import GIT_STATE
from oxide_tui.git.recording.differences import SnapshotDifference
from oxide_tui.git.storage import identity
from oxide_tui.git.storage.disk import CLOCK_STEP
from oxide_tui.git.storage.journal import LOG_BEGINS
from oxide_tui.git.types.records import FileState, FileWrite, GitChange, differs
from oxide_tui.git.types.snapshot import OWN_GIT_CHANGE, Snapshot
from oxide_tui.git.types.spans import OPEN_WORK, OpenWork, Span
from oxide_tui.git.worktree import Worktree


def checkpoint(
    worktree: Worktree, work: OpenWork, named: Collection[str] = (), *, skip_large: bool = False
) -> SnapshotDifference:
    """Log and label all that has changed. `named` paths are kept from here on, for a call about to run."""
    journal, before = worktree.journal, baseline.load(worktree)
    named = {*named, *(path for span in work.open_spans for path in span.endangered)}
    if before is None:  # so a file tool's own copy is all that there is to compare with
        edited = [path for span in work.open_spans if span.kind == "edit" for path in span.paths]
        checkpoint_files(worktree, work, worktree.disk.read_all(edited))
    after, mended = _scan_and_mend(worktree, work, before, named, skip_large)
    found, git_change = SnapshotDifference([], []), None
    if before:
        spooled = _leave_to_the_spool(worktree, before, after)
        found, git_change = _compare(worktree, work, before, after)
        found.writes = [
            _dated(worktree, _as_written(work, write), before.time)
            for write in found.writes
            if write.path not in spooled
        ]
    if mended:
        git_change = replace(git_change or GitChange(time=after.time), was_mended=True)
        found.notes += mended
    start = journal.last_sequence()
    if before and git_change:
        moment = git_actions.time_of(worktree, git_change, before.time - CLOCK_STEP)
        found.writes.append(FileWrite(GIT_STATE, time=moment, moved=True, inferred=True))
        work.git_changes.append(replace(git_change, sequence=start + len(found.writes)))
    after.sequence = start + len(found.writes)
    notes = baseline.as_notes(worktree, after, before) | {OWN_GIT_CHANGE: None}
    notes |= {OPEN_WORK: work} if git_change else {} if before else {LOG_BEGINS: after.time}
    journal.append("", found.writes, notes=notes)
    if git_change and git_change.replaces_repository:
        identity.adopt(worktree.location)
    labelling.relabel(worktree, work, start)
    labelling.add_notes(worktree, work, found.notes)
    return found


def _scan_and_mend(
    worktree: Worktree, work: OpenWork, before: Snapshot | None, named: Collection[str], skip_large: bool
) -> tuple[Snapshot, list[str]]:
    """Scan the worktree, after mending what a command has broken in git. Returns notes on that too."""
    commands, notes = [span for span in work.open_commands if not span.sandboxed], []
    since = min((span.opened for span in commands), default=0)
    if before and any(
        span.kind != "background" and not (span.ended or span.left_behind) for span in work.open_commands
    ):
        kept_repositories.require_no_removal_under_way(worktree, before)
    elif before and commands:
        notes = damage.put_back_needed_objects(worktree, since)
    try:
        return scanning.scan(worktree, work, before, named, skip_large=skip_large), notes
    except GitError as error:
        if isinstance(error, GitTimeout) or not (before and commands) or any(map(_is_seen_running, commands)):
            raise
        notes += damage.put_back_unreadable_files(
            worktree, before, partial(labels.may_have_changed_git, commands)
        )
        notes += damage.put_back_needed_objects(worktree, since)
        if not (worktree.open_if_made_bare() or notes):
            raise
    return scanning.scan(worktree, work, before, named, skip_large=skip_large), notes


def _is_seen_running(span: Span) -> bool:
    from oxide_tui.calls import processes  # it loads psutil

    if span.ended or span.kind == "background":
        return False
    return processes.is_running(span.process) if span.process else not span.session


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
    worktree: Worktree, work: OpenWork, before: Snapshot, after: Snapshot
) -> tuple[SnapshotDifference, GitChange | None]:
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
        git_change = None
        if takes_git:
            folders = git_folder_changes.between(worktree, as_stored, after, found.writes, commands)
            git_change = git_actions.between(earlier, before, after, folders, commands)
            if nested := nested_repositories.changes_between(before, after):
                git_change = replace(git_change or GitChange(time=after.time), nested=nested)
    except GitTimeout:
        raise
    except GitError as error:
        return SnapshotDifference([], [f"Some changes could not be recorded. {error}"]), None
    if commands and not is_replaced and after.stashes.keys() - before.stashes.keys():
        found.notes.append("If its entry is still in `git stash list`, it stays: undo never drops one.")
    only_moves = bool(commands) and all(span.only_moves for span in commands)
    writes = [replace(w, moved=True) if only_moves or w.path in moved else w for w in found.writes]
    return replace(found, writes=[*differences.brought_by_git(by_the_user), *writes]), git_change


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
