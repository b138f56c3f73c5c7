"""Gives the agent the conversation so far, with notes on what has changed since its last turn."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from os.path import relpath
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.agent.built_in.compaction import summary_messages
from oxide_tui.agent.built_in.conversation import drop_results
from oxide_tui.agent.events import AgentSessionOpened, FileSeen, MessageAdded, ResultsDropped
from oxide_tui.agent.files.seen_files import changed_files
from oxide_tui.agent.output_limits import MAX_LINE_LENGTH
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.base.text import fenced, one_line, some
from oxide_tui.config import Settings
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import Diff, DiffSelection, FileDiff, OfTurn
from oxide_tui.git.types.review import ReviewNote
from oxide_tui.git.types.views import ReversalSummary
from oxide_tui.llm.model import Message
from oxide_tui.session.events import Event, NoteForModel, OwnCommand, TurnStarted
from oxide_tui.session.prompting.secret_filters import readable_diff
from oxide_tui.session.storage.ledger import SessionLedger
from oxide_tui.session.storage.transcript import SessionTranscript

_NAMED_FILES = 30
_QUOTED_CHARACTERS = 6000  # in one review's notes; each still has its place and its comment
_SHOWN_REVERTS, _SHOWN_LINES = 5, 60


async def add_history(
    request: TurnRequest, ledger: SessionLedger, git: GitContext, settings: Settings
) -> TurnRequest:
    transcript = ledger.transcript
    events = await asyncio.to_thread(transcript.live_events)
    seen = {event.path: event for event in events if isinstance(event, FileSeen) and not event.sender}
    notes, last_told = _pending_notes(transcript)
    for reversal in await git.reversals_since(last_told) if last_told else ():
        # A turn that was rewound out of the chat is unknown to the model.
        own = {turn.id for turn in reversal.turns if turn.kind == "turn" and turn.session == ledger.info.id}
        cut = [turn.id in own and turn.id not in transcript.turns for turn in reversal.turns]
        if not (cut and all(cut)):
            notes.append(reversal_note(reversal) + await _reverted_lines(reversal, git, settings))
    if changed := await asyncio.to_thread(changed_files, git.location.workspace, seen.values()):
        names = some(sorted(changed), _NAMED_FILES)
        notes.append(f"These files have changed since you last saw them, so read them again: {names}.")
    return replace(
        request,
        notes=tuple(notes),
        history=model_messages(transcript, events),
        seen=seen,
        agent_session=_agent_session(transcript, settings.agent) if settings.agent else "",
    )


def model_messages(transcript: SessionTranscript, events: Iterable[Event]) -> list[Message]:
    compaction = transcript.compaction
    history = summary_messages(compaction.summary) if compaction else []
    for event in events:
        match event:
            case MessageAdded(sender=""):
                history.append(event.message)
            case ResultsDropped(sender=""):
                drop_results(history, event.kept)
    return history


def dropped_note(picks: Sequence[DiffSelection]) -> str:
    whole = [pick.path for pick in picks if not pick.hunks]
    parts = [f"all your changes to {some(whole, _NAMED_FILES)}"] if whole else []
    for pick in picks:
        for hunk in pick.hunks:
            lines = "\n".join(line[:200] for line in hunk.lines[:40])
            parts.append(f"this hunk of {pick.path}:\n{lines}")
    return "At review the user dropped, and so removed from the files, " + "\nand ".join(parts)


async def take_review_notes(ledger: SessionLedger, git: GitContext, settings: Settings) -> None:
    """Move what the user said in review into the transcript, where it waits until the agent is reached."""
    if notes := await git.review.hand_over_notes():
        root, folder = git.location.root, git.location.workspace
        ledger.emit(NoteForModel(await asyncio.to_thread(review_note, notes, root, folder, settings)))


def review_note(notes: Sequence[ReviewNote], root: Path, folder: Path, settings: Settings) -> str:
    """Return the user's comments and rejections as a message for an agent that works in `folder`. Blocks."""
    quotes = Diff(tuple(FileDiff(note.path, "modified", note.path, hunks=(note.hunk,)) for note in notes))
    readable = {file.path for file in readable_diff(quotes, root, settings).files if file.hunks}
    advice = " What they rejected is gone from the files. Do not make those changes again unless asked."
    parts = ["The user has reviewed the changes so far." + advice * any(note.rejection for note in notes)]
    room = _QUOTED_CHARACTERS
    for note in notes:
        hunk, place = note.hunk, relpath(root / note.path, folder)
        if hunk.lines:
            place += f":{hunk.new_start}" + f"-{hunk.new_start + hunk.new_count - 1}" * (hunk.new_count > 1)
        place += f" ({note.about})" * bool(note.about)
        said = f"{'Rejected' if note.rejection else 'Comment'} at {place}" + (
            f": {note.text}" if note.text else "."
        )
        quote = "".join(f"{line}\n" for line in hunk.lines)
        if note.path in readable and 0 < len(quote) <= room:
            said, room = f"{said}\n{fenced(quote, 'diff')}", room - len(quote)
        parts.append(said)
    return "\n\n".join(parts)


def _pending_notes(transcript: SessionTranscript) -> tuple[list[str], float]:
    """Return the notes since the last turn whose prompt reached the agent, and when that turn began."""
    notes: list[str] = []
    reached = False
    for event in transcript.events_backwards():
        if isinstance(event, NoteForModel):
            notes.insert(0, event.text)
        elif isinstance(event, OwnCommand):
            shown = fenced(f"$ {event.line}\n{event.output}".rstrip() + "\n", "console")
            notes.insert(0, f"The user ran this command, which ended with status {event.status}:\n{shown}")
        elif isinstance(event, MessageAdded):
            reached = True
        elif isinstance(event, TurnStarted) and reached:
            return notes, event.time
    return notes, 0


def _agent_session(transcript: SessionTranscript, agent: str) -> str:
    opened = (event for event in transcript.events_backwards() if isinstance(event, AgentSessionOpened))
    return next((event.id for event in opened if event.agent == agent), "")


def reversal_note(reversal: ReversalSummary) -> str:
    turns = "; ".join(f'"{one_line(turn.prompt, 120)}"' for turn in reversal.turns) or "an earlier commit"
    files = some(reversal.files, _NAMED_FILES)
    if reversal.action == "redo":
        return f"The user redid {turns}, so those changes are back in: {files}."
    if reversal.action == "revert":  # it may be of one hunk, one file or one edit
        return (
            f"The user reverted changes made for {turns}, in: {files}. Do not make those again unless asked. "
            "Whatever was not reverted still stands."
        )
    return (
        f"The user undid {turns}. Those changes are gone from: {files}. Do not make them again unless asked."
    )


async def _reverted_lines(reversal: ReversalSummary, git: GitContext, settings: Settings) -> str:
    """Return the diffs of the reverts, so that the model knows which of its changes have gone."""
    if reversal.action != "revert":
        return ""
    shown = ""
    for revert in reversal.operations[-_SHOWN_REVERTS:]:
        with suppress(OxideError):  # its snapshots may have been pruned
            whole = await asyncio.to_thread(
                readable_diff, await git.diff(OfTurn(revert)), git.location.root, settings
            )
            diff = whole.shortened(_SHOWN_LINES, MAX_LINE_LENGTH)
            shown += diff.text() + f"{diff.note}\n" * bool(diff.note)
    return f" The revert made this change:\n{fenced(shown, 'diff')}" if shown else ""
