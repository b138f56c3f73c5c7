"""Reading and writing the working files, never through a symlink."""

import contextlib
import errno
import io
import os
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from oxide_tui.base.text import some
from oxide_tui.config.folders import open_private
from oxide_tui.git.storage import large_files
from oxide_tui.git.storage.spelling import NameSet, PathSpeller
from oxide_tui.git.storage.store import BlobStore
from oxide_tui.git.types.records import FileState, parents

LARGE_FILE = 10 * 1024 * 1024
CLOCK_STEP = 0.05  # a file's times lag behind the clock by less than this
DRAFT_NAME = ".oxide-draft"
FILE_TYPES = stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR  # sockets, pipes and devices are passed over
SYMLINK = stat.S_IFLNK | 0o777
# A file that is newer than this could change again without its times showing it.
_SETTLED_NS = 2_000_000_000


def _read_umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


UMASK = _read_umask()  # read before any thread starts, since reading it means setting it


def signature(status: os.stat_result) -> tuple[int, ...] | None:
    """Return values that change whenever the file does, or None if its times are too new to trust."""
    if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _withdraw_permissions(folder: Path, bits: int) -> None:
    """Take these permissions from all that is in a folder whose files are not recorded one by one."""
    for path in folder.rglob("*") if bits else ():
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if not path.is_symlink():
                path.chmod(stat.S_IMODE(path.stat().st_mode) & ~bits)


class WorkingFiles:
    def __init__(self, root: Path, store: BlobStore, tracked: Callable[[], NameSet] = NameSet) -> None:
        self.root = root
        self.spelling = PathSpeller(root, tracked)
        self._store = store
        # Only their permissions are recorded, under these full paths, and only around a `chmod`.
        self.own_folders = {str(root), f"{root}/.git"}

    def place(self, path: str) -> str:
        return path if path.startswith("/") else f"{self.root}/{path}"

    def status(self, path: str) -> os.stat_result | None:
        """Return the `lstat` of a file, symlink or folder, or None.

        A path behind a symlink is absent. So is one that the disk would open under another spelling.
        """
        try:
            status = os.lstat(self.place(path))
            if not all(stat.S_ISDIR(os.lstat(self.place(folder)).st_mode) for folder in parents(path)):
                return None
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG):
                return None
            raise
        return (
            status if stat.S_IFMT(status.st_mode) in FILE_TYPES and self.spelling.of(path) == path else None
        )

    def is_large(self, path: str) -> bool:
        return bool((status := self.status(path)) and status.st_size > LARGE_FILE)

    def changed_at(self, path: str, since: float) -> float:
        """Tell when a path changed, which is known to be after `since`; the present if the disk cannot say.

        A file that is gone, or came with its folder, shows the time only in the folders above it.
        """
        now = time.time()
        for place in (path, *parents(path), ""):
            with contextlib.suppress(OSError):
                if (moment := os.lstat(self.place(place)).st_ctime) >= since - CLOCK_STEP:
                    return min(moment, now)
        return now

    def read(self, path: str) -> FileState | None:
        """Return the state of `path`, and copy its bytes to the store."""
        status = self.status(path)
        return status and self.copy(path, status)

    def look(self, path: str, like: FileState | None = None) -> FileState | None:
        """Return the state of `path` as `read` does, but identify a large file without reading it.

        A file also counts as large if the state `like` is that of a large file.
        """
        status = self.status(path)
        is_file = status and stat.S_ISREG(status.st_mode)
        if (
            status
            and is_file
            and (status.st_size > LARGE_FILE or (like and large_files.is_large_file_id(like.blob)))
        ):
            return FileState(status.st_mode, large_files.large_file_id(status))
        return status and self.copy(path, status)

    def is_as(self, path: str, state: FileState | None) -> bool:
        now = self.look(path, state)
        if (
            now
            and state
            and large_files.is_large_file_id(now.blob)
            and not large_files.is_large_file_id(state.blob)
        ):
            now = self.read(path)
        return large_files.same_state(now, state)

    def read_all(self, paths: Iterable[str]) -> dict[str, FileState | None]:
        return {path: self.read(path) for path in paths}

    def copy(self, path: str, status: os.stat_result) -> FileState:
        if stat.S_ISDIR(status.st_mode):
            return FileState(status.st_mode)
        file = self.place(path)
        if stat.S_ISLNK(status.st_mode):
            # Not `Path.readlink`, which would tidy the target's spelling.
            return FileState(SYMLINK, self._store.put(os.readlink(os.fsencode(file))))  # noqa: PTH115
        with io.FileIO(file) as opened:
            return FileState(status.st_mode, self._store.put(opened.readall()))

    def link_notes(self, paths: Iterable[str]) -> list[str]:
        """Return a warning if any of these files has other hard links.

        A write replaces the file, so that it is never half written, and the other links keep the old content.
        """
        found = {path: status for path in paths if (status := self.status(path))}
        linked = [
            path for path, status in found.items() if stat.S_ISREG(status.st_mode) and status.st_nlink > 1
        ]
        return (
            [f"Splits the hard link of {some(linked)}: its other names keep the earlier content."]
            if linked
            else []
        )

    def names_in(self, folder: str) -> list[str]:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return os.listdir(self.place(folder))  # noqa: PTH208 (a scan has no time for a `Path` each)
        return []

    def write(self, path: str, state: FileState | None) -> None:
        """Make `path` be `state`, in one step. A folder that still holds something is left."""
        target = self.root / path
        if state is None:
            self._remove(target)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if state.is_folder:
            target.mkdir(exist_ok=True)
            if self.spelling.folds and (listed := self.spelling.on_disk(path)) != path:
                self.move(listed, path)  # it could not be removed under that spelling, since it is not empty
            if path == f"{self.root}/.git":
                _withdraw_permissions(target, target.stat().st_mode & ~state.mode & 0o077)
            target.chmod(stat.S_IMODE(state.mode))
            return
        draft = target.with_name(DRAFT_NAME)
        draft.unlink(missing_ok=True)
        try:
            if large_files.is_large_file_id(state.blob):
                self._store.large_files.give_back(state.blob, stat.S_IMODE(state.mode), draft, target)
                return
            self._fill(draft, state, target.lstat() if os.path.lexists(target) else None)
            draft.replace(target)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, path) from error

    def move(self, source: str, destination: str) -> None:
        (self.root / destination).parent.mkdir(parents=True, exist_ok=True)
        (self.root / source).rename(self.root / destination)

    def discard_draft(self, path: str) -> None:
        """Remove what a write of `path` leaves when it is killed."""
        with contextlib.suppress(OSError):
            (self.root / path).with_name(DRAFT_NAME).unlink()

    def _fill(self, draft: Path, state: FileState, old: os.stat_result | None) -> None:
        content = self._store.get(state.blob)
        if stat.S_ISLNK(state.mode):
            draft.symlink_to(os.fsdecode(content))
            return
        with open(draft, "xb", opener=open_private) as out:
            out.write(content)
            if old:
                with contextlib.suppress(PermissionError):
                    os.fchown(out.fileno(), old.st_uid, old.st_gid)
            os.fchmod(out.fileno(), stat.S_IMODE(state.mode))

    @staticmethod
    def _remove(target: Path) -> None:
        if target.is_symlink() or not target.is_dir():
            target.unlink(missing_ok=True)
        elif not any(target.iterdir()):
            target.rmdir()
