"""Planning undo, rewind and redo. Each reverses journaled operations, and trusts nothing but the journal."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, takewhile
from operator import ne
from typing import Literal

from msgspec.structs import replace

from oxide_tui.base.text import commits_named, count, some
from oxide_tui.calls import spool
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import git_settings, kept_repositories, remote, status
from oxide_tui.git.plumbing.convert import to_entry_pairs
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.recording import turns
from oxide_tui.git.recording.turns import label
from oxide_tui.git.steps import recovery, repair
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.steps.ref_overlay import describe_refs
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import PlannedStep, StepOptions
from oxide_tui.git.types.patch import OfTurn
from oxide_tui.git.types.records import BY_HAND, DETACHED, GitChange, Operation, coalesce, outermost_ignored
from oxide_tui.git.types.views import Action, PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree

_USE_REVERT = "Revert it instead: `oxide revert {}`."


class _TurnRetired(PlanRefused):
    def __init__(self, op: Operation, why: str, *, revertible: bool, by_hand: bool = False) -> None:
        advice = f" {_USE_REVERT.format(op.id)}" if revertible else ""
        self.reason, self.by_hand = f"{label(op).capitalize()} cannot be undone: {why}.", by_hand
        super().__init__(
            f"{self.reason} Nothing was changed, and the next undo takes the turn before it.{advice}",
            revert=OfTurn(op.id) if revertible else None,
        )


def plan_undo(
    worktree: Worktree,
    name: str | None,
    pass_retired: Literal["", "for now", "for good"],
    options: StepOptions,
) -> StepPlan:
    """Plan undoing the newest turn.

    After a refusal over a retired turn, `pass_retired` says for how long later undos skip that turn.
    """
    with audit.on_error(worktree.location, name):
        overlay = WorktreeOverlay(worktree, options)
        if options.restore_uncertain and (first := _unfinished_undo(overlay, name)):
            return _plan_uncertain_undo(overlay, first)
        newest = next(turns.stack(worktree, overlay.head), None)
        if name is not None and (op := _undoable_turn(worktree, name, overlay)) != newest:
            raise _refusal(
                op, "is not the newest turn. Rewind to before it, or keep the later ones and revert it"
            )
        if newest is None:
            raise PlanRefused("There is nothing to undo on this branch.")
        if name is None and newest.workspace != worktree.location.prefix:
            raise PlanRefused(
                f"The newest turn was made from {newest.workspace or 'the top of the repository'}, "
                f"not from this folder. To undo it from here, name it: `oxide undo {newest.id}`."
            )
        try:
            return _plan(overlay, "undo", f"Undo {label(newest)}", [newest])
        except _TurnRetired as refusal:
            run = _committed_by_hand(worktree, overlay) if refusal.by_hand else []
            if pass_retired == "for now":
                worktree.passed_over.update(op.id for op in (newest, *run))
            elif pass_retired:
                worktree.journal.save(*(replace(op, state="retired") for op in (newest, *run)))
            if run[1:]:
                raise PlanRefused(
                    f"You have committed the last {len(run)} turns yourself, so they cannot be undone. "
                    "Nothing was changed, and the next undo takes the turn before them. "
                    "`oxide revert TURN` reverses one of them by a new commit.",
                    revert=refusal.revert,
                ) from None
            raise


def _committed_by_hand(worktree: Worktree, overlay: WorktreeOverlay) -> list[Operation]:
    """List the turns at the top of the stack that are all in the user's own commits."""

    def is_committed(op: Operation) -> bool:
        writes = uncommitted.mark_hand_committed(worktree, op, overlay.head).writes
        return not op.commits and any(write.committed_in == BY_HAND for write in writes)

    return list(takewhile(is_committed, turns.stack(worktree, overlay.head)))


