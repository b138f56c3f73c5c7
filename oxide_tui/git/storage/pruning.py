"""Keeping a worktree's store within its age and size."""

import os
import time

from msgspec.structs import replace

from oxide_tui.git.storage import ignored_copies
from oxide_tui.git.storage.per_worktree import Storage
from oxide_tui.git.types.records import UNDER_WAY, Effect, Operation

# Another process may have copied a file a moment ago, for a preview that is still open.
_GRACE_SECONDS = 3600


def choose(storage: Storage, oldest: float, room: float) -> tuple[list[Operation], set[str]]:
    """The operations whose snapshots must go, and the objects to remove."""
    objects, kept = dict(storage.store.objects()), set[str]()
    pruned: list[Operation] = []
    whole = room
    operations = sorted(storage.journal.unpruned(), key=lambda op: op.state == "running")
    for op in reversed(operations):
        blobs = (set(op.blobs()) & objects.keys()) - kept
        room -= sum(objects[blob].st_size for blob in blobs)
        # Size alone never takes the newest: that is the one that is about to be undone.
        if op.state != "running" and (op.time < oldest or (room < 0 and (kept or pruned))):
            pruned.append(op)
        else:
            kept |= blobs
    gone = {op.id for op in pruned}
    room = whole - sum(objects[blob].st_size for blob in kept)
    staying = [op for op in reversed(operations) if op.id not in gone]
    kept |= _ignored_that_fit(storage, staying, {b: s for b, s in objects.items() if b not in kept}, room)
    released = {blob for op in pruned for blob in op.blobs()}.union(*map(_ignored, operations))
    settled = time.time() - _GRACE_SECONDS
    unused = objects.keys() - kept - storage.blobs_in_use()
    return pruned, {blob for blob in unused if blob in released or objects[blob].st_mtime < settled}


def _ignored(op: Operation) -> set[str]:
    return {blob for write in op.writes if write.ignored for blob in write.copies()}


def _ignored_that_fit(
    storage: Storage, operations: list[Operation], objects: dict[str, os.stat_result], room: float
) -> set[str]:
    """They get the room that is left, so that one large file never costs the turns before it."""
    store, effect = storage.store, storage.journal.note(UNDER_WAY, Effect)
    newest = [op for op in operations if op.state != "running"][:1]
    needed = [
        *newest,
        *(op for op in operations if op.state == "running"),
        *(effect.records if effect else ()),
    ]
    kept = set[str]().union(
        *map(_ignored, needed), *(ignored_copies.blobs(store, s.copies) for s in storage.open_snapshots())
    )
    room -= sum(objects[blob].st_size for blob in kept & objects.keys())
    for blobs in (*map(_ignored, operations), ignored_copies.blobs(store, ignored_copies.newest(store))):
        for blob in sorted((blobs & objects.keys()) - kept, key=lambda blob: objects[blob].st_size):
            if objects[blob].st_size <= room:
                room -= objects[blob].st_size
                kept.add(blob)
    return kept


def prune(storage: Storage, operations: list[Operation], objects: set[str]) -> None:
    if operations:
        storage.journal.save(*(replace(op, pruned=True) for op in operations))
    store, leases = storage.store, {snapshot.lease for snapshot in storage.open_snapshots()}
    store.held.release_abandoned(leases, time.time() - _GRACE_SECONDS)
    if objects and not objects.isdisjoint(ignored_copies.blobs(store, ignored_copies.newest(store))):
        ignored_copies.forget(store)
    for blob in objects:
        store.remove(blob)
