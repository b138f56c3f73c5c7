"""Checking out any tree in a scratch folder, so that a command can be tried on it."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.base.text import some
from oxide_tui.git.plumbing import index, status, untracked
from oxide_tui.git.plumbing.trees import SUBMODULE
from oxide_tui.git.program.runner import GitRunner, nul_fields, nul_joined
from oxide_tui.git.storage.disk import LARGE_FILE, WorkingFiles
from oxide_tui.git.types.bisect import PastFiles
from oxide_tui.git.types.records import parents
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import has_secret_name

CHECKOUT_SECONDS = 1800
_MOST_BORROWED = 500  # each is a mount
_PLAIN_INDEX = "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "index.sparse=false"


class ScratchCheckout(Struct, frozen=True):
    files: ScratchMount  # for the worktree
    index: ScratchMount  # for git's index, so that `git ls-files` lists this tree
    git_folders: tuple[Path, ...]
    caveats: tuple[str, ...]  # how it differs from a real checkout of the tree


def check_out(worktree: Worktree, tree: str | PastFiles, scratch: Path) -> ScratchCheckout:
    """Write a tree, a commit or past files under `scratch`, with what no commit holds beside them.

    That is the worktree's ignored files, litter, files of secrets and submodules. Small files are copied,
    and the rest is left for the sandbox to mount.
    """
    location, folder = worktree.location, scratch / "tree" / worktree.root.name
    assert location.git_folder and location.common_folder
    folder.mkdir(parents=True)
    env = {"GIT_DIR": str(location.git_folder), "GIT_WORK_TREE": str(folder)}
    git = GitRunner(folder, lambda: CHECKOUT_SECONDS, env | {"GIT_INDEX_FILE": str(scratch / "index")})
    past = tree if isinstance(tree, PastFiles) else PastFiles(tree, {})
    reading = "read-tree", "--reset", "-u", "--no-recurse-submodules", past.commit or "--empty"
    git.run(*worktree.no_hooks(), *_PLAIN_INDEX, *reading)
    _write_over(WorkingFiles(folder, worktree.store), past)
    listed = (record.split(maxsplit=3) for record in nul_fields(git.run("ls-files", "-z", "--stage").output))
    submodules = {path: commit for mode, commit, _, path in listed if mode == SUBMODULE}
    borrowed = [worktree.root / path for path in submodules if (worktree.root / path / ".git").exists()]
    caveats = []
    if moved := [
        p for p, entry in index.read(worktree, submodules).items() if not entry or entry.oid != submodules[p]
    ]:
        caveats.append(
            f"The submodule {some(moved)} is as your checkout has it, and not at this tree's commit."
        )
    beside = (*past.large, *_never_committed(worktree))
    borrowed += _put_beside(worktree.root, folder, (p for p in beside if p not in past.states))
    if left_out := [str(path.relative_to(worktree.root)) for path in borrowed[_MOST_BORROWED:]]:
        caveats.append(
            f"Only {_MOST_BORROWED} ignored folders can be put in place. Missing: {some(left_out)}."
        )
    (folder / location.prefix).mkdir(parents=True, exist_ok=True)
    return ScratchCheckout(
        ScratchMount(worktree.root, folder, (*borrowed[:_MOST_BORROWED], worktree.root / ".git")),
        ScratchMount(worktree.git_path("index"), scratch / "index"),
        (worktree.root / ".git", location.git_folder, location.common_folder),
        tuple(caveats),
    )


def _write_over(disk: WorkingFiles, past: PastFiles) -> None:
    """Write past files over a checkout.

    The paths are removed first, with the folders that this empties, since a file may take a folder's place.
    """
    for path in (*past.states, *past.large):
        if disk.status(path):  # never through a link, which may lead out of the scratch folder
            for each in (path, *parents(path)):
                disk.write(each, None)
    for path, state in past.states.items():
        if state and not any((disk.root / folder).is_symlink() for folder in parents(path)):
            disk.write(path, state)


def working_tree(worktree: Worktree) -> str:
    """Return the tree id of the working files, without those that are never committed. Nothing is stored.

    Empty where there is none, or where finding it would mean reading a large untracked file.
    """
    if not worktree.has_repository:
        return ""
    changed = status.changed_files(worktree)
    new = {file.path for file in changed if file.status == "untracked"}
    if any((found := worktree.disk.status(path)) and found.st_size > LARGE_FILE for path in new):
        return ""
    paths = [file.path for file in changed if not (file.path in new and has_secret_name(file.path))]
    with tempfile.TemporaryDirectory(prefix="oxide-") as folder:
        env = index.copy_to(worktree, Path(folder, "index")) | objects_in(worktree, Path(folder))
        options = *worktree.no_hooks(), *_PLAIN_INDEX
        update = "update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin"
        if worktree.git.run(*options, *update, input=nul_joined(paths), env=env, ok=None).status:
            return ""
        return worktree.git.text(*options, "write-tree", "--missing-ok", env=env, ok=None)


def objects_in(worktree: Worktree, folder: Path) -> dict[str, str]:
    """Return the variables that make git write new objects to `folder`, and still read the repository's."""
    (folder / "info").mkdir(parents=True, exist_ok=True)
    (folder / "info/alternates").write_bytes(os.fsencode(f"{worktree.location.common_folder}/objects\n"))
    return {"GIT_OBJECT_DIRECTORY": str(folder)}


def _never_committed(worktree: Worktree) -> list[str]:
    """List the outermost ignored paths, and the untracked litter and files of secrets, shallow ones first."""
    listing = "ls-files", "-z", "--others", "--exclude-standard"
    found = {p.rstrip("/") for p in nul_fields(worktree.git.run(*listing, "--ignored", "--directory").output)}
    litter = untracked.LitterMatcher(worktree)
    for path in nul_fields(worktree.git.run(*listing).output):
        folders = [str(folder) for folder in Path(path).parents[:-1] if litter.is_folder(str(folder))]
        if folders or path.endswith("/") or has_secret_name(path):  # a "/" marks a nested repository
            found.add(folders[-1] if folders else path.rstrip("/"))
    return sorted(found, key=lambda path: (path.count("/"), path))


def _put_beside(root: Path, folder: Path, paths: Iterable[str]) -> Iterator[Path]:
    """Copy each small file into `folder`, and yield the other paths. The tree's own files come first."""
    placed: set[Path] = set()
    for path in paths:
        real, copy = root / path, folder / path
        # Bytecode belongs to the live sources, and a large project has more such folders than can be mounted.
        if real.name == "__pycache__" or not placed.isdisjoint(real.parents):
            continue
        above = (folder / parent for parent in Path(path).parents)
        if any(parent.is_symlink() or parent.is_file() for parent in above):
            continue
        placed.add(real)
        if os.path.lexists(copy):
            if real.is_dir() and not real.is_symlink():
                yield from _put_beside(root, folder, (f"{path}/{each.name}" for each in real.iterdir()))
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if real.is_symlink():
            copy.symlink_to(real.readlink())
        elif not os.access(real, os.R_OK):
            continue
        elif real.is_file() and real.stat().st_size <= LARGE_FILE:
            shutil.copy2(real, copy)
        elif real.is_file() or real.is_dir():
            yield real