def _unfinished_undo(overlay: WorktreeOverlay, name: str | None) -> Operation | None:
    """Find the undo that has just been made, if it left uncertain changes."""
    journal = overlay.worktree.journal
    last = next(iter(journal.undos(overlay.head.ref)), None)
    is_newest = last and last.left_uncertain and last.position == journal.top()
    return last if last and is_newest and name in (None, *last.targets) else None


def _plan_uncertain_undo(overlay: WorktreeOverlay, first: Operation) -> StepPlan:
    operations = overlay.worktree.journal.many(first.targets)
    removed = _reverse_git(
        overlay, [(op, c) for op in operations for c in _git_changes(overlay, op) if not c.is_taken_back]
    )
    overlay.reverse(write for op in operations for write in op.writes if not write.is_taken_back)
    overlay.require_no_conflicts("take back the uncertain changes")
    step = replace(overlay.step("undo", first.prompt, first.targets), removes=removed, finishes=first)
    infos, notes = tuple(map(turns.info, operations)), tuple(overlay.remarks())
    return StepPlan("undo", first.prompt, infos, overlay.diff(), notes, step=step, left=overlay.left())


def plan_rewind(worktree: Worktree, name: str, options: StepOptions) -> StepPlan:
    with audit.on_error(worktree.location, name):
        overlay = WorktreeOverlay(worktree, options)
        if options.restore_uncertain and (first := _unfinished_undo(overlay, name)):
            return _plan_uncertain_undo(overlay, first)
        oldest = _undoable_turn(worktree, name, overlay)
        operations = list(
            takewhile(lambda op: op.position >= oldest.position, turns.stack(worktree, overlay.head))
        )
        try:
            return _plan(overlay, "rewind", f"Rewind to before {label(oldest)}", operations)
        except _TurnRetired as retired:
            raise PlanRefused(f"Cannot rewind that far. {retired.reason}", revert=retired.revert) from None


def plan_part(
    worktree: Worktree,
    ids: Sequence[str],
    action: Action,
    options: StepOptions,
    retire: Callable[[Operation], None],
) -> StepPlan | None:
    """Plan to take back this worktree's turns of prompts that are being undone from another one."""
    overlay = WorktreeOverlay(worktree, options)
    found = [op for op in worktree.journal.many(ids) if op.state == "done"]
    operations = sorted(found, key=lambda op: -op.position)
    for op in (op for op in operations if not op.is_only_elsewhere):
        _undoable_turn(worktree, op.id, overlay)
        above = takewhile(partial(ne, op), turns.stack(worktree, overlay.head))
        if later := [each for each in above if each.id not in ids and not each.is_only_elsewhere]:
            raise PlanRefused(f"{label(later[0]).capitalize()} is newer than {label(op)}. Undo that first.")
    if not (operations := [op for op in operations if not (op.pruned and op.is_only_elsewhere)]):
        return None
    try:
        return _plan(overlay, action, f"Undo {label(operations[-1])}", operations)
    except _TurnRetired as retired:
        if operations[1:]:
            raise PlanRefused(retired.reason) from None
        retire(operations[0])
        raise PlanRefused(f"{retired.reason} The next undo goes on without it.") from None


def plan_redo(worktree: Worktree, undo: Operation | None = None) -> StepPlan:
    with audit.on_error(worktree.location, None):
        overlay = WorktreeOverlay(worktree)
        undo = undo or next(iter(worktree.journal.undos(overlay.head.ref)), None)
        if undo is None:
            raise PlanRefused("There is nothing to redo on this branch.")
        operations = worktree.journal.many(undo.targets)
        _require_unpruned(undo)
        worktree.store.require(repair.mend(worktree, undo))
        for git_change in reversed(undo.git_changes):
            _require_redoable(overlay, git_change)
            overlay.reverse_git_change(git_change)
        removes = _removed_by_redo(overlay, operations)
        unreachable = remote.require_unpushed(worktree, removes, "redo")
        overlay.reverse(undo.writes)
        overlay.require_no_conflicts("redo")
        overlay.save(
            replace(undo, state="undone"),
            *(replace(overlay.record(op.id), state="done") for op in operations),
        )
        title = f"Redo {label(operations[0]) if len(operations) == 1 else count(len(operations), 'turn')}"
        commits = [made.commit for op in reversed(operations) for made in op.commits]
        notes = [f"Brings back {commits_named(commits)}."] if commits else []
        notes += unreachable + overlay.remarks()
        step = replace(overlay.step("redo", title, undo.targets), removes=removes)
        return StepPlan(
            "redo",
            title,
            tuple(map(turns.info, operations)),
            overlay.diff(),
            tuple(notes),
            step=step,
            left=overlay.left(),
        )


