"""Making the commit objects of a step, before any ref moves."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from msgspec.structs import replace

from oxide_tui.git.committing.commit_maker import CommitMaker
from oxide_tui.git.plumbing.convert import put_in_repository
from oxide_tui.git.plumbing.trees import CommitTree, Entries
from oxide_tui.git.types.drafts import PlannedCommit, PlannedStep
from oxide_tui.git.types.operations import AtomicChange, Operation
from oxide_tui.git.types.records import CommitReassignment, HeadMove, HeadState, NewCommit
from oxide_tui.git.types.views import UncheckedTree
from oxide_tui.git.worktree import Worktree


def require_checked(
    worktree: Worktree, onto: str | None, commits: Sequence[PlannedCommit], passed: Collection[str] | None
) -> None:
    """Raise `UncheckedTree` unless the last commit's tree has `passed` the check. None means no check."""
    if passed is not None:
        put_in_repository(worktree, commits[-1].files.values())
        if (tree := CommitTree(worktree, onto).changed(commits[-1].files)) not in passed:
            raise UncheckedTree(tree)


def write_trees(worktree: Worktree, step: PlannedStep) -> list[str]:
    """Write the files and the tree of each of a step's commits, and return the trees' ids."""
    nothing: Entries = {}
    changes = [
        {path: entry for path, entry in files.items() if path not in earlier or earlier[path] is not entry}
        for earlier, files in pairwise((nothing, *(each.files for each in step.commits)))
    ]
    put_in_repository(worktree, (entry for files in changes for entry in files.values()))
    return CommitTree(worktree, step.onto).changed_in_turn(changes)


def with_commits(
    worktree: Worktree, step: PlannedStep, trees: list[str], maker: CommitMaker, message: str
) -> PlannedStep:
    """Make the commits, and return the step with the move of HEAD to the last of them."""
    parent, made = step.onto, []
    for each, tree in zip(step.commits, trees, strict=True):
        parent = maker.commit(tree, parent, each, message)
        made.append(NewCommit(parent, each.role, each.turns, each.other_names))
    ref = (step.change.head.after if step.change.head else step.start).ref
    branches = tuple(
        replace(each, after=parent) if each.name == ref else each for each in step.change.branches
    )
    move = HeadMove(step.start, HeadState(ref, parent))
    return replace(step, change=replace(step.change, head=move, commits=tuple(made), branches=branches))


def with_reassignments(worktree: Worktree, step: PlannedStep) -> PlannedStep:
    """Return the step with the records of the turns whose writes it gives to other commits.

    They are read only now, since a turn that is still running may have grown since the step was planned.
    """
    records: dict[str, Operation] = {op.id: op for op in step.records}
    handovers = list(step.change.handovers)
    for each in step.reassigned:
        holder = step.change.commits[each.after].commit if isinstance(each.after, int) else each.after
        op = records.get(each.operation) or worktree.journal[each.operation]
        records[op.id] = op.changing(each.writes, committed_in=holder, left_out=each.left_out)
        handovers.append(CommitReassignment(op.id, each.writes, each.before, holder))
    return replace(
        step, change=replace(step.change, handovers=tuple(handovers)), records=tuple(records.values())
    )


def as_part_of_turn(step: PlannedStep) -> AtomicChange:
    """Return the effect of a step whose commits join a turn, so that one undo takes both back."""
    records = {op.id: replace(op, state="done") if op.state == "retired" else op for op in step.records}
    turn, place = records.pop(step.joins), step.operation
    turn = replace(
        turn, git_changes=(*turn.git_changes, step.change), branch=place.branch, position=place.position
    )
    return AtomicChange(f"commit of turn {turn.id}", (*records.values(), turn), git=step.change)
