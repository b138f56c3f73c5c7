"""Which worktree an event belongs to, found with no git, and what is passed on to it."""

import json
import os

from oxide_tui.attach.events import Event
from oxide_tui.calls import spool
from oxide_tui.calls.requests import digest
from oxide_tui.places import state_folder


def facts(event: Event) -> dict[str, object]:
    """Pick what the record needs of an event: the fields of `git.types.attached.SpooledEvent`."""
    return {
        name: value for name, value in vars(event).items() if name not in ("folder", "paths", "hook_parent")
    }


def session_file(event: Event) -> str:
    return f"{state_folder()}/attached/sessions/{event.agent}-{digest(event.session)}.json"


def reached_roots(event: Event) -> list[str]:
    """List the worktrees in which the session's newest prompt is being recorded."""
    try:
        with open(session_file(event), "rb") as file:
            return [root for root in json.load(file)["roots"] if os.path.exists(admission(event, root))]
    except (OSError, ValueError, LookupError, TypeError):
        return []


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