def with_uncertain(worktree: Worktree, plan: StepPlan) -> PlannedStep:
    """Plan a step again, this time also taking back the uncertain changes."""
    assert plan.step
    overlay = WorktreeOverlay(worktree, replace(plan.step.options, restore_uncertain=True))
    return _reverse_all(
        overlay, worktree.journal.many(turn.id for turn in plan.turns), plan.action, plan.title
    )


def _left_uncertain(overlay: WorktreeOverlay, operations: Sequence[Operation]) -> tuple[str, ...]:
    if overlay.options.restore_uncertain:
        return ()
    writes = coalesce(write for op in operations for write in op.writes if not write.is_taken_back)
    files = {write.path for write in writes if write.is_file or write.moved_to}
    files |= {write.path for write in outermost_ignored(writes)}
    changes = [change for op in operations for change in op.git_changes if not change.is_taken_back]
    files |= {each.path for change in changes for each in change.index}
    files |= {each.path for change in changes for each in change.folders}
    files |= {f".git/{each.path}" for change in changes for each in change.files}
    files |= {".git/config" for change in changes if change.config}
    return *sorted(files), *(["HEAD"] if any(change.head or change.branches for change in changes) else [])


def _plan(overlay: WorktreeOverlay, action: Action, title: str, operations: Sequence[Operation]) -> StepPlan:
    worktree, step = overlay.worktree, _reverse_all(overlay, operations, action, title)
    uncertain, left = _left_uncertain(overlay, operations), overlay.left()
    notes = _commit_notes(overlay, operations) + require_unpushed(worktree, step)
    notes += (missed := recovery.new_missed_warnings(worktree)) + overlay.remarks()
    notes += [note for op in operations for note in op.notes]
    if not {op.id for op in operations}.isdisjoint(
        each.turn for each in worktree.storage.open_work().open_commands
    ):
        notes.append("A command of this turn may still be running, and go on changing files.")
    if uncertain:
        notes.append(f"These changed too, perhaps by your hand or another program's: {some(uncertain, 20)}.")
    if overlay.options.restore_uncertain and any(
        _may_be_users_commit(c) for op in operations for c in op.git_changes
    ):
        notes.append("A commit that may be yours stays.")
        left += ("HEAD",)
    left += ("what was not recorded",) if missed or spool.missed(str(worktree.root)) else ()
    prompt = next((op.prompt for op in reversed(operations) if op.kind == "turn"), "")
    infos, notes = tuple(map(turns.info, operations)), list(dict.fromkeys(notes))
    return StepPlan(
        action, title, infos, overlay.diff(), tuple(notes), prompt, "", uncertain, step, left=left
    )


def _may_be_users_commit(change: GitChange) -> bool:
    return change.uncertain and bool(change.commits or change.brought)


def _git_changes(overlay: WorktreeOverlay, op: Operation) -> list[GitChange]:
    """List the changes to take back in git, newest first, less any commit that may be the user's."""
    takes_all = overlay.options.restore_uncertain
    return [
        c for c in reversed(op.git_changes) if c.is_taken_back or (takes_all and not _may_be_users_commit(c))
    ]


def _reverse_git(overlay: WorktreeOverlay, changes: Sequence[tuple[Operation, GitChange]]) -> tuple[str, ...]:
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


