"""Keeping a worktree's store within its age and size."""

import time
from dataclasses import replace

from oxide_tui.git.storage.per_worktree import Storage
from oxide_tui.git.types.records import Operation

# Another process may have copied a file a moment ago, for a preview that is still open.
_GRACE_SECONDS = 3600


def choose(storage: Storage, oldest: float, room: float) -> tuple[list[Operation], set[str]]:
    """The operations whose snapshots must go, and the objects to remove."""
    objects, kept = dict(storage.store.objects()), set[str]()
    pruned: list[Operation] = []
    operations = sorted(storage.journal.unpruned(), key=lambda op: op.state == "running")
    for op in reversed(operations):
        blobs = (set(op.blobs()) & objects.keys()) - kept
        room -= sum(objects[blob].st_size for blob in blobs)
        # Size alone never takes the newest: that is the one that is about to be undone.
        if op.state != "running" and (op.time < oldest or (room < 0 and (kept or pruned))):
            pruned.append(op)
        else:
            kept |= blobs
    released, settled = {blob for op in pruned for blob in op.blobs()}, time.time() - _GRACE_SECONDS
    unused = objects.keys() - kept - storage.blobs_in_use()
    return pruned, {blob for blob in unused if blob in released or objects[blob].st_mtime < settled}


def prune(storage: Storage, operations: list[Operation], objects: set[str]) -> None:
    if operations:
        storage.journal.save(*(replace(op, pruned=True) for op in operations))
    for blob in objects:
        storage.store.remove(blob)
