"""Finding the git folders that a command removed, replaced or made."""

from collections.abc import Sequence
from pathlib import Path

from oxide_tui.config.folders import tasks_folder
from oxide_tui.git.plumbing import refs
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.disk import CLOCK_STEP
from oxide_tui.git.types.records import FileWrite, GitFolderChange, is_under, parents
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.types.spans import Span
from oxide_tui.git.worktree import Worktree


def is_replaced(before: Snapshot, after: Snapshot) -> bool:
    """Whether the worktree has lost its own repository, or has another one now."""
    return any(before.git_folders.get(path) != after.git_folders.get(path) for path in before.own_git_folders)


def between(
    worktree: Worktree,
    before: Snapshot,
    after: Snapshot,
    writes: Sequence[FileWrite],
    commands: Sequence[Span],
) -> tuple[GitFolderChange, ...]:
    """Compare the git folders of two snapshots. `writes` are the changes of files between them."""
    if not before.has_git_state:
        return ()
    moved = [path for write in writes if write.moved_to for path in (write.path, write.moved_to)]
    written = {folder for write in writes if write.is_file or not write.new for folder in parents(write.path)}
    ids = {
        path: sides
        for path in sorted(before.git_folders.keys() | after.git_folders.keys())
        if not any(is_under(path, each) for each in moved) and (sides := _ids(worktree, path, before, after))
    }
    own = [path for path in (*before.own_git_folders, *after.own_git_folders) if path in ids]
    since, changes = min(span.opened for span in commands), []
    for path, (old, new) in ids.items():
        checkout = after.checkouts.get(path) if new else before.checkouts.get(path)
        is_own = any(is_under(path, each) for each in own)
        if checkout and not is_own and Path(checkout).is_relative_to(tasks_folder()):
            continue  # a task, which the user starts and drops
        came_or_went = not old if new else not (worktree.root / (checkout or "")).exists()
        files = worktree.store.mirrors.files(new or old)
        changes.append(
            GitFolderChange(
                path,
                old,
                new,
                is_own=is_own,
                tips=tuple(sorted(git_folders.tips(files))) if new else (),
                since=since,
                branch=_branch_of(worktree, files, checkout) if checkout and not is_own else "",
                checkout=checkout
                if checkout and came_or_went and checkout not in written and not is_own
                else "",
            )
        )
    return tuple(changes)


def _branch_of(worktree: Worktree, files: Path, checkout: str) -> str:
    """Find a linked worktree's branch. Only git can read a reftable."""
    if not (files / "reftable").exists():
        return git_folders.branch_of(files)
    return next(
        (ref for ref, root in refs.checked_out(worktree).items() if root == worktree.root / checkout), ""
    )


def _ids(worktree: Worktree, path: str, before: Snapshot, after: Snapshot) -> tuple[str, str] | None:
    """Return the old and new id of a git folder, unless it has merely come into view or gone out of it."""
    old, new, folder = before.git_folders.get(path, ""), after.git_folders.get(path, ""), worktree.root / path
    if old == new or (not new and git_folders.id_of(folder)):
        return None
    if old:
        return old, new
    holders = (each for each in after.git_folders if is_under(path, each) and each != path)
    is_inner = path in after.own_git_folders or any(holders)
    if path in before.files.git_folders or not (is_inner or before.files.covers(path)):
        return None
    if path in after.own_git_folders and before.ref:
        return None
    is_new = git_folders.made_at(folder) >= before.time - CLOCK_STEP or new in before.git_folders.values()
    return (old, new) if is_new and folder.name != git_folders.JUJUTSU else None
