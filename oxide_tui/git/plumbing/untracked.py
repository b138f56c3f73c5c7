"""Walking what git does not track, and telling the user's files from ignored ones and from litter."""

import os
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from msgspec import Struct, field

from oxide_tui.base.litter import has_litter_name, is_litter_folder
from oxide_tui.git.program.runner import GitRunner, nul_fields, nul_joined
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.disk import FILE_TYPES
from oxide_tui.git.types.records import is_under, parents
from oxide_tui.git.worktree import Worktree

_MOST_WALKED = 200_000
_LITTER_SHARE = 0.05  # of `store.max_megabytes`, so that it never crowds out what cannot be made again


class LitterMatcher:
    """A test for files that tools leave behind, whatever .gitignore says. Use it as `path in litter`."""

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


def ignored(git: GitRunner, paths: Collection[str]) -> set[str]:
    """Return the paths that the ignore rules match, whether they are tracked or not."""
    if not paths:
        return set()
    # "./" keeps a leading colon from being read as pathspec magic, which check-ignore refuses.
    names = nul_joined(f"./{path}" for path in paths)
    found = git.run("check-ignore", "-z", "--no-index", "--stdin", input=names, ok=(0, 1))
    return {path[2:] for path in nul_fields(found.output)}


def outermost_paths(worktree: Worktree) -> list[str]:
    """List the outermost untracked files and folders, including ignored and empty ones."""
    if not worktree.has_repository:
        return worktree.disk.names_in("")
    return [
        path.rstrip("/")
        for path in nul_fields(worktree.git.run("ls-files", "-z", "--others", "--directory").output)
    ]


class UntrackedWalk(Struct):
    has_own_record: Callable[[str], bool]  # such a folder is not looked into
    found: dict[str, os.stat_result] = field(default_factory=dict)  # the user's, shallow first
    ignored: dict[str, os.stat_result] = field(default_factory=dict)  # with the outermost folders of litter
    unlisted: set[str] = field(default_factory=set)  # folders that were not looked into, or only in part
    git_folders: list[str] = field(default_factory=list)
    with_litter: bool = False

    def pass_over(self, path: str, status: os.stat_result) -> None:
        self.ignored[path] = status
        if stat.S_ISDIR(status.st_mode):
            self.unlisted.add(path)


def walk(
    worktree: Worktree,
    start: Iterable[str],
    in_full: Collection[str] = (),
    has_own_record: Callable[[str], bool] = lambda _: False,
) -> UntrackedWalk:
    """List all that is under the paths in `start`, shallow first.

    Ignored folders are listed up to a limit, and litter not at all, except under the paths in `in_full`.
    Those may lie outside the worktree.
    Nested repositories are walked as plain folders: git is never run on a `.git` that a command made.
    """
    git = worktree.git_over_files()
    litter, result = LitterMatcher(worktree), UntrackedWalk(has_own_record)
    level, closed = _statuses(worktree, start), []
    while level:
        unwanted = ignored(git, level)
        below: list[str] = []
        for path, status in level.items():
            is_folder = stat.S_ISDIR(status.st_mode)
            if path.rpartition("/")[2] in git_folders.NAMES:
                result.git_folders.append(path)
                result.pass_over(path, status)
            elif litter.is_folder(path) if is_folder else litter.named(path):
                if is_folder:
                    result.pass_over(path, status)
            elif is_folder and has_own_record(path):
                result.pass_over(path, status)
            elif path in unwanted or _is_out_of_reach(worktree, path, status):
                result.pass_over(path, status)
                closed += [path] if is_folder else []
            elif is_folder and len(result.found) + len(below) > _MOST_WALKED:
                result.pass_over(path, status)
            else:
                result.found[path] = status
                below += [f"{path}/{name}" for name in worktree.disk.names_in(path)] if is_folder else []
        level = _statuses(worktree, below, in_real_folders=True)
    _look_inside(worktree, closed, result, worktree.settings.store.max_ignored_files)
    _add_in_full(worktree, in_full, result)
    _add_litter(worktree, in_full, result)
    return result


