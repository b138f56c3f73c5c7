"""The modules that do a `GitContext`'s work. Each is imported on first use, so that the app opens at once."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oxide_tui.git import worktree as worktree
    from oxide_tui.git.committing import commit as commit
    from oxide_tui.git.committing import manual as manual
    from oxide_tui.git.committing import prepare as prepare
    from oxide_tui.git.plumbing import diffing as diffing
    from oxide_tui.git.plumbing import effects as effects
    from oxide_tui.git.plumbing import remote as remote
    from oxide_tui.git.plumbing import status as status
    from oxide_tui.git.plumbing import trust as trust
    from oxide_tui.git.reading import changes as changes
    from oxide_tui.git.reading import health as health
    from oxide_tui.git.reading import history as history
    from oxide_tui.git.reading import why as why
    from oxide_tui.git.recording import recorder as recorder
    from oxide_tui.git.recording import turns as turns
    from oxide_tui.git.steps import recovery as recovery
    from oxide_tui.git.steps import revert as revert
    from oxide_tui.git.steps import squash as squash
    from oxide_tui.git.steps import undo as undo
    from oxide_tui.git.storage import audit as audit
else:
    _PLACES = {
        "records": "types.",
        "views": "types.",
        "patch": "types.",
        "runner": "program.",
        "location": "program.",
        "journal": "storage.",
        "store": "storage.",
        "disk": "storage.",
        "audit": "storage.",
        "prune": "storage.",
        "trees": "plumbing.",
        "convert": "plumbing.",
        "merging": "plumbing.",
        "index": "plumbing.",
        "untracked": "plumbing.",
        "tracked": "plumbing.",
        "status": "plumbing.",
        "remote": "plumbing.",
        "hooks": "plumbing.",
        "trust": "plumbing.",
        "effects": "plumbing.",
        "diffing": "plumbing.",
        "authorship": "attribution.",
        "message": "attribution.",
        "recorder": "recording.",
        "snapshot": "recording.",
        "uncopied": "recording.",
        "turns": "recording.",
        "branches": "recording.",
        "authoring": "committing.",
        "keepout": "committing.",
        "prepare": "committing.",
        "commit": "committing.",
        "manual": "committing.",
        "overlay": "steps.",
        "undo": "steps.",
        "revert": "steps.",
        "squash": "steps.",
        "recovery": "steps.",
        "history": "reading.",
        "health": "reading.",
        "changes": "reading.",
        "why": "reading.",
    }

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f"oxide_tui.git.{_PLACES.get(name, '')}{name}")
