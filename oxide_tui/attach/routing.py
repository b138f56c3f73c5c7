"""Which worktrees an event belongs to, found with no git, and what is passed on to them."""

import json
import os
import time

from oxide_tui.attach.events import HookEvent
from oxide_tui.base.places import state_folder
from oxide_tui.calls import spool
from oxide_tui.calls.requests import digest
from oxide_tui.calls.spelling import real_path
from oxide_tui.calls.worktrees import holds_home, is_inside, is_linked_worktree, is_worktree, root_around


def facts(event: HookEvent) -> dict[str, object]:
    """Pick what the record needs of an event: the fields of `git.types.attached.SpooledEvent`."""
    return {
        name: value for name, value in vars(event).items() if name not in ("folder", "paths", "hook_parent")
    }


def session_file(event: HookEvent) -> str:
    return f"{state_folder()}/attached/sessions/{event.agent}-{digest(event.session)}.json"


def admission(event: HookEvent, root: str) -> str:
    return spool.admission(root, event.agent, event.session)


def starting_folder(event: HookEvent) -> str:
    """Guess where the agent was started, for a session whose start no hook reported."""
    project = os.environ.get("CLAUDE_PROJECT_DIR", "") if event.agent == "claude" else ""
    return project if project and is_inside(event.folder, project) else event.folder


def starting_root(event: HookEvent, folder: str) -> str:
    """Find the worktree in which a prompt begins, for an agent that was started in `folder`.

    One that has moved into a linked worktree works there, and has nothing more to do with the checkout.
    """
    start, now = root_around(folder), root_around(event.folder)
    return now if is_worktree(start) and is_linked_worktree(now) else start


class SessionMap:
    """Where a session's work is recorded, as its file has it."""

    def __init__(self, event: HookEvent) -> None:
        try:
            with open(session_file(event), "rb") as file:
                stored = dict(json.load(file))
        except (OSError, ValueError, TypeError):
            stored = {}
        self._event, self._reached = event, stored.get("roots", [])
        self.folder: str = stored.get("folder") or starting_folder(event)  # where the agent was started
        self.start: str = stored.get("start") or starting_root(event, self.folder)
        self.began: float = stored.get("began") or time.time()
        self.inner: list[str] = stored.get("inner", [])  # in `start`, with records of their own
        self._made = stored.get("made", [])  # by a command, and so they stay a part of `start`

    def admitted(self) -> list[str]:
        """List the worktrees in which the newest prompt is being recorded."""
        return [root for root in self._reached if os.path.exists(admission(self._event, root))]

    def worktree_of(self, path: str) -> str:
        """Find the worktree whose record has a path; nothing where it is in none.

        A linked worktree has its own record. A submodule or nested clone is part of the repository around it.
        """
        outermost = ""
        while path != self.start and not holds_home(path):
            if path in self.inner or (path not in self._made and is_linked_worktree(path)):
                return path
            outermost = path if is_worktree(path) else outermost
            if path == (path := os.path.dirname(path)):
                break
        if path != self.start:
            return outermost
        return (outermost if holds_home(path) else "") or path

    def current(self, folder: str) -> str:
        """Find the worktree of a call that runs in `folder`. It also keeps what is in no worktree."""
        return self.worktree_of(real_path(folder)) or self.start
