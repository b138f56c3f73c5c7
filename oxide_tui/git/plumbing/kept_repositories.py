"""Keeping a worktree's git folders in the store, reading from the mirrors, and putting them back."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.program.runner import GitError, GitRunner, as_lines
from oxide_tui.git.storage import git_folders, identity
from oxide_tui.git.storage.disk import DRAFT_NAME
from oxide_tui.git.storage.mirrors import remove_tree
from oxide_tui.git.types.records import GitChange, GitFolderChange
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree

_COPIES_SHARE = 0.5  # of `store.max_megabytes`, for one repository whose objects cannot be linked
_CHECKOUT_SECONDS = 600


def name_of(worktree: Worktree, folder: Path) -> str:
    """Spell a git folder's path as the log does."""
    return str(folder).removeprefix(f"{worktree.root}/")


def own_folders(worktree: Worktree) -> list[str]:
    """List the git folders that the worktree cannot do without."""
    location = worktree.location
    folders = (worktree.root / ".git", location.git_folder, location.common_folder)
    return [*dict.fromkeys(name_of(worktree, each) for each in folders if each and worktree.has_repository)]


def require_no_removal_under_way(worktree: Worktree, earlier: Snapshot) -> None:
    """Raise while a git folder is half removed, since its mirror must stay as it was when that began."""
    for path, id in earlier.git_folders.items():
        folder = worktree.root / path
        if worktree.store.mirrors.is_partly_removed(id, folder) and git_folders.id_of(folder) == id:
            raise GitError(f"A running command is removing parts of {folder}. Try again when it has ended.")


def keep_all(worktree: Worktree, snapshot: Snapshot) -> None:
    """Update the mirror of each git folder that a scan has found, and note them in its snapshot."""
    snapshot.own_git_folders, snapshot.has_git_state = own_folders(worktree), True
    for top in (*snapshot.own_git_folders, *snapshot.files.git_folders):
        for folder in git_folders.with_inner_folders(worktree.root / top):
            if (name := name_of(worktree, folder)) not in snapshot.git_folders and (
                id := keep(worktree, folder)
            ):
                snapshot.git_folders[name] = id
                if checkout := git_folders.checkout_of(folder):
                    snapshot.checkouts[name] = name_of(worktree, checkout)


def keep(worktree: Worktree, folder: Path, *, objects_only: bool = False) -> str:
    """Update one git folder's mirror, and return its id; empty where there is no such folder."""
    if id := "" if folder.is_symlink() else git_folders.id_of(folder):
        room = worktree.settings.store.max_megabytes * 2**20 * _COPIES_SHARE
        worktree.store.mirrors.update(id, folder, room, objects_only=objects_only)
    return id


def keep_objects(worktree: Worktree) -> None:
    """Keep the commits that a step is about to leave behind, so that it can be reversed after `git gc`."""
    if worktree.location.common_folder:
        keep(worktree, worktree.location.common_folder, objects_only=True)


def bring_back_objects(worktree: Worktree, wanted: Iterable[str | None]) -> set[str]:
    """Give the repository those of these commits that `git gc` has taken. Returns those that are lost."""
    if not (missing := _missing(worktree.git, {name for name in wanted if name})):
        return set()
    mirrors = worktree.store.mirrors
    lending = _alternates([*mirrors.folder.glob("*/linked"), *mirrors.dropped()])
    git = worktree.git.with_variables(lending)
    if kept := missing - _missing(git, missing):
        tips = worktree.git.text("for-each-ref", "--format=^%(objectname)", "refs/heads", "refs/remotes")
        revisions = as_lines((*kept, *tips.split()))
        # A pack holds only what these commits need, and nothing of the other repositories that we keep.
        pack = git.run("pack-objects", "--revs", "--stdout", "-q", input=revisions, ok=None)
        if not pack.status:
            worktree.git.run("index-pack", "--stdin", input=pack.output)
    return _missing(worktree.git, missing)


def _missing(git: GitRunner, names: set[str]) -> set[str]:
    listed = git.text("cat-file", "--batch-check", input=as_lines(names)) if names else ""
    return {line.split()[0] for line in listed.splitlines() if line.endswith(" missing")}


def _alternates(folders: Sequence[Path]) -> dict[str, str]:
    quoted = (str(each).replace("\\", "\\\\").replace('"', '\\"') for each in folders)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(f'"{each}"' for each in quoted)} if folders else {}


# Reading from the mirrors


def as_it_was(worktree: Worktree, snapshot: Snapshot) -> Worktree:
    """Return a worktree in which git finds a snapshot's commits, whatever has been removed since."""
    own = {path: snapshot.git_folders.get(path, "") for path in snapshot.own_git_folders}
    gone = {path: id for path, id in own.items() if id and git_folders.id_of(worktree.root / path) != id}
    found = (
        with_mirrors(worktree, gone)
        if gone and all(map(worktree.store.mirrors.has, gone.values()))
        else worktree
    )
    dropped = [folder for id in filter(None, own.values()) for folder in worktree.store.mirrors.dropped(id)]
    return found.reading_from(found.location, _alternates(dropped)) if dropped else found


