"""The modules that do a `GitContext`'s work. Each is imported on first use, so that the app opens at once."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oxide_tui.git import audit as audit
    from oxide_tui.git import changes as changes
    from oxide_tui.git import commit as commit
    from oxide_tui.git import diffing as diffing
    from oxide_tui.git import effects as effects
    from oxide_tui.git import health as health
    from oxide_tui.git import history as history
    from oxide_tui.git import manual as manual
    from oxide_tui.git import prepare as prepare
    from oxide_tui.git import recorder as recorder
    from oxide_tui.git import recovery as recovery
    from oxide_tui.git import remote as remote
    from oxide_tui.git import revert as revert
    from oxide_tui.git import squash as squash
    from oxide_tui.git import status as status
    from oxide_tui.git import trust as trust
    from oxide_tui.git import turns as turns
    from oxide_tui.git import undo as undo
    from oxide_tui.git import why as why
    from oxide_tui.git import worktree as worktree
else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"oxide_tui.git.{name}")
