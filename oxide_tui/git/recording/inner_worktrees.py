"""Deciding which repositories and worktrees inside a worktree have a record of their own.

A scan leaves those out, and an attached agent's events go to them as well.
"""

import os
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from oxide_tui.calls.worktrees import is_linked_worktree, is_worktree
from oxide_tui.errors import OxideError
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.records import is_under
from oxide_tui.git.types.snapshot import ScannedFiles
from oxide_tui.git.types.spans import AttachedSession, OpenWork
from oxide_tui.git.worktree import Worktree

# Codex's sessions share one process, which outlives them, so a process alone cannot say that one is open.
_SILENT_SECONDS = 12 * 3600


class InnerWorktrees:
    """Decides for one scan which folders are left to their own records, and lists them."""

    def __init__(
        self, worktree: Worktree, work: OpenWork, earlier: ScannedFiles | None, named: Collection[str]
    ) -> None:
        self._worktree, self._work, self._earlier, self._named = worktree, work, earlier, named
        # A turn that runs in our own process is recorded in one worktree alone, which must then see all.
        self._runs_here = worktree.storage.is_locked("commands")
        self._is_attached = bool(work.sessions) and not self._runs_here
        self.left_out: set[str] = set()
        self.made_by_commands: set[str] = set()

    def leaves_out(self, path: str) -> bool:
        place = self._worktree.disk.place(path)
        if place == str(self._worktree.root):  # reached from a folder above, which a command names
            return True
        if is_left_out := is_worktree(place) and self._has_own_record(path, place):
            self.left_out.add(path)
        return is_left_out

    def _has_own_record(self, path: str, place: str) -> bool:
        is_linked, sessions = is_linked_worktree(place), _sessions_in(place)
        is_a_candidate = path[0] != "/" and (is_linked or not self._worktree.has_repository)
        is_endangered = any(is_under(path, name) for name in self._named)
        if is_endangered and self._runs_here:
            return False
        if not sessions.isdisjoint(self._work.sessions) or (is_a_candidate and sessions):
            return True
        if is_a_candidate and self._is_made_by_a_command(path):
            # Undo can then remove it again, and git is never run on a config that a command wrote.
            self.made_by_commands.add(path)
            return False
        if self._earlier and f"{path}/.git" in self._earlier.git_folders and self._work.open_commands:
            return (
                False  # it was ours when the command began, which may have removed the repository around it
            )
        # A linked worktree that is about to be removed cannot come back without its repository's record.
        is_usable = not is_endangered if is_linked else Path(place, ".git").is_dir()
        is_ours = os.lstat(place).st_uid == os.geteuid()  # or git refuses to open it
        return is_a_candidate and self._is_attached and is_usable and is_ours

    def _is_made_by_a_command(self, path: str) -> bool:
        earlier = self._earlier
        if earlier is None or path in earlier.made_worktrees:
            return earlier is not None
        is_new = path not in earlier.own_records and f"{path}/.git" not in earlier.git_folders
        return is_new and bool(self._work.open_commands) and earlier.covers(path)


def _sessions_in(root: str) -> set[str]:
    """List the attached sessions that are being recorded in a worktree."""
    storage = WorktreeStorage(Path(root))
    with closing(storage.journal), suppress(OxideError):
        return {key for key, session in storage.open_work().sessions.items() if is_open(session)}
    return set()


def is_open(session: AttachedSession) -> bool:
    from oxide_tui.calls import processes  # it loads psutil

    is_alive = session.process is None or processes.is_running(session.process)
    return is_alive and not session.has_ended and abs(time.time() - session.heard) < _SILENT_SECONDS
