"""A FUSE disk that ignores case and Unicode form but keeps each name's spelling, as a Mac's does.

To run any tests on it: `python -m tests.support.folding_disk STORAGE MOUNT &`, then `--basetemp=MOUNT/tmp`.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from unicodedata import normalize

import pytest

COUNTS = "st_ino", "st_mode", "st_nlink", "st_size", "st_uid", "st_gid"
TIMES = "st_atime", "st_mtime", "st_ctime"


@contextmanager
def folding_folder(scratch):
    """Yield a folder on such a disk: `scratch` itself where it is on one."""
    (storage := scratch / "storage").mkdir()
    if (scratch / "STORAGE").exists():
        yield scratch
        return
    (mount := scratch / "mount").mkdir()
    server = subprocess.Popen([sys.executable, "-P", __file__, storage, mount])
    try:
        while not mount.is_mount():
            if server.poll() is not None:
                pytest.skip("FUSE cannot be mounted here")
            time.sleep(0.02)
        yield mount
    finally:
        server.terminate()  # libfuse then unmounts it
        server.wait()


@cache
def folded(name):
    return normalize("NFD", name).casefold()


class FoldingDisk:
    """fusepy calls this with each operation's name. Most are the `os` function of that name."""

    use_ns = True
    # fusepy offers the kernel only the operations that are attributes.
    getattr = readdir = readlink = mkdir = rmdir = unlink = chmod = chown = truncate = utimens = True
    open = create = read = write = release = rename = link = symlink = statfs = True

    def __init__(self, storage):
        self._storage = storage

    def _stored(self, path):
        """Find where a path is kept. It runs for every call, so it does without pathlib."""
        if path == "/" or os.path.lexists(self._storage + path):
            return self._storage + path.rstrip("/")
        folder, name = os.path.split(path)
        place, wanted = self._stored(folder), folded(name)
        with suppress(OSError):
            name = next((each for each in os.listdir(place) if folded(each) == wanted), name)
        return f"{place}/{name}"

    def __call__(self, operation, path, *given):
        match operation, given:
            case "read", (size, offset, handle):
                return os.pread(handle, size, offset)
            case "write", (content, offset, handle):
                return os.pwrite(handle, content, offset)
            case "release", (handle,):
                return os.close(handle)
            case "getattr", (handle,):
                status = os.fstat(handle) if handle else os.lstat(self._stored(path))
                times = {name: getattr(status, f"{name}_ns") for name in TIMES}
                return times | {name: getattr(status, name) for name in COUNTS}
        return self._by_path(operation, self._stored(path), given)

    def _by_path(self, operation, place, given):
        match operation:
            case "readdir":
                return os.listdir(place)
            case "create":
                return os.open(place, os.O_CREAT | os.O_RDWR, given[0])
            case "rename":
                target = self._stored(given[0])
                respelled = os.path.join(os.path.dirname(place), os.path.basename(given[0]))
                return os.rename(place, respelled if target == place else target)
            case "link" | "symlink":
                return getattr(os, operation)(
                    self._stored(given[0]) if operation == "link" else given[0], place
                )
            case "utimens":
                return os.utime(place, follow_symlinks=False, **{"ns": given[0]} if given[0] else {})
            case "truncate":
                return os.truncate(place, given[0])
            case "statfs":
                status = os.statvfs(place)
                return {name: getattr(status, name) for name in dir(status) if name.startswith("f_")}
        return getattr(os, operation)(place, *given)


if __name__ == "__main__":
    from fuse import FUSE

    os.umask(0)  # the kernel has applied the caller's
    uncached = dict.fromkeys(("attr_timeout", "entry_timeout", "negative_timeout"), 0)
    options = dict.fromkeys(("foreground", "nothreads", "use_ino", "hard_remove"), True)
    FUSE(FoldingDisk(os.path.abspath(sys.argv[1])), sys.argv[2], **options, **uncached)
