"""Starts the child process that runs litellm, and talks to it in JSON lines on a private socket.

Threads carry the lines, so the child can start before any event loop does, and is tied to none.
"""

import itertools
import json
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from oxide_tui.config.folders import make_private, stamp, state_folder
from oxide_tui.errors import OxideError
from oxide_tui.llm.system_proxies import NEVER_PROXIED, proxy_variables
from oxide_tui.system import background
from oxide_tui.system.processes import start_detached

Event = dict[str, Any]
Send = Callable[[Event], None]
Answer = Callable[[Event, Send], Awaitable[Event]]

LOAD_TIMEOUT = 180.0
STUCK_SECONDS = 3.0
# Only these reach the process while it loads, and callers share it if they agree on them. The others, keys
# and proxies among them, are read for each request, and go to the caller's own fork.
_FOR_LOADING = ("PYTHON", "LITELLM_", "AIOHTTP_", "SSL", "OPENSSL_", "LD_", "DYLD_", "HOME", "LANG", "LC_")
_VARIABLES = {
    # In any other mode litellm reads a `.env`, which could send the user's key elsewhere.
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    # uv installs no bytecode, and compiling litellm anew would double every start.
    "PYTHONDONTWRITEBYTECODE": "",
}


class WorkerDied(Exception):
    """The process ended, or could not start, before it had answered."""


def _loading_environment() -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if name.startswith(_FOR_LOADING)}
    return own | _VARIABLES | (NEVER_PROXIED if sys.platform == "darwin" else {})


def warm_address() -> str:
    """Return the warm litellm process's address. It changes when oxide or litellm is upgraded in place."""
    litellm = [Path(folder, "litellm/__init__.py") for folder in sys.path]
    code = [*filter(None, map(stamp, (*sorted(Path(__file__).parent.rglob("*.py")), *litellm)))]
    return background.address("model", sorted(_loading_environment().items()), code)


class LitellmProcess:
    """One litellm process. It exits when our end of the socket closes, however our process ends.

    With `join` it is a fork of the warm process, if one listens. Otherwise it is new, and leaves one behind.
    """

    def __init__(self, keep_warm: float, *, join: bool) -> None:
        self._address = warm_address() if keep_warm else ""
        self._process: subprocess.Popen[bytes] | None = None
        errors, their_errors = os.pipe()
        try:
            warm = background.connect(self._address) if keep_warm and join else None
            self._socket = (
                socket.socket(fileno=warm.detach()) if warm else self._start(keep_warm, their_errors)
            )
            with suppress(OSError):  # `_read` finds that it has gone
                socket.send_fds(self._socket, [b"."], [their_errors])
        except OSError:
            os.close(errors)
            raise
        finally:
            os.close(their_errors)
        self.joined = self._process is None
        self.pid = self._process.pid if self._process else 0  # a fork says its own
        self.alive = True
        self._ids = itertools.count()
        self._listeners: dict[int, Callable[[Event | None], object]] = {}
        self._outbox: SimpleQueue[Event | None] = SimpleQueue()
        self._outbox.put({"environment": os.environ | _VARIABLES | proxy_variables(), "keep_warm": keep_warm})
        for carry in (self._write, self._read, lambda: _log_errors(errors)):
            threading.Thread(target=carry, name="litellm", daemon=True).start()

    def _start(self, keep_warm: float, errors: int) -> socket.socket:
        if keep_warm:
            with suppress(OxideError):
                make_private(state_folder())
        ours, theirs = socket.socketpair()
        with theirs:
            arguments = str(theirs.fileno()), self._address, str(keep_warm)
            self._process = start_detached(
                [sys.executable, "-P", "-m", "oxide_tui.llm.worker", *arguments],
                environment=_loading_environment(),
                folder="/",  # keeps the workspace off the import path, even with "." in PYTHONPATH
                stderr=errors,
                pass_fds=[theirs.fileno()],
            )
        return ours

    async def ask(self, request: Event, silence: float) -> AsyncGenerator[Event, None]:
        """Send a request and yield its events, up to the one marked `last`.

        Closing the generator cancels the request. Raises `TimeoutError` after `silence` seconds without an
        event, not counting the time to load.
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
                raise WorkerDied("it ended unexpectedly")
            return event

        try:
            self._outbox.put(request | {"id": number})
            try:
                await receive(LOAD_TIMEOUT)  # the acknowledgement
            except TimeoutError:
                self.kill()
                raise WorkerDied("it did not respond") from None
            while not (event := await receive(silence)).get("last"):
                yield event
                await asyncio.sleep(0)  # or a backlog of chunks would hold up the screen
            yield event
        finally:
            del self._listeners[number]
            self._outbox.put({"id": number, "do": "cancel"})

    def kill(self) -> None:
        was_alive, self.alive = self.alive, False
        with suppress(OSError):
            if self._process:
                self._process.kill()
            elif was_alive and self.pid:
                os.kill(self.pid, signal.SIGKILL)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _write(self) -> None:
        with suppress(OSError):
            while request := self._outbox.get():
                self._socket.sendall(json.dumps(request).encode() + b"\n")

    def _read(self) -> None:
        # A child that is killed mid-line leaves half an event.
        with suppress(OSError, ValueError), self._socket.makefile("rb") as lines:
            if self.joined and not select.select([lines], [], [], STUCK_SECONDS)[0]:
                background.stop(self._address)
                raise TimeoutError
            self.pid = int(lines.readline())
            for event in map(json.loads, lines):
                self._tell(event["id"], event)
        self.alive = False  # first, since a fork's id may be another process's by now
        self.kill()
        self._outbox.put(None)
        for number in list(self._listeners):
            self._tell(number, None)
        if self._process:
            self._process.wait()
        self._socket.close()

    def _tell(self, number: int, event: Event | None) -> None:
        if listener := self._listeners.get(number):
            with suppress(RuntimeError):  # its event loop has closed
                listener(event)


def _log_errors(pipe: int) -> None:
    with os.fdopen(pipe, "rb") as lines:
        for line in lines:
            logging.getLogger("oxide").warning("litellm: %s", line.decode(errors="replace").rstrip())


class LitellmSupervisor:
    """Keeps one live child, started on demand."""

    def __init__(self, keep_warm: Callable[[], float]) -> None:
        self._keep_warm = keep_warm
        self._child: LitellmProcess | None = None

    def child(self) -> LitellmProcess:
        if not (self._child and self._child.alive):
            try:
                # After a fork has failed, the next one might too.
                self._child = LitellmProcess(self._keep_warm(), join=not (self._child and self._child.joined))
            except OSError as error:
                raise WorkerDied(f"it could not start: {error.strerror}") from error
        return self._child

    def stop(self) -> None:
        if self._child:
            self._child.kill()
