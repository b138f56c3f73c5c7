"""Keeping the store within its age and size."""

import time
from dataclasses import replace
from typing import get_args

from oxide_tui.git.types.records import Kind, Operation
from oxide_tui.git.worktree import Worktree

_LAST = "last pruned"
_EVERY_SECONDS = 3600
# Another process may have copied a file a moment ago, for a preview that is still open.
_GRACE_SECONDS = 3600


def when_due(worktree: Worktree) -> None:
    limits, now = worktree.settings.store, time.time()
    last = worktree.journal.note(_LAST, list[float]) or [0.0]
    is_due = now - last[0] > _EVERY_SECONDS or last[1:] != [limits.max_days, limits.max_megabytes]
    # A running command's snapshot is in no operation yet.
    if is_due and not worktree.journal.running():
        _prune(worktree, now - limits.max_days * 86400, limits.max_megabytes * 1024 * 1024)
        worktree.journal.save(notes={_LAST: [now, limits.max_days, limits.max_megabytes]})


def _prune(worktree: Worktree, oldest: float, room: float) -> None:
    objects = dict(worktree.store.objects())
    kept: set[str] = set()
    pruned: list[Operation] = []
    for op in reversed([op for op in worktree.journal.of_kinds(get_args(Kind)) if not op.pruned]):
        blobs = (set(op.blobs()) & objects.keys()) - kept
        room -= sum(objects[blob].st_size for blob in blobs)
        # Size alone never takes the newest: that is the one that is about to be undone.
        if op.time < oldest or (room < 0 and (kept or pruned)):
            pruned.append(op)
        else:
            kept |= blobs
    worktree.journal.save(*(replace(op, pruned=True) for op in pruned))
    released = {blob for op in pruned for blob in op.blobs()}
    for blob in objects.keys() - kept:
        if blob in released or time.time() - objects[blob].st_mtime > _GRACE_SECONDS:
            worktree.store.remove(blob)
