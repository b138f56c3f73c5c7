"""Applying a plan: checking that it still holds, making its commits, and making the rest one effect."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile

from msgspec.structs import replace

from oxide_tui.base.text import commits_named
from oxide_tui.calls import spool
from oxide_tui.errors import Refused
from oxide_tui.git.attribution.message import with_attribution
from oxide_tui.git.committing import new_commits, pre_commit
from oxide_tui.git.committing.commit_maker import CommitMaker, after_commit
from oxide_tui.git.plumbing import effects, kept_repositories, remote, trust
from oxide_tui.git.plumbing.convert import with_copies_of_sides
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.program.location import locate
from oxide_tui.git.recording import open_work
from oxide_tui.git.steps import recovery, undo
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import PlannedStep, WriteReassignment
from oxide_tui.git.types.operations import AtomicChange
from oxide_tui.git.types.records import FileWrite, GitChange, IndexChange
from oxide_tui.git.types.views import CommitStopped, PlanRefused, StalePlan, StepPlan, UncheckedTree
from oxide_tui.git.worktree import Worktree

_TITLES = {"land": "landing of a task", "sync": "sync of a task", "tidy": "tidy"}


def apply_plan(
    worktree: Worktree,
    plan: StepPlan,
    message: str,
    restore_uncertain: bool,
    passed: Collection[str] | None = None,
) -> tuple[str, ...]:
    """Apply a plan in one worktree, and return any notes that the plan does not have."""
    if plan.step and plan.step.root not in ("", str(worktree.root)):
        with worktree.beside(locate(plan.step.root)) as other, other.changing():
            recovery.recover_and_catch_up(other)
            return apply_plan(other, plan, message, restore_uncertain)
    turn, files = plan.turns[0].id if plan.turns else "", [file.path for file in plan.diff.files]
    with audit.on_error(worktree.location, turn, files):
        step = plan.step
        assert step
        if worktree.journal.top() != step.top or worktree.head() != step.start or _has_grown(worktree, step):
            raise StalePlan
        step = undo.with_uncertain(worktree, plan) if restore_uncertain and plan.uncertain else step
        if plan.action in ("undo", "rewind"):
            notes = undo.require_unpushed(worktree, step)
        else:
            notes = remote.require_unpushed(worktree, step.removes, plan.action)
        if step.distrusted:
            trust.distrust_incoming(worktree, step.distrusted)
        if step.commits:
            message = message or plan.message
            is_of_turns = plan.action in ("squash", "land")
            message = with_attribution(message, plan.message) if is_of_turns else message
            try:
                notes += _commit(worktree, step, message, passed)
            except UncheckedTree as unchecked:
                # Files that were written for pre-commit are taken back by now, but the journal has moved on.
                unchecked.plan = replace(plan, step=replace(step, top=worktree.journal.top()))
                raise
        else:
            _apply(worktree, step)
    if plan.action in ("undo", "rewind"):
        spool.missed(str(worktree.root), forget=True)
    if step.joins:
        for made, summary in zip(
            worktree.journal[step.joins].git_changes[-1].commits, plan.commits, strict=True
        ):
            audit.record(worktree.location, "commit", step.joins, summary.files, summary.subject, made.commit)
    else:
        audit.record(worktree.location, plan.action, turn, files, plan.title)
    return tuple(note for note in notes if note not in plan.notes)


def _has_grown(worktree: Worktree, step: PlannedStep) -> bool:
    """Return whether a turn that the step acts on has been given more changes since it was planned."""
    return any(worktree.journal.write_count(op.id) > len(op.writes) for op in step.records)


def _commit(worktree: Worktree, step: PlannedStep, message: str, passed: Collection[str] | None) -> list[str]:
    kind, notes = step.operation.kind, list[str]()
    new_commits.require_checked(worktree, step.onto, step.commits, passed)
    try:
        maker = CommitMaker(worktree, with_hooks=kind != "sync")  # as in a rebase
        place = step.pre_commit if "pre-commit" in maker.hooks.names else ""
        if place == "in place" and not step.joins:
            _commit_after_hook(worktree, step, maker, message, passed)
        else:
            step = _pre_commit(worktree, step, maker) if place == "in place" else step
            trees = new_commits.write_trees(worktree, step)
            variables = maker.variables(by_ai=step.commits[-1].role == "ai")
            notes = maker.hooks.pre_commit_on_copy(trees[-1], variables) if place == "on a copy" else []
            _apply(worktree, new_commits.with_commits(worktree, step, trees, maker, message))
    except CommitStopped as stopped:
        raise PlanRefused(f"{stopped} Nothing was changed.\n{stopped.output}".strip()) from stopped
    made = [each.commit for each in worktree.journal[step.joins or step.operation.id].git_changes[-1].commits]
    notes += after_commit(worktree, *made, replaced=step.removes)
    return [f"Made {commits_named(made)}.", *notes, *maker.hooks.post_commit()]


def _commit_after_hook(
    worktree: Worktree, step: PlannedStep, maker: CommitMaker, message: str, passed: Collection[str] | None
) -> None:
    """Write the step's files, run pre-commit on them, and then commit.

    The files come first because the hook reads them. A kill in between leaves edits that undo takes back.
    """
    op = step.operation
    files_only = replace(step, change=GitChange(), records=(), reassigned=())
    _apply(worktree, replace(files_only, operation=replace(op, basis=None)))
    try:
        step = _pre_commit(worktree, step, maker)
        new_commits.require_checked(worktree, step.onto, step.commits, passed)
        step = replace(step, operation=replace(op, writes=worktree.journal[op.id].writes))
        trees = new_commits.write_trees(worktree, step)
        _apply(worktree, new_commits.with_commits(worktree, step, trees, maker, message), is_written=True)
    except (CommitStopped, Refused, UncheckedTree):
        overlay, op = WorktreeOverlay(worktree), worktree.journal[op.id]
        overlay.reverse(op.writes)
        overlay.require_no_conflicts("take back the landing, which was not committed")
        effects.apply(
            worktree,
            AtomicChange("undo of a landing", (replace(op, state="dropped"),), overlay.writes()),
        )
        raise


def _pre_commit(worktree: Worktree, step: PlannedStep, maker: CommitMaker) -> PlannedStep:
    """Run pre-commit, and return the step with the hook's changes in its commits and its index."""
    commits, writes = pre_commit.run(
        worktree, maker, step.onto, step.commits, step.joins or step.operation.id
    )
    files, staged = commits[-1].files, {each.path: each for each in step.change.index}
    for path, was in (CommitTree(worktree, step.onto).files(files) | dict(step.commits[-1].files)).items():
        if was != files[path]:
            change = staged.get(path) or IndexChange(path, was, was)
            with suppress(MergeConflict):
                staged[path] = replace(change, after=merge_entries(worktree, was, change.after, files[path]))
    if step.joins and writes:
        numbers = tuple(each.at for each in writes)
        step = replace(
            step,
            reassigned=(
                *step.reassigned,
                WriteReassignment(step.joins, numbers, "", len(commits) - 1, False),
            ),
        )
    return replace(step, commits=commits, change=replace(step.change, index=tuple(staged.values())))


