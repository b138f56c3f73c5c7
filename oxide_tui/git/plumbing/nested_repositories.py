"""The state of submodules and nested clones, as the small files of their git folders.

git is never run in one, since a command may have written its config. So its branches, index and stash are
taken back file by file, and only if all of them are still as the command left them.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from oxide_tui.git.plumbing import git_settings
from oxide_tui.git.plumbing.kept_repositories import name_of
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.mirrors import link_objects
from oxide_tui.git.types.records import FileWrite, inverse, parents
from oxide_tui.git.types.snapshot import Snapshot, state_of
from oxide_tui.git.worktree import Worktree

NestedChanges = Mapping[str, tuple[FileWrite, ...]]  # by git folder

_FILES = "HEAD", "config", "index", "packed-refs", "logs/refs/stash"
_FOLDERS = "refs", "reftable"
# `git status` and a background fetch write these, so a change of them alone is nobody's work.
_INCIDENTAL = "index", "refs/remotes/", "refs/prefetch/", *git_settings.LEFTOVERS
_PUSH = re.compile(rb" (\d+) [-+]\d+\tupdate by push")


def state_files(worktree: Worktree, found: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the git folder behind each `.git` that a scan has found, with the paths of its small files."""
    for entry in (worktree.root / path for path in found):
        folder = git_folders.pointed_to(entry) or entry
        if (folder / "objects").is_dir() and folder != worktree.location.common_folder:
            with suppress(OSError):  # it is being removed
                files = (
                    file for each in _FOLDERS for file in (folder / each).rglob("*") if file.suffix != ".lock"
                )
                names = *_FILES, *git_settings.progress_files(folder)
                paths = [name_of(worktree, file) for file in (*(folder / name for name in names), *files)]
                yield name_of(worktree, folder), paths


def changes_between(before: Snapshot, after: Snapshot) -> dict[str, tuple[FileWrite, ...]]:
    """Compare the nested repositories that two snapshots both have."""
    changes = {}
    for folder, now in after.files.nested.items():
        was = before.files.nested.get(folder)
        if was is not None and before.git_folders.get(folder) == after.git_folders.get(folder):
            sides = ((path, state_of(was.get(path)), state_of(now.get(path))) for path in sorted(was | now))
            writes = tuple(FileWrite(path, old, new, before.time) for path, old, new in sides if old != new)
            if not all(is_incidental(folder, write) for write in writes):
                changes[folder] = writes
    return changes


def is_incidental(folder: str, write: FileWrite) -> bool:
    return write.path.removeprefix(f"{folder}/").startswith(_INCIDENTAL)


def only_removals(changes: NestedChanges) -> NestedChanges:
    """Pick the repositories in which branches, tags or the stash were removed, and nothing moved."""

    def is_removal(folder: str, write: FileWrite) -> bool:
        return not write.after or write.path in (f"{folder}/packed-refs", f"{folder}/config")

    return {
        folder: own
        for folder, writes in changes.items()
        if (own := tuple(write for write in writes if not is_incidental(folder, write)))
        and all(is_removal(folder, write) for write in own)
    }


def has_pushed_since(folder: Path, moment: float) -> bool:
    logs = (file for file in folder.glob("logs/refs/remotes/**/*") if file.is_file())
    return any(int(when) >= int(moment) for file in logs for when in _PUSH.findall(file.read_bytes()))


def apply(worktree: Worktree, changes: NestedChanges) -> None:
    """Make the writes. One that has been made already, or overtaken, is passed over."""
    for folder, writes in changes.items():
        place = worktree.root / folder
        dropped = worktree.store.mirrors.dropped_since(git_folders.id_of(place), writes[0].time)
        link_objects(dropped, place)  # which `git gc` has taken since
        for write in sorted(writes, key=lambda write: bool(write.after)):
            worktree.disk.discard_draft(write.path)
            if worktree.disk.read(write.path) == write.before:
                worktree.disk.write(write.path, write.after)
            # git takes even an empty folder for a rebase, and cannot make a branch where one is.
            for name in () if write.after else parents(os.path.relpath(write.path, folder)):
                if name not in ("refs", "refs/heads", "refs/tags"):
                    worktree.disk.write(f"{folder}/{name}", None)


def take_back(worktree: Worktree, changes: NestedChanges) -> None:
    apply(worktree, {folder: tuple(map(inverse, writes)) for folder, writes in changes.items()})
