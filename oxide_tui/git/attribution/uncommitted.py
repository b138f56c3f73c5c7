"""Telling the AI's uncommitted lines from the user's, in files that both have changed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.plumbing.convert import content_of, to_entries, with_copies_by_path
from oxide_tui.git.plumbing.merging import MergeConflict, holds_change, lacks_change, merge, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.program.runner import GitError, literal_pathspecs
from oxide_tui.git.types.drafts import PendingWrite
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import (
    BY_HAND,
    FileState,
    FileWrite,
    GitEntry,
    HeadState,
    coalesce,
    file_only,
)
from oxide_tui.git.worktree import Worktree

_MOST_PATHS, _MOST_COMMITS = 100, 20  # that are looked at to find the commit of one turn


def pending_writes(op: Operation) -> dict[str, list[PendingWrite]]:
    found = defaultdict(list)
    for at, write in sorted(enumerate(op.writes), key=lambda each: each[1].sequence or math.inf):
        if write.is_certain_work and not write.committed_in:
            found[write.path].append(PendingWrite(op.id, at, write))
    return found


def by_path(operations: Iterable[Operation]) -> dict[str, list[PendingWrite]]:
    found: dict[str, list[PendingWrite]] = defaultdict(list)
    for op in operations:
        for path, writes in pending_writes(op).items():
            found[path] += writes
    return {path: sorted(writes, key=lambda each: each.write.sequence) for path, writes in found.items()}


def pending(worktree: Worktree, head: HeadState) -> list[Operation]:
    """Return the turns with uncommitted edits, on any branch, since a checkout takes such edits along."""
    found = (mark_hand_committed(worktree, op, head) for op in worktree.journal.pending())
    return [op for op in map(partial(_without_damaged, worktree), found) if op.is_pending]


def _without_damaged(worktree: Worktree, op: Operation) -> Operation:
    """Mark edits whose snapshot is lost as committed by hand, since they cannot be told from the user's."""
    damaged = [each.at for writes in _damaged(worktree, pending_writes(op)).values() for each in writes]
    return op.changing(damaged, committed_in=BY_HAND) if damaged else op


def _damaged(worktree: Worktree, files: dict[str, list[PendingWrite]]) -> dict[str, list[PendingWrite]]:
    has = worktree.store.has
    return {
        path: writes for path, writes in files.items() if not all(has(*each.write.blobs()) for each in writes)
    }


def save_hand_committed(worktree: Worktree, head: HeadState) -> None:
    """Store which edits the user has committed by hand, so that nobody has to work it out again."""
    here = [op for op in worktree.journal.pending() if op.state != "running" and op.branch in (head.ref, "")]
    if changed := [now for op in here if (now := with_hand_commit(worktree, op, head)) is not op]:
        worktree.journal.save(*changed)


def with_hand_commit(worktree: Worktree, op: Operation, head: HeadState) -> Operation:
    """Do as `mark_hand_committed` does, and also record which commit of the user's took in those edits."""
    if (now := mark_hand_committed(worktree, op, head)) is op:
        return op
    paths = {new.path for old, new in zip(op.writes, now.writes, strict=True) if old != new}
    span = head.commit or "", *([f"^{op.head}"] if op.head else [])
    options = "--ignore-missing", "--reverse", *span, "--", *literal_pathspecs(sorted(paths)[:_MOST_PATHS])
    commits = worktree.git.text("rev-list", *options, ok=None).split() or [head.commit or ""]
    holders = (
        c
        for c in commits[:-1][:_MOST_COMMITS]
        if mark_hand_committed(worktree, op, HeadState(head.ref, c)) == now
    )
    return replace(now, hand_commit=next(holders, commits[-1]))


def has_uncommitted_rest(worktree: Worktree, op: Operation, head: HeadState) -> bool:
    """Whether the files hold edits of a turn that HEAD lacks, as after `git add -p` of some of them."""
    writes = [
        write for write in coalesce(op.writes) if write.is_certain_work and worktree.store.has(*write.blobs())
    ]
    tracked = with_copies_by_path(worktree, CommitTree(worktree, head.commit).files(w.path for w in writes))
    states = [(w.path, file_only(s)) for w in writes for s in (w.before, w.after, worktree.disk.read(w.path))]
    entries = iter(to_entries(worktree, states, tracked))
    for write, before, after, on_disk in zip(writes, entries, entries, entries, strict=False):
        with suppress(MergeConflict):
            if on_disk != (committed := tracked[write.path]) and holds_change(
                worktree, on_disk, committed, merge_entries(worktree, before, committed, after)
            ):
                return True
    return False


def without_hand_commit(op: Operation) -> Operation:
    held = (at for at, write in enumerate(op.writes) if write.committed_in == BY_HAND)
    return replace(op.changing(held, committed_in=""), hand_commit="")


def changed_in_head(worktree: Worktree, op: Operation, head: HeadState, paths: Iterable[str]) -> list[str]:
    """Return the paths whose entry in HEAD has changed since the turn began."""
    if op.head == head.commit:
        return []
    now = CommitTree(worktree, head.commit).files(paths)
    try:
        then = CommitTree(worktree, op.head).files(now)
    except GitError:
        return list(now)  # that commit has been pruned
    return [path for path in now if now[path] != then[path]]


def mark_hand_committed(worktree: Worktree, op: Operation, head: HeadState) -> Operation:
    """Return `op` with the edits that the user has since committed marked `BY_HAND`."""
    writes, absorbed = pending_writes(op), []
    moved = {path: writes[path] for path in changed_in_head(worktree, op, head, writes)}
    paths = moved.keys() - _damaged(worktree, moved).keys()
    if not paths:
        return op
    tracked, on_disk = (
        with_copies_by_path(worktree, CommitTree(worktree, head.commit).files(paths)),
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
                or (
                    (is_clean or _has_added_lines(worktree, committed, before, after))
                    and not lacks_change(worktree, committed, before, after)
                )
            ):
                absorbed += [earlier.at for earlier in writes[path][: number + 1]]
                break
    return op.changing(absorbed, committed_in=BY_HAND) if absorbed else op


def _has_added_lines(
    worktree: Worktree, entry: GitEntry | None, before: GitEntry | None, after: GitEntry | None
) -> bool:
    """Whether `entry` has all the lines that a change added, which no merge shows beside other edits."""
    has, old, new = (_lines(content_of(worktree, each) if each else b"") for each in (entry, before, after))
    return bool(new - old) and new - old <= has - old


def _lines(content: bytes) -> Counter[bytes]:
    return Counter(filter(bytes.strip, content.splitlines()))


class UserVersion(Struct, frozen=True):
    state: FileState | None  # with the AI's lines taken out
    turns: frozenset[str]  # those whose lines were there
    clean: bool = True  # False: the user rewrote some of the AI's lines
    entangled: bool = False  # some of the AI's lines could not be taken out


def without_agent_edits(
    worktree: Worktree, writes: Sequence[PendingWrite], state: FileState | None
) -> UserVersion:
    """Take these writes out of `state`, which leaves the user's version of the file."""
    runs: list[tuple[str, list[FileWrite]]] = []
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
    return UserVersion(state, frozenset(turns), clean, entangled)


def _keeps_added_lines(
    worktree: Worktree, before: FileState | None, after: FileState | None, peeled: FileState | None
) -> bool:
    old, new, left = (
        _lines(worktree.store.get(each.blob) if each else b"") for each in (before, after, peeled)
    )
    return bool((new - old) & (left - old))
