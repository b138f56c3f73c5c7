"""Undo, rewind and redo of a prompt that changed several worktrees: in all of them, or in none.

Each worktree has its own plan, and all are planned before any is taken. While they are taken, a note in
every journal lists the others. After a failure or a kill, the parts that were taken are reversed again.
"""

import os
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import some, visible_name
from oxide_tui.calls import spool
from oxide_tui.calls.worktrees import is_inside
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError, RecordingFailed, Refused, UsageError
from oxide_tui.git.opening import open_folder, remake_if_removed
from oxide_tui.git.plumbing import git_settings
from oxide_tui.git.recording import attached, linked_turns
from oxide_tui.git.steps import applying, recovery, revert, undo
from oxide_tui.git.types.drafts import PlannedStep, StepOptions
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import DiffSelection, OfTurn, Target
from oxide_tui.git.types.records import new_id
from oxide_tui.git.types.views import PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree

_UNDER_WAY = "linked step under way"  # the journal's note
_LOCK_PATIENCE = 20.0  # short, since two such steps that start at once each hold what the other waits for
PassRetired = Literal["", "for now", "for good"]


class _LinkedStep(Struct, frozen=True):
    action: Literal["undo", "redo"]
    key: str  # the `prompt_key` of the undo's record in each worktree
    roots: tuple[str, ...]


# Planning


def plan_undo(
    worktree: Worktree, name: str | None, pass_retired: PassRetired, options: StepOptions
) -> StepPlan:
    catch_up(worktree)
    while True:
        plan = _with_other_parts(
            worktree, undo.plan_undo(worktree, name, pass_retired, options), pass_retired
        )
        assert plan.step
        turn = worktree.journal[plan.step.operation.targets[0]]
        if name or plan.parts or plan.left or plan.step.finishes or not turn.is_only_elsewhere:
            return plan
        worktree.passed_over.add(turn.id)  # all that it stood for has been undone or retired since


def plan_rewind(worktree: Worktree, name: str, options: StepOptions) -> StepPlan:
    catch_up(worktree)
    return _with_other_parts(worktree, undo.plan_rewind(worktree, name, options), "")


def plan_redo(worktree: Worktree) -> StepPlan:
    catch_up(worktree)
    own = undo.plan_redo(worktree)
    first = worktree.journal.undos(worktree.head().ref)[0]
    return _combined_plan(
        worktree, own, dict.fromkeys(first.elsewhere, partial(_plan_redo_of, first.prompt_key))
    )


def plan_revert(
    worktree: Worktree, target: Target, pick: DiffSelection | None, options: StepOptions
) -> StepPlan:
    """Plan a revert in this worktree, and say how to revert the same prompt's turns in the others."""
    catch_up(worktree)
    own = worktree.journal.many([target.turn] if isinstance(target, OfTurn) and not pick else [])
    others = {
        os.path.relpath(root, worktree.location.workspace): op.id
        for root, linked in linked_turns.in_other_worktrees(worktree, own).items()
        for op in linked
        if not op.is_only_elsewhere
    }
    commands = (f"`oxide -C {visible_name(shlex.quote(name))} revert {id}`" for name, id in others.items())
    advice = f"Each folder that this prompt changed is reverted on its own: {', '.join(commands)}."
    if others and own[0].is_only_elsewhere:
        raise PlanRefused(f"This turn changed nothing here. {advice}")
    plan = revert.plan(worktree, target, pick, options)
    return replace(plan, notes=(*plan.notes, advice), left=(*plan.left, *others)) if others else plan


