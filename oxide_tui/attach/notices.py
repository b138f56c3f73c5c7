"""What the agent's own app tells the user: that a session is recorded, and what is not covered."""

import os

from oxide_tui.attach.adapter import AgentAdapter
from oxide_tui.attach.events import HookEvent
from oxide_tui.attach.routing import SessionMap, session_file
from oxide_tui.base.places import touch
from oxide_tui.calls import spool


def due(adapter: AgentAdapter, event: HookEvent, miss: str = "") -> str:
    """Return what there is to say now and has not been said. `miss` is why this event was not recorded.

    What this kind of event cannot show waits for the next that can.
    """
    if not adapter.shows_notices_at:
        return ""
    roots, notices = SessionMap(event).admitted(), []
    if event.kind == adapter.shows_notices_at[0] and not miss:
        notices += _unsaid(event, _greeting(adapter, event, roots))
    if miss := miss or next(filter(None, (spool.missed_since(root, event.time) for root in roots)), ""):
        failure = f"oxide could not record this step, so undo may leave it: {miss.rstrip('.')}."
        notices += _unsaid(event, failure, event.prompt_id)
    notices += (f"oxide: {line}" for root in roots for line in spool.take_warnings(root, event.session))
    file = f"{session_file(event)}.notices"
    if event.kind in adapter.shows_notices_at:
        return "\n".join(dict.fromkeys((*spool.take_lines(file), *notices)))
    if notices:
        spool.add_lines(file, notices)
    return ""


def held_note(event: HookEvent, note: str, *, hand_over: bool) -> str:
    """Keep a note for the model until the event with which its agent takes one."""
    file = f"{session_file(event)}.note"
    if note:
        spool.add_lines(file, [note])
    return "\n".join(spool.take_lines(file)) if hand_over else ""


def _greeting(adapter: AgentAdapter, event: HookEvent, roots: list[str]) -> str:
    # At its start, a session's file is written only where the settings let it be recorded.
    if os.path.exists(session_file(event)) if event.kind == "start" else roots:
        return f"oxide is recording this session. {adapter.typed_as} undo takes back the last prompt."
    return "oxide is not recording this session. `oxide doctor` says why."


def _unsaid(event: HookEvent, notice: str, prompt: str = "") -> list[str]:
    """Return the notice if it is new to this session, or to one of its prompts."""
    file, line = f"{session_file(event)}.told", f"{prompt} {notice}\n"
    try:
        touch(file)
        with open(file, "r+", encoding="utf-8", errors="replace") as told:
            if line in told.read():
                return []
            told.write(line)
    except OSError:
        pass  # better said twice than never
    return [notice]
