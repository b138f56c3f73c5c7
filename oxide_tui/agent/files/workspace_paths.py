"""Resolves the paths that a model gives, and refuses those that file tools may not touch."""

import unicodedata
from pathlib import Path

from msgspec import Struct

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.private_paths import private_within, real_path


class WorkspacePath(Struct, frozen=True):
    path: Path  # absolute and resolved
    name: str  # from the workspace


def _folded(path: Path | str) -> str:
    """Normalise a name as a filesystem that ignores case and invisible characters would."""
    return "".join(sign for sign in str(path) if unicodedata.category(sign) != "Cf").casefold()


def _is_git(part: str) -> bool:
    return _folded(part).rstrip(". ") in (".git", ".jj")


def _is_git_folder(folder: Path) -> bool:
    """Whether `folder` is a git directory under any name: a bare one, or one from `--separate-git-dir`."""
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir() and (folder / "refs").is_dir()


def not_found(workspace: Path, name: str) -> ToolError:
    return ToolError(f"{name} does not exist. Paths start at the workspace, {workspace}.", "not found")


def resolve_path(workspace: Path, given: str) -> WorkspacePath:
    """Resolve a path that the model gave. Raises `ToolError` if file tools may not go there. Blocks."""
    if "\0" in given:
        raise ToolError("A path cannot hold a NUL character.", "bad path")
    if given.startswith("~/"):
        raise ToolError("`~` is not expanded. Give a path from the workspace.", "bad path")
    path = real_path(workspace / given)
    if not path.is_relative_to(workspace):
        raise ToolError(
            f"{given} leads outside the workspace, {workspace}. File tools work only inside it.",
            "outside the workspace",
        )
    folders = [folder for folder in path.parents if folder.is_relative_to(workspace)]
    try:
        in_git = any(map(_is_git, (*Path(given).parts, *path.parts))) or any(map(_is_git_folder, folders))
        # Resolving gives up at a symlink loop, and leaves the rest of the path unresolved.
        looping = any(each.is_symlink() for each in (path, *folders))
    except OSError as error:
        raise ToolError(f"Cannot reach {given[:200]}: {error.strerror}.", "bad path") from error
    if looping:
        raise ToolError(f"{given} leads through a loop of symlinks.", "bad path")
    if in_git:
        raise ToolError(f"{given} is part of git's own data, which file tools never touch.", "inside .git")
    if any(Path(_folded(path)).is_relative_to(_folded(each)) for each in private_within(workspace)):
        raise ToolError(f"{given} holds credentials or this app's own data, and is off limits.", "private")
    return WorkspacePath(path, str(path.relative_to(workspace)))
