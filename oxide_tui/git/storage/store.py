"""The private store: raw bytes as git's loose blobs, each checked whenever it is relied on."""

import contextlib
import hashlib
import io
import os
import threading
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from oxide_tui.config.folders import make_private, open_private, stamp
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.program.runner import GitRunner
from oxide_tui.git.storage.fsync import sync_files
from oxide_tui.git.storage.large_files import LargeFileStore, is_large_file_id
from oxide_tui.git.storage.mirrors import GitMirrors


class StoreDamaged(Refused):
    pass


def loose_object(content: bytes, kind: bytes = b"blob") -> tuple[str, bytes]:
    """Return a git object's id, and what its loose file holds before it is compressed."""
    whole = b"%s %d\0%s" % (kind, len(content), content)
    return hashlib.sha1(whole).hexdigest(), whole


def make_bare(folder: Path) -> Path:
    """Make `folder` the smallest bare repository that git accepts."""
    make_private(folder / "objects")
    make_private(folder / "refs")
    if not (folder / "HEAD").exists() or not (folder / "HEAD").read_bytes().startswith(b"ref: "):
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
    return folder


class BlobStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.large_files = LargeFileStore(folder)
        self.mirrors = GitMirrors(folder)
        self._job = threading.local()
        self._checked: dict[str, object] = {}  # how each object's file looked when it was last found whole
        self._unsynced: dict[str, int] = {}  # each with the size that its file must have
        self.added_bytes = 0  # since pruning last asked

    @contextlib.contextmanager
    def only_looking(self) -> Iterator[None]:
        """Keep what this thread puts during the block in memory, so that reading a file stores no copy."""
        self._job.unkept = {}
        try:
            yield
        finally:
            del self._job.unkept

    @property
    def unkept(self) -> dict[str, bytes] | None:
        """The blobs kept in memory inside `only_looking`; None at any other time."""
        return getattr(self._job, "unkept", None)

    def git(self, work_tree: Path) -> GitRunner:
        """Return a git for a folder that has no repository, with the store as its git folder."""
        return GitRunner(
            work_tree, env={"GIT_DIR": str(make_bare(self.folder)), "GIT_WORK_TREE": str(work_tree)}
        )

    def put(self, content: bytes) -> str:
        blob, whole = loose_object(content)
        if self.unkept is not None:
            self.unkept[blob] = content
        elif not self._is_checked(blob) and self._read(blob) != whole:
            self._write(blob, zlib.compress(whole, 1))
        return blob

    def get(self, blob: str) -> bytes:
        if self.unkept and blob in self.unkept:
            return self.unkept[blob]
        whole = self._read(blob)
        if hashlib.sha1(whole).hexdigest() != blob:
            raise StoreDamaged(
                f"A snapshot is missing from the store in {self.folder}, or damaged. "
                "`oxide doctor --repair` mends what it can; a committed turn can still be reverted."
            )
        return whole.partition(b"\0")[2]

    def require(self, blobs: Iterable[str]) -> None:
        """Raise `StoreDamaged` unless all of them are whole."""
        for blob in set(blobs) - (self.unkept or {}).keys():
            if not self._is_checked(blob):
                looks = stamp(self._name(blob))
                self.get(blob)
                self._checked[blob] = looks

    def has_copy(self, blob: str) -> bool:
        """Return whether the store has an intact copy of a file, which may be an ignored or large one."""
        return self.large_files.has(blob) if is_large_file_id(blob) else self.has(blob)

    def has(self, *blobs: str) -> bool:
        try:
            self.require(blobs)
        except StoreDamaged:
            return False
        return True

    def sync(self) -> None:
        """Make the new objects outlast a power cut. The journal calls this before it names any."""
        waiting, self._unsynced = self._unsynced, {}
        try:
            sync_files([self._name(blob) for blob in waiting])
            for blob, size in waiting.items():
                if (looks := stamp(self._name(blob))) is None or looks[1] != size:
                    raise OSError(0, "it was cut short")
                self._checked[blob] = looks
        except OSError as error:
            raise self._cannot_save(error) from error

    def objects(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the name and status of every stored file, including drafts that a killed process left."""
        for file in self.folder.glob("objects/??/*"):
            with contextlib.suppress(FileNotFoundError):
                yield file.parent.name + file.name, file.stat()
        for file in self.large_files.files():
            with contextlib.suppress(FileNotFoundError):
                yield file.name, file.stat()

    def copy_stamp(self, blob: str) -> int:
        """Return a number that changes whenever the object's file does; 0 where there is none."""
        return sum(
            stamp(self.large_files.folder / blob if is_large_file_id(blob) else self._name(blob)) or ()
        )

    def remove(self, blob: str) -> None:
        self._unsynced.pop(blob, None)
        self.file(blob).unlink(missing_ok=True)

    def file(self, blob: str) -> Path:
        return self.large_files.folder / blob if is_large_file_id(blob) else Path(self._name(blob))

    def _name(self, blob: str) -> str:
        return f"{self.folder}/objects/{blob[:2]}/{blob[2:]}"

    def _is_checked(self, blob: str) -> bool:
        return (looks := self._checked.get(blob)) is not None and looks == stamp(self._name(blob))

    def _read(self, blob: str) -> bytes:
        try:
            with io.FileIO(self._name(blob)) as stored:
                return zlib.decompress(stored.readall())
        except (OSError, zlib.error):
            return b""

    def _write(self, blob: str, packed: bytes) -> None:
        # Names are strings here, since making a `Path` costs as much as writing a small file.
        file, draft = self._name(blob), f"{self._name(blob)}.{os.getpid()}"
        try:
            if not stamp(folder := file.rpartition("/")[0]):
                make_private(Path(folder))
            with open(draft, "wb", opener=open_private) as out:
                out.write(packed)
            os.replace(draft, file)  # noqa: PTH105
        except OSError as error:
            with contextlib.suppress(OSError):
                Path(draft).unlink()
            raise self._cannot_save(error) from error
        self._unsynced[blob] = len(packed)
        self.added_bytes += len(packed)

    def _cannot_save(self, error: OSError) -> OxideError:
        return OxideError(
            f"Cannot save a snapshot in {self.folder}: {error.strerror}. "
            "Free some disk space, or check that folder's permissions."
        )
