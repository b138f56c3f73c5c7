"""Moving turns to the commits that a rebase, a cherry-pick or an amend has made of theirs.

A turn keeps each place where it has been, and goes back there when HEAD does.
"""

import os
from contextlib import suppress

from msgspec import Struct

from oxide_tui.errors import OxideError
from oxide_tui.git.types.operations import AtomicChange
from oxide_tui.git.types.records import EFFECT_IN_PROGRESS, HeadState
from oxide_tui.git.worktree import Worktree

_FOLLOWED = "followed"
_REFLOG_TAIL = 65536


class _FollowedHead(Struct, frozen=True):
    head: HeadState
    is_missing: bool = False  # the newest turn's commit was not found, so a commit by hand may bring it back


def follow_before_read(worktree: Worktree) -> None:
    """Follow a rewritten HEAD before a read. If someone else holds the lock, that is left to them."""
    with suppress(OSError, OxideError), worktree.following:
        head = _unfollowed(worktree)
        if head and not _has_only_grown(worktree, head) and (lock := worktree.storage.try_lock("write")):
            try:
                if not worktree.journal.note(EFFECT_IN_PROGRESS, AtomicChange):
                    catch_up(worktree)
            finally:
                lock.release()


def catch_up(worktree: Worktree) -> None:
    """Move turns to the commits that HEAD's history has for them now.

    It needs the lock, and starts no git process unless HEAD has been rewritten or switched.
    """
    if not (head := _unfollowed(worktree)):
        return
    if _has_only_grown(worktree, head):
        with suppress(OxideError):  # the note only saves work
            worktree.journal.save(notes={_FOLLOWED: _FollowedHead(head)})
        return
    from oxide_tui.git.plumbing import status
    from oxide_tui.git.recording import branches, uncommitted_turns
    from oxide_tui.git.recording.rebase_tracking import PlacementSearch

    if not status.operation_in_progress(worktree):
        branches.follow_renames(worktree)
        with worktree.store.only_looking():
            search = PlacementSearch(worktree, head)
            moved = search.moved()
        worktree.journal.save(*moved)
        uncommitted_turns.follow(worktree, head)
        worktree.journal.save(notes={_FOLLOWED: _FollowedHead(head, search.is_missing)})


def _unfollowed(worktree: Worktree) -> HeadState | None:
    # What a running turn does to HEAD is its own to record.
    if not (worktree.has_repository and worktree.journal.exists()) or worktree.journal.running():
        return None
    head, last = worktree.head(), worktree.journal.note(_FOLLOWED, _FollowedHead)
    return head if head.commit and not (last and last.head == head) else None


def _has_only_grown(worktree: Worktree, head: HeadState) -> bool:
    """Return whether only oxide's own steps and plain commits lie between the last search and `head`."""
    last = worktree.journal.note(_FOLLOWED, _FollowedHead)
    if last is None:
        return not worktree.journal.top()
    at = last.head
    for op in worktree.journal.above(worktree.journal.top() - 1):
        if op.kind == "redo" and any(each.earlier for each in worktree.journal.many(op.targets)):
            return False  # the turn may have gone to another branch while it was undone on this one
        for move in (change.head for change in op.git_changes if change.head):
            at = move.after if move.before == at else at
    may_be_back = last.is_missing and at == last.head
    return at == head or (at.ref == head.ref and not may_be_back and _only_committed(worktree, at, head))


def _only_committed(worktree: Worktree, start: HeadState, end: HeadState) -> bool:
    at = end.commit
    with suppress(OSError, ValueError), worktree.git_path("logs/HEAD").open("rb") as reflog:
        reflog.seek(max(0, reflog.seek(0, os.SEEK_END) - _REFLOG_TAIL))
        for line in reversed(reflog.read().decode(errors="replace").removesuffix("\n").split("\n")):
            old, new, rest = line.split(" ", 2)
            if new != at or not rest.partition("\t")[2].startswith("commit: "):
                break
            if (at := old) == start.commit:
                return True
    return False
