"""Recognising git folders from their files alone, since git is never run on one that a command made.

A *git folder* is a `.git` folder, a submodule's folder under `modules`, a linked worktree's under
`worktrees`, a `.git` file that points to one of those, or Jujutsu's `.jj`.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oxide_tui.git.storage.identity import birth_time

JUJUTSU = ".jj"
NAMES = ".git", JUJUTSU
INNER_FOLDERS = "modules", "worktrees"
_WRITTEN_ONCE = "commondir", "description", "working_copy/type"
_HEAD = re.compile(r"ref:\s*refs/|[0-9a-fA-F]{40}")
_PACKED_BRANCH = re.compile(r"^(\w+) refs/(?:heads/|stash$)", re.MULTILINE)


def is_whole(folder: Path) -> bool:
    """Whether git would open it, and so it is more than what a removal left."""
    if folder.name == JUJUTSU:
        return os.path.lexists(folder / "repo")
    if not os.path.lexists(folder / "HEAD"):
        return pointed_to(folder) is not None
    if not has_head(folder):
        return False
    return (folder / "commondir").exists() or ((folder / "objects").exists() and (folder / "refs").exists())


def has_head(folder: Path) -> bool:
    return bool(_HEAD.match(_read(folder / "HEAD"))) or (folder / "HEAD").is_symlink()


def pointed_to(pointer: Path, place: Path | None = None) -> Path | None:
    """Follow a `.git` file. `place` is where it belongs, if this is a copy."""
    with suppress(OSError, ValueError):
        if pointer.is_file() and (text := os.fsdecode(pointer.read_bytes())).startswith("gitdir: "):
            return Path(os.path.realpath((place or pointer).parent / text[8:].rstrip("\r\n")))
    return None


def named_in(file: Path, folder: Path) -> Path | None:
    """Read the path in a linked worktree's `commondir` or `gitdir`, which may be relative to `folder`."""
    name = _read(file)
    return Path(os.path.realpath(folder / name)) if name and "\0" not in name else None


def checkout_of(folder: Path) -> Path | None:
    """Find the working folder of a linked worktree, if it is there."""
    pointer = named_in(folder / "gitdir", folder)
    return pointer.parent if pointer and pointer.is_file() else None


def id_of(folder: Path) -> str:
    """Return a name that stays while the folder is used or moved, and changes when it is made anew.

    It is empty where there is no whole git folder.
    """
    with suppress(OSError):
        if is_whole(folder):
            facts = folder.read_bytes() if folder.is_file() else f"{folder.stat().st_ino} {_made(folder)}"
            return hashlib.sha256(os.fsencode(facts)).hexdigest()[:20]
    return ""


def made_at(folder: Path) -> float:
    with suppress(OSError):
        return (folder.stat().st_ctime_ns if folder.is_file() else _made(folder)) / 1e9
    return 0


def _made(folder: Path) -> int:
    """The inode alone will not do, since a new folder is often given that of a removed one."""
    for name in _WRITTEN_ONCE:
        with suppress(FileNotFoundError, NotADirectoryError):
            return birth_time(folder / name) or (folder / name).stat().st_ctime_ns
    return birth_time(folder / "objects" if (folder / "objects").exists() else folder)


def with_inner_folders(folder: Path) -> Iterator[Path]:
    """Yield a git folder, and then those of its submodules and linked worktrees."""
    yield folder
    waiting = [folder / name for name in INNER_FOLDERS]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as children:
            for child in (Path(each) for each in children if each.is_dir(follow_symlinks=False)):
                if (child / "HEAD").is_file():
                    yield from with_inner_folders(child)
                else:
                    waiting.append(child)  # a submodule's name may hold slashes


def branch_of(folder: Path) -> str:
    """Return the full name of the branch that is checked out; empty if there is none."""
    head = _read(folder / "HEAD")
    return head.removeprefix("ref: ") if head.startswith("ref: ") else ""


def tips(folder: Path) -> set[str]:
    """Collect the commits of the branches, the stash and a detached HEAD, to notice later work by.

    Where the refs are in a reftable, the list of its files stands for them.
    """
    loose = [
        file for file in (*folder.glob("refs/heads/**/*"), folder / "refs/stash") if file.suffix != ".lock"
    ]
    found = {_read(file) for file in (*loose, folder / "HEAD", folder / "reftable/tables.list")}
    found.update(_PACKED_BRANCH.findall(_read(folder / "packed-refs")))
    return {tip for tip in found if tip and not tip.startswith("ref: ")}


def _read(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():  # and not a pipe, which would never end
            return os.fsdecode(file.read_bytes()).rstrip("\r\n")
    return ""
