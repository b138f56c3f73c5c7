"""Noticing what is done elsewhere, cheaply enough to do all the time."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from oxide_tui.calls import spool
from oxide_tui.config.folders import stamp
from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing import status
from oxide_tui.git.worktree import Worktree

_OWN = ("HEAD", "index", "logs/HEAD", "reftable/tables.list")
_SHARED = ("packed-refs", "config", "reftable/tables.list")
_SOONEST_SECONDS = 2
# A look at the files is followed by a rest this many times as long, which bounds its share of a core.
_REST = 400


class Detector:
    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._ref_folders: list[Path] = []
        self._stamps: list[object] = []
        self._files: object = None
        self._next_look = 0.0
        self._watch = None
        if sys.platform == "linux" and worktree.has_repository:
            from oxide_tui.git.reading.folder_watch import FolderWatch

            with suppress(OSError):
                self._watch = FolderWatch(worktree)
        self.repository_changed()

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def repository_changed(self) -> bool:
        """By the times of a few files. git replaces a ref by renaming, so its folder's time tells."""
        if self._stamp() == self._stamps:
            return False
        if common := self._worktree.location.common_folder:
            tops = common / "refs/heads", common / "refs/remotes"
            self._ref_folders = [
                common / "refs",
                *(Path(folder) for top in tops for folder, _, _ in os.walk(top)),
            ]
        self._stamps = self._stamp()
        return True

    def hooks_have_spoken(self) -> bool:
        return bool(spool.waiting(str(self._worktree.root)))

    def files_are_due(self) -> bool:
        has_heard = bool(self._watch and self._watch.has_heard())
        return has_heard or (self._worktree.has_repository and time.monotonic() >= self._next_look)

    def files_changed(self) -> bool:
        try:
            with self._worktree.looking():
                if self._watch and self._watch.matters():
                    return True
                return time.monotonic() >= self._next_look and self._look()
        except OxideError:
            return True  # the panes report it

    def _look(self) -> bool:
        """For what no watch tells of: another system, a network drive, or a folder past the limit."""
        worktree, began, earlier = self._worktree, time.monotonic(), self._files
        try:
            files = status.changed_files(worktree)
        finally:
            self._next_look = time.monotonic() + max(_SOONEST_SECONDS, (time.monotonic() - began) * _REST)
        self._files = [(file, stamp(worktree.root / file.path)) for file in files]
        if self._watch:
            self._watch.cover(file.path for file in files)
        return earlier is not None and self._files != earlier

    def _stamp(self) -> list[object]:
        location, journal = self._worktree.location, self._worktree.journal.file
        files = [journal.with_name(f"{journal.name}-wal"), *self._ref_folders]
        if location.git_folder and location.common_folder:
            files += [
                *(location.git_folder / n for n in _OWN),
                *(location.common_folder / n for n in _SHARED),
            ]
        return [stamp(file) for file in files]
