"""The tools that run, check and stop commands."""

import asyncio
from typing import Annotated

from oxide_tui.agent.commands.background import MOST_AT_ONCE, RunningCommand
from oxide_tui.agent.commands.shell import MAX_SECONDS, ShellCommand
from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.seen_files import changed_files
from oxide_tui.agent.masking import current_masks
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool

Id = Annotated[int, "From run_command."]


@tool("runs", "Run", "command")
async def run_command(
    context: ToolContext,
    command: Annotated[str, "The command line."],
    timeout: Annotated[float, f"Seconds to allow, up to {MAX_SECONDS}. Give it only for a slow command."] = 0,
    background: Annotated[
        bool, "Keep it running until the turn ends, as for a server. Not for edits."
    ] = False,
) -> ToolResult:
    """Run a bash command in the workspace, and get its output and exit status. Each call is a new shell
    with no terminal and no input. Whatever it starts ends with it."""
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty or holds a NUL character.", "malformed call")
    host, seen, usual = context.host, context.seen, context.host.settings.commands.timeout
    if background and context.background.is_full:
        raise ToolError(f"{MOST_AT_ONCE} commands are in the background already. Stop one first.", "too many")
    longest = max(MAX_SECONDS, usual)
    seconds = longest if background else min(timeout or usual, longest)
    job = ShellCommand(
        host, context.call, command, host.workspace, seconds, context.background.network, background
    )
    reach = await job.ask()
    if background:
        number = await context.background.start(job, reach)
        return ToolResult(
            f"[Started with id {number}. See command_output and stop_command.]", f"background {number}"
        )
    stale = await asyncio.to_thread(changed_files, host.workspace, [*seen.values()])
    await job.run(reach)
    if own := [seen[name] for name in seen if name not in stale and host.workspace / name in job.changed]:
        for name, digest in (await asyncio.to_thread(changed_files, host.workspace, own)).items():
            seen.note_own_change(name, digest)
    return _ended(job, job.transcript())


@tool("runs", "Check command", "id")
async def command_output(
    context: ToolContext, id: Id, wait: Annotated[float, "Seconds to wait for it to end. Default: 1."] = 1
) -> ToolResult:
    """Get a background command's new output, and whether it has ended."""
    running = _find(context, id)
    await asyncio.wait([running.task], timeout=min(wait, MAX_SECONDS))
    await current_masks(context.host)  # it may have made a secret file meanwhile
    job, output = running.command, running.command.output.pop_text()
    if running.task.done():
        return _ended(job, "\n".join(filter(None, (output, job.remark))))
    return ToolResult(f"{output}\n[Still running.]".removeprefix("\n"), "running")


@tool("runs", "Stop command", "id")
async def stop_command(context: ToolContext, id: Id) -> ToolResult:
    """Stop a background command, and get its last output."""
    running = _find(context, id)
    running.command.stop()
    await asyncio.wait([running.task])
    return _ended(running.command, running.command.output.pop_text())


def _find(context: ToolContext, number: int) -> RunningCommand:
    if number not in context.background:
        raise ToolError(f"There is no background command {number}. They end with their turn.", "unknown id")
    return context.background[number]


def _ended(job: ShellCommand, output: str) -> ToolResult:
    summary, report = job.result(output)
    return ToolResult(report, summary, ok=summary == "stopped" or job.status == 0)
