"""Recognising repositories and linked worktrees by their files, with no git. Every hook loads this."""

import json
import os

from oxide_tui.base.places import state_folder
from oxide_tui.calls.requests import digest
from oxide_tui.calls.spelling import real_path

REFLOGS = ".git/logs"  # as a command names them, even in a linked worktree


def is_worktree(folder: str) -> bool:
    """Whether the folder is the top of a repository, a submodule or a linked worktree."""
    return os.path.isfile(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")


def root_around(folder: str) -> str:
    """Find the worktree that git would use in a folder, or else return the folder itself."""
    place = folder = real_path(folder)
    while not is_worktree(place):
        if place == "/":
            return folder
        place = os.path.dirname(place)
    return place


def is_linked_worktree(folder: str) -> bool:
    """Whether `git worktree add` made the folder, and its repository still knows it."""
    try:
        if not os.path.isfile(f"{folder}/.git"):
            return False
        with open(f"{folder}/.git", "rb") as file:
            git_folder = os.fsdecode(file.readline(4096)).removeprefix("gitdir: ").rstrip("\r\n")
        return os.path.isfile(os.path.join(folder, git_folder, "commondir"))
    except OSError:
        return False


def is_inside(path: str, folder: str) -> bool:
    """Whether an absolute path is the folder or lies under it."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def holds_home(folder: "str | os.PathLike[str]") -> bool:
    """Whether the folder is the home folder or one above it. Those are never scanned whole."""
    return is_inside(os.path.realpath(os.path.expanduser("~")), os.fspath(folder))


def reach_file(agent: str, session: str) -> str:
    """Name the file that lists a session's worktrees, one a line. It exists only where there are several."""
    return f"{state_folder()}/attached/worktrees/{agent}-{digest(session)}"


def reached_by(agent: str, session: str) -> list[str]:
    """List every worktree in which a session has been recorded, if there is more than one."""
    try:
        with open(reach_file(agent, session), encoding="ascii") as file:
            return list(dict.fromkeys(json.loads(line) for line in file if line.endswith('"\n')))
    except (OSError, ValueError):
        return []