def _reverse_all(
    overlay: WorktreeOverlay, operations: Sequence[Operation], verb: str, title: str
) -> PlannedStep:
    removed: tuple[str, ...] = ()
    for op in operations:
        _require_unpruned(op)
        if repair.mend(overlay.worktree, op):
            why = (
                "a snapshot of it is missing from the store, or damaged (`oxide doctor --repair` says which)"
            )
            raise _TurnRetired(op, why, revertible=bool(op.commit))
    for group in _overlapping(operations):
        changes = [(op, change) for op in group for change in _git_changes(overlay, op)]
        repository = overlay.worktree
        removed = _reverse_git(overlay, changes) + (removed if overlay.worktree is repository else ())
        for op in (overlay.record(op.id) for op in group if not op.commits):
            _require_uncommitted(overlay, op)
            _unstage(overlay, op)
        takes_all = overlay.options.restore_uncertain
        overlay.reverse(write for op in group for write in op.writes if takes_all or write.is_taken_back)
        overlay.require_no_conflicts(f"{verb} {label(group[0])}")
        overlay.save(*(replace(overlay.record(op.id), state="undone") for op in group))
    uncertain = _left_uncertain(overlay, operations)
    if len(operations) == 1 and not (overlay.changes_anything() or uncertain or operations[0].elsewhere):
        raise _TurnRetired(operations[0], "its edits are no longer in the files", revertible=False)
    began_conflict = any(c.before and c.before.stages for c in overlay.git_change().index)
    if (overlay.head != overlay.start or began_conflict) and not overlay.git.sets_progress:
        _require_no_operation(overlay)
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


def _undoable_turn(worktree: Worktree, name: str, overlay: WorktreeOverlay) -> Operation:
    op = turns.named(worktree, name)
    if op.state == "retired" or (op.state == "done" and op.id in worktree.passed_over):
        op = replace(op, state="done" if turns.is_work_restored(worktree, op, overlay.head) else "retired")
    if op.state == "retired":
        raise _refusal(
            op, "cannot be undone: you have since committed it yourself, amended it or reset it away"
        )
    if op.state != "done":
        raise PlanRefused(
            f"{label(op).capitalize()} is {'still running' if op.state == 'running' else 'already undone'}."
        )
    if op.branch not in (overlay.head.ref, ""):
        place = "a detached HEAD" if op.branch == DETACHED else f"the branch {turns.info(op).branch}"
        raise _refusal(op, f"was made on {place}. Switch there to undo it")
    return op


def _refusal(op: Operation, why: str) -> PlanRefused:
    return PlanRefused(f"{label(op).capitalize()} {why}. {_USE_REVERT.format(op.id)}", revert=OfTurn(op.id))


def _require_unpruned(op: Operation) -> None:
    if op.pruned:
        pruned = "has had its snapshots pruned (see `store.max_days` and `store.max_megabytes`)"
        raise _refusal(op, pruned) if op.commit else PlanRefused(f"{label(op).capitalize()} {pruned}.")


def _require_uncommitted(overlay: WorktreeOverlay, op: Operation) -> None:
    worktree = overlay.worktree
    writes = uncommitted.mark_hand_committed(worktree, op, overlay.head).writes
    holders = {write.committed_in for write in writes if write.committed_in and not write.uncertain}
    if BY_HAND in holders and any(change.uncertain and change.commits for change in op.git_changes):
        raise _refusal(
            op, "is in a commit that may be yours, since the call that made it was not seen to end"
        )
    if BY_HAND in holders:
        raise _TurnRetired(op, "you have committed its edits yourself", revertible=True, by_hand=True)
    if any(worktree.is_ancestor(commit, overlay.head.commit) for commit in holders):
        raise _refusal(op, "is part of a commit that undo cannot take back")
    if holders:
        raise _TurnRetired(op, "the commit that held it was amended or reset away", revertible=False)


