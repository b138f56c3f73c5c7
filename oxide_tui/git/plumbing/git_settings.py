"""The small files that are part of git's state: the config, hooks, and an operation in progress."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oxide_tui.git.plumbing import reflogs
from oxide_tui.git.program.runner import nul_fields
from oxide_tui.git.storage.disk import WorkingFiles
from oxide_tui.git.types.records import ConfigChange, FileState, GitChange, inverse, parents
from oxide_tui.git.worktree import Worktree

CONFIG = "config"
_PROGRESS_FOLDERS = "rebase-merge", "rebase-apply", "sequencer"
_PROGRESS_FILES = "MERGE_", "BISECT_", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG"
# An operation in progress relies on these, but git writes them at other times too, and leaves them behind.
LEFTOVERS = "ORIG_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_RR"
_OF_WORKTREE = "config.worktree", "info/sparse-checkout"
_SHARED = CONFIG, "info/exclude", "info/attributes"
_LARGEST_HOOK = 2**20  # each is read at every scan
Config = dict[str, tuple[str, ...]]


def is_progress(name: str) -> bool:
    """Whether a file belongs to a merge, rebase, cherry-pick, revert or bisect."""
    return name.startswith((*_PROGRESS_FOLDERS, *_PROGRESS_FILES)) and name not in LEFTOVERS


def is_checkout_path(name: str) -> bool:
    """Whether a file says where a linked worktree is, which `git worktree move` changes."""
    return name.startswith("worktrees/")


def is_shared(name: str) -> bool:
    """Whether all the worktrees of a repository use the same file of this name."""
    return name in _SHARED or name.startswith(("hooks/", "worktrees/", reflogs.BRANCH_LOGS))


def disk_for(worktree: Worktree, name: str) -> WorkingFiles:
    """Return the git folder that holds a file: the worktree's own, or the one that worktrees share."""
    folder = worktree.location.common_folder if is_shared(name) else worktree.location.git_folder
    assert folder
    return WorkingFiles(folder, worktree.store)


def read_all(worktree: Worktree, *, with_reflogs: bool) -> dict[str, FileState]:
    """Copy each of these files to the store, by its name in the git folder."""
    shared, found = disk_for(worktree, CONFIG), {}
    names = [*_SHARED, *_OF_WORKTREE, *_hooks(worktree), *progress_files(worktree.git_path(""))]
    names += (f"worktrees/{each}/gitdir" for each in shared.names_in("worktrees"))
    if with_reflogs:  # they grow long, so only a command that names them has them copied
        logs = shared.root.glob(f"{reflogs.BRANCH_LOGS}**/*")
        names += [reflogs.HEADS_LOG, *(file.relative_to(shared.root).as_posix() for file in logs)]
    for name in names:
        with suppress(OSError):
            if (state := disk_for(worktree, name).read(name)) and not state.is_folder:
                found[name] = state
    return found


def _hooks(worktree: Worktree) -> Iterator[str]:
    disk = disk_for(worktree, "hooks/")
    for name in (f"hooks/{each}" for each in disk.names_in("hooks") if not each.endswith(".sample")):
        if (status := disk.status(name)) and status.st_size <= _LARGEST_HOOK:
            yield name


def progress_files(folder: Path) -> Iterator[str]:
    """Name the files of a git folder that belong to an operation in progress."""
    for name in os.listdir(folder):  # noqa: PTH208
        if name in _PROGRESS_FOLDERS:
            yield from (file.relative_to(folder).as_posix() for file in (folder / name).rglob("*"))
        elif (is_progress(name) or name in LEFTOVERS) and not name.endswith(".lock"):
            yield name


def parse_config(worktree: Worktree, state: FileState | None) -> Config:
    """Return each key of a config file with its values. A key with no value is "true"."""
    content, found = worktree.store.get(state.blob) if state else b"", Config()
    for item in nul_fields(worktree.git.run("config", "--file", "-", "-lz", input=content).output):
        key, given, value = item.partition("\n")
        found[key] = (*found.get(key, ()), value if given else "true")
    return found


def local_config(worktree: Worktree) -> Config:
    return parse_config(worktree, disk_for(worktree, CONFIG).read(CONFIG))


def apply(worktree: Worktree, change: GitChange) -> None:
    """Make a change's writes and settings. One that has been made already, or overtaken, is passed over."""
    for write in change.files:
        disk = disk_for(worktree, write.path)
        disk.discard_draft(write.path)
        if reflogs.is_reflog(write.path):
            if write.after:
                earlier = reflogs.entries(worktree, write.after)
                disk.write(
                    write.path, reflogs.joined(worktree, earlier, disk.read(write.path), write.after.mode)
                )
        elif disk.read(write.path) == write.before:
            disk.write(write.path, write.after)
        if not write.after and is_progress(write.path):
            for folder in parents(write.path):  # git takes even an empty one for a rebase
                disk.write(folder, None)
    now = local_config(worktree) if change.config else {}
    for each in change.config:
        values = now.get(each.key, ())
        if values != each.after and values in (each.before, each.after[: len(values)]):
            _set(worktree, each.key, each.after)


def take_back(worktree: Worktree, change: GitChange) -> None:
    files = tuple(map(inverse, change.files))
    config = tuple(ConfigChange(each.key, each.after, each.before) for each in change.config)
    apply(worktree, GitChange(files=files, config=config))


def _set(worktree: Worktree, key: str, values: tuple[str, ...]) -> None:
    if not values:
        worktree.git.run("config", "--local", "--unset-all", "--", key)
    for at, value in enumerate(values):
        worktree.git.run("config", "--local", "--add" if at else "--replace-all", "--", key, value)
