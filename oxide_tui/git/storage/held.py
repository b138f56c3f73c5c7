"""Files that are kept without being read: by a reflink or, where there is none, by a hard link.

Such a file's name, which stands where a blob's id would, is its inode, size and time of last change.
"""

import contextlib
import fcntl
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from oxide_tui.config.folders import make_private
from oxide_tui.git.types.records import State

_FICLONE = 0x40049409


def name_of(status: os.stat_result) -> str:
    return f"{status.st_ino}.{status.st_size}.{status.st_mtime_ns}"


def is_held(blob: str) -> bool:
    return blob.count(".") == 2


def same(one: State | None, other: State | None) -> bool:
    return one == other or bool(one and other and one.mode == other.mode and _alike(one.blob, other.blob))


def _alike(one: str, other: str) -> bool:
    """A file that came back from a reflink has another inode."""
    return one == other or (is_held(one) and one.split(".")[1:] == other.split(".")[1:])


class Held:
    """A running command has a folder of its own, its *lease*. What it destroyed moves on to `held`."""

    def __init__(self, store: Path) -> None:
        self.folder = store / "held"
        self._leases = store / "leases"

    def lease(self, lease: str, file: Path, name: str) -> bool:
        try:
            _share(file, make_private(self._leases / lease) / name)
        except OSError:
            return False  # as on another file system
        return True

    def keep(self, lease: str, name: str) -> bool:
        """Whether it is kept. Through a hard link, a write in place has changed our file too."""
        leased = self._leases / lease / name
        if not self.has(name) and _is_whole(leased):
            leased.replace(make_private(self.folder) / name)
            _sync(self.folder / name, self.folder)
        return self.has(name)

    def release(self, lease: str) -> None:
        if lease:
            shutil.rmtree(self._leases / lease, ignore_errors=True)

    def release_abandoned(self, in_use: Collection[str], before: float) -> None:
        for folder in self._leases.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if folder.name not in in_use and folder.stat().st_mtime < before:
                    self.release(folder.name)

    def has(self, name: str) -> bool:
        return _is_whole(self.folder / name)

    def files(self) -> Iterator[Path]:
        return self.folder.glob("*")

    def take_in(self, file: Path, name: str) -> None:
        """Keep a file that is about to be removed or replaced."""
        if not self.has(name):
            kept = make_private(self.folder) / name
            kept.unlink(missing_ok=True)
            _share_or_copy(file, kept)
            _sync(kept, self.folder)

    def give_back(self, name: str, mode: int, draft: Path, target: Path) -> None:
        """A hard link leaves the store, so that the user's file has one name again."""
        kept = self.folder / name
        if name_of(kept.stat()) == name:
            kept.chmod(mode)
            kept.replace(target)
        else:
            _share_or_copy(kept, draft)
            draft.chmod(mode)
            draft.replace(target)


def _is_whole(file: Path) -> bool:
    try:
        return _alike(file.name, name_of(file.stat()))
    except OSError:
        return False


def _share(source: Path, new: Path) -> None:
    try:
        clone(source, new)
        shutil.copystat(source, new)
    except OSError:
        new.unlink(missing_ok=True)
        os.link(source, new)


def _share_or_copy(source: Path, new: Path) -> None:
    try:
        _share(source, new)
    except OSError:
        shutil.copy2(source, new)


def clone(source: Path, new: Path) -> None:
    if sys.platform != "linux":
        raise OSError
    with source.open("rb", buffering=0) as old, new.open("xb", buffering=0) as out:
        fcntl.ioctl(out, _FICLONE, old.fileno())


def _sync(*paths: Path) -> None:
    for path in paths:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
