"""Planning undo, rewind and redo. Each reverses journaled operations, and trusts nothing but the journal."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from operator import ne
from typing import Literal

from msgspec.structs import replace

from oxide_tui.base.text import commits_named, count, some
from oxide_tui.calls import spool
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import git_settings, kept_repositories, remote
from oxide_tui.git.recording import turns
from oxide_tui.git.recording.turns import label
from oxide_tui.git.steps import recovery, repair
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.steps.ref_overlay import describe_refs
from oxide_tui.git.steps.reversal import (
    TurnRetired,
    git_changes_to_reverse,
    left_uncertain,
    may_be_users_commit,
    refusal_with_revert,
    require_no_operation,
    require_unpruned,
    reverse_all,
    reverse_git,
)
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import PlannedStep, StepOptions
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import BY_HAND, DETACHED, GitChange
from oxide_tui.git.types.views import Action, PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree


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
            raise refusal_with_revert(
                op, f"is not the newest turn, so `oxide rewind {op.id}` would take the later ones too"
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
        except TurnRetired as refusal:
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
    removed = reverse_git(
        overlay,
        [(op, c) for op in operations for c in git_changes_to_reverse(overlay, op) if not c.is_taken_back],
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
        except TurnRetired as retired:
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
    except TurnRetired as retired:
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
        require_unpruned(undo)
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
    return reverse_all(
        overlay, worktree.journal.many(turn.id for turn in plan.turns), plan.action, plan.title
    )


def _plan(overlay: WorktreeOverlay, action: Action, title: str, operations: Sequence[Operation]) -> StepPlan:
    worktree = overlay.worktree
    try:
        step = reverse_all(overlay, operations, action, title)
    except PlanRefused as refusal:
        if refusal.conflicts and not overlay.options.force:  # it advises `--force`, so that must work
            forced = WorktreeOverlay(worktree, replace(overlay.options, force=True))
            require_unpushed(worktree, reverse_all(forced, operations, action, title))
        raise
    uncertain, left = left_uncertain(overlay, operations), overlay.left()
    notes = _commit_notes(overlay, operations) + require_unpushed(worktree, step)
    notes += (missed := recovery.new_missed_warnings(worktree)) + overlay.remarks()
    notes += [note for op in operations for note in op.notes]
    if not {op.id for op in operations}.isdisjoint(
        each.turn for each in worktree.storage.open_work().open_commands
    ):
        notes.append("A command of this turn may still be running, and go on changing files.")
    if any(may_be_users_commit(change) for op in operations for change in op.git_changes):
        notes.append("A commit that may be yours stays, even if uncertain changes are taken back.")
        left += ("HEAD",) if overlay.options.restore_uncertain else ()
    if uncertain:
        notes.append(f"These changed too, perhaps by your hand or another program's: {some(uncertain, 20)}.")
    left += ("what was not recorded",) if missed or spool.missed(str(worktree.root)) else ()
    prompt = next((op.prompt for op in reversed(operations) if op.kind == "turn"), "")
    infos, notes = tuple(map(turns.info, operations)), list(dict.fromkeys(notes))
    return StepPlan(
        action, title, infos, overlay.diff(), tuple(notes), prompt, "", uncertain, step, left=left
    )


def _undoable_turn(worktree: Worktree, name: str, overlay: WorktreeOverlay) -> Operation:
    op = turns.named(worktree, name)
    if op.state == "retired" or (op.state == "done" and op.id in worktree.passed_over):
        op = replace(op, state="done" if turns.is_work_restored(worktree, op, overlay.head) else "retired")
    if op.state == "retired":
        raise refusal_with_revert(
            op, "cannot be undone: you have since committed it yourself, amended it or reset it away"
        )
    if op.state != "done":
        raise PlanRefused(
            f"{label(op).capitalize()} is {'still running' if op.state == 'running' else 'already undone'}."
        )
    if op.branch not in (overlay.head.ref, ""):
        place = "a detached HEAD" if op.branch == DETACHED else f"the branch {turns.info(op).branch}"
        raise refusal_with_revert(op, f"was made on {place}, and can be undone only there")
    return op


def _require_redoable(overlay: WorktreeOverlay, change: GitChange) -> None:
    if change.head and overlay.head != change.head.after:
        raise PlanRefused(
            "Cannot redo: HEAD has moved since the undo, so the same commits no longer fit on it."
        )
    if change.head and not any(git_settings.is_progress(each.path) for each in change.files):
        require_no_operation(overlay)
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


def require_unpushed(worktree: Worktree, step: PlannedStep) -> list[str]:
    """Refuse an undo that removes a pushed commit. Returns notes on remotes that could not be asked."""
    found = remote.find(kept_repositories.once_changed(worktree, step.change), step.removes)
    if found.commit:
        op = worktree.journal.made(found.commit) or worktree.journal[step.operation.targets[0]]
        raise refusal_with_revert(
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