def _with_other_parts(worktree: Worktree, own: StepPlan, pass_retired: PassRetired) -> StepPlan:
    assert own.step
    options = own.step.options
    if first := own.step.finishes:

        def the_rest(other: Worktree) -> StepPlan | None:
            record = _undo_record(other, first.prompt_key)
            is_newest = record and record.state == "done" and record.position == other.journal.top()
            return (
                undo.plan_undo(other, None, "", _options_in(other, worktree, options)) if is_newest else None
            )

        return _combined_plan(worktree, own, dict.fromkeys(first.elsewhere, the_rest))

    def part(ids: list[str], other: Worktree) -> StepPlan | None:
        def retire(turn: Operation) -> None:
            worktree.passed_over.update([turn.id] if pass_retired else [])
            other.journal.save(*([replace(turn, state="retired")] if pass_retired == "for good" else []))

        wanted = [id for id in ids if id not in worktree.passed_over]
        return undo.plan_part(other, wanted, own.action, _options_in(other, worktree, options), retire)

    turns = worktree.journal.many(own.step.operation.targets)
    others = linked_turns.in_other_worktrees(worktree, turns)
    # Moving such a folder back brings all of it back, though its own record saw it vanish.
    moved = [
        str(Path(root, write.path))
        for root, linked in (others | {str(worktree.root): turns}).items()
        for op in linked
        for write in op.writes
        if write.moved_to
    ]
    planners = {
        root: partial(part, [op.id for op in linked])
        for root, linked in others.items()
        if not any(is_inside(root, folder) for folder in moved)
    }
    return _combined_plan(worktree, own, planners)


def _plan_redo_of(key: str, worktree: Worktree) -> StepPlan | None:
    record, undos = _undo_record(worktree, key), worktree.journal.undos(worktree.head().ref)
    if record is None or record.state == "undone":
        return None
    has_work = bool(record.writes or record.git_changes)
    if record not in undos and not has_work:
        return None
    if record not in undos:
        raise PlanRefused("Cannot redo: there has been a new turn since the undo, or a switch of branch.")
    if has_work and any(later.writes or later.git_changes for later in undos[: undos.index(record)]):
        raise PlanRefused("Cannot redo: an earlier turn has been undone since. Redo that first.")
    return undo.plan_redo(worktree, record)


def _undo_record(worktree: Worktree, key: str) -> Operation | None:
    found = worktree.journal.mentioning(key)
    return next((op for op in reversed(found) if op.kind == "undo" and op.prompt_key == key), None)


def _options_in(other: Worktree, worktree: Worktree, options: StepOptions) -> StepOptions:
    """Spell the paths to skip as the other worktree's log does."""
    places = map(worktree.disk.place, options.skip)
    return replace(options, skip=tuple(place.removeprefix(f"{other.root}/") for place in places))


def _combined_plan(
    worktree: Worktree, own: StepPlan, planners: Mapping[str, Callable[[Worktree], StepPlan | None]]
) -> StepPlan:
    """Plan each other worktree's part, and show them all as one plan, with paths from this worktree."""
    assert own.step
    whole, parts = own, list[StepPlan]()
    skipped = [worktree.disk.place(path) for path in own.step.options.skip]
    for root, planner in planners.items():
        name = os.path.relpath(root, worktree.root)
        if any(is_inside(root, path) and not is_inside(str(worktree.root), path) for path in skipped):
            whole = _with_part_left(whole, name, "Skipped, and so left as it is")
            continue
        try:
            with _opened(root) as other:
                part = planner(other)
        except UsageError:
            whole = _with_part_left(
                whole, name, "The prompt's changes are left in a worktree that is no longer there"
            )
            continue
        except Refused as refusal:
            typed = visible_name(os.path.relpath(root, worktree.location.workspace))
            way = "" if own.action == "redo" else f" `--skip {typed}` leaves that folder out."
            raise PlanRefused(
                f"This prompt changed {typed} too, so no folder was changed. There: {refusal}{way}"
            ) from refusal
        if part and part.step:
            parts.append(replace(part, step=replace(part.step, root=root)))
            whole = _with_part_shown(whole, part, name)
    return replace(whole, parts=(*parts, own)) if parts else whole


def _with_part_left(whole: StepPlan, name: str, why: str) -> StepPlan:
    return replace(whole, notes=(*whole.notes, f"{why}: {visible_name(name)}."), left=(*whole.left, name))


