"""Reversing journaled operations on an overlay, and refusing where that would not be safe."""

import math
from collections.abc import Sequence
from itertools import accumulate

from msgspec.structs import replace

from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import refs, status
from oxide_tui.git.plumbing.convert import to_entry_pairs
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.recording.turns import label
from oxide_tui.git.steps import repair
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.types.drafts import PlannedStep
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import OfTurn
from oxide_tui.git.types.records import BY_HAND, GitChange, coalesce, outermost_ignored
from oxide_tui.git.types.views import PlanRefused


class TurnRetired(PlanRefused):
    def __init__(self, op: Operation, why: str, *, revertible: bool, by_hand: bool = False) -> None:
        advice = f" {_use_revert(op)}" if revertible else ""
        self.reason, self.by_hand = f"{label(op).capitalize()} cannot be undone: {why}.", by_hand
        super().__init__(
            f"{self.reason} Nothing was changed, and the next undo takes the turn before it.{advice}",
            revert=OfTurn(op.id) if revertible and op.kind != "tidy" else None,
        )


def left_uncertain(overlay: WorktreeOverlay, operations: Sequence[Operation]) -> tuple[str, ...]:
    if overlay.options.restore_uncertain:
        return ()
    writes = coalesce(write for op in operations for write in op.writes if not write.is_taken_back)
    files = {write.path for write in writes if write.is_file or write.moved_to or write.is_folder_mode}
    files |= {write.path for write in outermost_ignored(writes)}
    changes = [change for op in operations for change in op.git_changes if not change.is_taken_back]
    files |= {each.path for change in changes for each in change.index}
    files |= {each.path for change in changes for each in change.folders}
    files |= {f".git/{each.path}" for change in changes for each in change.files}
    files |= {folder for change in changes for folder in change.nested}
    files |= {".git/config" for change in changes if change.config}
    files |= {"the stash" for change in changes if change.dropped}
    files |= {refs.described(each.name) for change in changes for each in change.branches}
    return *sorted(files), *(["HEAD"] if any(change.head for change in changes) else [])


def may_be_users_commit(change: GitChange) -> bool:
    return change.uncertain and bool(change.commits or change.brought)


def git_changes_to_reverse(overlay: WorktreeOverlay, op: Operation) -> list[GitChange]:
    """List the changes to take back in git, newest first, less any commit that may be the user's."""
    takes_all = overlay.options.restore_uncertain
    return [
        c for c in reversed(op.git_changes) if c.is_taken_back or (takes_all and not may_be_users_commit(c))
    ]


def reverse_git(overlay: WorktreeOverlay, changes: Sequence[tuple[Operation, GitChange]]) -> tuple[str, ...]:
    """Take back changes of git's state, newest first, and return the commits that this removes."""
    waiting, removed = list(changes), list[str]()
    while waiting:
        # Two sessions' commits may alternate, so the next is whichever turn's lies on top.
        newest_of_each = {op.id: (op, change) for op, change in reversed(waiting)}.values()
        on_top = [each for each in newest_of_each if each[1].head and each[1].head.after == overlay.head]
        head = waiting[0][1].head
        op, change = on_top[0] if on_top and head and head.after != overlay.head else waiting[0]
        waiting.remove((op, change))
        _require_on_top(overlay, op, change)
        repository = overlay.worktree
        overlay.reverse_git_change(change)
        removed[:0] = [*change.brought, *(made.commit for made in change.commits)]
        removed = removed if overlay.worktree is repository else []  # those commits stay in the one that goes
    return tuple(removed)


def reverse_all(
    overlay: WorktreeOverlay, operations: Sequence[Operation], verb: str, title: str
) -> PlannedStep:
    removed: tuple[str, ...] = ()
    for op in operations:
        require_unpruned(op)
        if repair.mend(overlay.worktree, op):
            why = (
                "a snapshot of it is missing from the store, or damaged (`oxide doctor --repair` says which)"
            )
            raise TurnRetired(op, why, revertible=bool(op.commit))
    for group in _overlapping(operations):
        changes = [(op, change) for op in group for change in git_changes_to_reverse(overlay, op)]
        repository = overlay.worktree
        removed = reverse_git(overlay, changes) + (removed if overlay.worktree is repository else ())
        for op in (overlay.record(op.id) for op in group if not op.commits):
            _require_uncommitted(overlay, op)
            _unstage(overlay, op)
        takes_all = overlay.options.restore_uncertain
        overlay.reverse(write for op in group for write in op.writes if takes_all or write.is_taken_back)
        overlay.require_no_conflicts(f"{'rewind past' if verb == 'rewind' else verb} {label(group[0])}")
        overlay.save(*(replace(overlay.record(op.id), state="undone") for op in group))
    uncertain = left_uncertain(overlay, operations)
    has_other_work = operations[0].elsewhere or any(each.was_mended for each in operations[0].git_changes)
    if len(operations) == 1 and not (
        overlay.changes_anything() or overlay.left() or uncertain or has_other_work
    ):
        raise TurnRetired(operations[0], "its edits are no longer in the files", revertible=False)
    began_conflict = any(c.before and c.before.stages for c in overlay.git_change().index)
    if (overlay.head != overlay.start or began_conflict) and not overlay.git.sets_progress:
        require_no_operation(overlay)
    step = overlay.step("undo", title, [op.id for op in operations])
    return replace(step, removes=removed, operation=replace(step.operation, left_uncertain=bool(uncertain)))


