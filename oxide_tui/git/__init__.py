"""Snapshots, commits and undo for one workspace. `GitContext` is the way in."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oxide_tui.git.context import GitContext
else:

    def __getattr__(name):
        """Import `GitContext` on first use, since a hook needs the layers below it without asyncio."""
        if name != "GitContext":
            raise AttributeError(name)
        from oxide_tui.git.context import GitContext

        return GitContext


__all__ = ["GitContext"]
