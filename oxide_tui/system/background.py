"""Warm processes, which stay in the background with slow code already loaded.

Each caller is served by a fork of its own, so no caller sees another's environment, and none can hang the
process. Hooks import this module, so it imports little.
"""

import _socket
import os
import resource
import sys

from oxide_tui import __version__
from oxide_tui.base.places import state_folder
from oxide_tui.calls.requests import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from socket import socket

    from oxide_tui.system.locks import FileLock

_news = -1  # the pipe that `tell` writes to


def address(role: str, *traits: object) -> str:
    """Return the socket path of the warm process for `role`.

    Another copy of oxide gets its own path, and so does a caller that differs in what a fork cannot change.
    """
    copy = __version__, sys.executable, __file__, os.stat(__file__).st_mtime
    limits = os.geteuid(), os.getpriority(os.PRIO_PROCESS, 0), resource.getrlimit(resource.RLIMIT_FSIZE)
    own = copy, limits, _machine(), _namespace("mnt"), _namespace("net"), traits
    return f"{state_folder()}/warm/{role}-{digest(repr(own))[:8]}"


def _namespace(kind: str) -> str:
    return os.readlink(link) if os.path.exists(link := f"/proc/self/ns/{kind}") else ""


def _machine() -> str:
    """Name the host and PID namespace. A home folder may be shared with other hosts and containers."""
    return f"{os.uname().nodename} {_namespace('pid')}"


def connect(address: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        if os.stat(address).st_uid == os.geteuid():  # it is about to be given our keys
            connection.setblocking(False)  # or a full backlog would hold us up
            connection.connect(address)
            connection.setblocking(True)
            return connection
    except OSError:
        pass
    connection.close()
    return None


def running() -> dict[str, int]:
    """Return the process id at each address, the most recently used first."""
    from pathlib import Path

    from oxide_tui.system import locks

    found = []
    for file in Path(state_folder(), "warm").glob("*.lock"):
        try:
            pid, _, machine = file.read_text().partition(" ")
            if machine != _machine():
                continue
            if lock := locks.acquire(file):  # its process was killed
                lock.release()
            else:
                found.append((file.stat().st_mtime, str(file.with_suffix("")), int(pid)))
        except FileNotFoundError:
            pass
    return {address: pid for _, address, pid in sorted(found, reverse=True)}


def stop(address: str) -> None:
    """Kill the warm process at `address`, even if it is stuck. Its forks finish serving their callers."""
    import signal

    try:
        if pid := running().get(address):
            os.kill(pid, signal.SIGKILL)
        _vacate(address)
    except (ProcessLookupError, FileNotFoundError):
        pass


def end_frozen() -> None:
    """Kill the warm processes and forks that a signal has stopped, since they may hold a worktree's lock."""
    from contextlib import suppress

    import psutil

    for pid in running().values():
        with suppress(psutil.Error):
            for process in (*psutil.Process(pid).children(), psutil.Process(pid)):
                if process.status() == psutil.STATUS_STOPPED:
                    process.kill()


def register(address: str) -> "FileLock | None":
    """List this process for `running` and `stop`. Return None if another process has the address."""
    from pathlib import Path

    from oxide_tui.system import locks

    file = Path(f"{address}.lock")
    file.parent.mkdir(0o700, exist_ok=True)
    if lock := locks.acquire(file, 0.1):  # `running` may hold it for a moment
        file.write_text(f"{os.getpid()} {_machine()}")
    return lock


def _vacate(address: str) -> None:
    os.unlink(f"{address}.lock")
    os.unlink(address)


def tell(line: str) -> None:
    """Send a line to the warm process's `learn`. It is dropped if that process is gone or far behind."""
    try:
        os.write(_news, f"{line}\n".encode())
    except OSError:
        pass


def keep_for(idle_seconds: float) -> None:
    """Set how long the warm process stays when idle. The newest caller's setting wins."""
    tell(f"={idle_seconds}")


def fork_warm_process(
    address: str,
    idle_seconds: float,
    serve: "Callable[[socket], object]",
    prepare: "Callable[[], object]",
    learn: "Callable[[str], object]" = str,
) -> None:
    """Leave a fork of this process behind, to serve later callers at `address`.

    It calls `prepare` once, and `learn` with each line from `tell` while no caller is waiting.
    """
    global _news
    if idle_seconds <= 0:
        return
    news, _news = os.pipe()
    os.set_blocking(_news, False)
    if os.fork():
        os.close(news)
        return
    try:
        os.setsid()
        os.chdir("/")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        for handle in {*map(int, os.listdir("/dev/fd"))} - {0, 1, 2, news, _news}:
            os.closerange(handle, handle + 1)
        _listen(address, idle_seconds, news, serve, prepare, learn)
    finally:
        os._exit(0)


def _listen(
    address: str,
    idle_seconds: float,
    news: int,
    serve: "Callable[[socket], object]",
    prepare: "Callable[[], object]",
    learn: "Callable[[str], object]",
) -> None:
    import gc
    import select
    import socket
    import time
    from pathlib import Path

    if not (lock := register(address)):
        return
    file = lock.file
    mask = os.umask(0o177)
    Path(address).unlink(missing_ok=True)
    listener = socket.create_server(address, family=socket.AF_UNIX)
    os.umask(mask)
    ours, heard, lines = file.stat(), time.time(), list[str]()
    prepare()
    while os.path.samestat(ours, file.stat()) and os.path.exists(address):  # raises once the folder is gone
        gc.freeze()  # or a fork's first collection would copy every page
        ready = select.select([listener.fileno(), news], [], [], 0 if lines else 1)[0]
        if _has_forks():
            heard = time.time()
        if listener.fileno() in ready:
            with listener.accept()[0] as connection:
                if not os.fork():
                    listener.close()
                    lock.release()
                    os.close(news)
                    serve(connection)
                    return
            os.utime(file)
        elif news in ready:
            lines += os.read(news, 1 << 20).decode().splitlines()
        elif lines and lines[0].startswith("="):
            idle_seconds = float(lines.pop(0)[1:])
        elif lines:
            learn(lines.pop(0))
        elif time.time() - heard > idle_seconds:
            _vacate(address)


def _has_forks() -> bool:
    """Return whether any fork is running or has ended since the last call. Reap those that have ended."""
    had = False
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            had = True
    except ChildProcessError:
        return had
    return True
