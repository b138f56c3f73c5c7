"""Closing the bracket around a command: what changed since its snapshot becomes writes of its turn."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oxide_tui.git.plumbing.untracked import Litter
from oxide_tui.git.recording import snapshot
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import GitChange, Operation, Write, parents
from oxide_tui.git.types.snapshot import Snapshot, snapshot_note
from oxide_tui.git.types.views import Edit
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some

_HEAD_MOVED = "HEAD moved during this turn, by a commit, reset or checkout that undo does not take back."
_LATE = "What a command of this turn changed was recorded late, so some of it may be your own work."


@dataclass(frozen=True)
class Closed:
    edit: Edit
    after: Snapshot
    new_ignored: list[str]


def close(
    worktree: Worktree,
    id: str,
    before: Snapshot,
    *,
    sandboxed: bool,
    reopen: bool = False,
    uncertain: bool = False,
) -> Closed:
    """With `reopen`, another command still runs, so the new snapshot takes the place of `before`."""
    journal, turn = worktree.journal, worktree.journal.header(id)
    assert turn
    written = journal.written_files(id)
    after = snapshot.take(worktree, written, before)
    difference = snapshot.compare(worktree, before, after, sandboxed=sandboxed)
    found = without_journaled(difference.writes, journal.writes_since(before.time))
    writes = [replace(write, uncertain=True) for write in found] if uncertain else found
    lost, notes = [path for path in difference.lost if path not in written], []
    if lost:
        notes.append(f"Changed or removed with no copy kept, so it cannot come back: {some(lost)}.")
    if difference.unrecorded:
        notes.append(f"Not recorded, so undo will leave it as it is: {some(difference.unrecorded)}.")
    changed = turn if sandboxed or uncertain else _with_git_changes(worktree, turn, before, after)
    notes += changed.notes[len(turn.notes) :]
    changed = replace(changed, notes=tuple(dict.fromkeys((*turn.notes, *notes))))
    changed = replace(changed, hindrance=changed.hindrance or _LATE) if uncertain and writes else changed
    note = {snapshot_note(id): after if reopen else None}
    numbers = journal.append(id, writes, None if changed == turn else changed, note)
    paths = tuple(dict.fromkeys(write.path for write in writes if write.is_file))
    moves = [
        f"Moved {w.path} to {w.moved_to}. It is not committed; undo moves it back."
        for w in writes
        if w.moved_to
    ]
    new, litter = after.uncopied.keys() - before.uncopied.keys(), Litter(worktree)
    outermost = sorted(path for path in new if new.isdisjoint(parents(path)))
    new_ignored = [
        p for p in outermost if p not in difference.unrecorded and p not in litter and not litter.is_folder(p)
    ]
    return Closed(
        Edit(OfEdit(id, numbers.start, numbers.stop), paths, (*notes, *moves[:3])), after, new_ignored
    )


def close_late(worktree: Worktree, id: str) -> None:
    """For a turn that was killed, or that could not write to the store when it should have."""
    journal, turn = worktree.journal, worktree.journal.get(id)
    if turn and turn.writes and not (last := turn.writes[-1]).moved_to and not last.held_by:
        worktree.disk.discard_draft(last.path)
        if worktree.disk.read(last.path) == last.before:
            journal.retract(id, len(turn.writes) - 1)  # journaled, but never made
    if (before := journal.note(snapshot_note(id), Snapshot)) is None:
        return
    if before.head and not worktree.commit_named(before.head):
        # Its commit is gone, so only the files that were copied can be compared.
        before = replace(before, head=worktree.head().commit)
    close(worktree, id, before, sandboxed=False, uncertain=True)


def without_journaled(found: Sequence[Write], journaled: Sequence[Write]) -> list[Write]:
    """What a command did, less the writes that this or another oxide journaled while it ran."""
    known: dict[str, list[Write]] = {}
    for write in journaled:
        known.setdefault(write.path, []).append(write)
    now, writes = time.time(), []
    for write in found:
        state = write.before
        for other in [] if write.moved_to else known.get(write.path, []):
            if state != other.before and (write.is_file or other.is_file):
                writes.append(Write(write.path, state, other.before, other.time - 1e-6))
            state = other.after
        if write.moved_to or (state != write.after and (write.is_file or write.path not in known)):
            writes.append(replace(write, before=state, time=now))
    return writes


def _with_git_changes(worktree: Worktree, turn: Operation, before: Snapshot, after: Snapshot) -> Operation:
    """For a command that could write `.git`."""
    if after.head == before.head:
        staged = tuple(snapshot.index_changes(worktree, before, after))
        return replace(turn, git_changes=(*turn.git_changes, GitChange(index=staged))) if staged else turn
    others = [*worktree.journal.above(before.top), turn]
    if any(each.head and each.head.after.commit == after.head for op in others for each in op.git_changes):
        return turn
    return replace(turn, notes=(*turn.notes, _HEAD_MOVED), hindrance=_HEAD_MOVED)
