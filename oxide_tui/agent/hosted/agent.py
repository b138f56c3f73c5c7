"""A hosted agent behind the same protocol as the built-in loop."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oxide_tui.agent.events import MessageAdded, Notice
from oxide_tui.agent.masking import current_masks
from oxide_tui.agent.protocol import AgentHost, TurnRequest
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import message_of, sendable

if TYPE_CHECKING:
    from oxide_tui.agent.hosted.connection import AgentConnection

_READ_ONLY = "This turn is read-only. Answer without changing any file or running any command."


class HostedAgent:
    """Runs turns on another program, which it starts on first use and keeps between turns."""

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name = name
        self._command = command
        self._connection: AgentConnection | None = None
        self._unsent_notes: list[
            str
        ] = []  # the protocol has no way to give the reason for a denial at the time

    @property
    def name(self) -> str:
        return self._name

    async def run(self, request: TurnRequest, host: AgentHost) -> None:
        # The protocol's library takes a second to load, which would freeze the screen.
        await asyncio.to_thread(import_module, "oxide_tui.agent.hosted.connection")
        from oxide_tui.agent.hosted.connection import AgentConnection
        from oxide_tui.agent.hosted.turn import HostedTurn

        # Notes are told once, so they are kept until a prompt has carried them.
        self._unsent_notes += request.notes
        masks = await current_masks(host)
        turn = HostedTurn(host, read_only=request.read_only)
        if self._connection and not self._connection.is_alive:
            await self.close()
        async with host.watch("", sandboxed=False) as watch:
            connection = self._connection = self._connection or AgentConnection(self._name, self._command)
            if connection.announces_calls:
                turn.calls.pauses.begin()
            await connection.prepare(request, host)
            notes = [*dict.fromkeys(self._unsent_notes), *([_READ_ONLY] if request.read_only else [])]
            prompt = sendable(masks.hide(replace(request, notes=notes).prompt_with_notes))
            if request.images and not connection.sees_pictures:
                raise OxideError(f"{self._name} takes no pictures. Send the prompt without, or use a model.")
            host.emit(MessageAdded(message_of("user", prompt, request.images)))
            self._unsent_notes = turn.permissions.reasons
            await connection.prompt(prompt, turn, request.images)
        if request.read_only and (watch.changed or turn.calls.changed_files):
            warning = f"Files changed although the turn was read-only: {self._name} cannot be held to that."
            host.emit(Notice(warning, "warning"))

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()
