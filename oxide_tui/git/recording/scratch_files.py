"""Telling what an agent has made for itself in the temporary folder from what the user keeps there."""

import os
import tempfile
from pathlib import Path

from oxide_tui.calls.worktrees import is_inside
from oxide_tui.git.storage.identity import birth_time


def is_scratch(path: str, root: str, since: float) -> bool:
    """Whether a path is in the temporary folder, where the worktree is not, and is no older than `since`."""
    folder = os.path.realpath(tempfile.gettempdir())
    if not is_inside(path, folder) or is_inside(root, folder):
        return False
    try:
        return path == folder or (birth_time(Path(path)) or os.lstat(path).st_ctime_ns) >= since * 1e9
    except OSError:
        return True
