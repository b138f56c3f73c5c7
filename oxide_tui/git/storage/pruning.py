"""Keeping a worktree's store within its age and size."""

import math
import time
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.storage.mirrors import KeptHistory
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileWrite

# Another process may have copied a file a moment ago, for a preview that is still open.
_GRACE_SECONDS = 3600


class PruningChoice(Struct):
    operations: list[Operation]  # those whose snapshots go
    objects: set[str]
    oldest: float  # the user's changes from before this leave the log
    history: list[KeptHistory]  # git folders and objects that git no longer has


def choose(storage: WorktreeStorage, oldest: float, room: float) -> PruningChoice:
    """Choose what to prune so that the store fits in `room`.

    The baseline is kept first, then turns from the newest down, then all other versions.
    """
    objects = dict(storage.store.objects())
    kept = storage.blobs_in_use() & objects.keys()

    def size_of(blobs: Iterable[str]) -> int:
        return sum(objects[blob].st_size for blob in blobs)

    def not_yet_kept(blobs: Iterable[str]) -> set[str]:
        return {blob for blob in blobs if blob in objects and blob not in kept}

    room -= size_of(kept)
    operations = sorted(storage.journal.unpruned(), key=lambda op: op.state == "running")[::-1]
    newest = next((op for op in operations if op.state != "running"), None)
    protected = [op for op in operations if op.state == "running" or (op is newest and op.time >= oldest)]
    needed, history = _split_history(storage, protected)
    room -= sum(each.size for each in needed)
    pruned, staying, is_full = [], [], False
    for op in operations:
        # Size alone never takes the newest: that is the one that is about to be undone.
        is_protected = op.state == "running" or op is newest
        blobs = not_yet_kept([*op.blobs(), *(_copies(op.writes) if is_protected else ())])
        is_full |= not is_protected and bool(blobs) and size_of(blobs) > room
        if op.state != "running" and (op.time < oldest or is_full):
            pruned.append(op)
        else:
            staying.append(op)
            kept |= blobs
            room -= size_of(blobs)
    wanted = {id for op in staying for change in op.git_changes for id in change.mirrors()}
    unkept = []
    for each in sorted(history, key=lambda each: (each.mirror in wanted, each.time), reverse=True):
        if each.time >= oldest and each.size <= room:
            room -= each.size
        else:
            unkept.append(each)
    # Ignored files get only the room that is left, so that a large one never costs the turns before it.
    of_turns = [write for op in staying for write in reversed(op.writes) if write.ignored and not write.new]
    others = storage.journal.changes_of_no_step()[::-1]
    for blob in (
        *_blobs_by_priority(of_turns),
        *_blobs_by_priority(write for write in others if write.time >= oldest),
    ):
        if blob in objects and blob not in kept and objects[blob].st_size <= room:
            kept.add(blob)
            room -= objects[blob].st_size
    logged = {*_copies(others), *(b for op in operations for b in (*op.blobs(), *_copies(op.writes)))}
    settled = time.time() - _GRACE_SECONDS
    unused = {blob for blob in objects.keys() - kept if blob in logged or objects[blob].st_mtime < settled}
    return PruningChoice(pruned, unused, oldest, unkept)


def _split_history(
    storage: WorktreeStorage, protected: list[Operation]
) -> tuple[list[KeptHistory], list[KeptHistory]]:
    """Sort the kept history into what the baseline or the protected steps may need, and the rest."""
    ids = storage.mirrors_in_use() | {id for op in protected for c in op.git_changes for id in c.mirrors()}
    # Any `git gc` since a step began may have taken the commits that it left behind.
    since = min((op.time for op in protected if op.git_changes or op.state == "running"), default=math.inf)
    needed, rest = list[KeptHistory](), list[KeptHistory]()
    listed = list(storage.store.mirrors.listed())
    ids.update(each.mirror for each in listed if each.time >= since)
    for each in listed:
        is_needed = each.time >= since if each.is_batch else each.mirror in ids
        (needed if is_needed else rest).append(each)
    return needed, rest


def _copies(writes: Iterable[FileWrite]) -> list[str]:
    return [blob for write in writes for blob in write.copies()]


def _blobs_by_priority(newest_first: Iterable[FileWrite]) -> list[str]:
    """Order versions by worth: each file's newest, then each file's second newest, and so on.

    So a file that keeps changing loses its old versions before a quiet file loses any.
    """
    seen, ranked = Counter[str](), []
    for write in newest_first:
        seen[write.path] += 1
        ranked += [(seen[write.path], blob) for blob in write.copies()]
    return [blob for _, blob in sorted(ranked, key=lambda pair: pair[0])]


def prune(storage: WorktreeStorage, choice: PruningChoice) -> None:
    if choice.operations:
        storage.journal.save(*(replace(op, pruned=True) for op in choice.operations))
    storage.journal.forget_changes_before(choice.oldest)
    for blob in choice.objects:
        storage.store.remove(blob)
    for each in choice.history:
        storage.store.mirrors.remove(each)
