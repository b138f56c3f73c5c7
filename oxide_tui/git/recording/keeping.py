"""Keeping ignored and large files through a command, and finding what it did to them."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress

from oxide_tui.git.plumbing.untracked import MOST_IGNORED_SEEN, identity
from oxide_tui.git.recording.uncopied import after_moves
from oxide_tui.git.storage import held, ignored_copies
from oxide_tui.git.storage.disk import LARGE_FILE, signature
from oxide_tui.git.types.records import Operation, State, Write, is_under, new_id, outermost_ignored, parents
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some

MOST_COPIED = 20_000
MOST_COPIED_BYTES = 200 * 1024 * 1024
MOST_HELD = 2000
_MOST_OUTPUTS = 200


def keep(worktree: Worktree, snapshot: Snapshot, found: dict[str, os.stat_result]) -> None:
    """Copy the small ones that are new or changed, and hold the rest. What fails is named if it is lost."""
    store, limits = worktree.store, worktree.settings.store
    if not limits.ignored or not found:
        return
    listing = ignored_copies.newest(store)
    known, copies = ignored_copies.read(store, listing), {}
    room, to_hold = min(MOST_COPIED_BYTES, limits.max_megabytes * 2**20 / 2), []
    for path, status in found.items():
        mode, size = status.st_mode, status.st_size
        if stat.S_ISDIR(mode):
            copies[path] = [mode, ""]
        elif size > LARGE_FILE or size > room or len(copies) >= MOST_COPIED:
            to_hold += [path] if stat.S_ISREG(mode) else []
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            room -= size
            seen, copy = signature(status), known.get(path)
            if seen and copy and tuple(copy[2:]) == seen:
                copies[path] = copy
                continue
            with suppress(OSError):
                state = worktree.disk.copy_anew(path, status)
                copies[path] = [state.mode, state.blob, *(seen or ())]
    snapshot.copies = listing if known and copies == known else ignored_copies.write(store, copies)
    snapshot.lease = new_id(12) if to_hold else ""
    for path in sorted(to_hold, key=lambda path: -found[path].st_size)[:MOST_HELD]:
        name = held.name_of(found[path])
        if store.held.lease(snapshot.lease, worktree.root / path, name):
            snapshot.held[path] = State(found[path].st_mode, name)


def changes(
    worktree: Worktree, before: Snapshot, after: Snapshot, moved: dict[str, str], outputs: Collection[str]
) -> tuple[list[Write], list[str]]:
    """The writes, under the names from before any move, and what was destroyed with no copy kept."""
    suspects = [
        (path, place)
        for path, seen in before.uncopied.items()
        if after.uncopied.get(place := after_moves(path, moved) if moved else path) != seen
        or place in after.touched
    ]
    copies = ignored_copies.read(worktree.store, before.copies) if suspects else {}
    arrived, writes, lost = set(moved.values()), [], list[str]()
    left_from = {folder for old in moved for folder in parents(old)}
    for path, place in sorted(suspects, key=lambda pair: pair[0].split("/")):
        if path in outputs:
            continue
        is_replaced = place == path and not arrived.isdisjoint((path, *parents(path)))
        status = None if is_replaced else worktree.disk.status(place)
        old = before.held.get(path) or (State(*copies[path][:2]) if path in copies else None)
        if path in before.uncopied_folders and status and stat.S_ISDIR(status.st_mode):
            continue
        if status and identity(status) == before.uncopied[path] and (not old or held.is_held(old.blob)):
            continue
        try:
            new = status and worktree.disk.look(place)
            if old and old == new:
                continue
            if old and _is_kept(worktree, before, old):
                writes.append(Write(path, old, new, ignored=True))
                continue
        except (PermissionError, FileNotFoundError):
            pass
        if path not in left_from and not (lost and is_under(path, lost[-1])):
            lost.append(path)
    return writes[::-1], lost


def _is_kept(worktree: Worktree, before: Snapshot, state: State) -> bool:
    if held.is_held(state.blob):
        return worktree.store.held.keep(before.lease, state.blob)
    if state.is_folder or worktree.store.has(state.blob):
        return True
    with suppress(OSError):
        ignored_copies.forget(worktree.store)
    return False


def notes(before: Snapshot, writes: list[Write]) -> tuple[list[str], list[str]]:
    """For the turn, and for this command alone."""
    gone = (write.path for write in writes if write.ignored and not write.after)
    unseen = sorted({each for path in gone for each in (path, *parents(path)) if each in before.partly_seen})
    kept = [write.path for write in outermost_ignored(writes) if write.before]
    limit = f"Only {MOST_IGNORED_SEEN:,} entries of ignored folders are kept"
    return (
        [f"{limit}, so not all that was removed from {some(unseen)} may come back."] if unseen else [],
        [f"Ignored or large, so kept for undo and never committed: {some(kept)}."] if kept else [],
    )


def own_output(turn: Operation, before: Snapshot) -> set[str]:
    """What earlier commands of the turn made, and nobody has written since. Undo owes none of it."""
    if not turn.outputs:
        return set()
    newer = ((path, seen[2] / 1e9) for path, seen in before.uncopied.items() if seen[2] / 1e9 >= turn.time)
    return {
        path
        for path, changed in newer
        if any(changed <= turn.outputs.get(each, 0) for each in (path, *parents(path)))
    }


def with_outputs(
    turn: Operation, before: Snapshot, after: Snapshot, own: set[str], new: list[str], writes: list[Write]
) -> dict[str, float]:
    """The turn's `outputs` after this command. One that the user has had a hand in is output no longer."""
    mixed = {each for w in writes if w.moved_to for each in (w.moved_to, *parents(w.moved_to))}
    if turn.outputs:
        mixed |= {each for path in before.uncopied.keys() - own for each in (path, *parents(path))}
    tops = [path for path in (*turn.outputs, *new) if path not in mixed and path not in before.states]
    return dict.fromkeys(tops[:_MOST_OUTPUTS], after.time)