def _apply(worktree: Worktree, step: PlannedStep, *, is_written: bool = False) -> None:
    step = new_commits.with_reassignments(worktree, step)
    staged = with_copies_of_sides(kept_repositories.once_changed(worktree, step.change), step.change.index)
    op, change = step.operation, replace(step.change, index=staged)
    if op.kind in ("undo", "squash", "tidy", "sync") and (change.head or change.branches):
        kept_repositories.keep_objects(worktree)
    if step.joins:
        effects.apply(worktree, new_commits.as_part_of_turn(replace(step, change=change)))
        return
    now, committed_in = time.time(), change.commits[-1].commit if change.commits else ""
    if not is_written:
        _log_earlier_edits(worktree, op.writes)
        op = replace(op, writes=tuple(replace(write, sequence=0, inferred=False) for write in op.writes))
    writes = tuple(replace(write, time=now, committed_in=committed_in) for write in op.writes)
    op = replace(op, time=now, writes=writes, git_changes=(change,) if change != GitChange() else ())
    if first := step.finishes:
        op = replace(
            op, id=first.id, writes=first.writes + writes, git_changes=first.git_changes + op.git_changes
        )
    title = _TITLES.get(op.kind) or f"{op.kind} of {', '.join(op.targets) or 'a commit'}"
    effects.apply(worktree, AtomicChange(title, (*step.records, op), () if is_written else writes, change))


def _log_earlier_edits(worktree: Worktree, writes: Sequence[FileWrite]) -> None:
    """Put what the step replaces in the log first, so that the log has no gap there."""
    first: dict[str, FileWrite] = {}
    for write in takewhile(lambda write: not write.moved_to, writes):
        first.setdefault(write.path, write)
    open_work.log_files(worktree, {path: write.before for path, write in first.items() if not write.ignored})
