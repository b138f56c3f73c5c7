"""Applying an effect, whole or not at all. Commits, undo, redo, revert and squash all end here.

The effect is journaled first. Moving a ref is the point of no return: after a crash, an effect that got
past it, or that has no such step, is finished, and any other is dropped. One that exchanges git folders is
always finished, once it is journaled.
"""

import contextlib
from collections.abc import Iterator

from oxide_tui.base.text import some
from oxide_tui.errors import OxideError, RecordingFailed, cause_of
from oxide_tui.git.plumbing import git_settings, index, kept_repositories, nested_repositories, reflogs, refs
from oxide_tui.git.plumbing.merging import MergeConflict, merge
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.large_files import is_large_file_id
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.operations import AtomicChange
from oxide_tui.git.types.records import EFFECT_IN_PROGRESS, FileWrite, GitChange, inverse
from oxide_tui.git.types.snapshot import OWN_GIT_CHANGE
from oxide_tui.git.types.views import StalePlan
from oxide_tui.git.worktree import Worktree


def apply(worktree: Worktree, effect: AtomicChange) -> None:
    """Apply an effect to the refs, the files, the index and the journal.

    Raises `RecordingFailed` where it can be neither finished nor taken back. Any other error changed nothing.
    """
    worktree.store.require(blob for write in effect.writes for blob in write.blobs())
    if effect.git.folders:
        _apply_with_git_folders(worktree, effect)
        return
    with _index_lock(worktree, effect):
        _require_git_unchanged(worktree, effect)
        _require_files_unchanged(worktree, effect)
        new_index = index.NewIndex(worktree, effect.git.index) if effect.git.index else None
        worktree.journal.save(notes={EFFECT_IN_PROGRESS: effect})
        try:
            failure = _try(worktree, effect, new_index)
            worktree.journal.save(*(() if failure else effect.records), notes=_when_done(effect))
        except (OSError, OxideError) as error:
            raise _cut_off(effect, error) from error
        if failure:
            raise failure


def _apply_with_git_folders(worktree: Worktree, effect: AtomicChange) -> None:
    """Go only forwards, as recovery does, since the index and its lock may be exchanged too."""
    if not effect.git.replaces_repository:
        with _index_lock(worktree, effect):
            _require_git_unchanged(worktree, effect)
    if any(git_folders.id_of(worktree.root / each.path) != each.before for each in effect.git.folders):
        raise StalePlan
    _require_files_unchanged(worktree, effect)
    for each in effect.git.folders:
        kept_repositories.keep(worktree, worktree.root / each.path)
    worktree.journal.save(notes={EFFECT_IN_PROGRESS: effect})
    try:
        _finish(worktree, effect)
    except (OSError, OxideError) as error:
        raise _cut_off(effect, error) from error


def _cut_off(effect: AtomicChange, error: OSError | OxideError) -> RecordingFailed:
    return RecordingFailed(
        f"The {effect.title} was cut off. {cause_of(error)} "
        "The next oxide command then finishes it or rolls it back, and says which."
    )


def _when_done(effect: AtomicChange) -> dict[str, object]:
    return {EFFECT_IN_PROGRESS: None} | ({OWN_GIT_CHANGE: True} if effect.git != GitChange() else {})


def _try(worktree: Worktree, effect: AtomicChange, new_index: index.NewIndex | None) -> Exception | None:
    """Make the effect's changes. On an error, roll back what was done and return the error."""
    done: list[FileWrite] = []
    moved = False
    try:
        refs.update_refs(worktree, effect.git.refs, effect.title)
        moved = True
        refs.switch(worktree, effect.git.head, effect.title)
        for write in effect.writes:
            _perform(worktree, write)
            done.append(write)
        _apply_small_files(worktree, effect.git)
        if new_index:
            new_index.install()
    except (OSError, OxideError) as error:
        for write in reversed(done):
            _perform(worktree, inverse(write))
        if moved:
            git_settings.take_back(worktree, effect.git)
            nested_repositories.take_back(worktree, effect.git.nested)
            refs.roll_back(worktree, effect.git, f"failed {effect.title}")
        return error
    return None


