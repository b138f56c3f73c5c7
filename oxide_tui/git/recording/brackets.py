"""Closing the bracket around a command: what changed since its snapshot becomes writes of its turn."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.plumbing.untracked import Litter
from oxide_tui.git.recording import git_actions, keeping, snapshot
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import Write, parents
from oxide_tui.git.types.snapshot import Snapshot, snapshot_note
from oxide_tui.git.types.views import Edit
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some

_STASHED = "Its entry in `git stash list` stays: undo never drops one."


class Closed(Struct, frozen=True):
    edit: Edit
    after: Snapshot
    new_ignored: list[str]
    times: set[float]  # of all that was found
    uncertain: list[str]


def close(
    worktree: Worktree,
    id: str,
    before: Snapshot,
    *,
    sandboxed: bool,
    reopen: bool = False,
    uncertain: bool = False,
    foreign: Collection[str] = (),
    doubt: Callable[[Path], bool] | None = None,
) -> Closed:
    """With `reopen`, another command still runs, so the new snapshot takes the place of `before`.

    The paths in `foreign` are being written by some other call, which records them.
    `uncertain` marks every change so, and `doubt` those that it picks.
    """
    journal, turn = worktree.journal, worktree.journal.header(id)
    assert turn
    written = journal.written_files(id)
    after = snapshot.take(worktree, written, before, sandboxed=sandboxed, reopen=reopen)
    outputs = keeping.own_output(turn, before)
    difference = snapshot.compare(worktree, before, after, sandboxed=sandboxed, outputs=outputs)
    own = [write for write in difference.writes if write.path not in foreign]
    found = without_journaled(own, journal.writes_since(before.time), after.time)
    writes = [replace(write, uncertain=True) for write in found] if uncertain else found
    writes = [replace(w, uncertain=doubt(worktree.root / w.path)) for w in writes] if doubt else writes
    lost, notes = [path for path in difference.lost if path not in written], []
    if lost:
        notes.append(f"Changed or removed with no copy kept, so it cannot come back: {some(lost)}.")
    if difference.unrecorded:
        notes.append(f"Not recorded, so undo will leave it as it is: {some(difference.unrecorded)}.")
    partly_kept, kept = keeping.notes(before, writes)
    notes += partly_kept
    notes += [_STASHED] if after.stashes.keys() - before.stashes.keys() else []
    change = git_actions.between(worktree, before, after)
    changes = (replace(change, uncertain=uncertain),) if change else ()
    changed = replace(
        turn, notes=tuple(dict.fromkeys((*turn.notes, *notes))), git_changes=turn.git_changes + changes
    )
    new = after.uncopied.keys() - before.uncopied.keys()
    outermost = sorted(path for path in new if new.isdisjoint(parents(path)))
    changed = replace(changed, outputs=keeping.with_outputs(turn, before, after, outputs, outermost, writes))
    note = {snapshot_note(id): after if reopen else None}
    numbers = journal.append(id, writes, None if changed == turn else changed, note)
    if any(write.time < after.time for write in writes):  # some came before a file tool's write
        whole = journal[id]
        journal.save(
            replace(whole, writes=tuple(sorted(whole.writes, key=lambda w: max(w.time, before.time))))
        )
    worktree.store.held.release(before.lease)
    if change and not uncertain:
        confirm(worktree, id, [change.time])
    paths = tuple(dict.fromkeys(write.path for write in writes if write.is_certain_work))
    moves = [
        f"Moved {w.path} to {w.moved_to}. It is not committed; undo moves it back."
        for w in writes
        if w.moved_to
    ]
    times = {each.time for each in (*writes, *changes)}
    litter = Litter(worktree)
    new_ignored = [
        p for p in outermost if p not in difference.unrecorded and p not in litter and not litter.is_folder(p)
    ]
    return Closed(
        Edit(OfEdit(id, numbers.start, numbers.stop), paths, (*notes, *kept, *moves[:3])),
        after,
        new_ignored,
        times,
        [*dict.fromkeys(write.path for write in writes if write.is_file and write.uncertain)],
    )


def confirm(worktree: Worktree, id: str, times: Collection[float]) -> None:
    """What was found at these times is the turn's for certain. Its commits take over the edits in them."""
    turn = worktree.journal[id]
    turn = turn.changing((at for at, write in enumerate(turn.writes) if write.time in times), uncertain=False)
    changes, handed = list(turn.git_changes), {id: turn}
    for at, change in enumerate(changes):
        if change.time in times:
            changes[at] = git_actions.with_handovers(worktree, replace(change, uncertain=False), handed[id])
            for each in changes[at].handovers:
                op = handed.get(each.operation) or worktree.journal[each.operation]
                handed[op.id] = op.changing(each.writes, held_by=each.after)
    worktree.journal.save(*(handed | {id: replace(handed[id], git_changes=tuple(changes))}).values())


def close_late(worktree: Worktree, id: str) -> None:
    """For a turn that was killed, or that could not write to the store when it should have."""
    journal, turn = worktree.journal, worktree.journal.get(id)
    if turn and turn.writes and not (last := turn.writes[-1]).moved_to and not (last.held_by or last.ignored):
        worktree.disk.discard_draft(last.path)
        if worktree.disk.read(last.path) == last.before:
            journal.retract(id, len(turn.writes) - 1)  # journaled, but never made
    if (before := journal.note(snapshot_note(id), Snapshot)) is None:
        return
    close(worktree, id, usable(worktree, before), sandboxed=False, uncertain=True)


def usable(worktree: Worktree, stored: Snapshot) -> Snapshot:
    """Where its commit is gone, only the files that were copied can be compared."""
    head = worktree.head().commit
    is_there = stored.head in (None, head) or worktree.commit_named(stored.head or "")
    return stored if is_there else replace(stored, head=head, branches=None)


def without_journaled(found: Sequence[Write], journaled: Sequence[Write], now: float) -> list[Write]:
    """What a command did, less the writes that this or another oxide journaled while it ran."""
    known: dict[str, list[Write]] = {}
    for write in journaled:
        known.setdefault(write.path, []).append(write)
    writes = []
    for write in found:
        state = write.before
        for other in [] if write.moved_to else known.get(write.path, []):
            if state != other.before and (write.is_file or write.ignored or other.is_file):
                writes.append(replace(write, before=state, after=other.before, time=other.time - 1e-6))
            state = other.after
        if write.moved_to or (
            state != write.after and (write.is_file or write.ignored or write.path not in known)
        ):
            writes.append(replace(write, before=state, time=now))
    return writes
