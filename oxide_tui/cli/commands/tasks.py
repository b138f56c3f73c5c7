"""The `oxide task` commands."""

from argparse import Namespace
from collections.abc import Iterable

from oxide_tui.base.text import some
from oxide_tui.cli.output import fields, out
from oxide_tui.cli.paging import paged
from oxide_tui.cli.workspace import as_job, run_on, settings_from_flags, start_task, with_git
from oxide_tui.git import GitContext
from oxide_tui.git.types.tasks import TaskInfo
from oxide_tui.session.control.stop import StopSignal, run_to_completion
from oxide_tui.session.workspace import OpenWorkspace

_STYLES = {"working": "cyan", "ready": "green", "conflict": "red", "missing": "red"}


@as_job
async def start(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    out.line(str((await start_task(workspace, stop, options.name, options.clean)).path))


@with_git
async def path(options: Namespace, git: GitContext) -> None:
    out.line(str((await git.tasks.get(options.name)).path))


@with_git
async def show_list(options: Namespace, git: GitContext) -> None:
    found = await git.tasks.list(dropped=options.all)
    if options.json:
        names = "name path branch state files conflicts overlaps clashes notes"
        out.json([fields(task, names) | {"path": str(task.path)} for task in found])
        return
    rows = [(task.name, (task.state, _STYLES.get(task.state, "dim")), some(task.files)) for task in found]
    out.table(rows, ("bold", "", ""), crop=True)
    for warning in _warnings(found):
        out.line(warning, "yellow")
    if not found:
        out.line("There are no tasks. `oxide run --task NAME PROMPT` starts one.")


def _warnings(found: list[TaskInfo]) -> Iterable[str]:
    for at, task in enumerate(found):
        if task.conflicts:
            yield f"{task.name} cannot land, for conflicts in {some(task.conflicts)}."
        for other in (each.name for each in found[at + 1 :] if each.name in task.overlaps):
            clash = task.clashes.get(other)
            verb = "would conflict in" if clash else "both change"
            yield f"{task.name} and {other} {verb} {some(clash or task.overlaps[other])}."
        yield from (note if task.name in note.split() else f"{task.name}: {note}" for note in task.notes)


@paged
@with_git
async def diff(options: Namespace, git: GitContext) -> None:
    out.diff(await git.tasks.diff(options.name))


@as_job
async def land(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    from oxide_tui.cli.batch import BatchPrinter
    from oxide_tui.cli.commands.steps import apply_or_preview

    BatchPrinter(workspace)
    message = options.message.strip()
    squash = options.squash or bool(message)
    planning = workspace.git.tasks.plan_land(options.name, squash=squash, commit=not options.no_commit)
    await apply_or_preview(options, workspace, stop, planning, message)
    if not options.dry_run:
        out.line(f"`oxide undo` takes it back. The task stays until `oxide task drop {options.name}`.", "dim")


def sync(options: Namespace) -> int:
    from oxide_tui.cli.commands.run import run
    from oxide_tui.cli.commands.steps import apply_or_preview

    workspace = OpenWorkspace(options.folder, settings_from_flags(options), batch=True)
    plan_sync = workspace.git.tasks.plan_sync
    plan = run_on(workspace, lambda stop: apply_or_preview(options, workspace, stop, plan_sync(options.name)))
    request = "" if options.dry_run else plan.prompt
    if request and options.resolve:
        return run(Namespace(**vars(options), task=options.name, prompt=request, json=False))
    if request:
        ask = f'oxide run --task {options.name} "Resolve the conflict markers"'
        out.line(f"Edit them in `oxide task path {options.name}`, or ask the agent: `{ask}`.", "yellow")
    return 0


@as_job
async def drop(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    notes = await run_to_completion(workspace.git.tasks.drop(options.name))
    out.line(" ".join((f"Dropped task {options.name}.", *notes)))


@as_job
async def restore(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    task = await run_to_completion(workspace.git.tasks.restore(options.name, earlier=options.earlier))
    out.line(" ".join((f"Restored task {task.name} in {task.path}.", *task.notes)))
