"""Mending a repository that a command has left unusable, from its mirror.

That cannot wait for an undo, since nothing can be recorded or planned in such a repository.
"""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oxide_tui.git.plumbing import index, kept_repositories
from oxide_tui.git.program.runner import GitError, GitTimeout
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.disk import CLOCK_STEP
from oxide_tui.git.storage.mirrors import link_objects, replace_overwritten
from oxide_tui.git.types.records import IndexChange
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree

_CONNECTIVITY_SECONDS = 5  # a missing pack shows at once, and a whole history can take minutes


def put_back_objects(worktree: Worktree, earlier: Snapshot, since: float) -> list[str]:
    """Put back the objects that were overwritten after a time, and those deleted that git needs."""
    folder, mirrors = worktree.location.common_folder, worktree.store.mirrors
    if not (folder and (id := kept_repositories.keep(worktree, folder, objects_only=True))):
        return []
    batches, notes = mirrors.dropped_since(id, since), []
    # A command that rewrites every file makes the git folder look new, and so it has a new mirror.
    was = earlier.git_folders.get(kept_repositories.name_of(worktree, folder), id)
    if replace_overwritten([*batches, *[mirrors.folder / was] * (was != id)], folder):
        notes.append("It wrote into git's objects. They were put back when the command ended.")
    check = "rev-list", "--objects", "--all", "--indexed-objects", "--missing=allow-promisor", "--quiet"
    with suppress(GitTimeout):
        if batches and worktree.git.run(*check, ok=None, timeout=_CONNECTIVITY_SECONDS).status:
            link_objects(batches, folder)
            notes.append("It deleted objects that git needs. They were put back when the command ended.")
    return notes


def put_back_head(worktree: Worktree, earlier: Snapshot, is_a_commands: Callable[[float], bool]) -> list[str]:
    """Replace a HEAD that keeps git from seeing the repository, which would be taken for a removed one."""
    for name in earlier.own_git_folders:
        file, id = worktree.root / name / "HEAD", earlier.git_folders.get(name)
        if id and file.is_file() and not git_folders.has_head(file.parent):
            kept, aside = worktree.store.mirrors.files(id) / "HEAD", file.with_name("HEAD.damaged")
            if is_a_commands(file.stat().st_ctime) and _replace(worktree, file, kept, aside, earlier):
                worktree.find_repository()
                return [_note(worktree, file, aside)]
    return []


def require_whole_index(
    worktree: Worktree, earlier: Snapshot, is_a_commands: Callable[[float], bool]
) -> None:
    """Raise if a command has left the index with a wrong checksum, which git itself does not look at."""
    if folder := worktree.location.git_folder:
        id = earlier.git_folders.get(kept_repositories.name_of(worktree, folder))
        with suppress(FileNotFoundError):
            now, kept = (folder / "index").stat(), worktree.store.mirrors.files(id or "none") / "index"
            is_new = now.st_ctime >= earlier.time - CLOCK_STEP and kept.stat().st_mtime_ns != now.st_mtime_ns
            if is_new and is_a_commands(now.st_ctime) and not _has_its_checksum(worktree):
                raise GitError(f"{folder}/index is damaged.")


def _has_its_checksum(worktree: Worktree) -> bool:
    content = worktree.git_path("index").read_bytes()
    if content.endswith(bytes(20)):  # `index.skipHash` leaves it out
        return True
    # Either may be right, since the command may have made a new repository.
    hashes = (hashlib.sha1, 20), (hashlib.sha256, 32)
    return any(content.endswith(of(memoryview(content)[:-size]).digest()) for of, size in hashes)


def put_back_unreadable_files(
    worktree: Worktree, earlier: Snapshot, is_a_commands: Callable[[float], bool]
) -> list[str]:
    """Replace each small file that git cannot read by the one that a snapshot saw. Returns a note on each.

    `is_a_commands` tells by a file's time whether a command may have written it. The user's own typo stays.
    """
    own, common, notes = worktree.location.git_folder, worktree.location.common_folder, []
    if not (own and common):
        return []
    runs = worktree.git.succeeds
    # Each check needs the files before it, and fails if its own is damaged.
    checks: list[tuple[Path, str, Callable[[], bool]]] = [
        (common, "config", lambda: runs("config", "--local", "--list")),
        (common, "packed-refs", lambda: runs("for-each-ref", "--count=1", "--format=%(refname)")),
        (common, earlier.ref, lambda: runs("branch", "--show-current")),
        (own, "index", lambda: runs("ls-files", "--unmerged") and _has_its_checksum(worktree)),
    ]
    for folder, name, is_readable in checks:
        id = earlier.git_folders.get(kept_repositories.name_of(worktree, folder))
        file, kept = folder / name, worktree.store.mirrors.files(id or "none") / name
        if file.is_file() and is_a_commands(file.stat().st_ctime) and not is_readable():
            # Among the refs, the damaged file would be taken for one.
            aside = folder / f"{file.name}.damaged"
            if not _replace(worktree, file, kept, aside, earlier):
                break
            if not (file.exists() and is_readable()):  # so the cause lies elsewhere
                aside.replace(file)
                break
            notes.append(_note(worktree, file, aside))
    return notes


def _note(worktree: Worktree, file: Path, aside: Path) -> str:
    name, other = (kept_repositories.name_of(worktree, each) for each in (file, aside))
    return f"It left {name} unreadable, so the earlier one was put back. The other is now {other}."


def _replace(worktree: Worktree, file: Path, kept: Path, aside: Path, earlier: Snapshot) -> bool:
    """Move a file aside and put the earlier one in its place. Says whether there is one."""
    has_copy = kept.is_file() and not kept.samefile(file)  # a link is damaged along with its file
    if not (has_copy or file.name == "index"):
        return False
    file.replace(aside)
    if has_copy:
        shutil.copy2(kept, file)  # git tells by the index's time which of its entries it can trust
        return True
    worktree.git.run(*worktree.no_hooks(), "read-tree", earlier.head or "--empty", ok=None)
    if staged := [IndexChange(path, None, entry) for path, entry in earlier.staged.items()]:
        index.NewIndex(worktree, staged).install()
    return True
