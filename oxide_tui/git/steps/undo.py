"""Planning undo, rewind and redo. Each reverses journaled operations, and trusts nothing but the journal."""

from collections.abc import Sequence
from dataclasses import replace

from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import effects, remote, status
from oxide_tui.git.plumbing.convert import to_entries
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.program.runner import fields
from oxide_tui.git.recording import turns
from oxide_tui.git.recording.turns import label
from oxide_tui.git.steps.overlay import Overlay
from oxide_tui.git.storage import audit
from oxide_tui.git.types.patch import OfTurn
from oxide_tui.git.types.records import BY_HAND, DETACHED, HeadMove, Operation, coalesce
from oxide_tui.git.types.views import Action, Plan, PlanRefused
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import count, some

_USE_REVERT = "Revert it instead: `oxide revert {}`."


class _Retired(PlanRefused):
    def __init__(self, op: Operation, why: str, *, revertible: bool) -> None:
        advice = f" {_USE_REVERT.format(op.id)}" if revertible else ""
        self.reason = f"{label(op).capitalize()} is retired: {why}."
        super().__init__(
            f"{self.reason} Nothing was changed, and the next undo goes on below it.{advice}",
            revert=OfTurn(op.id) if revertible else None,
        )


def plan_undo(worktree: Worktree, name: str | None, dry_run: bool) -> Plan:
    with audit.on_error(worktree, name):
        overlay = Overlay(worktree)
        newest = next(iter(worktree.journal.stack(overlay.head.ref, 1)), None)
        if name is not None and (op := _standing(worktree, name, overlay)) != newest:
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
        except _Retired:
            if not dry_run:
                worktree.journal.save(replace(newest, state="retired"))
            raise


def undo_now(worktree: Worktree, name: str | None, restore_uncertain: bool) -> Plan:
    """In one hold of the lock, so that the remotes are asked once."""
    plan = plan_undo(worktree, name, dry_run=False)
    effects.take(worktree, plan, "", restore_uncertain)
    return plan


def plan_rewind(worktree: Worktree, name: str) -> Plan:
    with audit.on_error(worktree, name):
        overlay = Overlay(worktree)
        oldest = _standing(worktree, name, overlay)
        operations = worktree.journal.stack(overlay.head.ref, down_to=oldest.position)
        try:
            return _plan(overlay, "rewind", f"Rewind to before {label(oldest)}", operations)
        except _Retired as retired:
            raise PlanRefused(f"Cannot rewind that far. {retired.reason}", revert=retired.revert) from None


def plan_redo(worktree: Worktree) -> Plan:
    with audit.on_error(worktree, None):
        overlay = Overlay(worktree)
        undo = next(iter(worktree.journal.undos(overlay.head.ref)), None)
        if undo is None:
            raise PlanRefused("There is nothing to redo on this branch.")
        operations = worktree.journal.many(undo.targets)
        _require_snapshots(worktree, undo)
        for landing in undo.landings:
            if landing.head:
                _require_redoable(overlay, landing.head)
            overlay.reverse_landing(landing)
        unreachable = _require_nothing_pushed_is_replaced(overlay, operations)
        overlay.reverse(undo.writes)
        overlay.require_no_conflicts("redo")
        overlay.save(
            replace(undo, state="undone"),
            *(replace(overlay.record(op.id), state="done") for op in operations),
        )
        title = f"Redo {label(operations[0]) if len(operations) == 1 else count(len(operations), 'turn')}"
        commits = [made.commit[:7] for op in reversed(operations) for made in op.commits]

        def take(message: str, restore_uncertain: bool) -> tuple[str, ...]:
            _require_nothing_pushed_is_replaced(overlay, operations)
            overlay.apply("redo", title, undo.targets)
            return ()

        notes = (f"Brings back {'commits' if commits[1:] else 'commit'} {some(commits)}.",) if commits else ()
        return Plan(
            "redo",
            title,
            tuple(map(turns.info, operations)),
            overlay.diff(),
            (*notes, *unreachable, *overlay.notes),
            take=take,
        )