def _apply_small_files(worktree: Worktree, change: GitChange) -> None:
    git_settings.apply(worktree, change)
    nested_repositories.apply(worktree, change.nested)
    refs.restash(worktree, change.restashed, change.stash_order)


def finish_interrupted(worktree: Worktree) -> str:
    """Finish or roll back the effect of a process that died, and say which."""
    effect = worktree.journal.note(EFFECT_IN_PROGRESS, AtomicChange)
    if worktree.has_repository:
        index.drop_abandoned_lock(worktree)
    return _finish(worktree, effect) if effect else ""


def _finish(worktree: Worktree, effect: AtomicChange) -> str:
    kept_repositories.remove_others(worktree, effect.git.folders)
    kept_repositories.replace_own(worktree, effect.git.folders)
    if not refs.finish(worktree, effect.git):
        worktree.journal.save(notes={EFFECT_IN_PROGRESS: None})
        return f"Rolled back the interrupted {effect.title}: it had not changed anything yet."
    with _index_lock(worktree, effect):
        left = _finish_writes(worktree, effect)
        kept_repositories.put_back_others(worktree, effect.git.folders)
        _apply_small_files(worktree, effect.git)
        now = index.read(worktree, (change.path for change in effect.git.index))
        changes = [change for change in effect.git.index if now[change.path] == change.before]
        lost = [c.path for c in changes if c.after and c.after.copy and not worktree.store.has(c.after.copy)]
        if changes := [change for change in changes if change.path not in lost]:
            index.NewIndex(worktree, changes).install()
        worktree.journal.save(*effect.records, notes=_when_done(effect))
    kept = f" Left as it is, being changed since or having lost its snapshot: {some(left + lost)}."
    return f"Finished the interrupted {effect.title}.{kept if left or lost else ''}"


@contextlib.contextmanager
def _index_lock(worktree: Worktree, effect: AtomicChange) -> Iterator[None]:
    with index.locked(worktree) if effect.git.index or effect.git.head else contextlib.nullcontext():
        yield


def _require_git_unchanged(worktree: Worktree, effect: AtomicChange) -> None:
    if effect.git.head and worktree.head() != effect.git.head.before:
        raise StalePlan
    now = index.read(worktree, (change.path for change in effect.git.index))
    if any(now[change.path] != change.before for change in effect.git.index):
        raise StalePlan
    replaced = (write for write in effect.git.files if not reflogs.is_reflog(write.path))
    if any(git_settings.disk_for(worktree, w.path).read(w.path) != w.before for w in replaced):
        raise StalePlan
    if any(worktree.disk.read(w.path) != w.before for each in effect.git.nested.values() for w in each):
        raise StalePlan


def _require_files_unchanged(worktree: Worktree, effect: AtomicChange) -> None:
    seen: set[str] = set()
    for write in effect.writes:
        if write.moved_to:
            break  # what follows is known only by where the move puts it
        if write.path not in seen and write.is_file and worktree.disk.read(write.path) != write.before:
            raise StalePlan
        if write.path not in seen and write.ignored and not worktree.disk.is_as(write.path, write.before):
            raise StalePlan
        seen.add(write.path)


def _perform(worktree: Worktree, write: FileWrite) -> None:
    if write.moved_to:
        worktree.disk.move(write.path, write.moved_to)
    else:
        if write.before and is_large_file_id(write.before.blob):
            worktree.store.large_files.take_in(worktree.root / write.path, write.before.blob)
        worktree.disk.write(write.path, write.after)


def _finish_ignored(worktree: Worktree, write: FileWrite) -> bool:
    with contextlib.suppress(OSError, StoreDamaged):
        if worktree.disk.is_as(write.path, write.before):
            _perform(worktree, write)
            return True
    return False


def _finish_writes(worktree: Worktree, effect: AtomicChange) -> list[str]:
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
