"""A server's standard streams as the library's transport.

The library's own holds a line of any length in memory, and lets the server outlive a killed parent.
"""

import asyncio
import json
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import Any

from anyio import EndOfStream
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from oxide_tui.agent.last_words import LastWords
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.errors import OxideError
from oxide_tui.system.environment import command_environment
from oxide_tui.system.supervised import run_supervised

LARGEST_MESSAGE = 16_000_000
TOO_LARGE = "sent over 16 MB at once. Ask it for less."
_MOST_JUNK = 10_000  # lines in a row
_JUNK_KEPT = 2000  # bytes of each such line
_SECONDS_TO_EXIT = 0.5


class McpStdioTransport(ObjectReceiveStream[SessionMessage], ObjectSendStream[SessionMessage]):
    """The transport to a server's process. `fail` is called with the cause once no more can be read."""

    def __init__(self, process: Process, fail: Callable[[str], None]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._fail = process, fail
        self._stdin, self._stdout = process.stdin, process.stdout
        self._lines: deque[bytearray] = deque()
        self._rest = bytearray()
        self._last_words = LastWords(process.stderr)  # and whatever else it prints that is no message

    def transport(self) -> AbstractAsyncContextManager[Any]:
        return nullcontext((self, self))

    @property
    def remark(self) -> str:
        return str(self._last_words)

    async def send(self, item: SessionMessage) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(
                item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
            )

    async def receive(self) -> SessionMessage:
        for _ in range(_MOST_JUNK):  # many servers print a banner or a log among their messages
            line = await self._line()
            with suppress(ValueError, RecursionError):
                message = json.loads(line.decode("utf-8-sig", errors="replace"))
                return SessionMessage(jsonrpc_message_adapter.validate_python(message, by_name=False))
            self._last_words.add(bytes(line[:_JUNK_KEPT]) + b"\n")
        raise self._ended(f"prints what is not MCP.{self.remark} Check its command.")

    async def aclose(self) -> None:
        """Do nothing: the streams outlast a failed handshake, so that another can be tried."""

    async def leave(self) -> None:
        """Close the server's input, which asks it to exit. Nothing else reaches one in a container."""
        self._stdin.close()
        draining = asyncio.create_task(self._last_words.read(self._stdout))
        await asyncio.wait([draining, self._last_words.reading], timeout=_SECONDS_TO_EXIT)

    async def _line(self) -> bytearray:
        while not self._lines:
            if not (data := await self._stdout.read(65536)):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._process.wait(), _SECONDS_TO_EXIT)
                status = self._process.returncode
                how = "closed its output" if status is None else f"stopped with exit status {status}"
                raise self._ended(f"{how}.{self.remark} Check its command.")
            self._rest += data
            if len(self._rest) > LARGEST_MESSAGE:
                raise self._ended(TOO_LARGE)
            if b"\n" in data:
                *lines, self._rest = self._rest.split(b"\n")
                self._lines += lines
        return self._lines.popleft()

    def _ended(self, why: str) -> EndOfStream:
        self._fail(why)
        return EndOfStream()


@asynccontextmanager
async def open_stdio_transport(
    entry: McpServerEntry, fail: Callable[[str], None]
) -> AsyncIterator[McpStdioTransport]:
    if not entry.folder.is_dir():
        raise OxideError(f"is to start in {entry.folder}, which is no folder. Fix it in {entry.source}.")
    environment = {**command_environment(), **entry.variables}
    async with run_supervised(entry.command, entry.folder, environment, stdin=PIPE) as process:
        pipes = McpStdioTransport(process, fail)
        try:
            yield pipes
        finally:
            await pipes.leave()
