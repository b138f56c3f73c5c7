"""`oxide mcp`."""

import os
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from oxide_tui.base.text import is_address
from oxide_tui.cli.output import errors, out
from oxide_tui.cli.workspace import as_job
from oxide_tui.config import mcp_files
from oxide_tui.config.mcp_entries import McpServerEntry, read_entry
from oxide_tui.errors import Refused, UsageError
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.turns.mcp_servers import NO_SERVERS
from oxide_tui.session.workspace import OpenWorkspace

_EXAMPLES = "as in `oxide mcp add NAME -- COMMAND…` or `oxide mcp add NAME --url URL`"


@as_job
async def show_list(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    statuses, warnings = await stop.cancels(workspace.servers.survey())
    rows = [
        (each.entry.name, (each.state, "yellow" if each.remark else "green"), "\n".join(each.lines))
        for each in statuses
    ]
    out.table(rows, ("bold", "", "")) if rows else out.line(NO_SERVERS)
    for warning in warnings:
        errors.line(warning, "yellow")


def add(options: Namespace) -> None:
    name = options.server
    if not re.fullmatch(r"[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*", name) or len(name) > 30:
        raise UsageError("A server's name has up to 30 letters or digits, with single - or _ between them.")
    if bool(options.url) == bool(options.program):
        raise UsageError(f"Give either a command or an address, {_EXAMPLES}.")
    written = _at_address(options) if options.url else _program(options)
    try:
        read_entry(McpServerEntry(name, "", Path(), proposed=False), written)
    except ValueError as error:
        raise UsageError(f"That server cannot be added: {error}.") from error
    if name in mcp_files.stored_names():
        raise Refused(f"You have a server named {name} already. `oxide mcp remove {name}` removes it.")
    mcp_files.store(name, written)
    out.line(f"Added {name} to {mcp_files.user_file()}. `oxide mcp list` tries it.")


def _at_address(options: Namespace) -> dict[str, Any]:
    if options.variables:
        raise UsageError("--env is for a command. With --url, use --header 'NAME: ${VARIABLE}'.")
    if not (is_address(options.url) or "${" in options.url):
        raise UsageError("--url takes an address that starts with http:// or https://.")
    pairs = [header.partition(":") for header in options.headers]
    if not all(colon for _, colon, _ in pairs):
        raise UsageError("--header takes NAME: VALUE, as in 'Authorization: Bearer ${TOKEN}'.")
    headers = {name.strip(): value.strip() for name, _, value in pairs}
    kind = "sse" if options.url.rstrip("/").endswith("/sse") else "http"
    return {"type": kind, "url": options.url} | ({"headers": headers} if headers else {})


def _program(options: Namespace) -> dict[str, Any]:
    if options.headers:
        raise UsageError("--header is for an address. With a command, use --env NAME.")
    command, *arguments = options.program
    if is_address(command):
        raise UsageError(f"An address goes after --url, {_EXAMPLES}.")
    if "/" in command and "${" not in command:  # it will start in other folders too
        command = os.path.abspath(Path(options.folder, command))  # noqa: PTH100
    pairs = [variable.partition("=") for variable in options.variables]
    if not all(re.fullmatch(r"\w+", name) for name, _, _ in pairs):
        raise UsageError("--env takes NAME=VALUE, or the NAME of a variable of yours to pass on.")
    variables = {name: value if equals else f"${{{name}}}" for name, equals, value in pairs}
    return {"command": command, "args": arguments} | ({"env": variables} if variables else {})


@as_job
async def remove(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    name = options.server
    if name in mcp_files.stored_names():
        mcp_files.store(name, None)
        out.line(f"Removed {name} from {mcp_files.user_file()}.")
    elif workspace.servers.is_trusted(entry := workspace.servers.named(name)):
        workspace.config.agreements.withdraw(*entry.terms)
        out.line(f"{name} is no longer trusted. Its entry stays in {entry.source}.")
    else:
        raise Refused(f"{name} is the repository's, and not trusted. To remove it, edit {entry.source}.")


@as_job
async def trust(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    servers = workspace.servers
    entries, warnings = servers.entries()
    chosen = [*map(servers.named, options.servers)] or entries.values()
    for warning in warnings:
        errors.line(warning, "yellow")
    if not (waiting := [(entry, terms) for entry in chosen for terms in await servers.terms_to_agree(entry)]):
        if not any(entry.proposed for entry in chosen):
            raise Refused("The repository proposes no such server, so there is nothing to trust.")
        out.line("That is trusted already.")
    for entry, (name, text) in waiting:
        workspace.config.agree(name, text)
        out.line(f"Trusted {entry.name}, from {entry.source}, until its entry changes:")
        out.line("  " + text.replace("\n", "\n  "), "bold")


@as_job
async def log_in(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    out.line(await stop.cancels(workspace.servers.sign_in(options.server, errors.line)))


@as_job
async def log_out(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    out.line(await stop.cancels(workspace.servers.sign_out(options.server)))
