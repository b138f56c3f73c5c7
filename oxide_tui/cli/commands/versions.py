"""`oxide versions`, `show` and `restore`."""

import sys
from argparse import Namespace
from contextlib import suppress

from oxide_tui.base.text import age, one_line, timestamp, visible_name
from oxide_tui.cli.commands.steps import apply_or_preview
from oxide_tui.cli.output import errors, fields, out
from oxide_tui.cli.workspace import as_job, with_git
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace


@with_git
async def versions(options: Namespace, git: GitContext) -> None:
    found = await git.versions(git.location.path_for_log(options.file))
    if not found:
        raise Refused(f"No version of a file {visible_name(options.file)} is kept. Check its name.")
    if options.json:
        names = "id by_ai uncertain turn prompt agent"
        out.json([fields(version, names) | {"time": timestamp(version.time)} for version in found])
        return
    rows = [
        (each.id, age(each.time), each.author, each.turn or "", one_line(each.prompt, 100)) for each in found
    ]
    out.table(rows, ("bold", "dim", "cyan", "yellow", ""), crop=True)
    if out.is_terminal:
        errors.line("`oxide show ID:PATH` prints one, and `oxide restore --at ID PATH` puts it back.", "dim")


@with_git
async def show(options: Namespace, git: GitContext) -> None:
    content = await git.content_at(options.place)
    if out.is_terminal:  # where a file's control codes must not act
        out.stream(content.decode(errors="replace"))
        out.end_line()
        return
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(content)


@as_job
async def restore(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    paths = [workspace.location.path_for_log(name) for name in options.paths]
    await apply_or_preview(options, workspace, stop, workspace.git.plan_restore(options.when, paths))
