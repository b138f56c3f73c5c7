"""Making new files outlast a power cut."""

import fcntl
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_MOST_ONE_BY_ONE = 8


def sync_files(files: Sequence[str | Path]) -> None:
    """Flush these files, which are on one file system, waiting for the drive once and not for each."""
    if sys.platform == "linux" and len(files) > _MOST_ONE_BY_ONE:
        _with_open(files[0], _sync_file_system)
        return
    for file in files:
        _with_open(file, os.fsync)
    if sys.platform == "darwin" and files:
        # There, fsync leaves the data in the drive's cache. This empties that, for all the files at once.
        _with_open(files[-1], lambda handle: fcntl.fcntl(handle, fcntl.F_FULLFSYNC))


def _sync_file_system(handle: int) -> None:
    import ctypes  # Python has no syncfs(2)

    if ctypes.CDLL(None, use_errno=True).syncfs(handle):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _with_open(file: str | Path, use: Callable[[int], object]) -> None:
    handle = os.open(file, os.O_RDONLY)
    try:
        use(handle)
    finally:
        os.close(handle)
