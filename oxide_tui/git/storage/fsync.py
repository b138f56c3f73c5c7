"""Making new files outlast a power cut."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from oxide_tui.base.flushing import flush_to_drive

_MOST_ONE_BY_ONE = 8


def sync_files(files: Sequence[str | Path]) -> None:
    """Flush these files, which are on one file system, waiting for the drive once and not for each."""
    if sys.platform == "linux" and len(files) > _MOST_ONE_BY_ONE:
        # This fails for any file on the disk that could not be written. Then only our own are asked about.
        with suppress(OSError):
            _with_open(files[0], _sync_file_system)
            return
    for file in files[:-1]:
        _with_open(file, os.fsync)
    for file in files[-1:]:
        _with_open(file, flush_to_drive)  # on macOS that empties the drive's cache, for all the files at once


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
