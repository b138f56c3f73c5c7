"""What a hook does with an event. A file tool's only goes to the spool, and so loads nothing heavy."""

import os

from oxide_tui.attach.events import Event
from oxide_tui.attach.routing import admission, facts, root_of
from oxide_tui.calls import spool


def record(event: Event) -> str:
    """Returns a note for the agent, if there is one."""
    if event.paths is None:
        from oxide_tui.attach import resident

        if (note := resident.ask(event)) is not None:
            return note
        from oxide_tui.attach import sessions

        return sessions.record(event)
    own, found = root_of(event, event.folder), dict[str, list[str]]()
    for file in map(os.path.realpath, event.paths):
        root = own if file.startswith(f"{own}/") else root_of(event, os.path.dirname(file), repository=True)
        if root and ".git" not in (path := os.path.relpath(file, root)).split("/"):
            found.setdefault(root, []).extend(_with_folders(path))
    for root, paths in found.items():
        if not os.path.exists(admission(event, root)):
            from oxide_tui.attach import sessions

            if not sessions.admit(event, root):
                continue
        spool.put(root, facts(event), paths)
    return ""


def missed(agent: str, event: Event | None, reason: str) -> None:
    """Leave word that an event was not recorded. After a timeout this runs in a thread, beside `record`."""
    event = event or Event("", agent, "", os.getcwd())
    spool.miss(root_of(event, event.folder), agent, reason)


def _with_folders(path: str) -> list[str]:
    """A tool makes those that are missing."""
    return [*_with_folders(os.path.dirname(path)), path] if path else []
