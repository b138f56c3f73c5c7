"""`oxide context`."""

from argparse import Namespace

from oxide_tui.cli.output import errors, out
from oxide_tui.cli.workspace import as_job
from oxide_tui.session.commands.loaded_context import list_loaded_context
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.actions import SLASH_COMMANDS, load_every_action


@as_job
async def show(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    load_every_action()
    found = await stop.cancels(list_loaded_context(workspace, SLASH_COMMANDS))
    rows: list[list[str | tuple[str, str]]] = []
    for kind, entries in found.by_kind.items():
        rows.append([(title, "bold") for title in (kind, "Tokens", "From")])
        rows += ([f"  {entry.name}", entry.cost, entry.origin] for entry in entries)
    out.table(rows, ("cyan", "", "dim"))
    out.line(found.summary)
    for warning in found.warnings:
        errors.line(warning, "yellow")
