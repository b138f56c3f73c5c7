"""Turns in the journal: beginning and ending one, and finding those that stand."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from oxide_tui.errors import Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import index, remote, trust
from oxide_tui.git.types.patch import OfCommit, OfTurn
from oxide_tui.git.types.records import Head, Operation, coalesce
from oxide_tui.git.types.snapshot import snapshot_note
from oxide_tui.git.types.views import PlanRefused, Reversal, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import one_line

STEPS = ("turn", "revert", "squash", "tidy", "land", "sync")


def info(op: Operation) -> TurnInfo:
    state = "pruned" if op.pruned and op.state == "done" else op.state
    branch = op.branch.removeprefix("refs/heads/")
    facts = op.id, op.kind, state, op.prompt, op.model, op.session, branch, op.time, op.files, op.commit
    return TurnInfo(*facts, notes=op.notes, agent=op.agent)


def label(op: Operation) -> str:
    return f"{op.kind} {op.id}"


def new_turn(worktree: Worktree, id: str, head: Head, prompt: str, model: str, session: str) -> Operation:
    place = head.ref, head.commit, worktree.location.prefix
    return Operation(id, "turn", "running", 0, time.time(), *place, session, prompt, model)


def conclude(worktree: Worktree, id: str, *, keep_snapshot: bool = False) -> Operation:
    """Put a turn that has stopped on the undo stack, or forget it if it changed nothing."""
    journal, turn = worktree.journal, worktree.journal[id]
    notes = trust.end(worktree, id) | ({} if keep_snapshot else {snapshot_note(id): None})
    if not coalesce(turn.writes) and not turn.git_changes:
        journal.save(notes=notes, forget=[id])
        return replace(turn, state="dropped")
    head = worktree.head()
    moves = [change.head for change in turn.git_changes if change.head and change.time]
    if head.ref != (moves[-1].after.ref if moves else turn.branch) and turn.branch and not turn.hindrance:
        turn = replace(turn, hindrance="The branch changed during this turn.")
    entries = index.read(worktree, {write.path for write in turn.writes if write.is_file})
    staged = {path: entry for path, entry in entries.items() if entry}
    turn = replace(turn, state="done", position=journal.top() + 1, branch=head.ref, staged=staged, outputs={})
    journal.save(*without_redo(worktree, head.ref), turn, notes=notes)
    return turn


def stack(worktree: Worktree, head: Head) -> Iterator[Operation]:
    """What undo can reach, newest first."""
    for op in worktree.journal.stack(head.ref):
        if op.state == "done" and op.id not in worktree.passed_over:
            yield op
        elif is_back(worktree, op, head):
            yield replace(op, state="done")


def is_back(worktree: Worktree, op: Operation, head: Head) -> bool:
    """Whether the work of a retired turn is there again, as after `git stash pop`."""
    if op.pruned:
        return False
    if op.commits:
        # The move's end is not the commit where a rebase has copied what undo cannot take off, as a squash.
        last = next(change for change in reversed(op.git_changes) if change.commits and not change.uncertain)
        tip = (last.head and op.earlier and last.head.after.commit) or last.commits[-1].commit
        return worktree.is_ancestor(tip, head.commit) and worktree.store.has(*op.blobs())
    writes = uncommitted.with_absorbed(worktree, op, head).writes
    if any(write.held_by for write in writes) or not worktree.store.has(*op.blobs()):
        return False
    files = uncommitted.pending_writes(op).items()
    return any(uncommitted.peel(worktree, each, worktree.disk.read(path)).turns for path, each in files)


def standing(worktree: Worktree, limit: int | None) -> list[TurnInfo]:
    found = [info(op) for op in islice(stack(worktree, worktree.head()), limit)]
    commits = list(dict.fromkeys(turn.commit for turn in found if turn.commit))
    pushed = remote.pushed_among(worktree, commits)
    return [replace(turn, pushed=turn.commit in pushed) for turn in found]


def by_id(worktree: Worktree, ids: Sequence[str]) -> dict[str, TurnInfo]:
    def now(op: Operation) -> Operation:
        return (
            replace(op, state="done")
            if op.state == "retired" and is_back(worktree, op, worktree.head())
            else op
        )

    return {op.id: info(now(op)) for op in worktree.journal.many(ids)}


def resolve(worktree: Worktree, name: str | None) -> OfTurn | OfCommit:
    if name is None:
        newest = next(
            (op for op in stack(worktree, worktree.head()) if op.kind not in ("squash", "tidy")), None
        )
        if not newest:
            raise Refused("There is no turn on this branch yet.")
        return OfTurn(newest.id)
    if (op := worktree.journal.get(name)) and op.kind in STEPS:
        return OfTurn(op.id)
    commit = worktree.commit_named(name)
    if commit is None:
        raise Refused(
            f"`{one_line(name, 60)}` is neither a turn's id nor a commit. `oxide log` lists the turns."
        )
    maker = worktree.journal.made(commit)
    # A dirty commit is the user's own work, and not the turn that it was made for.
    is_turn = maker and any(
        made.commit == commit and made.role in ("ai", "revert") and maker.id in (made.turns or [maker.id])
        for made in maker.commits
    )
    return OfTurn(maker.id) if maker and is_turn else OfCommit(commit)


def named(worktree: Worktree, name: str) -> Operation:
    """The journal's turn of that id or commit."""
    target = resolve(worktree, name)
    op = worktree.journal[target.turn] if isinstance(target, OfTurn) else worktree.journal.made(target.commit)
    if op is None:
        raise PlanRefused(
            f"{one_line(name, 60)} is no turn that this worktree's journal knows. You can revert "
            "that commit instead.",
            revert=target,
        )
    return op


def without_redo(worktree: Worktree, branch: str) -> list[Operation]:
    """The records to save when a new change clears redo."""
    undos = worktree.journal.undos(branch)
    undone = worktree.journal.many(target for undo in undos for target in undo.targets)
    return [replace(op, state="dropped") for op in (*undos, *undone)]


def reversals_since(worktree: Worktree, moment: float) -> list[Reversal]:
    """What the steps since then add up to, so that those which cancel out are never told."""
    flipped: dict[str, str] = {}
    for op in worktree.journal.of_kinds(("undo", "redo", "revert"), moment):
        for id in (op.id,) if op.kind == "revert" else op.targets:
            if not flipped.pop(id, None):
                flipped[id] = op.kind
    found: dict[str, list[Operation]] = {}
    for op in worktree.journal.many(list(flipped)):
        action = flipped[op.id] if op.kind != "revert" else "redo" if flipped[op.id] == "undo" else "revert"
        if op.files:
            found.setdefault(action, []).append(op)

    def turns_of(op: Operation) -> list[Operation]:
        return worktree.journal.many(op.targets) if op.kind == "revert" else [op]

    return [
        Reversal(
            action,
            tuple(info(turn) for op in ops for turn in turns_of(op)),
            tuple(sorted({path for op in ops for path in op.files})),
            tuple(op.id for op in ops),
        )
        for action, ops in found.items()
    ]
