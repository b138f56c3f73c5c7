"""The commands of a turn that run on while the model works."""

import asyncio

from msgspec import Struct

from oxide_tui.agent.commands.shell import Reach, ShellCommand
from oxide_tui.agent.sandbox.network import PrivateNetwork

MOST_AT_ONCE = 8


class RunningCommand(Struct, frozen=True):
    command: ShellCommand
    task: asyncio.Task[None]


class BackgroundCommands(dict[int, RunningCommand]):
    """A turn's background commands, by id from 1.

    Their network is made for the first of them, and every later command joins it.
    """

    def __init__(self) -> None:
        self.network = PrivateNetwork()

    @property
    def is_full(self) -> bool:
        return sum(not each.task.done() for each in self.values()) >= MOST_AT_ONCE

    async def start(self, command: ShellCommand, reach: Reach) -> int:
        """Start a command, and return its id once it runs. Raises if it cannot start."""
        if reach == "sandbox":
            await self.network.open()
        task = asyncio.create_task(command.run(reach))
        self[number := len(self) + 1] = RunningCommand(command, task)
        task.add_done_callback(lambda _: command.started.set())
        await command.started.wait()
        if task.done():
            task.result()
        return number

    async def close(self) -> None:
        """Stop all the commands, and wait until their changes are recorded, even if cancelled."""
        for each in self.values():
            each.command.stop()
        ending = asyncio.gather(*(each.task for each in self.values()), return_exceptions=True)
        try:
            await asyncio.shield(ending)
        finally:
            await ending
            self.network.close()