def once_changed(worktree: Worktree, change: GitChange) -> Worktree:
    """Return a worktree that has the repository which `change` puts in place."""
    own = {each.path: each.after for each in change.folders if each.is_own}
    return with_mirrors(worktree, own) if own else worktree


def with_mirrors(worktree: Worktree, ids: Mapping[str, str]) -> Worktree:
    """Return a worktree in which git uses mirrors for some git folders. An empty id stands for no folder."""
    mirrors, location = worktree.store.mirrors, worktree.location

    def files(folder: Path) -> Path:
        id = ids.get(name_of(worktree, folder))
        return folder if id is None else mirrors.files(id or "none")

    top = worktree.root / ".git"
    own = git_folders.pointed_to(files(top), top) or Path(os.path.realpath(top))
    common = git_folders.named_in(files(own) / "commondir", own) or own
    if not ((files(own) / "HEAD").exists() and (files(common) / "HEAD").exists()):
        return worktree.reading_from(RepositoryLocation(location.workspace, worktree.root), {})
    git_folder, id = files(own), ids.get(name_of(worktree, common))
    if common != own:  # its path to the common folder is relative, and so leads nowhere from a mirror
        remove_tree(git_folder := worktree.folder / "linked-worktree")
        shutil.copytree(files(own), git_folder, symlinks=True)
        (git_folder / "commondir").write_bytes(as_lines([str(files(common))]))
    objects = mirrors.objects(id) if id else common / "objects"
    variables = {"GIT_DIR": git_folder, "GIT_WORK_TREE": worktree.root, "GIT_OBJECT_DIRECTORY": objects}
    location = replace(location, git_folder=git_folder, common_folder=files(common))
    found = worktree.reading_from(location, {name: str(path) for name, path in variables.items()})
    found.location = replace(location, hash_name=found.git.text("rev-parse", "--show-object-format"))
    return found


# Putting them back. Each of these can be done twice, so that recovery can finish it.


def replace_own(worktree: Worktree, changes: Sequence[GitFolderChange]) -> None:
    """Exchange the worktree's own repository, and go on in the one that is there afterwards."""
    if own := [each for each in changes if each.is_own]:
        _remove(worktree, own)
        _put_back(worktree, own)
        worktree.find_repository()
        identity.adopt(worktree.location)


def remove_others(worktree: Worktree, changes: Sequence[GitFolderChange]) -> None:
    _remove(worktree, [each for each in changes if not each.is_own])


def put_back_others(worktree: Worktree, changes: Sequence[GitFolderChange]) -> None:
    _put_back(worktree, [each for each in changes if not each.is_own])
    for each in (each for each in changes if each.after and each.checkout):
        _check_out(worktree, worktree.root / each.path, worktree.root / each.checkout)


def _remove(worktree: Worktree, changes: Sequence[GitFolderChange]) -> None:
    for each in sorted(changes, key=lambda each: each.path, reverse=True):
        folder = worktree.root / each.path
        aside = folder.with_name(DRAFT_NAME)
        if os.path.lexists(folder) and git_folders.id_of(folder) in (each.before, ""):
            if each.checkout and not each.after:
                remove_tree(worktree.root / each.checkout)
            remove_tree(aside)
            folder.rename(aside)  # so that a kill never leaves half a repository
        if folder.parent.is_dir():
            remove_tree(aside)


def _put_back(worktree: Worktree, changes: Sequence[GitFolderChange]) -> None:
    for each in sorted(changes, key=lambda each: each.path):
        folder = worktree.root / each.path
        if each.after and not os.path.lexists(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            remove_tree(draft := folder.with_name(DRAFT_NAME))
            worktree.store.mirrors.write_out(each.after, draft, each.since)
            draft.rename(folder)


def git_in(worktree: Worktree, git_folder: Path, checkout: Path) -> GitRunner:
    """Return git for a linked worktree, which does not rely on that worktree's `.git` file."""
    variables = {"GIT_DIR": str(git_folder), "GIT_WORK_TREE": str(checkout)}
    return GitRunner(checkout, lambda: _CHECKOUT_SECONDS, variables)


def _check_out(worktree: Worktree, git_folder: Path, checkout: Path) -> None:
    """Write a linked worktree's files from its index. Any file that is there already stays."""
    checkout.mkdir(parents=True, exist_ok=True)
    if not (checkout / ".git").exists():
        (checkout / ".git").write_bytes(as_lines([f"gitdir: {git_folder}"]))
    git_in(worktree, git_folder, checkout).run(
        *worktree.no_hooks(), "checkout-index", "-a", "-q", "-u", ok=None
    )
