"""What a hook does with an event."""

from oxide_tui.attach.events import Event


def record(event: Event) -> str:
    """Journal `event`, and return a note for the agent, if there is one."""
    return ""


def missed(agent: str, event: Event | None, reason: str) -> None:
    """Leave word that an event was not recorded. After a timeout this runs in a thread, beside `record`."""
