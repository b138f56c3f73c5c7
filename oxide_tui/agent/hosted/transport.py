"""Carries the protocol over an agent's standard streams, and notes what goes wrong with them."""

import asyncio
import json
import time
from asyncio.subprocess import Process
from contextlib import suppress
from typing import Any

from oxide_tui.agent.last_words import LastWords, quoted

_SECONDS_TO_EXIT = 1


class AcpTransport:
    """The transport to an agent's process.

    The library's own skips junk silently, and cannot tell which side is waiting for the other.
    """

    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._stdin, self._stdout = process.stdin, process.stdout
        self.last_words = LastWords(process.stderr)
        self._unanswered: set[str] = set()  # the agent's requests that we have not answered
        self._last_message = time.monotonic()
        self._junk = ""
        self._ended = False
        self.last_result: Any = None  # as sent: the library drops the fields that are not in the standard

    @property
    def is_open(self) -> bool:
        return not self._ended and self._process.returncode is None

    @property
    def silence(self) -> float:
        """Seconds for which the agent has said nothing, while it was not waiting for us or the user."""
        return 0 if self._unanswered else time.monotonic() - self._last_message

    def restart_clock(self) -> None:
        self._last_message = time.monotonic()

    async def send(self, message: dict[str, Any]) -> None:
        self.restart_clock()
        if "method" not in message:
            self._unanswered.discard(repr(message.get("id")))
        if self._stdin.is_closing():
            raise ConnectionError
        self._stdin.write(json.dumps(message).encode() + b"\n")
        await self._stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        line = b"\n"
        try:
            while line.isspace():
                # stays in `line` if `readline` raises on a line over its limit
                line = b"(a line with no end)"
                line = await self._stdout.readline()
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            self._ended = True
            self._junk = quoted(line[:4000].decode(errors="replace"), 120)
            return None
        self.restart_clock()
        if "method" in message and "id" in message:
            self._unanswered.add(repr(message["id"]))
        self.last_result = message.get("result", self.last_result)
        return message

    async def close(self) -> None:
        """Close the agent's input, which asks it to save its state and exit."""
        self._ended = True
        self._stdin.close()

    async def exited(self) -> bool:
        """Wait a moment for the agent to exit, and return whether it did."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_EXIT):
                await self._process.wait()
                await asyncio.shield(self.last_words.reading)
        return self._process.returncode is not None

    async def fault(self) -> str:
        """Say why the connection broke, in words that follow the agent's name."""
        if self._junk:
            return f"printed something that is not the Agent Client Protocol: “{self._junk}”."
        if await self.exited():
            return f"stopped with exit status {self._process.returncode}.{self.last_words}"
        return f"broke the connection.{self.last_words}"