def _overlapping(operations: Sequence[Operation]) -> list[list[Operation]]:
    """Split turns, newest first, into groups that can be taken back one after the other.

    Turns that ran side by side form one group, whose writes are reversed in the order of the log.
    """
    sequences = [[write.sequence for write in op.writes if write.path] for op in operations]
    later = [0, *accumulate((max(each, default=0) for each in reversed(sequences)), max)][::-1]
    groups: list[list[Operation]] = [[]]
    earliest = math.inf
    for at, op in enumerate(operations):
        groups[-1].append(op)
        earliest = min(earliest, *sequences[at], math.inf)
        groups += [[]] if earliest > later[at + 1] else []
    return groups[:-1]


def refusal_with_revert(op: Operation, why: str) -> PlanRefused:
    offered = None if op.kind == "tidy" else OfTurn(op.id)
    return PlanRefused(f"{label(op).capitalize()} {why}. {_use_revert(op)}", revert=offered)


def _use_revert(op: Operation) -> str:
    if op.kind == "tidy":  # which changed no file
        return "To reverse one of its turns, find it in `oxide log` and run `oxide revert TURN`."
    return f"Revert it instead: `oxide revert {op.id}`."


def require_unpruned(op: Operation) -> None:
    if op.pruned:
        pruned = "has had its snapshots pruned (see `store.max_days` and `store.max_megabytes`)"
        raise (
            refusal_with_revert(op, pruned)
            if op.commit
            else PlanRefused(f"{label(op).capitalize()} {pruned}.")
        )


def _require_uncommitted(overlay: WorktreeOverlay, op: Operation) -> None:
    worktree = overlay.worktree
    writes = uncommitted.mark_hand_committed(worktree, op, overlay.head).writes
    holders = {write.committed_in for write in writes if write.committed_in and not write.uncertain}
    if BY_HAND in holders and any(change.uncertain and change.commits for change in op.git_changes):
        raise refusal_with_revert(
            op, "is in a commit that may be yours, since the call that made it was not seen to end"
        )
    if BY_HAND in holders:
        raise TurnRetired(
            op, "you have committed its edits yourself, or some of them", revertible=True, by_hand=True
        )
    if any(worktree.is_ancestor(commit, overlay.head.commit) for commit in holders):
        raise refusal_with_revert(op, "is part of a commit that undo cannot take back")
    if holders:
        raise TurnRetired(op, "the commit that held it was amended or reset away", revertible=False)


def _require_on_top(overlay: WorktreeOverlay, op: Operation, change: GitChange) -> None:
    if change.head and overlay.head.commit != (commit := change.head.after.commit):
        if commit and not overlay.worktree.is_ancestor(commit, overlay.head.commit):
            if op.earlier and overlay.worktree.is_ancestor(op.commit or "", overlay.head.commit):
                raise TurnRetired(
                    op, "it has been rebased, so what it replaced no longer fits", revertible=True
                )
            why = f"its commit {commit[:7]} was reset away, or amended or rebased into a different change"
            raise TurnRetired(op, why, revertible=False)
        raise refusal_with_revert(
            op, f"has later commits on top of {(commit or 'it')[:7]}, and undo would drop them"
        )
    if change.head and overlay.head.ref != change.head.after.ref:
        raise refusal_with_revert(op, "changed a branch that you have since left")
    if reason := overlay.refs.in_the_way(change):
        raise refusal_with_revert(op, f"cannot be undone, because {reason}")


def require_no_operation(overlay: WorktreeOverlay) -> None:
    if reason := status.operation_in_progress(overlay.worktree):
        raise PlanRefused(reason)


def _unstage(overlay: WorktreeOverlay, op: Operation) -> None:
    """Where the user has staged an uncommitted turn's edits, take them out of the index too."""
    writes = [
        write for write in coalesce(op.writes) if write.is_certain_work and not overlay.skips(write.path)
    ]
    has_staged = any(each.index or each.head or each.replaces_repository for each in op.git_changes)
    if op.staged is None or has_staged or not overlay.worktree.has_repository:
        return
    now = overlay.entries(write.path for write in writes)
    since = [write for write in writes if now[write.path] != op.staged.get(write.path)]
    entries = to_entry_pairs(overlay.worktree, ((w.path, w.before, w.after) for w in since), now)
    for write, (before, after) in reversed(list(zip(since, entries, strict=True))):
        entry, then = now[write.path], op.staged.get(write.path)
        try:
            if then and then.flag == "unmerged":
                # Marked as resolved with the turn's version: the conflict is open again.
                now[write.path] = then if entry == after else entry
            elif not (entry and entry.flag):
                now[write.path] = merge_entries(overlay.worktree, after, entry, before)
            elif entry.flag == "intent" and before is None:
                now[write.path] = None
        except MergeConflict:
            continue  # what is staged there is the user's own
        overlay.stage(write.path, now[write.path])