def _require_on_top(overlay: WorktreeOverlay, op: Operation, change: GitChange) -> None:
    if change.head and overlay.head.commit != (commit := change.head.after.commit):
        if commit and not overlay.worktree.is_ancestor(commit, overlay.head.commit):
            if op.earlier and overlay.worktree.is_ancestor(op.commit or "", overlay.head.commit):
                raise _TurnRetired(
                    op, "it has been rebased, so what it replaced no longer fits", revertible=True
                )
            why = f"its commit {commit[:7]} was reset away, or amended or rebased into a different change"
            raise _TurnRetired(op, why, revertible=False)
        raise _refusal(op, f"has later commits on top of {(commit or 'it')[:7]}, and undo would drop them")
    if change.head and overlay.head.ref != change.head.after.ref:
        raise _refusal(op, "changed a branch that you have since left")
    if reason := overlay.refs.in_the_way(change):
        raise _refusal(op, f"cannot be undone, because {reason}")


def _require_no_operation(overlay: WorktreeOverlay) -> None:
    if reason := status.operation_in_progress(overlay.worktree):
        raise PlanRefused(reason)


def _require_redoable(overlay: WorktreeOverlay, change: GitChange) -> None:
    if change.head and overlay.head != change.head.after:
        raise PlanRefused(
            "Cannot redo: HEAD has moved since the undo, so the same commits no longer fit on it."
        )
    if change.head and not any(git_settings.is_progress(each.path) for each in change.files):
        _require_no_operation(overlay)
    if reason := overlay.refs.in_the_way(change):
        raise PlanRefused(f"Cannot redo: {reason}. Put that back as it was after the undo, and try again.")


def _removed_by_redo(overlay: WorktreeOverlay, operations: Sequence[Operation]) -> tuple[str, ...]:
    """Return the commits that a redo takes off the branch, as redoing a squash or a reset does."""
    if (
        not overlay.start.commit
        or overlay.head.ref != overlay.start.ref
        or not any(c.refs for op in operations for c in op.git_changes)
    ):
        return ()
    span = filter(None, (overlay.start.commit, overlay.head.commit and f"^{overlay.head.commit}"))
    return tuple(overlay.worktree.git.text("rev-list", "--reverse", *span).split())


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


def require_unpushed(worktree: Worktree, step: PlannedStep) -> list[str]:
    """Refuse an undo that removes a pushed commit. Returns notes on remotes that could not be asked."""
    found = remote.find(kept_repositories.once_changed(worktree, step.change), step.removes)
    if found.commit:
        op = worktree.journal.made(found.commit) or worktree.journal[step.operation.targets[0]]
        raise _refusal(
            op, f"is pushed: {found.commit[:7]} is on {found.remote}, and undo never rewrites what was pushed"
        )
    return found.notes


def _commit_notes(overlay: WorktreeOverlay, operations: Sequence[Operation]) -> list[str]:
    commits = [made for op in operations for made in reversed(op.commits)]
    ai, dirty = (
        [made.commit[:7] for made in commits if (made.role == "dirty") == wanted] for wanted in (False, True)
    )
    notes = [f"Removes {commits_named(ai)}."] if ai else []
    if any(op.kind == "squash" for op in operations[-1:]):
        notes.append("The squashed commits come back as they were.")
    elif any(op.kind == "tidy" for op in operations[-1:]):
        notes.append("The commits and the uncommitted work are as they were before the tidy.")
    elif dirty:
        notes.append(f"Your own work in {some(dirty)} stays in the files, uncommitted again.")
    moved = overlay.head.ref == overlay.start.ref and overlay.head != overlay.start
    if moved and not commits:
        notes.append(
            f"Moves {overlay.head.branch or 'HEAD'} back to {(overlay.head.commit or 'its start')[:9]}."
        )
    notes += describe_refs(overlay.git_change())
    if overlay.head.ref != overlay.start.ref:
        notes.append(f"Returns to {overlay.head.branch or 'a detached HEAD'}.")
    return notes