def _plan(overlay: Overlay, action: Action, title: str, operations: Sequence[Operation]) -> Plan:
    worktree = overlay.worktree
    removed = _reverse_all(overlay, operations, action, restore_uncertain=False)
    uncertain = tuple(
        sorted({write.path for op in operations for write in op.writes if write.uncertain and write.is_file})
    )
    unreachable = _require_unpushed(worktree, operations, removed)

    def take(message: str, restore_uncertain: bool) -> tuple[str, ...]:
        chosen = overlay
        if restore_uncertain and uncertain:
            chosen = Overlay(worktree)
            _reverse_all(chosen, operations, action, restore_uncertain=True)
        notes = _require_unpushed(worktree, operations, removed)
        chosen.apply("undo", title, [op.id for op in operations])
        return tuple(note for note in notes if note not in unreachable)

    notes = [
        *_commit_notes(overlay, operations),
        *unreachable,
        *overlay.notes,
        *(n for op in operations for n in op.notes),
    ]
    if uncertain:
        notes.append(
            f"oxide died during a command. These changed since, perhaps by your hand: {some(uncertain, 20)}."
        )
    prompt = next((op.prompt for op in reversed(operations) if op.kind == "turn"), "")
    infos = tuple(map(turns.info, operations))
    return Plan(action, title, infos, overlay.diff(), tuple(notes), prompt, uncertain=uncertain, take=take)


def _reverse_all(
    overlay: Overlay, operations: Sequence[Operation], verb: str, *, restore_uncertain: bool
) -> list[str]:
    """Returns the commits that this removes, oldest first."""
    removed: list[str] = []
    for op in operations:
        op = overlay.record(op.id)
        _require_snapshots(overlay.worktree, op)
        if not op.commits:
            _require_uncommitted(overlay, op)
        for landing in reversed(op.landings):
            if landing.head:
                _require_on_top(overlay, op, landing.head)
            overlay.reverse_landing(landing)
        if not op.commits:
            _unstage(overlay, op)
        overlay.reverse(write for write in op.writes if restore_uncertain or not write.uncertain)
        overlay.require_no_conflicts(f"{verb} {label(op)}")
        if (
            len(operations) == 1
            and not overlay.changes_anything()
            and not any(w.uncertain for w in op.writes)
        ):
            raise _Retired(op, "its edits are no longer in the files", revertible=False)
        overlay.save(replace(overlay.record(op.id), state="undone"))
        removed[:0] = [made.commit for made in op.commits]
    if overlay.head != overlay.start and (reason := status.operation_in_progress(overlay.worktree)):
        raise PlanRefused(reason)
    return removed


def _standing(worktree: Worktree, name: str, overlay: Overlay) -> Operation:
    op = turns.named(worktree, name)
    if op.state == "retired":
        raise _refusal(op, "is retired: you have since committed it by hand, amended it or reset it away")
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


def _require_snapshots(worktree: Worktree, op: Operation) -> None:
    if op.pruned:
        pruned = "has had its snapshots pruned (see `store.max_days` and `store.max_megabytes`)"
        raise _refusal(op, pruned) if op.commit else PlanRefused(f"{label(op).capitalize()} {pruned}.")
    worktree.store.require(op.blobs())


def _require_uncommitted(overlay: Overlay, op: Operation) -> None:
    worktree = overlay.worktree
    carriers = {w.carrier for w in uncommitted.with_absorbed(worktree, op, overlay.head).writes} - {""}
    if BY_HAND in carriers:
        raise _Retired(op, "its edits have been committed by hand", revertible=True)
    if any(worktree.is_ancestor(commit, overlay.head.commit) for commit in carriers):
        raise _refusal(op, "is part of a commit that undo cannot take back")
    if carriers:
        raise _Retired(op, "the commit that held it was amended or reset away", revertible=False)


