"""What a hook does with an event. A file tool's only goes to the spool, and so loads nothing heavy."""

import os

from oxide_tui.attach.events import HookEvent
from oxide_tui.attach.routing import SessionMap, admission, facts
from oxide_tui.calls import spool
from oxide_tui.calls.spelling import real_path


def record(event: HookEvent) -> str:
    """Record an event, and return a note for the agent if there is one."""
    if event.kind in ("asked", "subagent", "batch"):
        files = _by_root(event) if event.kind == "batch" else {}
        for root in SessionMap(event).admitted():
            spool.put(root, facts(event) | {"request": None}, files.get(root, ()))
        return ""
    if inside := next((path for path in event.paths or () if "/.git/" in path), ""):
        # A hook or the config is part of git's state, which only the scans around a command compare.
        event.paths, event.request, event.workdir = None, None, inside.rpartition("/.git/")[0]
    if event.paths is None:
        from oxide_tui.attach import resident

        if (note := resident.ask(event)) is not None:
            return note
        from oxide_tui.attach import sessions

        return sessions.record(event)
    for root, paths in _by_root(event).items():
        if not os.path.exists(admission(event, root)):
            from oxide_tui.attach import sessions

            if not sessions.admit(event, root):
                continue
        spool.put(root, facts(event), paths)
    return ""


def _by_root(event: HookEvent) -> dict[str, list[str]]:
    """Sort a file tool's paths by worktree. One that is in none goes with the agent's own."""
    session, found = SessionMap(event), dict[str, list[str]]()
    for file in map(real_path, event.paths or ()):
        root = session.worktree_of(os.path.dirname(file)) or session.current(event.folder)
        if {".git", ".jj"}.isdisjoint((path := file.removeprefix(f"{root}/")).split("/")):
            found.setdefault(root, []).extend(_with_folders(path))
    return found


def missed(agent: str, event: HookEvent | None, reason: str) -> None:
    """Leave word that an event was not recorded. After a timeout this runs in a thread, beside `record`."""
    event = event or HookEvent("", agent, "", os.getcwd())
    spool.miss(SessionMap(event).current(event.folder), agent, reason)


def _with_folders(path: str) -> list[str]:
    """Put the folders above a path before it, since a tool makes those that are missing."""
    return [*_with_folders(os.path.dirname(path)), path] if path.strip("/") else []