def _with_part_shown(whole: StepPlan, part: StepPlan, name: str) -> StepPlan:
    def shown(path: str) -> str:
        return path and os.path.join(name, path)  # noqa: PTH118

    files = (replace(file, path=shown(file.path), old_path=shown(file.old_path)) for file in part.diff.files)
    return replace(
        whole,
        diff=replace(whole.diff, files=(*whole.diff.files, *files)),
        notes=(*whole.notes, *(f"In {visible_name(name)}: {note}" for note in part.notes)),
        uncertain=(*whole.uncertain, *map(shown, part.uncertain)),
        left=(*whole.left, *map(shown, part.left)),
    )


# Taking


def apply_linked_plan(
    worktree: Worktree,
    plan: StepPlan,
    message: str = "",
    restore_uncertain: bool = False,
    passed: Collection[str] | None = None,
) -> tuple[str, ...]:
    """Apply a plan in each worktree that it has a part for. Returns notes that the plan does not have."""
    if not plan.parts:
        return applying.apply_plan(worktree, plan, message, restore_uncertain, passed)
    assert plan.step
    roots = tuple(part.step.root or str(worktree.root) for part in plan.parts if part.step)
    first = worktree.journal.undos(worktree.head().ref)[0] if plan.action == "redo" else plan.step.finishes
    linked = _LinkedStep(
        "redo" if plan.action == "redo" else "undo", first.prompt_key if first else new_id(16), roots
    )
    with ExitStack() as stack:
        opened = [_enter(stack, worktree, root) for root in roots]
        steps = _steps(opened, plan.parts, linked, restore_uncertain)
        # The rest of an undo has no step that reverses it alone. If it is cut off, it can be run again.
        _note(opened, None if plan.step.finishes else linked)
        try:
            notes = [
                note
                for each, part, step in zip(opened, plan.parts, steps, strict=True)
                for note in applying.apply_plan(each, replace(part, step=step), "", False)
            ]
        except RecordingFailed:
            raise
        except (OSError, OxideError) as error:
            if trouble := "" if plan.step.finishes else _roll_back(opened, linked):
                raise OxideError(f"{error} {trouble}") from error
            raise
        _note(opened, None)
    return tuple(notes)


def _steps(
    opened: Sequence[Worktree], parts: Sequence[StepPlan], linked: _LinkedStep, restore_uncertain: bool
) -> list[PlannedStep]:
    """Get the parts' steps ready: each names the others, and only one changes what they share."""
    steps: list[PlannedStep] = []
    moved: set[tuple[object, str]] = set()
    left_uncertain = not restore_uncertain and any(part.uncertain for part in parts)
    for worktree, part in zip(opened, parts, strict=True):
        step = undo.with_uncertain(worktree, part) if restore_uncertain and part.uncertain else part.step
        assert step
        repository = worktree.location.common_folder
        branches = tuple(each for each in step.change.branches if (repository, each.name) not in moved)
        moved.update((repository, each.name) for each in branches)
        place = worktree.disk.place
        folders = tuple(each for each in step.change.folders if (None, place(each.path)) not in moved)
        moved.update((None, place(each.path)) for each in folders)
        files = tuple(each for each in step.change.files if (repository, each.path) not in moved)
        moved.update((repository, each.path) for each in files if git_settings.is_shared(each.path))
        change = replace(step.change, branches=branches, folders=folders, files=files)
        step = replace(step, root="", change=change)
        steps.append(_as_part_of(linked, worktree, step, left_uncertain))
    return steps


def _as_part_of(
    linked: _LinkedStep, worktree: Worktree, step: PlannedStep, left_uncertain: bool = False
) -> PlannedStep:
    others = tuple(root for root in linked.roots if root != str(worktree.root))
    record = replace(step.operation, prompt_key=linked.key, elsewhere=others, left_uncertain=left_uncertain)
    return replace(step, operation=record)


def _is_applied(worktree: Worktree, linked: _LinkedStep) -> bool:
    record = _undo_record(worktree, linked.key)
    return bool(record and record.state == ("done" if linked.action == "undo" else "undone"))