def _require_on_top(overlay: Overlay, op: Operation, move: HeadMove) -> None:
    worktree, commit = overlay.worktree, move.after.commit or ""
    if overlay.head.commit != commit:
        if not worktree.is_ancestor(commit, overlay.head.commit):
            raise _Retired(
                op, f"its commit {commit[:7]} was amended, rebased or reset away", revertible=False
            )
        raise _refusal(op, f"has later commits on top of {commit[:7]}, and undo would drop them")
    earlier = move.before
    if earlier.ref in (move.after.ref, DETACHED):
        return
    if worktree.commit_named(earlier.ref) != earlier.commit:
        raise _refusal(op, f"started this branch from {earlier.branch}, which has since moved or gone")
    if f"branch {earlier.ref}" in fields(worktree.git.run("worktree", "list", "--porcelain", "-z").output):
        raise _refusal(op, f"started this branch from {earlier.branch}, which another worktree now has open")


def _require_redoable(overlay: Overlay, move: HeadMove) -> None:
    if overlay.head != move.after:
        raise PlanRefused(
            "Cannot redo: HEAD has moved since the undo, so the same commits no longer fit on it."
        )
    if reason := status.operation_in_progress(overlay.worktree):
        raise PlanRefused(reason)
    if move.before.ref != move.after.ref and overlay.worktree.commit_named(move.before.ref):
        raise PlanRefused(f"Cannot redo: the branch {move.before.branch} exists again. Rename it first.")


def _require_nothing_pushed_is_replaced(overlay: Overlay, operations: Sequence[Operation]) -> list[str]:
    """The redo of a squash removes commits. Returns notes on remotes that could not be asked."""
    if not any(op.kind == "squash" for op in operations):
        return []
    span = f"{overlay.head.commit}..{overlay.start.commit}"
    replaced = overlay.worktree.git.text("rev-list", "--reverse", span).split()
    return remote.require_unpushed(overlay.worktree, replaced, "redo the squash")


def _unstage(overlay: Overlay, op: Operation) -> None:
    """Where the user has staged an uncommitted turn's edits, take them out of the index too."""
    writes = [write for write in coalesce(op.writes) if write.is_file and not write.uncertain]
    if op.staged is None or op.landings or not overlay.worktree.has_repository:
        return
    now = overlay.entries(write.path for write in writes)
    since = [write for write in writes if now[write.path] != op.staged.get(write.path)]
    entries = to_entries(
        overlay.worktree, [(w.path, state) for w in since for state in (w.before, w.after)], now
    )
    for write, before, after in reversed(list(zip(since, entries[::2], entries[1::2], strict=True))):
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


def _require_unpushed(
    worktree: Worktree, operations: Sequence[Operation], removed: Sequence[str]
) -> list[str]:
    """Returns notes on remotes that could not be asked."""
    found = remote.find(worktree, removed)
    if found.commit:
        op = next(op for op in operations if any(made.commit == found.commit for made in op.commits))
        raise _refusal(
            op, f"is pushed: {found.commit[:7]} is on {found.remote}, and undo never rewrites what was pushed"
        )
    return found.notes


def _commit_notes(overlay: Overlay, operations: Sequence[Operation]) -> list[str]:
    commits = [made for op in operations for made in reversed(op.commits)]
    ai, dirty = (
        [made.commit[:7] for made in commits if (made.role == "dirty") == wanted] for wanted in (False, True)
    )
    notes = [f"Removes {'commits' if ai[1:] else 'commit'} {some(ai)}."] if ai else []
    if any(op.kind == "squash" for op in operations[-1:]):
        notes.append("The squashed commits come back as they were.")
    elif dirty:
        notes.append(f"Your own work in {some(dirty)} stays in the files, uncommitted again.")
    if overlay.head.ref != overlay.start.ref:
        notes.append(
            f"Removes the branch {overlay.start.branch}, and returns to "
            f"{overlay.head.branch or 'a detached HEAD'}."
        )
    return notes
