"""Detecting changes that other processes make to the repository, cheaply enough to poll."""

import os
from pathlib import Path

from oxide_tui.calls import spool
from oxide_tui.config.folders import stamp
from oxide_tui.git.worktree import Worktree

_OWN = ("HEAD", "index", "logs/HEAD", "reftable/tables.list")
_SHARED = ("packed-refs", "config", "reftable/tables.list")


class ChangeDetector:
    """Polls for changes to the repository and the journal.

    Saved files reach it through the journal, where the watcher logs them.
    """

    def __init__(self, worktree: Worktree, all_worktrees: bool = False) -> None:
        self._worktree, self._all_worktrees = worktree, all_worktrees
        self._ref_folders: list[Path] = []
        self._stamps: list[object] = []
        self.repository_changed()

    def repository_changed(self) -> bool:
        """Return whether anything has changed since the last call, by the times of a few files.

        git replaces a ref by renaming, so the time of its folder shows that.
        """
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

    def _stamp(self) -> list[object]:
        location, journal = self._worktree.location, self._worktree.journal.file
        files = [
            journal.with_name(f"{journal.name}-wal"),
            self._worktree.repository.marks_file,
            *self._ref_folders,
        ]
        if self._all_worktrees:
            others = map(self._worktree.repository.storage_of, sorted(location.worktrees()))
            files += [Path(f"{each.journal.file}{end}") for each in others for end in ("", "-wal")]
        if location.git_folder and location.common_folder:
            files += [
                *(location.git_folder / n for n in _OWN),
                *(location.common_folder / n for n in _SHARED),
            ]
        return [stamp(file) for file in files]
