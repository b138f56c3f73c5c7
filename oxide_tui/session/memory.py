"""What the agent is given of the past: the conversation so far, and what changed behind its back."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from oxide_tui.agent.compaction import summary_messages
from oxide_tui.agent.events import AgentSessionOpened, FileSeen, MessageAdded
from oxide_tui.git.views import Reversal
from oxide_tui.llm.model import Message
from oxide_tui.session.events import Event
from oxide_tui.session.transcript import Transcript
from oxide_tui.text import one_line, some

_NAMED_FILES = 30


def live_events(transcript: Transcript) -> list[Event]:
    """The events of the turns that no summary stands in for."""
    compaction = transcript.compaction
    return list(transcript.events_after(compaction.through if compaction else ""))


def messages(transcript: Transcript, events: Iterable[Event]) -> list[Message]:
    compaction = transcript.compaction
    head = summary_messages(compaction.summary) if compaction else []
    return head + [event.message for event in events if isinstance(event, MessageAdded)]


def seen_files(events: Iterable[Event]) -> dict[str, str]:
    return {event.path: event.digest for event in events if isinstance(event, FileSeen)}


def agent_session(transcript: Transcript, agent: str) -> str:
    opened = (event for event in transcript.events_backwards() if isinstance(event, AgentSessionOpened))
    return next((event.id for event in opened if event.agent == agent), "")


def reversal_note(reversal: Reversal) -> str:
    turns = "; ".join(f'"{one_line(turn.prompt, 120)}"' for turn in reversal.turns) or "an earlier commit"
    files = some(reversal.files, _NAMED_FILES)
    if reversal.action == "redo":
        return f"The user redid {turns}, so those changes are back in: {files}."
    done = "reverted changes made for" if reversal.action == "revert" else "undid"
    return (
        f"The user {done} {turns}. Those changes are gone from: {files}. Do not make them again unless asked."
    )


def changed_files_note(workspace: Path, seen: Mapping[str, str]) -> str:
    changed = sorted(path for path, digest in seen.items() if _digest(workspace / path) != digest)
    if not changed:
        return ""
    return f"These files have changed since you last saw them, so read them again: {some(changed, _NAMED_FILES)}."


def _digest(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError:
        return ""
