"""Walking what git does not track, and telling the user's files from ignored ones and from litter."""

import os
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice

from msgspec import Struct, field

from oxide_tui.git.program.runner import Git, fields, joined
from oxide_tui.git.types.records import parents
from oxide_tui.git.types.snapshot import Identity
from oxide_tui.git.worktree import Worktree
from oxide_tui.litter import has_litter_name, is_litter_folder

MOST_IGNORED_SEEN = 10_000
_MOST_WALKED = 200_000


def identity(status: os.stat_result) -> Identity:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Litter:
    """`path in litter`: what tools leave behind, whatever .gitignore says."""

    def __init__(self, worktree: Worktree) -> None:
        self._root = worktree.root
        self._folders: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        return self.named(path) or any(map(self.is_folder, parents(path)))

    def named(self, path: str) -> bool:
        return has_litter_name(path)

    def is_folder(self, path: str) -> bool:
        if path not in self._folders:
            self._folders[path] = is_litter_folder(f"{self._root}/{path}")
        return self._folders[path]


def ignored(git: Git, paths: Collection[str]) -> set[str]:
    """By the ignore rules alone, whether tracked or not."""
    if not paths:
        return set()
    # "./" keeps a leading colon from being read as pathspec magic, which check-ignore refuses.
    names = joined(f"./{path}" for path in paths)
    found = git.run("check-ignore", "-z", "--no-index", "--stdin", input=names, ok=(0, 1))
    return {path[2:] for path in fields(found.output)}


def tops(worktree: Worktree) -> list[str]:
    """Untracked files and folders, ignored and empty ones too, without what is inside the folders."""
    if not worktree.has_repository:
        return worktree.disk.names_in("")
    return [
        path.rstrip("/")
        for path in fields(worktree.git.run("ls-files", "-z", "--others", "--directory").output)
    ]


class Walk(Struct):
    found: dict[str, os.stat_result] = field(default_factory=dict)  # the user's, shallow first
    passed: dict[str, Identity] = field(default_factory=dict)  # ignored, litter, moved or out of reach
    passed_folders: set[str] = field(default_factory=set)
    keepable: dict[str, os.stat_result] = field(default_factory=dict)  # the user's data among those passed
    partly_seen: set[str] = field(default_factory=set)
    git_folders: list[str] = field(default_factory=list)
    cut_short: bool = False

    def pass_over(self, path: str, status: os.stat_result, *, keep: bool = False) -> None:
        self.passed[path] = identity(status)
        if keep:
            self.keepable[path] = status
        if stat.S_ISDIR(status.st_mode):
            self.passed_folders.add(path)


def walk(worktree: Worktree, start: Iterable[str], is_moved: Callable[[os.stat_result], bool]) -> Walk:
    """Nested repositories are walked as plain folders: git is never run on a `.git` that a command made."""
    git = worktree.git_over_files()
    litter, result = Litter(worktree), Walk()
    level, closed = _statuses(worktree, start), []
    while level:
        unwanted = ignored(git, level)
        below: list[str] = []
        for path, status in level.items():
            is_folder = stat.S_ISDIR(status.st_mode)
            if path.rpartition("/")[2] == ".git":
                result.git_folders.append(path)
                result.pass_over(path, status)
            elif litter.is_folder(path) if is_folder else litter.named(path):
                if is_folder:
                    result.pass_over(path, status)
            elif path in unwanted or is_moved(status) or _is_out_of_reach(worktree, path, status):
                result.pass_over(path, status, keep=True)
                closed += [path] if is_folder else []
            elif is_folder and len(result.found) + len(below) > _MOST_WALKED:
                result.pass_over(path, status)
                result.cut_short = True
            else:
                result.found[path] = status
                below += [f"{path}/{name}" for name in worktree.disk.names_in(path)] if is_folder else []
        level = _statuses(worktree, below)
    _look_inside(worktree, closed, litter, result)
    return result


def _is_out_of_reach(worktree: Worktree, path: str, status: os.stat_result) -> bool:
    """Unreadable, or our own state, as in a repository at the home folder."""
    place = f"{worktree.root}/{path}"
    if stat.S_ISDIR(status.st_mode):
        return place == str(worktree.folder.parent.parent) or not os.access(place, os.R_OK | os.X_OK)
    return stat.S_ISREG(status.st_mode) and not os.access(place, os.R_OK)


def _statuses(worktree: Worktree, paths: Iterable[str]) -> dict[str, os.stat_result]:
    return {path: status for path in paths if (status := worktree.disk.status(path))}


def _look_inside(worktree: Worktree, folders: list[str], litter: Litter, result: Walk) -> None:
    """Note what ignored folders hold, up to a limit, to tell later what was moved or destroyed."""
    waiting, left = deque(_entries(worktree, folder, litter, result) for folder in folders), MOST_IGNORED_SEEN
    result.partly_seen.update(folders)
    while waiting and left > 0:  # in turns, so that one huge folder does not crowd out the others
        entries, share = waiting.popleft(), min(left, 200)
        seen = sum(1 for _ in islice(entries, share))
        left -= seen
        waiting += [entries] if seen == share else []


def _entries(worktree: Worktree, top: str, litter: Litter, result: Walk) -> Iterator[None]:
    """Notes one more entry at each step, shallow first."""
    waiting, ours = deque([top]), f"{worktree.folder.parent.parent}/"
    while waiting:
        folder = waiting.popleft()
        place = f"{worktree.root}/{folder}/"
        is_cache = is_litter_folder(place[:-1], ignored=True)
        try:
            children = None if is_cache or place == ours else os.scandir(place)
        except OSError:  # unreadable, or removed meanwhile
            children = None
        if children is None:
            del result.keepable[folder]
        with children or nullcontext():
            for child in children or ():
                waiting += _note(f"{folder}/{child.name}", child, litter, result)
                yield
        result.partly_seen.discard(folder)


def _note(path: str, child: os.DirEntry[str], litter: Litter, result: Walk) -> list[str]:
    """Returns the path, if it is a folder to look into."""
    if litter.named(child.name):
        return []
    try:
        result.pass_over(path, child.stat(follow_symlinks=False), keep=child.name != ".git")
    except OSError:
        return []
    if child.name == ".git":
        result.git_folders.append(path)
    elif path in result.passed_folders:
        result.partly_seen.add(path)
        return [path]
    return []
