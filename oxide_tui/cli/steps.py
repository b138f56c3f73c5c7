"""`oxide undo`, `redo`, `rewind`, `revert` and `squash`."""

from argparse import Namespace
from collections.abc import Awaitable, Sequence

from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import as_job
from oxide_tui.git.types.patch import Pick
from oxide_tui.git.types.views import Plan
from oxide_tui.session.stop import Stop
from oxide_tui.session.workspace import Workspace
from oxide_tui.text import one_line


@as_job
async def undo(options: Namespace, workspace: Workspace, stop: Stop) -> None:
    if options.dry_run:
        await take(options, workspace, stop, workspace.git.plan_undo(options.turn, dry_run=True))
    else:
        _show(options, await workspace.git.undo(options.turn, restore_uncertain=options.restore_uncertain))


@as_job
async def redo(options: Namespace, workspace: Workspace, stop: Stop) -> None:
    await take(options, workspace, stop, workspace.git.plan_redo())


@as_job
async def rewind(options: Namespace, workspace: Workspace, stop: Stop) -> None:
    await take(options, workspace, stop, workspace.git.plan_rewind(options.turn))


@as_job
async def revert(options: Namespace, workspace: Workspace, stop: Stop) -> None:
    pick = None if options.file is None else Pick(workspace.location.from_root(options.file))
    target = await workspace.git.resolve(options.turn)
    await take(options, workspace, stop, workspace.git.plan_revert(target, pick))


@as_job
async def squash(options: Namespace, workspace: Workspace, stop: Stop) -> None:
    from oxide_tui.cli.batch import Batch

    Batch(workspace)
    message = options.message.strip()
    planner = workspace.git if message or options.dry_run else workspace.open()
    planning = planner.plan_squash(options.turn, include_mine=options.include_mine)
    await take(options, workspace, stop, planning, message)


async def take(
    options: Namespace, workspace: Workspace, stop: Stop, planning: Awaitable[Plan], message: str = ""
) -> Plan:
    git, plan = workspace.git, await stop.cancels(planning)
    if options.dry_run:
        _show(options, plan)
        return plan
    if plan.action == "land":
        from oxide_tui.session.approvals import Approvals
        from oxide_tui.session.tree_checks import TreeChecker, apply_plan

        approvals = Approvals(workspace.questions, workspace.config)
        checker = TreeChecker(git, workspace.config, approvals, workspace.updates.tell)
        notes = await apply_plan(git, checker, stop, plan, message, restore_uncertain=False)
    else:
        taking = git.apply(plan, message, restore_uncertain=getattr(options, "restore_uncertain", False))
        notes = await stop.hurries(taking, git.interrupt)
    _show(options, plan, notes)
    return plan


def _show(options: Namespace, plan: Plan, notes: Sequence[str] = ()) -> None:
    out.line(f"{plan.title}: {'a dry run, nothing was changed' if options.dry_run else 'done'}.", "bold")
    out.table(
        [(f"  {turn.id}", one_line(turn.prompt, 100)) for turn in plan.turns], ("yellow", ""), crop=True
    )
    out.counts(plan.diff)
    for note in (*plan.notes, *notes):
        out.line(note)
    if plan.uncertain and options.restore_uncertain:
        out.line("They are restored too, and are not counted above. A commit that may be yours stays.")
    elif plan.uncertain:
        again = "" if options.dry_run else "run `oxide redo`, and then "
        out.line(
            f"They are left as they are. To restore them too, {again}undo with --restore-uncertain.", "yellow"
        )
    if options.dry_run:
        out.line()
        out.diff(plan.diff)
