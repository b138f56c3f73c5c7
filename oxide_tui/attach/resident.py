"""A process that keeps the recorder's code loaded, so that a command's hook need not import it.

It holds no state: each event is recorded by a fork of it, in the hook's own folder and environment.
"""

import _socket
import json
import os
import resource
import sys

from oxide_tui.attach.events import Event
from oxide_tui.calls.requests import digest
from oxide_tui.places import state_folder

_LONGEST_EVENT_SECONDS = 30


def ask(event: Event) -> str | None:
    """The note for the agent, or None where there is no such process."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        try:
            connection.connect(_address())
        except OSError:
            return None
        connection.sendall(json.dumps([vars(event), os.getcwd(), dict(os.environ)]).encode())
        connection.shutdown(_socket.SHUT_WR)
        reply = b"".join(iter(lambda: connection.recv(65536), b"")).decode()
    finally:
        connection.close()
    if not reply.startswith("+"):
        raise ValueError(reply[1:] or "the recorder was stopped")
    return reply[1:]


def stay(idle_seconds: float) -> None:
    """Leave a fork of this process behind, which has the code loaded already."""
    if idle_seconds <= 0 or os.fork():
        return
    try:
        os.setsid()
        os.dup2(1, 0)  # by now the null device
        os.closerange(3, 1024)
        os.chdir("/")
        _serve(_address(), idle_seconds)
    finally:
        os._exit(0)


def _address() -> str:
    """Another copy of oxide, or a hook with other limits or another view of the disk, gets its own."""
    mounts = os.readlink("/proc/self/ns/mnt") if os.path.exists("/proc/self/ns/mnt") else ""
    own = (
        sys.executable,
        __file__,
        os.stat(__file__).st_mtime,
        resource.getrlimit(resource.RLIMIT_FSIZE),
        mounts,
    )
    return f"{state_folder()}/attached/{digest(repr(own))[:8]}"


def _serve(address: str, idle_seconds: float) -> None:
    import gc
    import signal
    import socket
    import time
    from pathlib import Path

    from oxide_tui import locks
    from oxide_tui.git import hooked

    if not (lock := locks.acquire(Path(f"{address}.lock"))):
        return
    Path(address).unlink(missing_ok=True)
    listener, heard = socket.create_server(address, family=socket.AF_UNIX), time.monotonic()
    listener.settimeout(1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    hooked.warm_up()
    gc.freeze()
    while os.path.exists(address):
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            if time.monotonic() - heard > idle_seconds:
                os.unlink(address)
            continue
        heard = time.monotonic()
        if not os.fork():
            listener.close()
            lock.release()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.alarm(_LONGEST_EVENT_SECONDS)
            connection.sendall(_answer(connection.makefile("rb").read()).encode(errors="replace"))
            connection.shutdown(socket.SHUT_RDWR)
            os._exit(0)
        connection.close()


def _answer(request: bytes) -> str:
    from oxide_tui.attach import sessions

    try:
        fields, folder, environment = json.loads(request)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        event = Event("", "", "", "")
        vars(event).update(fields)
        return f"+{sessions.record(event)}"
    except Exception as error:
        return f"-{str(error) or type(error).__name__}"
