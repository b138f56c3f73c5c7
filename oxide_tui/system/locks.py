"""File locks that are released when their process ends. `filelock` would load asyncio into every hook."""

import fcntl
import os
import time
from pathlib import Path


class FileLock:
    def __init__(self, file: Path, handle: int) -> None:
        self.file, self._handle = file, handle

    def release(self) -> None:
        os.close(self._handle)


def on_folder(folder: Path, *, alone: bool) -> FileLock | None:
    """Lock a folder: shared, or exclusively if `alone`. Return None if the lock is not available now."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(handle)
        return None
    except OSError:
        pass  # NFS cannot lock a folder
    return FileLock(folder, handle)


def acquire(file: Path, patience: float = 0) -> FileLock | None:
    """Lock `file` exclusively. Return None if someone else still holds it after `patience` seconds."""
    handle, deadline = os.open(file, os.O_RDWR | os.O_CREAT, 0o600), time.monotonic() + patience
    while True:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return FileLock(file, handle)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(handle)
                return None
            time.sleep(0.01)
