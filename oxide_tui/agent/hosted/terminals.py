"""Commands that a hosted agent has us run. They go the same way as the built-in agent's."""

import asyncio
from collections.abc import Callable
from itertools import count

from acp import schema

from oxide_tui.agent.commands.shell import Reach, ShellCommand
from oxide_tui.agent.events import Notice
from oxide_tui.errors import OxideError


class HostedTerminal:
    """One command that runs for a hosted agent. `ended` is called when it is over."""

    def __init__(
        self, command: ShellCommand, reach: Reach, byte_limit: int | None, ended: Callable[[], None]
    ) -> None:
        self._command = command
        self._byte_limit = byte_limit
        self._task = asyncio.create_task(self._run(reach))
        self._task.add_done_callback(lambda _: ended())

    async def _run(self, reach: Reach) -> None:
        try:
            await self._command.run(reach)
        except OxideError as error:
            self._command.remark = str(error)
            self._command.host.emit(Notice(str(error), "error"))

    def output(self) -> schema.TerminalOutputResponse:
        whole = self._command.transcript().encode()
        start = 0 if self._byte_limit is None else max(len(whole) - self._byte_limit, 0)
        return schema.TerminalOutputResponse(
            output=whole[start:].decode(errors="ignore"),
            truncated=start > 0 or self._command.output.is_cut,
            exit_status=self._status() if self._task.done() else None,
        )

    async def wait(self) -> schema.TerminalExitStatus:
        await asyncio.wait([self._task])
        return self._status()

    def stop(self) -> None:
        if not self._task.cancelling():  # a second cancel would cut short the record of its changes
            self._task.cancel()

    async def kill(self) -> None:
        self.stop()
        await self.wait()

    def _status(self) -> schema.TerminalExitStatus:
        status = self._command.status
        return schema.TerminalExitStatus(exit_code=status, signal="SIGKILL" if status is None else None)


class HostedTerminals:
    """The open terminals of one turn, by id."""

    def __init__(self) -> None:
        self._open: dict[str, HostedTerminal] = {}
        self._numbers = count(1)

    def new_id(self) -> str:
        return f"terminal-{next(self._numbers)}"

    def __setitem__(self, name: str, terminal: HostedTerminal) -> None:
        self._open[name] = terminal

    def __getitem__(self, name: str) -> HostedTerminal:
        if name not in self._open:
            raise OxideError(f"There is no terminal {name}. Terminals end with their turn.")
        return self._open[name]

    async def release(self, name: str) -> None:
        await self[name].kill()
        self._open.pop(name, None)

    def stop_all(self) -> None:
        for terminal in self._open.values():
            terminal.stop()

    async def wait_for_all(self) -> None:
        for terminal in list(self._open.values()):
            await terminal.wait()
