"""Three-way merges of whole paths: content, mode, and being there at all."""

import stat

from msgspec.structs import replace

from oxide_tui.base.text import visible_name
from oxide_tui.git.plumbing.convert import as_entry, as_state, with_copies
from oxide_tui.git.storage.comparing import changed_lines, merge_blobs
from oxide_tui.git.types.records import FileState, GitEntry
from oxide_tui.git.types.views import FileConflict
from oxide_tui.git.worktree import Worktree


class MergeConflict(Exception):
    def __init__(self, lines: tuple[tuple[int, int], ...] = ()) -> None:
        self.lines = lines


def merge(
    worktree: Worktree,
    base: FileState | None,
    ours: FileState | None,
    theirs: FileState | None,
    *,
    favour_ours: bool = False,
) -> FileState | None:
    """Apply the change from `base` to `theirs` to `ours`. Raises `MergeConflict` where they conflict."""
    if base == ours:
        return theirs
    if _content(ours) == _content(theirs) and not (base and ours and theirs):
        return ours
    if _content(base) == _content(ours) and not (ours and theirs):
        return theirs
    if base == theirs or ours == theirs:
        return ours
    if not (base and ours and theirs and all(stat.S_ISREG(state.mode) for state in (base, ours, theirs))):
        if favour_ours:
            return ours
        raise MergeConflict
    blob = merge_blobs(worktree.store, base.blob, ours.blob, theirs.blob, favour_ours=favour_ours)
    if blob is None and not favour_ours:
        raise MergeConflict(_clashing_lines(worktree, base.blob, ours.blob, theirs.blob))
    changed_bits = base.mode ^ theirs.mode
    return FileState((ours.mode & ~changed_bits) | (theirs.mode & changed_bits), blob or ours.blob)


def merge_past_spacing(
    worktree: Worktree, base: FileState | None, ours: FileState | None, theirs: FileState | None
) -> FileState | None:
    """Merge as `merge` does, but do not count a whitespace-only change in `ours` as a conflict."""
    try:
        return merge(worktree, base, ours, theirs)
    except MergeConflict as conflict:
        if not (conflict.lines and base and ours and theirs):
            raise
        store = worktree.store
        if blob := merge_blobs(store, base.blob, ours.blob, theirs.blob, ignore_spacing=True):
            return merge(worktree, replace(base, blob=ours.blob), ours, replace(theirs, blob=blob))
        # A formatter also joins and splits lines, which git's merge cannot pass over.
        old, new = (store.get(state.blob).split(b"\n") for state in (base, ours))
        for was, now in reversed(changed_lines(store, base.blob, ours.blob)):
            if b"".join(b"".join(old[was.start : was.stop]).split()) == b"".join(
                b"".join(new[now.start : now.stop]).split()
            ):
                new[now.start : now.stop] = old[was.start : was.stop]
        if not merge_blobs(store, base.blob, store.put(b"\n".join(new)), theirs.blob):
            raise
        return merge(worktree, base, theirs, ours, favour_ours=True)


def merge_entries(
    worktree: Worktree,
    base: GitEntry | None,
    ours: GitEntry | None,
    theirs: GitEntry | None,
    *,
    favour_ours: bool = False,
) -> GitEntry | None:
    if base == ours:
        return theirs
    if base == theirs or ours == theirs:
        return ours
    if any(entry and entry.flag == "unmerged" for entry in (base, ours, theirs)):
        raise MergeConflict
    copies = with_copies(worktree, [base, ours, theirs])
    if any(entry and not entry.copy and entry.flag != "intent" for entry in copies):
        raise MergeConflict  # a submodule
    states = [as_state(entry) for entry in copies]
    state = merge(worktree, states[0], states[1], states[2], favour_ours=favour_ours)
    if state == states[1]:
        return ours
    entry = as_entry(worktree, state)
    return replace(entry, flag=ours.flag) if entry and ours and ours.flag != "intent" else entry


def merge_favouring(
    worktree: Worktree, base: GitEntry | None, wins: GitEntry | None, other: GitEntry | None
) -> GitEntry | None:
    """Merge two versions of a file, taking `wins` wherever they conflict."""
    try:
        return merge_entries(worktree, base, wins, other, favour_ours=True)
    except MergeConflict:
        return wins


def holds_change(
    worktree: Worktree, entry: GitEntry | None, before: GitEntry | None, after: GitEntry | None
) -> bool:
    """Return whether `entry` contains the change from `before` to `after`, or part of it."""
    try:
        return merge_entries(worktree, after, entry, before) != entry
    except MergeConflict:
        return False


def lacks_change(
    worktree: Worktree, entry: GitEntry | None, before: GitEntry | None, after: GitEntry | None
) -> bool:
    """Return whether the change from `before` to `after` could still be made to `entry`."""
    return holds_change(worktree, entry, after, before)


def describe(conflict: FileConflict) -> str:
    places = ", ".join(
        str(first) if first == last else f"{first}-{last}" for first, last in conflict.lines[:8]
    )
    several = len(conflict.lines) > 1 or any(first != last for first, last in conflict.lines)
    return visible_name(conflict.path) + (f" (line{'s' * several} {places})" if places else "")


def _content(state: FileState | None) -> tuple[int, str] | None:
    return (stat.S_IFMT(state.mode), state.blob) if state else None


def _clashing_lines(worktree: Worktree, base: str, ours: str, theirs: str) -> tuple[tuple[int, int], ...]:
    if b"\0" in worktree.store.get(ours)[:8000]:
        return ()
    wanted = [old for old, _ in changed_lines(worktree.store, base, theirs)]
    return tuple(
        (new.start + 1, max(new.stop, new.start + 1))
        for old, new in changed_lines(worktree.store, base, ours)
        if any(old.start <= other.stop and other.start <= old.stop for other in wanted)
    )
