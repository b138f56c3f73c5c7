"""Mending a repository that a command has left unusable, from its mirror.

That cannot wait for an undo, since nothing can be recorded or planned in such a repository.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oxide_tui.git.plumbing import index, kept_repositories
from oxide_tui.git.program.runner import GitTimeout
from oxide_tui.git.storage.mirrors import link_objects
from oxide_tui.git.types.records import IndexChange
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree

_CONNECTIVITY_SECONDS = 5  # a missing pack shows at once, and a whole history can take minutes


def put_back_needed_objects(worktree: Worktree, since: float) -> list[str]:
    """Put back the objects that were deleted after a time, if git needs any of them. Returns a note if so."""
    folder = worktree.location.common_folder
    id = kept_repositories.keep(worktree, folder, objects_only=True) if folder else ""
    if folder and id and (batches := worktree.store.mirrors.dropped_since(id, since)):
        check = "rev-list", "--objects", "--all", "--indexed-objects", "--missing=allow-promisor", "--quiet"
        with suppress(GitTimeout):
            if worktree.git.run(*check, ok=None, timeout=_CONNECTIVITY_SECONDS).status:
                link_objects(batches, folder)
                return ["It deleted objects that git needs. They were put back when the command ended."]
    return []


def put_back_unreadable_files(
    worktree: Worktree, earlier: Snapshot, is_a_commands: Callable[[float], bool]
) -> list[str]:
    """Replace each small file that git cannot read by the one that a snapshot saw. Returns a note on each.

    `is_a_commands` tells by a file's time whether a command may have written it. The user's own typo stays.
    """
    own, common, notes = worktree.location.git_folder, worktree.location.common_folder, []
    if not (own and common):
        return []
    # Each command needs the files before it, and fails if its own is damaged.
    for folder, name, reading in (
        (common, "config", ("config", "--local", "--list")),
        (common, "packed-refs", ("for-each-ref", "--count=1", "--format=%(refname)")),
        (common, earlier.ref, ("branch", "--show-current")),
        (own, "index", ("ls-files", "--unmerged")),
    ):
        id = earlier.git_folders.get(kept_repositories.name_of(worktree, folder))
        file, kept = folder / name, worktree.store.mirrors.files(id or "none") / name
        if file.is_file() and is_a_commands(file.stat().st_ctime) and not worktree.git.succeeds(*reading):
            # Among the refs, the damaged file would be taken for one.
            aside = folder / f"{file.name}.damaged"
            if not _replace(worktree, file, kept, aside, earlier):
                break
            if not worktree.git.succeeds(*reading):  # so the cause lies elsewhere
                aside.replace(file)
                break
            notes.append(
                f"It left {kept_repositories.name_of(worktree, file)} unreadable, so the earlier one was put "
                f"back. The other is now {kept_repositories.name_of(worktree, aside)}."
            )
    return notes


def _replace(worktree: Worktree, file: Path, kept: Path, aside: Path, earlier: Snapshot) -> bool:
    """Move a file aside and put the earlier one in its place. Says whether there is one."""
    has_copy = kept.is_file() and not kept.samefile(file)  # a link is damaged along with its file
    if not (has_copy or file == worktree.git_path("index")):
        return False
    file.replace(aside)
    if has_copy:
        shutil.copy2(kept, file)  # git tells by the index's time which of its entries it can trust
        return True
    worktree.git.run(*worktree.no_hooks(), "read-tree", earlier.head or "--empty", ok=None)
    if staged := [IndexChange(path, None, entry) for path, entry in earlier.staged.items()]:
        index.NewIndex(worktree, staged).install()
    return True
