"""Finding the repository around a folder, and checking that git is new enough."""

import os
import re
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from oxide_tui.calls.spelling import real_path
from oxide_tui.config.folders import stamp
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.git.program.runner import GitRunner

OLDEST_GIT = (2, 36)  # for `git hook run`


class RepositoryLocation(Struct, frozen=True):
    workspace: Path  # the starting folder
    root: Path  # the top of the worktree; the workspace where there is no repository
    git_folder: Path | None = None
    common_folder: Path | None = None  # shared by linked worktrees
    hash_name: str = "sha1"
    is_refused: bool = False  # git does not open it by itself, since a command has changed its config

    @property
    def repository(self) -> Path:
        """The repository's main folder, which switches, sessions and the audit log belong to."""
        common = self.common_folder or self.root
        return common.parent if common.name == ".git" else common

    @property
    def prefix(self) -> str:
        """The workspace as a path from the root; empty at the root."""
        return "" if self.workspace == self.root else self.workspace.relative_to(self.root).as_posix()

    def worktrees(self) -> set[Path]:
        """Return the roots of this worktree and of the others that git knows."""
        roots = {self.root, self.repository}
        for pointer in self.common_folder.glob("worktrees/*/gitdir") if self.common_folder else ():
            with suppress(OSError):
                roots.add((pointer.parent / os.fsdecode(pointer.read_bytes().rstrip(b"\n"))).resolve().parent)
        return roots

    def from_root(self, name: str) -> str:
        """Convert a path that the user typed to a path from the worktree's root."""
        path = Path(os.path.normpath(self.workspace / name))
        path = path if path.is_relative_to(self.root) else Path(os.path.realpath(path.parent), path.name)
        if not path.is_relative_to(self.root):
            raise UsageError(f"{name} is outside {self.root}. Name a file inside it.")
        return "" if path == self.root else path.relative_to(self.root).as_posix()

    def path_for_log(self, name: str) -> str:
        """Spell a typed path as the log does: from the root, or in full if it is outside."""
        try:
            return self.from_root(name)
        except UsageError:
            # It is the target that a write changes, as with a dotfile that is kept in another folder.
            return os.path.realpath(self.workspace / name).removeprefix(f"{self.root}/")


def git_version() -> tuple[int, ...]:
    if not (program := shutil.which("git")):
        raise OxideError(
            "git is not installed, or not on PATH. Install git {}.{} or later.".format(*OLDEST_GIT)
        )
    return _version_of(program, stamp(program))


@cache
def _version_of(program: str, installed: object) -> tuple[int, ...]:
    """Return git's version.

    It is cached for each installed git, or every hook that is served would ask again.
    """
    return tuple(map(int, re.findall(r"\d+", GitRunner(Path("/")).text("version"))[:3]))


def real_folder(folder: str | Path, *, strict: bool = True) -> Path:
    """Resolve a folder's name. With `strict`, it must exist."""
    try:  # `Path` raises other errors on an unknown `~user` or a symlink loop
        return Path(os.path.realpath(os.path.expanduser(folder), strict=strict))  # noqa: PTH111
    except OSError as error:
        raise UsageError(f"Cannot open {folder}: {error.strerror}. Name a folder that exists.") from error


def locate(folder: str | Path = ".") -> RepositoryLocation:
    workspace = Path(real_path(str(real_folder(folder))))  # git answers in the disk's case
    if not workspace.is_dir():
        raise UsageError(f"{folder} is a file. Name the folder to work in.")
    if (version := git_version()) < OLDEST_GIT:
        found, wanted = (".".join(map(str, each)) for each in (version, OLDEST_GIT))
        raise OxideError(f"git {found} is too old: oxide needs {wanted} or later. Upgrade git.")
    questions = "--show-object-format", "--show-toplevel", "--git-dir", "--git-common-dir"
    answer = GitRunner(workspace).run(
        "rev-parse", "--path-format=absolute", *questions, env={"LC_ALL": "C"}, ok=None
    )
    if answer.status == 0:
        hash_name, *folders = os.fsdecode(answer.output).removesuffix("\n").split("\n")
        if len(folders) != 3:
            raise OxideError(
                "The repository's path holds a line break, which oxide cannot handle. Rename it."
            )
        root, git_folder, common_folder = (Path(each).resolve() for each in folders)
        return RepositoryLocation(workspace, root, git_folder, common_folder, hash_name)
    if "not a git repository (or any" in answer.complaint:
        return RepositoryLocation(workspace, workspace)
    if "must be run in a work tree" in answer.complaint:
        raise OxideError(f"{workspace} is a bare repository or inside .git. Start oxide in a working tree.")
    raise OxideError(f"git cannot open the repository at {workspace}:\n{answer.complaint}")
