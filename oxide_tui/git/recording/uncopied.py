"""What a command did to the places of ignored files, large ones, and nested repositories."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from graphlib import CycleError, TopologicalSorter
from itertools import islice

from oxide_tui.git.plumbing.untracked import MOST_IGNORED_SEEN, identity
from oxide_tui.git.types.records import Write, is_under, parents
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree

_MOST_PINNED = 100  # macOS lets a process open 256 files
_MOST_ADDITIONS = 1000


def pin(worktree: Worktree, snapshot: Snapshot) -> ExitStack:
    """Hold the outermost uncopied paths open, so that their inodes tell them even when they are changed.

    A file system gives a removed file's inode to the next new file, but not while it is open.
    """
    held = ExitStack()
    outermost = (path for path in snapshot.uncopied if snapshot.uncopied_folders.isdisjoint(parents(path)))
    for path in islice(outermost, _MOST_PINNED):
        with suppress(OSError):
            handle = os.open(worktree.root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            held.callback(os.close, handle)
            snapshot.pinned.add(os.fstat(handle).st_ino)
    return held


def recogniser(before: Snapshot) -> Callable[[os.stat_result], bool]:
    known = set(map(before.recognise, before.uncopied.values()))
    return lambda status: before.recognise(identity(status)) in known


def moves(before: Snapshot, after: Snapshot) -> dict[str, str]:
    """Each old name with its new one, in an order in which they could have been made."""
    then, now = ({path: before.recognise(seen) for path, seen in s.uncopied.items()} for s in (before, after))
    arrivals = {seen: path for path, seen in now.items() if then.get(path) != seen}
    found: dict[str, str] = {}
    for path, seen in sorted(then.items()):
        has_left = now.get(path) != seen and seen in arrivals
        if has_left and found.keys().isdisjoint(parents(path)):
            found[path] = arrivals[seen]
    try:
        order = TopologicalSorter({old: [new] for old, new in found.items()}).static_order()
        return {old: found[old] for old in order if old in found}
    except CycleError:
        return found  # names that were swapped; undo refuses


def additions(worktree: Worktree, before: Snapshot, after: Snapshot, moved: dict[str, str]) -> list[Write]:
    """What the command put into moved folders, and under the names that its moves freed."""

    def under(path: str) -> Iterator[Write]:
        is_data = after.passes_over(path)
        if state := worktree.disk.look(path) if is_data else worktree.disk.read(path):
            yield Write(path, None, state, ignored=is_data)
            for name in worktree.disk.names_in(path) if state.is_folder else ():
                yield from under(f"{path}/{name}")

    tops = [old for old in moved if not any(is_under(new, old) for new in moved.values())]
    if moved and len(before.uncopied) < MOST_IGNORED_SEEN:  # or else what looks new may only have been unseen
        back = {new: old for old, new in moved.items()}
        added = {
            path
            for path in after.uncopied
            if (old := after_moves(path, back)) != path and old not in before.uncopied
        }
        tops += sorted(path for path in added if added.isdisjoint(parents(path)))
    return list(islice((write for top in tops for write in under(top)), _MOST_ADDITIONS))


def after_moves(path: str, moved: dict[str, str]) -> str:
    source = next((each for each in (path, *parents(path)) if each in moved), "")
    return moved[source] + path[len(source) :] if source else path
