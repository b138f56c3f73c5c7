"""Finding turns in the journal, and describing them."""

from collections.abc import Sequence
from dataclasses import replace

from oxide_tui.errors import Refused
from oxide_tui.git.plumbing import remote
from oxide_tui.git.types.patch import OfCommit, OfTurn, Target
from oxide_tui.git.types.records import Operation
from oxide_tui.git.types.views import PlanRefused, Reversal, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import one_line

STEPS = ("turn", "revert", "squash")


def info(op: Operation) -> TurnInfo:
    state = "pruned" if op.pruned and op.state == "done" else op.state
    branch = op.branch.removeprefix("refs/heads/")
    return TurnInfo(
        op.id,
        op.kind,
        state,
        op.prompt,
        op.model,
        op.session,
        branch,
        op.time,
        op.files,
        op.commit,
        notes=op.notes,
    )


def label(op: Operation) -> str:
    return f"{op.kind} {op.id}"


def standing(worktree: Worktree, limit: int | None) -> list[TurnInfo]:
    found = [info(op) for op in worktree.journal.stack(worktree.head().ref, limit)]
    commits = list(dict.fromkeys(turn.commit for turn in found if turn.commit))
    pushed = remote.pushed_among(worktree, commits)
    return [replace(turn, pushed=turn.commit in pushed) for turn in found]


def by_id(worktree: Worktree, ids: Sequence[str]) -> dict[str, TurnInfo]:
    return {op.id: info(op) for op in worktree.journal.many(ids)}


def resolve(worktree: Worktree, name: str | None) -> Target:
    if name is None:
        newest = [op for op in worktree.journal.stack(worktree.head().ref, 20) if op.kind != "squash"]
        if not newest:
            raise Refused("There is no turn on this branch yet.")
        return OfTurn(newest[0].id)
    if (op := worktree.journal.get(name)) and op.kind in STEPS:
        return OfTurn(op.id)
    commit = worktree.commit_named(name)
    if commit is None:
        raise Refused(
            f"`{one_line(name, 60)}` is neither a turn's id nor a commit. `oxide log` lists the turns."
        )
    maker = worktree.journal.made(commit)
    # A dirty commit is the user's own work, and not the turn that it was made for.
    is_turn = maker and any(made.commit == commit and made.role != "dirty" for made in maker.commits)
    return OfTurn(maker.id) if maker and is_turn else OfCommit(commit)


def named(worktree: Worktree, name: str) -> Operation:
    """The journal's turn of that id or commit."""
    target = resolve(worktree, name)
    op = worktree.journal[target.turn] if isinstance(target, OfTurn) else None
    if isinstance(target, OfCommit):
        op = worktree.journal.made(target.commit)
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
    return [
        Reversal(op.kind, tuple(map(info, worktree.journal.many(op.targets))), op.files)
        for op in worktree.journal.of_kinds(("undo", "redo", "revert"), moment)
        if op.files
    ]
