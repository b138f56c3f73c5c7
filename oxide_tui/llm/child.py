"""The process that runs litellm, seen from ours. Requests and events are JSON lines on a private socket.

Threads carry the lines, so the child can start before any event loop does, and is tied to none.
"""

import itertools
import json
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

Event = dict[str, Any]

LOAD_TIMEOUT = 180.0
_VARIABLES = {
    # In any other mode litellm reads a `.env`, which could send the user's key elsewhere.
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    # uv installs no bytecode, and compiling litellm anew would double every start.
    "PYTHONDONTWRITEBYTECODE": "",
}


class ChildDied(Exception):
    """The process ended, or could not start, before it had answered."""


class Child:
    """One life of the process. It exits when our end of the socket closes, however we end."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "oxide_tui.llm.worker", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",  # keeps the workspace off the import path, even with "." in PYTHONPATH
                env=os.environ | _VARIABLES,
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.alive = True
        self._ids = itertools.count()
        self._listeners: dict[int, Callable[[Event | None], object]] = {}
        self._outbox: SimpleQueue[Event | None] = SimpleQueue()
        for carry in (self._write, self._read, self._log_errors):
            threading.Thread(target=carry, name="litellm", daemon=True).start()

    async def ask(self, request: Event, silence: float) -> AsyncGenerator[Event, None]:
        """The request's events, up to the one marked `last`. Closing the generator cancels the request.

        Raises `TimeoutError` after `silence` seconds without one, not counting the time to load.
        """
        import asyncio  # the child is started before the program pays for this import

        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        number = next(self._ids)
        self._listeners[number] = lambda event: loop.call_soon_threadsafe(events.put_nowait, event)

        async def receive(seconds: float) -> Event:
            async with asyncio.timeout(seconds):
                event = await events.get() if self.alive or not events.empty() else None
            if event is None:
                raise ChildDied("it ended unexpectedly")
            return event

        try:
            self._outbox.put(request | {"id": number})
            try:
                await receive(LOAD_TIMEOUT)  # the acknowledgement
            except TimeoutError:
                self.kill()
                raise ChildDied("it did not respond") from None
            while not (event := await receive(silence)).get("last"):
                yield event
                await asyncio.sleep(0)  # or a backlog of chunks would hold up the screen
            yield event
        finally:
            del self._listeners[number]
            self._outbox.put({"id": number, "do": "cancel"})

    def kill(self) -> None:
        self.alive = False
        self._process.kill()

    def _write(self) -> None:
        with suppress(OSError):
            while request := self._outbox.get():
                self._socket.sendall(json.dumps(request).encode() + b"\n")

    def _read(self) -> None:
        # A child that is killed mid-line leaves half an event.
        with suppress(OSError, ValueError), self._socket.makefile("rb") as lines:
            for event in map(json.loads, lines):
                self._tell(event["id"], event)
        self.kill()
        self._outbox.put(None)
        for number in list(self._listeners):
            self._tell(number, None)
        self._process.wait()
        self._socket.close()

    def _log_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                logging.getLogger("oxide").warning("litellm: %s", line.decode(errors="replace").rstrip())

    def _tell(self, number: int, event: Event | None) -> None:
        if listener := self._listeners.get(number):
            with suppress(RuntimeError):  # its event loop has closed
                listener(event)


class Supervisor:
    """Keeps one live child, started on demand."""

    def __init__(self) -> None:
        self._child: Child | None = None

    def child(self) -> Child:
        if not (self._child and self._child.alive):
            try:
                self._child = Child()
            except OSError as error:
                raise ChildDied(f"it could not start: {error.strerror}") from error
        return self._child

    def stop(self) -> None:
        if self._child:
            self._child.kill()
