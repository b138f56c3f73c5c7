"""Snapshots, commits and undo for one workspace. `GitContext` is the way in."""

from oxide_tui.git.context import GitContext

__all__ = ["GitContext"]
