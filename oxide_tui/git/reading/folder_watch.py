"""Hearing from Linux that a working file was saved, which costs nothing while none is."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress

from inotify_simple import INotify, flags

from oxide_tui.git.plumbing import untracked
from oxide_tui.git.program.runner import fields
from oxide_tui.git.worktree import Worktree

# The user's allowance of watches is shared with their editor.
MOST_FOLDERS = 10_000
_MOST_REMEMBERED = 10_000
_SAVED = flags.CLOSE_WRITE | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO


class FolderWatch:
    """Of the folders that hold files which git shows, and so not of `node_modules`."""

    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self._queue = INotify()
        self._folders: dict[int, str] = {}
        self._heard: set[str] = set()
        self._ignored: set[str] = set()
        self._commit: str | None = None

    def close(self) -> None:
        self._queue.close()

    def cover(self, files: Iterable[str]) -> None:
        """The folders of HEAD, and those of `files`."""
        folders = {"", *map(posixpath.dirname, files)}
        if (commit := self._worktree.head().commit) and commit != self._commit:
            folders.update(fields(self._worktree.git.run("ls-tree", "-rdz", "--name-only", commit).output))
        self._commit = commit
        self._add(folders)

    def has_heard(self) -> bool:
        for event in self._queue.read(timeout=0):
            if event.mask & flags.IGNORED:
                self._folders.pop(event.wd, None)
            elif event.name and event.name != ".git":
                self._heard.add(posixpath.join(self._folders.get(event.wd, ""), event.name))
        self._heard -= self._ignored
        return bool(self._heard)

    def matters(self) -> bool:
        """Whether any of what it has heard is more than a build's output or a log."""
        heard, self._heard = self._heard, set()
        if len(self._ignored) > _MOST_REMEMBERED or any(path.endswith(".gitignore") for path in heard):
            self._ignored.clear()
        litter = untracked.Litter(self._worktree)
        self._ignored |= untracked.ignored(self._worktree.git, heard)
        shown = {path for path in heard - self._ignored if path not in litter}
        self._add(p for p in shown if (self._worktree.root / p).is_dir() and not litter.is_folder(p))
        return bool(shown)

    def _add(self, folders: Iterable[str]) -> None:
        for folder in sorted({*folders} - {*self._folders.values()}, key=len):
            if len(self._folders) < MOST_FOLDERS:
                with suppress(OSError):  # gone, or past the allowance: the poll still finds its files
                    mask = _SAVED | flags.ONLYDIR | flags.DONT_FOLLOW
                    self._folders[self._queue.add_watch(self._worktree.root / folder, mask)] = folder