def _add_in_full(worktree: Worktree, paths: Collection[str], result: UntrackedWalk) -> None:
    folders = set()
    for path, status in _statuses(worktree, paths).items():
        if path.startswith("/") or has_litter_name(path) or not result.unlisted.isdisjoint(parents(path)):
            result.pass_over(path, status)
        folders |= {folder for folder in result.unlisted if is_under(folder, path)}
    outermost = [each for each in folders if folders.isdisjoint(parents(each))]
    _look_inside(
        worktree, [each for each in outermost if each not in result.git_folders], result, _MOST_WALKED
    )


def _add_litter(worktree: Worktree, paths: Collection[str], result: UntrackedWalk) -> None:
    """List the folders of litter under `paths` that fit whole, since half of one is of no use."""
    limits = worktree.settings.store
    room, most = limits.max_megabytes * 2**20 * _LITTER_SHARE, limits.max_ignored_files
    for folder in sorted(each for each in result.unlisted if any(is_under(each, path) for path in paths)):
        if is_litter_folder(worktree.disk.place(folder), ignored=True):
            inside = UntrackedWalk(result.has_own_record, unlisted={folder}, with_litter=True)
            _look_inside(worktree, [folder], inside, most)
            size = sum(status.st_size for status in inside.ignored.values())
            if size <= room and inside.unlisted <= {*inside.git_folders}:
                room, most = room - size, most - len(inside.ignored)
                result.ignored |= inside.ignored
                result.unlisted = result.unlisted - {folder} | inside.unlisted
                result.git_folders += inside.git_folders


def _is_out_of_reach(worktree: Worktree, path: str, status: os.stat_result) -> bool:
    """Return whether a path is unreadable, or is oxide's own state, as in a repository at the home folder."""
    place = worktree.disk.place(path)
    if stat.S_ISDIR(status.st_mode):
        return place == str(worktree.folder.parent.parent) or not os.access(place, os.R_OK | os.X_OK)
    return stat.S_ISREG(status.st_mode) and not os.access(place, os.R_OK)


def _statuses(
    worktree: Worktree, paths: Iterable[str], *, in_real_folders: bool = False
) -> dict[str, os.stat_result]:
    """Return the `lstat` of each path, leaving out what is gone or cannot be reached.

    `in_real_folders` says that no symlink lies above any of them.
    """
    disk, found = worktree.disk, {}
    for path in paths:
        with suppress(OSError):
            status = os.lstat(disk.place(path)) if in_real_folders else disk.status(path)
            if status and stat.S_IFMT(status.st_mode) in FILE_TYPES:
                found[path] = status
    return found


def _look_inside(worktree: Worktree, folders: list[str], result: UntrackedWalk, limit: int) -> None:
    waiting = deque(_entries(worktree, folder, result) for folder in folders)
    while waiting and limit > 0:  # in turns, so that one huge folder does not crowd out the others
        entries, share = waiting.popleft(), min(limit, 200)
        seen = sum(1 for _ in islice(entries, share))
        limit -= seen
        waiting += [entries] if seen == share else []


def _entries(worktree: Worktree, top: str, result: UntrackedWalk) -> Iterator[None]:
    """Walk an ignored folder, shallow first, adding one entry to `result` each time this is advanced."""
    waiting, ours = deque([top]), str(worktree.folder.parent.parent)
    while waiting:
        place = worktree.disk.place(folder := waiting.popleft())
        is_litter = not result.with_litter and is_litter_folder(place, ignored=True)
        if place == ours or is_litter or result.has_own_record(folder):
            continue
        with suppress(OSError), os.scandir(place) as children:  # unreadable, or removed meanwhile
            for child in children:
                waiting += _note(f"{folder}/{child.name}", child, result)
                yield
            result.unlisted.discard(folder)


def _note(path: str, child: os.DirEntry[str], result: UntrackedWalk) -> list[str]:
    """Add one entry, and return its path if it is a folder to look into."""
    try:
        status = child.stat(follow_symlinks=False)
    except OSError:
        return []
    is_folder = stat.S_ISDIR(status.st_mode)
    is_wanted = is_folder or result.with_litter or not has_litter_name(child.name)
    if stat.S_IFMT(status.st_mode) in FILE_TYPES and is_wanted:
        result.pass_over(path, status)
    if child.name in git_folders.NAMES and path not in result.git_folders:
        result.git_folders.append(path)
    return [path] if is_folder and child.name not in git_folders.NAMES else []
