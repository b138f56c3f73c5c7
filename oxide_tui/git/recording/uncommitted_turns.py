"""Following the turns that have no commit of their own through a switch of branch or a reset."""

from itertools import islice

from msgspec.structs import replace

from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.recording import turns
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import HeadState
from oxide_tui.git.worktree import Worktree

_NEWEST_TURNS = 300


def follow(worktree: Worktree, head: HeadState) -> None:
    journal = worktree.journal
    for branch in journal.branches() - {head.ref, ""}:
        loose = [op for op in islice(journal.stack(branch), _NEWEST_TURNS) if _may_come_along(op, head)]
        left = HeadState(
            branch, worktree.commit_named(branch) if loose and branch.startswith("refs/") else None
        )
        if came := [
            replace(op, branch=head.ref) for op in loose if _has_come_along(worktree, op, left, head)
        ]:
            journal.save(*came)
    committed = [op for op in journal.mentioning("hand_commit") if op.branch == head.ref][-_NEWEST_TURNS:]
    gone = turns.not_in_history(worktree, head, [op.hand_commit for op in committed if op.hand_commit])
    if reset := [op for op in committed if op.hand_commit in gone and not op.pruned]:
        journal.save(
            *(
                uncommitted.with_hand_commit(worktree, uncommitted.without_hand_commit(op), head)
                for op in reset
            )
        )


def _may_come_along(op: Operation, head: HeadState) -> bool:
    is_in_a_commit = op.commit or op.hand_commit or any(change.head for change in op.git_changes)
    return bool(op.branch) and not is_in_a_commit and (op.is_pending or op.head == head.commit)


def _has_come_along(worktree: Worktree, op: Operation, left: HeadState, head: HeadState) -> bool:
    """Whether its edits are in the files here, or were committed here and not on the branch that was left."""
    if not op.is_pending:
        return not any(write.committed_in for write in op.writes)
    if left.commit and uncommitted.mark_hand_committed(worktree, op, left) is not op:
        return False
    # Where HEAD has been a stranger all along, a file may only happen to look as if it held them.
    if uncommitted.mark_hand_committed(worktree, op, head) is not op:
        return not op.head or worktree.is_ancestor(op.head, head.commit)
    return turns.is_work_restored(worktree, op, head)
