"""Locks that end with their process. `filelock` would load asyncio into every hook."""

import fcntl
import os
import time
from pathlib import Path


class Lock:
    def __init__(self, file: Path, handle: int) -> None:
        self.file, self._handle = file, handle

    def release(self) -> None:
        os.close(self._handle)


def acquire(file: Path, patience: float = 0) -> Lock | None:
    """None where someone else still holds it after `patience` seconds."""
    handle, deadline = os.open(file, os.O_RDWR | os.O_CREAT, 0o600), time.monotonic() + patience
    while True:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return Lock(file, handle)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(handle)
                return None
            time.sleep(0.01)
