"""Telling which ignored files another program is still writing."""

import fcntl
import os
import re
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_SIDE_FILE = re.compile("-(wal|shm|journal)$")
_LISTING_SECONDS = 1.0  # for which a list of open files is used, since one undo asks about many
_listing = 0.0, set[str]()  # when it runs out, and the paths


def database_of(path: str) -> str:
    """Return the SQLite database that a side file such as `-wal` belongs to, or else `path` itself.

    These files are one whole: a database with the log of another version is corrupt.
    """
    return _SIDE_FILE.sub("", path)


def is_busy(root: Path, path: str, restored: Collection[str]) -> bool:
    logs = [f"{path}-{end}" for end in ("wal", "journal") if f"{path}-{end}" not in restored]
    return _is_open_for_writing(root / path) or any(_has_content(root / log) for log in logs)


def _has_content(file: Path) -> bool:
    try:
        return file.stat().st_size > 0
    except OSError:
        return False


def _is_open_for_writing(file: Path) -> bool:
    """Return whether a program has the file open for writing.

    Linux grants no read lease on such a file. With no leases, the processes' open files are listed.
    """
    if sys.platform != "linux":
        return _is_listed_as_open(file)
    try:
        handle = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.fcntl(handle, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease sends SIGIO, which would kill us
        fcntl.fcntl(handle, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        is_refused = isinstance(error, BlockingIOError) and _grants_leases(file.parent)
        return is_refused or _is_listed_as_open(file)
    finally:
        os.close(handle)
    return False


def _is_listed_as_open(file: Path) -> bool:
    """Look for the file among those that the user's processes may be writing.

    macOS does not tell how a file was opened, so there any open file counts.
    """
    global _listing
    import psutil

    if time.monotonic() > _listing[0]:
        paths: set[str] = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                paths |= {each.path for each in process.open_files() if getattr(each, "mode", "") != "r"}
        _listing = time.monotonic() + _LISTING_SECONDS, paths
    return str(file) in _listing[1]


def _grants_leases(folder: Path) -> bool:
    """Return whether the folder's file system supports leases.

    NFS and SMB refuse a lease with the same error even if nobody has the file open. They are recognised by
    having no `O_TMPFILE`.
    """
    try:
        os.close(os.open(folder, getattr(os, "O_TMPFILE", 0) | os.O_WRONLY, 0o600))
    except OSError:
        return False
    return True
