"""Telling the AI's uncommitted lines from the user's, in files that both have changed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.plumbing.convert import copied, to_entries
from oxide_tui.git.plumbing.merging import MergeConflict, holds_change, lacks_change, merge
from oxide_tui.git.plumbing.trees import Tree
from oxide_tui.git.program.runner import GitError, literal
from oxide_tui.git.types.drafts import Pending
from oxide_tui.git.types.records import BY_HAND, Head, Operation, State, Write, coalesce, file_only
from oxide_tui.git.worktree import Worktree

_MOST_PATHS, _MOST_COMMITS = 100, 20  # that are looked at to find the commit of one turn


def pending_writes(op: Operation) -> dict[str, list[Pending]]:
    found = defaultdict(list)
    for at, write in sorted(enumerate(op.writes), key=lambda each: each[1].sequence or math.inf):
        if write.is_certain_work and not write.held_by:
            found[write.path].append(Pending(op.id, at, write))
    return found


def by_path(operations: Iterable[Operation]) -> dict[str, list[Pending]]:
    found: dict[str, list[Pending]] = defaultdict(list)
    for op in operations:
        for path, writes in pending_writes(op).items():
            found[path] += writes
    return {path: sorted(writes, key=lambda each: each.write.sequence) for path, writes in found.items()}


def pending(worktree: Worktree, head: Head) -> list[Operation]:
    """Return the turns with uncommitted edits, on any branch, since a checkout takes such edits along."""
    found = (with_absorbed(worktree, op, head) for op in worktree.journal.pending())
    return [op for op in map(partial(_without_damaged, worktree), found) if op.is_pending]


def _without_damaged(worktree: Worktree, op: Operation) -> Operation:
    """Mark edits whose snapshot is lost as committed by hand, since they cannot be told from the user's."""
    damaged = [each.at for writes in _damaged(worktree, pending_writes(op)).values() for each in writes]
    return op.changing(damaged, held_by=BY_HAND) if damaged else op


def _damaged(worktree: Worktree, files: dict[str, list[Pending]]) -> dict[str, list[Pending]]:
    has = worktree.store.has
    return {
        path: writes for path, writes in files.items() if not all(has(*each.write.blobs()) for each in writes)
    }


def note_absorbed(worktree: Worktree, head: Head) -> None:
    """Store which edits the user has committed by hand, so that nobody has to work it out again."""
    here = [op for op in worktree.journal.pending() if op.state != "running" and op.branch in (head.ref, "")]
    if changed := [now for op in here if (now := with_hand_commit(worktree, op, head)) is not op]:
        worktree.journal.save(*changed)


def with_hand_commit(worktree: Worktree, op: Operation, head: Head) -> Operation:
    """Do as `with_absorbed` does, and also record which commit of the user's took in those edits."""
    if (now := with_absorbed(worktree, op, head)) is op:
        return op
    paths = {new.path for old, new in zip(op.writes, now.writes, strict=True) if old != new}
    span = head.commit or "", *([f"^{op.head}"] if op.head else [])
    options = "--ignore-missing", "--reverse", *span, "--", *literal(sorted(paths)[:_MOST_PATHS])
    commits = worktree.git.text("rev-list", *options, ok=None).split() or [head.commit or ""]
    holders = (
        c for c in commits[:-1][:_MOST_COMMITS] if with_absorbed(worktree, op, Head(head.ref, c)) == now
    )
    return replace(now, hand_commit=next(holders, commits[-1]))


def without_hand_commit(op: Operation) -> Operation:
    held = (at for at, write in enumerate(op.writes) if write.held_by == BY_HAND)
    return replace(op.changing(held, held_by=""), hand_commit="")


def moved_in_head(worktree: Worktree, op: Operation, head: Head, paths: Iterable[str]) -> list[str]:
    """Return the paths whose entry in HEAD has changed since the turn began."""
    if op.head == head.commit:
        return []
    now = Tree(worktree, head.commit).files(paths)
    try:
        then = Tree(worktree, op.head).files(now)
    except GitError:
        return list(now)  # that commit has been pruned
    return [path for path in now if now[path] != then[path]]


def with_absorbed(worktree: Worktree, op: Operation, head: Head) -> Operation:
    """Return `op` with the edits that the user has since committed marked `BY_HAND`."""
    writes, absorbed = pending_writes(op), []
    moved = {path: writes[path] for path in moved_in_head(worktree, op, head, writes)}
    paths = moved.keys() - _damaged(worktree, moved).keys()
    if not paths:
        return op
    tracked, on_disk = (
        copied(worktree, Tree(worktree, head.commit).files(paths)),
        worktree.disk.read_all(paths),
    )
    sides = ((path, s) for path in paths for p in writes[path] for s in (p.write.before, p.write.after))
    states = list({*on_disk.items(), *sides})
    entries = dict(zip(states, to_entries(worktree, states, tracked), strict=True))
    for path, committed in tracked.items():
        is_clean = entries[path, on_disk[path]] == committed
        for number, each in reversed(list(enumerate(writes[path]))):
            before, after = entries[path, each.write.before], entries[path, each.write.after]
            if (
                (before is None and committed is not None and not op.git_changes)
                or holds_change(worktree, committed, before, after)
                # Rewritten and then committed. Edits that would still fit are only away, as in a stash.
                or (is_clean and not lacks_change(worktree, committed, before, after))
            ):
                absorbed += [earlier.at for earlier in writes[path][: number + 1]]
                break
    return op.changing(absorbed, held_by=BY_HAND) if absorbed else op


class Peeled(Struct, frozen=True):
    state: State | None  # with the AI's lines taken out
    turns: frozenset[str]  # those whose lines were there
    clean: bool = True  # False: the user rewrote some of the AI's lines
    entangled: bool = False  # some of the AI's lines could not be taken out


def peel(worktree: Worktree, writes: Sequence[Pending], state: State | None) -> Peeled:
    """Take these writes out of `state`, which leaves the user's version of the file."""
    runs: list[tuple[str, list[Write]]] = []
    for each in writes:
        if not runs or runs[-1][0] != each.operation:
            runs.append((each.operation, []))
        runs[-1][1].append(each.write)
    state, turns, clean, entangled = file_only(state), set(), True, False
    for turn, run in reversed(runs):
        for write in reversed(coalesce(run)):
            before, after = file_only(write.before), file_only(write.after)
            try:
                peeled = merge(worktree, after, state, before)
            except MergeConflict:
                peeled, clean = merge(worktree, after, state, before, favour_ours=True), False
                if _keeps_added_lines(worktree, before, after, peeled):
                    entangled = True
                    turns.add(turn)
            turns |= {turn} if peeled != state else set()
            state = peeled
    return Peeled(state, frozenset(turns), clean, entangled)


def _keeps_added_lines(
    worktree: Worktree, before: State | None, after: State | None, peeled: State | None
) -> bool:
    def lines(state: State | None) -> Counter[bytes]:
        return (
            Counter(filter(bytes.strip, worktree.store.get(state.blob).splitlines())) if state else Counter()
        )

    earlier = lines(before)
    return bool((lines(after) - earlier) & (lines(peeled) - earlier))
