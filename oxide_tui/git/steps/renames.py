"""Finding where a file has been moved to since it was edited, so that the edit can be reversed there."""

from collections.abc import Callable

from msgspec.structs import replace

from oxide_tui.git.recording import open_work
from oxide_tui.git.types.records import FileState, FileWrite
from oxide_tui.git.worktree import Worktree


class RenameFinder:
    """Takes it for a rename where the log has a file go, and exactly one with the same content come."""

    def __init__(self, worktree: Worktree) -> None:
        self._worktree, self._has_scanned = worktree, False

    def following(self, write: FileWrite, state_of: Callable[[str], FileState | None]) -> FileWrite:
        """Return an edit with its file's present name. Any other write is returned as it is."""
        if not (write.before and write.after and write.before.blob and write.after.blob):
            return write
        path, sequence, journal = write.path, write.sequence, self._worktree.journal
        while not state_of(path):
            if not self._has_scanned:  # the rename may be newer than the last scan
                open_work.catch_up(self._worktree, always=True)
                self._has_scanned = True
            gone = [each for _, each in journal.changes(sequence, path) if each.before and not each.after]
            came = [
                each
                for _, each in (journal.changes(sequence) if gone else ())
                if not each.before and each.after == gone[-1].before and each.path != path
            ]
            if len({each.path for each in came}) != 1:
                return write
            path, sequence = came[-1].path, came[-1].sequence
        return replace(write, path=path)
