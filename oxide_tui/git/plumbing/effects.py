"""Applying an effect, whole or not at all. Commits, undo, redo, revert and squash all end here.

The effect is journaled first. Moving HEAD is the point of no return: after a crash, an effect that got
past it, or that has no such step, is finished, and any other is dropped.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.plumbing import index
from oxide_tui.git.plumbing.merging import MergeConflict, merge
from oxide_tui.git.program.runner import NO_HOOKS, GitError
from oxide_tui.git.storage import audit
from oxide_tui.git.types.records import DETACHED, Effect, Head, HeadMove, Write
from oxide_tui.git.types.views import Plan
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some

UNDER_WAY = "effect under way"


class Stale(Refused):
    def __init__(self) -> None:
        super().__init__("The files or the repository changed meanwhile, so nothing was done. Try again.")


def take(worktree: Worktree, plan: Plan, message: str, restore_uncertain: bool) -> tuple[str, ...]:
    assert plan.take
    turn = plan.turns[0].id if plan.turns else ""
    files = [file.path for file in plan.diff.files]
    with audit.on_error(worktree, turn, files):
        notes = plan.take(message, restore_uncertain)
    audit.record(worktree, plan.action, turn, files, plan.title)
    return notes


def apply(worktree: Worktree, effect: Effect) -> None:
    worktree.store.require(
        state.blob for w in effect.writes for state in (w.before, w.after) if state and state.blob
    )
    with _index_lock(worktree, effect):
        _require_unchanged(worktree, effect)
        new_index = index.NewIndex(worktree, effect.index) if effect.index else None
        worktree.journal.save(notes={UNDER_WAY: effect})
        done: list[Write] = []
        moved = False
        try:
            if effect.head:
                _move_head(worktree, effect.head, effect.title)
                moved = True
            for write in effect.writes:
                _perform(worktree, write)
                done.append(write)
            if new_index:
                new_index.install()
        except (OSError, OxideError):
            for write in reversed(done):
                _perform(worktree, inverse(write))
            if effect.head and moved:
                _move_head(worktree, backwards(effect.head), f"failed {effect.title}")
            worktree.journal.save(notes={UNDER_WAY: None})
            raise
        worktree.journal.save(*effect.records, notes={UNDER_WAY: None})


def finish_interrupted(worktree: Worktree) -> str:
    """Finish or roll back the effect of a process that died, and say which."""
    effect = worktree.journal.note(UNDER_WAY, Effect)
    if worktree.has_repository:
        index.drop_abandoned_lock(worktree)
    if effect is None:
        return ""
    if effect.head and not _got_past(worktree, effect.head):
        worktree.journal.save(notes={UNDER_WAY: None})
        return f"Rolled back the interrupted {effect.title}: it had not changed anything yet."
    with _index_lock(worktree, effect):
        left = _finish_writes(worktree, effect)
        now = index.read(worktree, (change.path for change in effect.index))
        if changes := [change for change in effect.index if now[change.path] == change.before]:
            index.NewIndex(worktree, changes).install()
        worktree.journal.save(*effect.records, notes={UNDER_WAY: None})
    kept = f" You have changed {some(left)} since, so that was left as it is." if left else ""
    return f"Finished the interrupted {effect.title}.{kept}"


def inverse(write: Write) -> Write:
    if write.moved_to:
        return Write(write.moved_to, moved_to=write.path)
    return Write(write.path, write.after, write.before)


def backwards(move: HeadMove) -> HeadMove:
    return HeadMove(
        move.after, move.before, new_branch=move.before.ref != move.after.ref and not move.new_branch
    )


def with_pack(worktree: Worktree, move: HeadMove) -> HeadMove:
    """Keep the commits that `move` leaves behind, so that it can be reversed after `git gc`."""
    if move.before.commit is None:
        return move
    revisions = f"{move.before.commit}\n" + (f"^{move.after.commit}\n" if move.after.commit else "")
    pack = worktree.git.run("pack-objects", "--revs", "--stdout", "-q", input=revisions.encode()).output
    return replace(move, pack=worktree.store.put(pack))


def unpack(worktree: Worktree, move: HeadMove) -> None:
    if move.pack:
        worktree.git.run("unpack-objects", "-q", input=worktree.store.get(move.pack))


@contextlib.contextmanager
def _index_lock(worktree: Worktree, effect: Effect) -> Iterator[None]:
    with index.locked(worktree) if effect.index or effect.head else contextlib.nullcontext():
        yield


def _require_unchanged(worktree: Worktree, effect: Effect) -> None:
    if effect.head and worktree.head() != effect.head.before:
        raise Stale
    now = index.read(worktree, (change.path for change in effect.index))
    if any(now[change.path] != change.before for change in effect.index):
        raise Stale
    seen: set[str] = set()
    for write in effect.writes:
        if write.moved_to:
            break  # what follows is known only by where the move puts it
        if write.path not in seen and write.is_file and worktree.disk.read(write.path) != write.before:
            raise Stale
        seen.add(write.path)


def _perform(worktree: Worktree, write: Write) -> None:
    if write.moved_to:
        worktree.disk.move(write.path, write.moved_to)
    else:
        worktree.disk.write(write.path, write.after)


def _finish_writes(worktree: Worktree, effect: Effect) -> list[str]:
    """Returns the paths that the user has changed since in a way that conflicts."""
    disk, left = worktree.disk, []
    final = {write.path: write.after for write in effect.writes if not write.moved_to}
    moves = [
        at
        for at, w in enumerate(effect.writes)
        if w.moved_to and not disk.status(w.path) and disk.status(w.moved_to)
    ]
    for write in effect.writes[max(moves, default=-1) + 1 :]:
        disk.discard_draft(write.path)
        if write.moved_to:
            if disk.status(write.path) and not disk.status(write.moved_to):
                _perform(worktree, write)
        elif (now := disk.read(write.path)) != final[write.path]:
            try:
                disk.write(write.path, merge(worktree, write.before, now, write.after))
            except (MergeConflict, FileExistsError, NotADirectoryError, IsADirectoryError):
                left.append(write.path)
    return left


def _move_head(worktree: Worktree, move: HeadMove, reason: str) -> None:
    before, after = move.before, move.after
    if before.ref == after.ref:
        _swap(worktree, before.ref, before.commit, after.commit, reason)
    elif move.new_branch:
        _swap(worktree, after.ref, None, after.commit, reason)
        _point_head(worktree, after, reason)
    else:
        _point_head(worktree, after, reason)
        _swap(worktree, before.ref, before.commit, None, reason)


def _got_past(worktree: Worktree, move: HeadMove) -> bool:
    """Whether HEAD was moved. A switch of branch that was cut in two is completed or taken back."""
    head, before, after = worktree.head(), move.before, move.after
    if before.ref == after.ref:
        now = worktree.commit_named(after.ref)
        # The user may have committed since, on top of either.
        is_forward = after.commit is not None and not worktree.is_ancestor(after.commit, before.commit)
        if is_forward:
            return worktree.is_ancestor(after.commit or "", now)
        return not (before.commit and worktree.is_ancestor(before.commit, now))
    spare = after if move.new_branch and head.ref != after.ref else before if head.ref == after.ref else None
    if spare and (spare is after or not move.new_branch) and worktree.commit_named(spare.ref) == spare.commit:
        _swap(worktree, spare.ref, spare.commit, None, "recovery")
    return head.ref == after.ref


def _point_head(worktree: Worktree, head: Head, reason: str) -> None:
    if head.ref == DETACHED:
        worktree.git.run(
            *NO_HOOKS, "update-ref", "--no-deref", "-m", f"oxide: {reason}", "HEAD", head.commit or ""
        )
    else:
        worktree.git.run(*NO_HOOKS, "symbolic-ref", "-m", f"oxide: {reason}", "HEAD", head.ref)


def _swap(worktree: Worktree, ref: str, old: str | None, new: str | None, reason: str) -> None:
    change = (ref, new, old or "") if new else ("-d", ref, old or "")
    try:
        worktree.git.run(*NO_HOOKS, "update-ref", "--no-deref", "-m", f"oxide: {reason}", *change)
    except GitError as error:
        if worktree.commit_named(ref) != old:
            raise Stale from error
        raise
