"""Applying an effect, whole or not at all. Commits, undo, redo, revert and squash all end here.

The effect is journaled first. Moving a ref is the point of no return: after a crash, an effect that got
past it, or that has no such step, is finished, and any other is dropped.
"""

import contextlib
from collections.abc import Iterator

from oxide_tui.errors import CutOff, OxideError, cause_of
from oxide_tui.git.plumbing import index, refs
from oxide_tui.git.plumbing.merging import MergeConflict, merge
from oxide_tui.git.storage.held import is_held
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.records import UNDER_WAY, Effect, GitChange, Write
from oxide_tui.git.types.snapshot import OWN_GIT_CHANGE
from oxide_tui.git.types.views import Stale
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some


def apply(worktree: Worktree, effect: Effect) -> None:
    """Apply an effect to the refs, the files, the index and the journal.

    Raises `CutOff` where it can be neither finished nor taken back. Any other error changed nothing.
    """
    worktree.store.require(blob for write in effect.writes for blob in write.blobs())
    with _index_lock(worktree, effect):
        _require_unchanged(worktree, effect)
        new_index = index.NewIndex(worktree, effect.git.index) if effect.git.index else None
        worktree.journal.save(notes={UNDER_WAY: effect})
        try:
            failure = _try(worktree, effect, new_index)
            worktree.journal.save(*(() if failure else effect.records), notes=_when_done(effect))
        except (OSError, OxideError) as error:
            raise CutOff(
                f"The {effect.title} was cut off. {cause_of(error)} "
                "The next oxide command then finishes it or rolls it back, and says which."
            ) from error
        if failure:
            raise failure


def _when_done(effect: Effect) -> dict[str, object]:
    return {UNDER_WAY: None} | ({OWN_GIT_CHANGE: True} if effect.git != GitChange() else {})


def _try(worktree: Worktree, effect: Effect, new_index: index.NewIndex | None) -> Exception | None:
    """Make the effect's changes. On an error, roll back what was done and return the error."""
    done: list[Write] = []
    moved = False
    try:
        refs.swap(worktree, effect.git.refs, effect.title)
        moved = True
        refs.switch(worktree, effect.git.head, effect.title)
        for write in effect.writes:
            _perform(worktree, write)
            done.append(write)
        refs.restash(worktree, effect.git.restashed)
        if new_index:
            new_index.install()
    except (OSError, OxideError) as error:
        for write in reversed(done):
            _perform(worktree, inverse(write))
        if moved:
            refs.take_back(worktree, effect.git, f"failed {effect.title}")
        return error
    return None


def finish_interrupted(worktree: Worktree) -> str:
    """Finish or roll back the effect of a process that died, and say which."""
    effect = worktree.journal.note(UNDER_WAY, Effect)
    if worktree.has_repository:
        index.drop_abandoned_lock(worktree)
    if effect is None:
        return ""
    if not refs.finish(worktree, effect.git):
        worktree.journal.save(notes={UNDER_WAY: None})
        return f"Rolled back the interrupted {effect.title}: it had not changed anything yet."
    with _index_lock(worktree, effect):
        left = _finish_writes(worktree, effect)
        refs.restash(worktree, effect.git.restashed)
        now = index.read(worktree, (change.path for change in effect.git.index))
        changes = [change for change in effect.git.index if now[change.path] == change.before]
        lost = [c.path for c in changes if c.after and c.after.copy and not worktree.store.has(c.after.copy)]
        if changes := [change for change in changes if change.path not in lost]:
            index.NewIndex(worktree, changes).install()
        worktree.journal.save(*effect.records, notes=_when_done(effect))
    kept = f" Left as it is, being changed since or having lost its snapshot: {some(left + lost)}."
    return f"Finished the interrupted {effect.title}.{kept if left or lost else ''}"


def inverse(write: Write) -> Write:
    if write.moved_to:
        return Write(write.moved_to, moved_to=write.path)
    return Write(write.path, write.after, write.before, ignored=write.ignored)


@contextlib.contextmanager
def _index_lock(worktree: Worktree, effect: Effect) -> Iterator[None]:
    with index.locked(worktree) if effect.git.index or effect.git.head else contextlib.nullcontext():
        yield


def _require_unchanged(worktree: Worktree, effect: Effect) -> None:
    if effect.git.head and worktree.head() != effect.git.head.before:
        raise Stale
    now = index.read(worktree, (change.path for change in effect.git.index))
    if any(now[change.path] != change.before for change in effect.git.index):
        raise Stale
    seen: set[str] = set()
    for write in effect.writes:
        if write.moved_to:
            break  # what follows is known only by where the move puts it
        if write.path not in seen and write.is_file and worktree.disk.read(write.path) != write.before:
            raise Stale
        if write.path not in seen and write.ignored and not worktree.disk.is_as(write.path, write.before):
            raise Stale
        seen.add(write.path)


def _perform(worktree: Worktree, write: Write) -> None:
    if write.moved_to:
        worktree.disk.move(write.path, write.moved_to)
    else:
        if write.before and is_held(write.before.blob):
            worktree.store.held.take_in(worktree.root / write.path, write.before.blob)
        worktree.disk.write(write.path, write.after)


def _finish_ignored(worktree: Worktree, write: Write) -> bool:
    with contextlib.suppress(OSError, StoreDamaged):
        if worktree.disk.is_as(write.path, write.before):
            _perform(worktree, write)
            return True
    return False


def _finish_writes(worktree: Worktree, effect: Effect) -> list[str]:
    """Make an interrupted effect's remaining writes, and return the paths left because of a conflict."""
    disk, left = worktree.disk, []
    final = {write.path: write.after for write in effect.writes if not write.moved_to}
    moves = [
        at
        for at, w in enumerate(effect.writes)
        if w.moved_to and not disk.status(w.path) and disk.status(w.moved_to)
        if not disk.spelling.is_respelling(w.path, w.moved_to)
    ]
    for write in effect.writes[max(moves, default=-1) + 1 :]:
        disk.discard_draft(write.path)
        if write.moved_to:
            is_respelling = disk.spelling.is_respelling(write.path, write.moved_to)
            if disk.status(disk.spelling.of(write.path)) and (
                is_respelling or not disk.status(write.moved_to)
            ):
                _perform(worktree, write)
        elif write.ignored:
            if not disk.is_as(write.path, final[write.path]) and not _finish_ignored(worktree, write):
                left.append(write.path)
        elif (now := disk.read(write.path)) != final[write.path]:
            try:
                disk.write(write.path, merge(worktree, write.before, now, write.after))
            except (MergeConflict, StoreDamaged, FileExistsError, NotADirectoryError, IsADirectoryError):
                left.append(write.path)
    return left
