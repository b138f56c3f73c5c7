import asyncio
from dataclasses import dataclass

from oxide_tui.agent.commands.shell import MAX_SECONDS, Command, Denied
from oxide_tui.agent.tools.base import Context, Result, Tool, ToolError, parameter


@dataclass(frozen=True)
class RunCommand(Tool):
    name = "run_command"
    description = (
        "Run a bash command in the workspace, and get its output and exit status. Each call is a new shell "
        "with no terminal and no input. Whatever it leaves in the background is ended with it."
    )
    kind = "command"
    verb = "Run"

    command: str = parameter("The command line.")
    timeout: float = parameter(f"Seconds to allow, up to {MAX_SECONDS}. Give it only for a slow command.", 0)

    @property
    def subject(self) -> str:
        return self.command

    async def run(self, context: Context) -> Result:
        if not self.command.strip() or "\0" in self.command:
            raise ToolError("The command is empty or holds a NUL character.", "malformed call")
        host, seen = context.host, context.seen
        usual = host.settings.commands.timeout
        seconds = min(self.timeout or usual, max(MAX_SECONDS, usual))
        command = Command(host, context.call, self.command, host.workspace, seconds)
        try:
            reach = await command.ask()
        except Denied as denial:
            return Result(str(denial), "denied", ok=False)
        fresh = await asyncio.to_thread(seen.fresh)
        await command.run(reach)
        own_changes = [name for name in fresh if host.workspace / name in command.changed]
        for name, digest in (await asyncio.to_thread(seen.on_disk, own_changes)).items():
            seen.note(name, digest)
        if command.status is None:
            ending, summary = f"[Stopped at the time limit of {seconds:g} s.]", "timed out"
        else:
            ending, summary = f"[Exit status {command.status}.]", f"exit {command.status}"
        return Result(f"{command.transcript()}\n{ending}".removeprefix("\n"), summary, ok=command.status == 0)
