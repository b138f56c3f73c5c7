"""`oxide undo`, `redo`, `rewind`, `revert` and `squash`."""

from argparse import Namespace
from collections.abc import Sequence

from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import with_git
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import Pick
from oxide_tui.git.types.views import Plan
from oxide_tui.session.interruption import see_through
from oxide_tui.text import one_line


@with_git
async def undo(options: Namespace, git: GitContext) -> None:
    if options.dry_run:
        _show(options, await git.plan_undo(options.turn, dry_run=True))
    else:
        undoing = git.undo(options.turn, restore_uncertain=options.restore_uncertain)
        _show(options, await see_through(undoing))


@with_git
async def redo(options: Namespace, git: GitContext) -> None:
    await _take(options, git, await git.plan_redo())


@with_git
async def rewind(options: Namespace, git: GitContext) -> None:
    await _take(options, git, await git.plan_rewind(options.turn))


@with_git
async def revert(options: Namespace, git: GitContext) -> None:
    pick = None if options.file is None else Pick(git.location.from_root(options.file))
    await _take(options, git, await git.plan_revert(await git.resolve(options.turn), pick))


@with_git
async def squash(options: Namespace, git: GitContext) -> None:
    from oxide_tui.cli.batch import Batch, batch_session

    if options.message.strip() or options.dry_run:
        plan = await git.plan_squash(options.turn)
    else:
        async with batch_session(git, Batch()) as session:
            plan = await session.plan_squash(options.turn)
    await _take(options, git, plan, options.message.strip())


async def _take(options: Namespace, git: GitContext, plan: Plan, message: str = "") -> None:
    if options.dry_run:
        _show(options, plan)
        return
    taking = git.apply(plan, message, restore_uncertain=getattr(options, "restore_uncertain", False))
    _show(options, plan, await see_through(taking, git.interrupt))


def _show(options: Namespace, plan: Plan, notes: Sequence[str] = ()) -> None:
    out.line(f"{plan.title}: {'a dry run, nothing was changed' if options.dry_run else 'done'}.", "bold")
    out.table(
        [(f"  {turn.id}", one_line(turn.prompt, 100)) for turn in plan.turns], ("yellow", ""), crop=True
    )
    out.counts(plan.diff)
    for note in (*plan.notes, *notes):
        out.line(note)
    if plan.uncertain and not getattr(options, "restore_uncertain", True):
        again = "" if options.dry_run else "run `oxide redo`, and then "
        out.line(
            f"They are left as they are. To restore them too, {again}undo with --restore-uncertain.", "yellow"
        )
    if options.dry_run:
        out.line()
        out.diff(plan.diff)
