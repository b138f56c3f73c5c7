import asyncio
from typing import Annotated

from oxide_tui.agent.commands.shell import MAX_SECONDS, Command
from oxide_tui.agent.rules import Denied
from oxide_tui.agent.seen import changed_files
from oxide_tui.agent.tools.base import Context, Result, ToolError, tool


@tool("runs", "Run", "command")
async def run_command(
    context: Context,
    command: Annotated[str, "The command line."],
    timeout: Annotated[float, f"Seconds to allow, up to {MAX_SECONDS}. Give it only for a slow command."] = 0,
) -> Result:
    """Run a bash command in the workspace, and get its output and exit status. Each call is a new shell
    with no terminal and no input. Whatever it leaves in the background is ended with it."""
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty or holds a NUL character.", "malformed call")
    host, seen, usual = context.host, context.seen, context.host.settings.commands.timeout
    job = Command(host, context.call, command, host.workspace, min(timeout or usual, max(MAX_SECONDS, usual)))
    try:
        reach = await job.ask()
    except Denied as denial:
        return Result(str(denial), denial.summary, ok=False)
    stale = await asyncio.to_thread(changed_files, host.workspace, [*seen.values()])
    await job.run(reach)
    if own := [seen[name] for name in seen if name not in stale and host.workspace / name in job.changed]:
        for name, digest in (await asyncio.to_thread(changed_files, host.workspace, own)).items():
            seen.note_own_change(name, digest)
    if job.status is None:
        ending, summary = f"[Stopped at the time limit of {job.seconds:g} s.]", "timed out"
    else:
        ending, summary = f"[Exit status {job.status}.]", f"exit {job.status}"
    return Result(f"{job.transcript()}\n{ending}".removeprefix("\n"), summary, ok=job.status == 0)
