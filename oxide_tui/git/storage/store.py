"""The private store: raw bytes in a bare repository of our own, with three-way merges on them."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from oxide_tui.config.folders import make_private
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.program.runner import Git

if TYPE_CHECKING:
    import pygit2

_FILE = 0o100644


class StoreDamaged(Refused):
    pass


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._per_thread = threading.local()
        self._opening = threading.Lock()

    def git(self, work_tree: Path | None = None) -> Git:
        """The git program on this store."""
        self._repository()
        tree = {"GIT_WORK_TREE": str(work_tree)} if work_tree else {}
        return Git(work_tree or self.folder, env={"GIT_DIR": str(self.folder), **tree})

    def put(self, content: bytes) -> str:
        with self._writing() as repository:
            return str(repository.create_blob(content))

    def has(self, blob: str) -> bool:
        return self._file(blob).exists()

    def get(self, blob: str) -> bytes:
        return self._blob(blob).data

    def size(self, blob: str) -> int:
        return self._blob(blob).size

    def require(self, blobs: Iterable[str]) -> None:
        """Raise `StoreDamaged` unless all of them can be read."""
        for blob in set(blobs):
            self._blob(blob)

    def tree(self, files: Mapping[str, tuple[int, str]]) -> str:
        """A flat tree of blobs, each with its git mode."""
        with self._writing() as repository:
            builder = repository.TreeBuilder()
            for name, (mode, blob) in files.items():
                if not self.has(blob):
                    raise self._damaged()
                builder.insert(name, blob, mode)
            return str(builder.write())

    def merge(self, base: str, ours: str, theirs: str, *, favour_ours: bool = False) -> str | None:
        """The merged blob, or None where the two sides conflict."""
        from pygit2.enums import MergeFavor

        if base == theirs or ours == theirs:
            return ours
        if base == ours:
            return theirs
        # Through trees, because pygit2's merge of single files decodes them as UTF-8.
        trees = [self.tree({"file": (_FILE, blob)}) for blob in (base, ours, theirs)]
        with self._writing() as repository:
            favor = MergeFavor.OURS if favour_ours else MergeFavor.NORMAL
            merged = repository.merge_trees(trees[0], trees[1], trees[2], favor=favor)
            return None if merged.conflicts else str(merged["file"].id)

    def changes(self, old: str, new: str) -> list[tuple[range, range]]:
        """Each run of changed lines, as it is in `old` and in `new`, counted from 0."""
        import pygit2

        flag = pygit2.enums.DiffOption.FORCE_TEXT
        patch = pygit2.Patch.create_from(self.get(old), self.get(new), flag=flag, context_lines=0)
        return [
            (span(hunk.old_start, hunk.old_lines), span(hunk.new_start, hunk.new_lines))
            for hunk in patch.hunks
        ]

    def objects(self) -> Iterator[tuple[str, os.stat_result]]:
        for file in self.folder.glob("objects/??/*"):
            yield file.parent.name + file.name, file.stat()

    def remove(self, blob: str) -> None:
        self._file(blob).unlink(missing_ok=True)

    def _file(self, blob: str) -> Path:
        return self.folder / "objects" / blob[:2] / blob[2:]

    def _blob(self, blob: str) -> "pygit2.Blob":
        import pygit2

        try:
            return self._repository()[blob].peel(pygit2.Blob)
        except (KeyError, ValueError, OSError, pygit2.GitError) as error:
            raise self._damaged() from error

    def _damaged(self) -> StoreDamaged:
        return StoreDamaged(
            f"A snapshot is missing from the store in {self.folder}, or damaged, so nothing was changed. "
            "`oxide doctor` checks the store; a committed turn can still be reverted."
        )

    @contextmanager
    def _writing(self) -> Iterator["pygit2.Repository"]:
        import pygit2

        try:
            yield self._repository()
        except (OSError, KeyError, ValueError, pygit2.GitError) as error:
            raise OxideError(
                f"Cannot save a snapshot in {self.folder}, so nothing was changed: {error}. "
                "Free some disk space, or check that folder's permissions."
            ) from error

    def _repository(self) -> "pygit2.Repository":
        import pygit2  # slow to import, and not needed to open the app

        repository: pygit2.Repository | None = getattr(self._per_thread, "repository", None)
        if repository is None or not (self.folder / "objects").is_dir():
            with self._opening:
                if not all((self.folder / part).exists() for part in ("HEAD", "objects", "refs")):
                    pygit2.init_repository(make_private(self.folder), bare=True)
                repository = self._per_thread.repository = pygit2.Repository(str(self.folder))
        return repository


def span(start: int, count: int) -> range:
    """A hunk's lines, counted from 0. An empty side names the line before it."""
    first = start - 1 if count else start
    return range(first, first + count)
