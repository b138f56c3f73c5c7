"""Giving each file one name, on a disk where `readme.md` and `README.md` are the same file.

That name is the index's spelling if git tracks the file, and otherwise the disk's. Under any other spelling
the file counts as absent, so a rename of case alone is a removal and a creation like any other rename.
"""

import os
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from oxide_tui.calls.spelling import folded, has_other_spelling
from oxide_tui.git.types.records import parents

_CLOCK_STEP_NS = 50_000_000  # a folder that changed this lately may change again with the same time


class NameSet:
    """Some names, in which one can be looked up by any spelling."""

    def __init__(self, names: Collection[str] = ()) -> None:
        self.names = set(names)
        self._by_folded = {folded(name): name for name in sorted(self.names, reverse=True)}

    @classmethod
    def with_folders(cls, paths: Collection[str]) -> "NameSet":
        innermost = {path.rpartition("/")[0] for path in paths}
        return cls({*paths, *innermost, *(folder for path in innermost for folder in parents(path))} - {""})

    def find(self, name: str) -> str | None:
        return name if name in self.names else self._by_folded.get(folded(name))


class PathSpeller:
    """On a disk that tells all names apart, it costs nothing and changes no path."""

    def __init__(self, root: Path, tracked: Callable[[], NameSet]) -> None:
        self._root, self._tracked = root, tracked
        self._ignores_case: bool | None = None
        self._listings: dict[str, tuple[object, NameSet]] = {}

    @property
    def folds(self) -> bool:
        """Whether the disk takes several spellings for one name. On macOS all do, for Unicode forms."""
        return sys.platform == "darwin" or self._is_blind_to_case()

    def of(self, path: str) -> str:
        """Return the one name of the file at `path`. What does not exist yet keeps the given spelling."""
        return self._of(path, self._tracked()) if self.folds else path

    def on_disk(self, path: str) -> str:
        """Respell the last part of a path as its folder lists it."""
        folder, slash, name = path.rpartition("/")
        place = folder + slash if path.startswith("/") else f"{self._root}/{folder}/"
        with suppress(OSError):
            os.lstat(place + name)  # no listing is needed for a name that is not there
            name = self._listing(place).find(name) or name
        return folder + slash + name

    def is_respelling(self, source: str, destination: str) -> bool:
        """Whether a rename changes only how the disk spells a tracked path, which git does not notice."""
        name = self.of(source)
        return self.folds and name == self.of(destination) and name in self._tracked().names

    def _of(self, path: str, tracked: NameSet) -> str:
        if not path or path in tracked.names:
            return path
        folder, slash, name = path.rpartition("/")
        path = self._of(folder, tracked) + slash + name
        known = tracked.find(path)
        return (
            known
            if known and (self._is_blind_to_case() or _in_nfd(known) == _in_nfd(path))
            else self.on_disk(path)
        )

    def _listing(self, folder: str) -> NameSet:
        status = os.stat(folder)  # noqa: PTH116
        version, known = (status.st_ino, status.st_ctime_ns), self._listings.get(folder)
        if known and known[0] == version:
            return known[1]
        is_settled = time.time_ns() - status.st_ctime_ns > _CLOCK_STEP_NS
        names = NameSet(os.listdir(folder))  # noqa: PTH208
        self._listings[folder] = version if is_settled else None, names
        return names

    def _is_blind_to_case(self) -> bool:
        if self._ignores_case is None:
            with suppress(OSError), os.scandir(self._root) as entries:
                if name := next((each.name for each in entries if each.name != each.name.swapcase()), ""):
                    self._ignores_case = has_other_spelling(str(self._root), name)
        if self._ignores_case is None:  # an empty folder, whose own name may tell
            return has_other_spelling(str(self._root.parent), self._root.name)
        return self._ignores_case


def _in_nfd(name: str) -> str:
    from unicodedata import normalize

    return normalize("NFD", name)
