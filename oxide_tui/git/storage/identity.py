"""Telling whether a state folder is that of the repository or worktree which is now at its path.

Nothing is written in the user's folder, where it would travel with a copy.
"""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from oxide_tui.config.folders import folder_for, write_private
from oxide_tui.errors import OxideError
from oxide_tui.git.program.location import RepositoryLocation

FILE = "identity.json"
_WRITTEN_ONCE = ("commondir", "description", "info/exclude")
_SECOND = 10**9


class FolderIdentity(Struct, frozen=True):
    path: str
    git_folder: str  # empty where there is no repository
    device: int
    inode: int
    born: int  # in nanoseconds, or 0 if unknown. A new folder is often given the inode of a deleted one.
    first_move: str  # the first line of HEAD's reflog

    @classmethod
    def of(cls, path: Path, git_folder: Path | None) -> "FolderIdentity":
        status = (git_folder or path).stat()
        if git_folder is None:
            return cls(str(path), "", status.st_dev, status.st_ino, birth_time(path), "")
        files = (git_folder / name for name in _WRITTEN_ONCE)
        born = next((file.stat().st_mtime_ns for file in files if file.exists()), 0)
        first = ""
        with suppress(OSError), (git_folder / "logs/HEAD").open("rb") as reflog:
            first = " ".join(reflog.readline().partition(b"\t")[0].decode(errors="replace").split())
        return cls(str(path), str(git_folder), status.st_dev, status.st_ino, born, first)

    @classmethod
    def stored_in(cls, folder: Path) -> "FolderIdentity | None":
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def store_in(self, folder: Path) -> None:
        write_private(folder / FILE, json.dumps(asdict(self)))

    def is_unchanged(self, was: "FolderIdentity") -> bool:
        return (self.inode, self.born) == (was.inode, was.born)

    def has_moved_from(self, was: "FolderIdentity") -> bool:
        """Return whether this is the folder that `was` describes, after a rename or a move.

        A rename keeps the inode. A move to another disk keeps the times, and leaves nothing behind.
        """
        if not self.born or self.born != was.born:
            return False
        try:
            there = Path(was.git_folder or was.path).stat()
        except OSError:
            return self.inode == was.inode or self.device != was.device
        if self.inode != was.inode or there.st_ino != self.inode or was.path == self.path:
            return self.inode == was.inode
        # A linked worktree's git folder stays put, and a copy of that worktree points to it too.
        return bool(was.git_folder) and was.git_folder == self.git_folder and _pointer(was) != _pointer(self)

    def succeeds(self, was: "FolderIdentity") -> bool:
        """Return whether this is still `was` at the same path, after a remount, a restore or `git init`."""
        if not (self.git_folder and was.git_folder) or self.born == was.born:
            return True
        # Archives keep only whole seconds, and a plain copy no time at all.
        if self.born == was.born - was.born % _SECOND:
            return True
        with suppress(OSError):
            reflog = Path(self.git_folder, "logs/HEAD").read_bytes().decode(errors="replace")
            return bool(was.first_move) and was.first_move in " ".join(reflog.split())
        return False


def write_identity_files(location: RepositoryLocation) -> None:
    """Write an identity file into each of the location's state folders that has none yet."""
    with suppress(OSError, OxideError):
        homes = [folder_for("repositories", location.repository), folder_for("worktrees", location.root)]
        if any(home.is_dir() for home in homes) and not all((home / FILE).exists() for home in homes):
            for kind, now in identities(location):
                # The worktree's folder stands for "has turns", so it is not made for this alone.
                if not (state_folder_of(kind, now) / FILE).exists() and (
                    kind != "worktrees" or homes[1].is_dir()
                ):
                    now.store_in(state_folder_of(kind, now))


def adopt(location: RepositoryLocation) -> None:
    """Give the state to the repository that is there now, which a turn or a step of ours put in place."""
    with suppress(OSError, OxideError):
        for kind, now in identities(location):
            now.store_in(state_folder_of(kind, now))


def identities(location: RepositoryLocation) -> Iterator[tuple[str, FolderIdentity]]:
    yield "repositories", FolderIdentity.of(location.repository, location.common_folder)
    yield "worktrees", FolderIdentity.of(location.root, location.git_folder)


def state_folder_of(kind: str, identity: FolderIdentity) -> Path:
    return folder_for(kind, Path(identity.path))


def _pointer(identity: FolderIdentity) -> bytes:
    with suppress(OSError):
        return Path(identity.path, ".git").read_bytes()
    return b""


def birth_time(folder: Path) -> int:
    """Tell when a folder was made, in nanoseconds; 0 where the disk does not say."""
    if born := getattr(folder.stat(), "st_birthtime", 0):
        return int(born * _SECOND)
    import ctypes  # on Linux only statx(2) tells, which Python does not offer

    wanted, answer = 0x800, ctypes.create_string_buffer(256)  # STATX_BTIME, and a `struct statx`
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(0, os.fsencode(folder), 0, wanted, answer):
        return 0
    mask, seconds, nanoseconds = struct.unpack_from("=I76xqI", answer)
    return int(seconds * _SECOND + nanoseconds) if mask & wanted else 0
