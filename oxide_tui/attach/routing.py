"""Which worktree an event belongs to, found with no git, and what is passed on to it."""

import os

from oxide_tui.attach.events import Event
from oxide_tui.calls import spool


def facts(event: Event) -> dict[str, object]:
    names = "kind", "agent", "session", "call", "verb", "subject", "request", "failed", "lingers"
    return {name: getattr(event, name) for name in names}


def admission(event: Event, root: str) -> str:
    return spool.admission(root, event.agent, event.session)


def root_of(event: Event, folder: str, *, repository: bool = False) -> str:
    """The worktree around a folder. With none, the folder itself, unless only a `repository` will do."""
    place = folder = os.path.realpath(folder)
    while not any(map(os.path.isfile, (f"{place}/.git/HEAD", f"{place}/.git", admission(event, place)))):
        if place == "/":
            return "" if repository else folder
        place = os.path.dirname(place)
    return place
