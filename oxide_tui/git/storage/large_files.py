"""Large files, kept as plain copies: by a reflink where the disk has them, and otherwise byte for byte.

Such a file's name, which stands where a blob's id would, is its inode, size and time of last change. So it
is copied once, however many commands run, and never read to see whether it has changed.
"""

import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from oxide_tui.config.folders import make_private
from oxide_tui.git.storage.fsync import sync_files
from oxide_tui.git.types.records import FileState

_FICLONE = 0x40049409


def large_file_id(status: os.stat_result) -> str:
    return f"{status.st_ino}.{status.st_size}.{status.st_mtime_ns}"


def is_large_file_id(blob: str) -> bool:
    return blob.count(".") == 2


def same_state(one: FileState | None, other: FileState | None) -> bool:
    return one == other or bool(
        one and other and one.mode == other.mode and same_content(one.blob, other.blob)
    )


def same_content(one: str, other: str) -> bool:
    """Return whether two names stand for the same content. A file restored from a copy has another inode."""
    return one == other or (is_large_file_id(one) and one.split(".")[1:] == other.split(".")[1:])


class LargeFileStore:
    def __init__(self, store: Path) -> None:
        self.folder = store / "held"

    def has(self, name: str) -> bool:
        try:
            return same_content(name, large_file_id((self.folder / name).stat()))
        except OSError:
            return False

    def files(self) -> Iterator[Path]:
        return self.folder.glob("*")

    def take_in(self, file: Path, name: str) -> None:
        """Copy `file`, unless there is a copy of this version already."""
        if self.has(name):
            return
        draft = make_private(self.folder) / "draft"
        try:
            copy_file(file, draft)
            sync_files([draft])
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)

    def give_back(self, name: str, mode: int, draft: Path, target: Path) -> None:
        copy_file(self.folder / name, draft)
        draft.chmod(mode)
        draft.replace(target)


def copy_file(source: Path, new: Path) -> None:
    """Copy a file, by a reflink where possible.

    Never by a hard link: a write in place would change our copy too, and gzip refuses such a file.
    """
    new.unlink(missing_ok=True)
    try:
        clone(source, new)
    except OSError:
        shutil.copyfile(source, new)
    shutil.copystat(source, new)


def clone(source: Path, new: Path) -> None:
    """Make a reflink. Raises `OSError` where the disk has none."""
    if sys.platform == "darwin":
        import ctypes

        if ctypes.CDLL(None, use_errno=True).clonefile(os.fsencode(source), os.fsencode(new), 0):
            raise OSError(ctypes.get_errno(), "clonefile failed")
    else:
        with source.open("rb", buffering=0) as old, new.open("xb", buffering=0) as out:
            fcntl.ioctl(out, _FICLONE, old.fileno())
