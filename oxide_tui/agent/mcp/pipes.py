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

from oxide_tui.agent.commands.child import run_child
from oxide_tui.agent.commands.environment import command_environment
from oxide_tui.agent.hosted.transport import quoted
from oxide_tui.agent.mcp.entries import McpServerEntry
from oxide_tui.errors import OxideError

LARGEST_MESSAGE = 16_000_000
TOO_LARGE = "sent over 16 MB at once. Ask it for less."
_MOST_JUNK = 10_000  # lines in a row
_KEPT_BYTES = 2000
_SECONDS_TO_EXIT = 0.5


class McpStdioTransport(ObjectReceiveStream[SessionMessage], ObjectSendStream[SessionMessage]):
    """The transport to a server's process. `fail` is called with the cause once no more can be read."""

    def __init__(self, process: Process, fail: Callable[[str], None]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._fail = process, fail
        self._stdin, self._stdout = process.stdin, process.stdout
        self._lines: deque[bytearray] = deque()
        self._rest = bytearray()
        self._said = b""  # the end of its output that was not a message
        self._listener = asyncio.create_task(self._overhear(process.stderr))

    def transport(self) -> AbstractAsyncContextManager[Any]:
        return nullcontext((self, self))

    @property
    def remark(self) -> str:
        words = quoted(self._said.decode(errors="replace"), _KEPT_BYTES)[-300:]
        return f" Its last words: “{words}”." if words else ""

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
            self._keep(bytes(line[:_KEPT_BYTES]) + b"\n")
        raise self._ended(f"prints what is not MCP.{self.remark} Check its command.")

    async def aclose(self) -> None:
        """Do nothing: the streams outlast a failed handshake, so that another can be tried."""

    async def leave(self) -> None:
        """Close the server's input, which asks it to exit. Nothing else reaches one in a container."""
        self._stdin.close()
        draining = asyncio.create_task(self._overhear(self._stdout))
        await asyncio.wait([draining, self._listener], timeout=_SECONDS_TO_EXIT)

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

    def _keep(self, data: bytes) -> None:
        self._said = (self._said + data)[-_KEPT_BYTES:]

    async def _overhear(self, stream: asyncio.StreamReader) -> None:
        while data := await stream.read(65536):
            self._keep(data)


@asynccontextmanager
async def started(entry: McpServerEntry, fail: Callable[[str], None]) -> AsyncIterator[McpStdioTransport]:
    if not entry.folder.is_dir():
        raise OxideError(f"is to start in {entry.folder}, which is no folder. Fix it in {entry.source}.")
    environment = {**command_environment(), **entry.variables}
    async with run_child(entry.command, entry.folder, environment, stdin=PIPE) as process:
        pipes = McpStdioTransport(process, fail)
        try:
            yield pipes
        finally:
            await pipes.leave()