def _roll_back(opened: Sequence[Worktree], linked: _LinkedStep) -> str:
    """Reverse the parts that were taken. Returns what to tell the user where one cannot be."""
    stuck = []
    for worktree in reversed(opened):
        if not (record := _undo_record(worktree, linked.key)) or not _is_applied(worktree, linked):
            continue
        try:
            if linked.action == "undo":
                plan = _plan_redo_of(linked.key, worktree)
            else:
                plan = undo.plan_part(worktree, record.targets, "undo", StepOptions(), lambda _: None)
            if plan and plan.step:
                step = _as_part_of(linked, worktree, plan.step)
                applying.apply_plan(worktree, replace(plan, step=step), "", False)
        except Refused:
            stuck.append(str(worktree.root))
    _note(opened, None)
    if not stuck:
        return ""
    rest = [root for root in linked.roots if root not in stuck]
    return (
        f"The {linked.action} stays in {some(stuck)}, which has changed since. "
        f"To finish it, run `oxide {linked.action}` in {some(rest)}."
    )


def _note(opened: Sequence[Worktree], linked: _LinkedStep | None) -> None:
    for worktree in opened:
        worktree.journal.save(notes={_UNDER_WAY: linked})


# Recovery


def recover(worktree: Worktree) -> None:
    """Roll back a linked step that a dead process took in only some of its worktrees."""
    if not (linked := worktree.journal.note(_UNDER_WAY, _LinkedStep)):
        return
    with ExitStack() as stack:
        opened = []
        for root in linked.roots:
            with suppress(UsageError):  # it has been removed since
                opened.append(_enter(stack, worktree, root))
        # Where a note is missing, the step had either not begun or already ended.
        had_begun = all(each.journal.note(_UNDER_WAY, _LinkedStep) == linked for each in opened)
        taken = [_is_applied(each, linked) for each in opened]
        subject = f"the interrupted {linked.action} in {some(linked.roots)}"
        if all(taken) or not had_begun:
            _note(opened, None)
            said = f"Finished {subject}." if all(taken) else ""
        else:
            said = _roll_back(opened, linked) or f"Rolled back {subject}."
    # What one worktree said of its own part would now mislead.
    others = [note for note in worktree.recovered if f"the interrupted {linked.action}" not in note]
    worktree.recovered = [*others, *filter(None, [said])]


def catch_up(worktree: Worktree) -> None:
    """Recover, and record what this worktree's sessions did in others without a closing event."""
    recover(worktree)
    sessions = {(each.agent, each.id) for each in worktree.storage.open_work().sessions.values()}
    has_news = False
    for storage in linked_turns.other_storages(worktree, sessions):
        if not storage.root.exists() and _was_moved(worktree, str(storage.root)):
            continue
        with suppress(OSError, OxideError):  # a plan that needs that worktree says why
            if spool.waiting(str(storage.root)) or storage.open_work().open_commands:
                with _opened(str(storage.root)) as other:
                    attached.pause_all(other)
                has_news = True
    if has_news:
        attached.pause_all(worktree)


def _was_moved(worktree: Worktree, root: str) -> bool:
    moves = worktree.journal.latest_changes(0, ())
    return any(is_inside(root, worktree.disk.place(write.path)) for write in moves)


def _enter(stack: ExitStack, worktree: Worktree, root: str) -> Worktree:
    return worktree if root == str(worktree.root) else stack.enter_context(_opened(root))


@contextmanager
def _opened(root: str) -> Iterator[Worktree]:
    """Lock another worktree, under its own settings. Raises `UsageError` where it is no longer there."""
    is_remade = remake_if_removed(root)
    location = open_folder(root)
    if str(location.root) != root:
        raise UsageError(f"{root} is now a part of {location.root}.")
    other = Worktree(location, LayeredConfig(location.root, location.repository))
    try:
        with other.changing(_LOCK_PATIENCE):
            recovery.recover_and_catch_up(other)
            yield other
    finally:
        other.repository.close_all()
        with suppress(OSError):
            if is_remade:
                os.rmdir(root)  # noqa: PTH106 (it stays if a step has put anything back)
