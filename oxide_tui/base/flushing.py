"""Getting a file's bytes onto the drive itself. A hook loads this, so it is light."""

import os
import sys


def flush_to_drive(handle: int) -> None:
    """Sync an open file. On macOS, `fsync` alone would leave the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
        except OSError:
            pass  # a network drive has no such call, and `fsync` reports any real failure
    os.fsync(handle)
