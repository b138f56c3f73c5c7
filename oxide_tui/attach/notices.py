"""What the agent's own app tells the user: that a session is recorded, and what is not covered."""

import os

from oxide_tui.attach.adapter import AgentAdapter
from oxide_tui.attach.events import Event
from oxide_tui.attach.routing import SessionMap, session_file
from oxide_tui.calls import spool
from oxide_tui.places import touch


def due(adapter: AgentAdapter, event: Event, miss: str = "") -> str:
    """Return what there is to say now and has not been said. `miss` is why this event was not recorded."""
    if event.kind not in adapter.shows_notices_at:
        return ""
    notices = []
    if event.kind == adapter.shows_notices_at[0] and not miss:
        notices.append(_greeting(adapter, event))
    roots = SessionMap(event).admitted()
    if miss := miss or next(filter(None, (spool.missed_since(root, event.time) for root in roots)), ""):
        notices.append(f"oxide could not record this step, so undo may leave it: {miss.rstrip('.')}.")
    warnings = [f"oxide: {line}" for root in roots for line in spool.take_warnings(root, event.session)]
    return "\n".join((*_unsaid(event, notices), *dict.fromkeys(warnings)))


def held_note(event: Event, note: str, *, hand_over: bool) -> str:
    """Keep a note for the model until the event with which its agent takes one."""
    file = f"{session_file(event)}.note"
    if note:
        spool.add_lines(file, [note])
    return "\n".join(spool.take_lines(file)) if hand_over else ""


def _greeting(adapter: AgentAdapter, event: Event) -> str:
    # At its start, a session's file is written only where the settings let it be recorded.
    if os.path.exists(session_file(event)) if event.kind == "start" else SessionMap(event).admitted():
        return f"oxide is recording this session. {adapter.typed_as} undo takes back the last prompt."
    return "oxide is not recording this session, because attach.record is false here."


def _unsaid(event: Event, notices: list[str]) -> list[str]:
    """Pick those that are new to this session, or for a failure new to this prompt."""
    if not notices:
        return []
    file, cause = f"{session_file(event)}.told", "" if event.kind in ("start", "prompt") else event.prompt_id
    try:
        touch(file)
        with open(file, "r+", encoding="utf-8", errors="replace") as told:
            earlier = told.read()
            notices = [notice for notice in notices if f"{cause} {notice}\n" not in earlier]
            told.writelines(f"{cause} {notice}\n" for notice in notices)
    except OSError:
        pass  # better said twice than never
    return notices
