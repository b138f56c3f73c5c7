"""`oxide undo`, `redo`, `rewind`, `revert` and `squash`."""

from argparse import Namespace
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import asdict, replace

from oxide_tui.base.text import one_line, some
from oxide_tui.cli.output import out
from oxide_tui.cli.questions import can_ask, confirm
from oxide_tui.cli.workspace import as_job
from oxide_tui.errors import Refused
from oxide_tui.git.types.drafts import StepOptions
from oxide_tui.git.types.patch import DiffSelection
from oxide_tui.git.types.views import StepPlan
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace

_BRINGING_BACK = "undo", "redo", "rewind", "revert", "restore"


@as_job
async def undo(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    git, chosen = workspace.git, _choices(options, workspace)
    chosen = await _ask_about_uncertain(
        options, chosen, lambda: git.plan_undo(options.turn, dry_run=True, options=chosen)
    )
    if options.dry_run:
        await apply_or_preview(
            options, workspace, stop, git.plan_undo(options.turn, dry_run=True, options=chosen)
        )
    else:
        _show(options, await git.undo(options.turn, **asdict(chosen)))


@as_job
async def redo(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    await apply_or_preview(options, workspace, stop, workspace.git.plan_redo())


@as_job
async def rewind(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    git, chosen = workspace.git, _choices(options, workspace)
    chosen = await _ask_about_uncertain(options, chosen, lambda: git.plan_rewind(options.turn, chosen))
    await apply_or_preview(options, workspace, stop, git.plan_rewind(options.turn, chosen))


@as_job
async def revert(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    pick = None if options.file is None else DiffSelection(workspace.location.from_root(options.file))
    target = await workspace.git.resolve(options.turn)
    await apply_or_preview(
        options, workspace, stop, workspace.git.plan_revert(target, pick, _choices(options, workspace))
    )


@as_job
async def squash(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    from oxide_tui.cli.batch import BatchPrinter

    BatchPrinter(workspace)
    message = options.message.strip()
    planner = workspace.git if message or options.dry_run else workspace.open()
    planning = planner.plan_squash(options.turn, include_mine=options.include_mine)
    await apply_or_preview(options, workspace, stop, planning, message)


def _choices(options: Namespace, workspace: OpenWorkspace) -> StepOptions:
    skip = tuple(map(workspace.location.path_for_log, options.skip))
    return StepOptions(getattr(options, "restore_uncertain", False), options.force, skip)


async def _ask_about_uncertain(
    options: Namespace, chosen: StepOptions, plan: Callable[[], Awaitable[StepPlan]]
) -> StepOptions:
    """On a terminal, let the user say whether to take back the changes that may be theirs."""
    if options.dry_run or chosen.restore_uncertain or not can_ask():
        return chosen
    try:
        uncertain = (await plan()).uncertain
    except Refused:
        return chosen  # the step itself says why
    if not uncertain:
        return chosen
    out.line(f"These changed during the turn, but you may have changed them yourself: {some(uncertain, 20)}.")
    return replace(chosen, restore_uncertain=confirm("Take them back too?"))


async def apply_or_preview(
    options: Namespace,
    workspace: OpenWorkspace,
    stop: StopSignal,
    planning: Awaitable[StepPlan],
    message: str = "",
) -> StepPlan:
    git, plan = workspace.git, await stop.cancels(planning)
    if options.dry_run:
        _show(options, plan)
        return plan
    if plan.action == "land":
        from oxide_tui.session.commits.tree_checks import TreeChecker, apply_plan
        from oxide_tui.session.control.approvals import ApprovalGate

        approvals = ApprovalGate(workspace.questions, workspace.config)
        checker = TreeChecker(git, workspace.config, approvals, workspace.updates.tell)
        notes = await apply_plan(git, checker, stop, plan, message, restore_uncertain=False)
    else:
        taking = git.apply(plan, message)
        notes = await stop.hurries(taking, git.interrupt)
    _show(options, plan, notes)
    return plan


def _show(options: Namespace, plan: StepPlan, notes: Sequence[str] = ()) -> None:
    result = "only in part, see below" if plan.uncertain or plan.left else "done"
    out.line(f"{plan.title}: {'a dry run, nothing was changed' if options.dry_run else result}.", "bold")
    out.table(
        [(f"  {turn.id}", one_line(turn.prompt, 100)) for turn in plan.turns], ("yellow", ""), crop=True
    )
    out.counts(plan.diff, added="brought back" if plan.action in _BRINGING_BACK else "new")
    for note in (*plan.notes, *notes):
        out.line(note)
    if plan.uncertain:
        way = "add --restore-uncertain" if options.dry_run else "run `oxide undo --restore-uncertain` now"
        out.line(f"They are left as they are. To take them back too, {way}.", "yellow")
    if options.dry_run:
        out.line()
        out.diff(plan.diff)
