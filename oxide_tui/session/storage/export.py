"""A conversation as Markdown."""

from collections.abc import Iterable, Sequence

from oxide_tui.agent.events import Notice, ToolStarted
from oxide_tui.base.text import backticks, count, fenced, one_line, visible
from oxide_tui.llm.model import Retrying, TextDelta
from oxide_tui.session.events import (
    CommitOutcome,
    Event,
    FilesChanged,
    Landed,
    OwnCommand,
    Steered,
    TurnEnded,
    TurnStarted,
)
from oxide_tui.session.storage.transcript import SessionTranscript


def as_markdown(transcript: SessionTranscript, turns: Sequence[str], *, diffs: bool) -> str:
    events = [list(transcript.events(turn)) for turn in turns]
    if transcript.damaged_lines:
        events.append(
            [Notice(f"Skipped {count(transcript.damaged_lines, 'damaged line')} of the transcript.")]
        )
    return events_as_markdown(events, diffs=diffs)


def events_as_markdown(turns: Iterable[Iterable[Event]], *, diffs: bool) -> str:
    paragraphs = (paragraph for events in turns for paragraph in _paragraphs(events, diffs))
    return visible("\n\n".join(filter(None, paragraphs))) + "\n"


def _paragraphs(events: Iterable[Event], diffs: bool) -> Iterable[str]:
    reply = ""
    for event in events:
        if isinstance(event, TextDelta | Retrying):
            reply = reply + event.text if isinstance(event, TextDelta) else ""
        elif paragraph := _paragraph(event, diffs):
            yield from (reply.strip(), paragraph)
            reply = ""
    yield reply.strip()


def _paragraph(event: Event, diffs: bool) -> str:
    match event:
        case TurnStarted(turn=turn, prompt=prompt, model=model):
            return f"## Turn {turn} · {model}\n\n{_quoted(prompt)}"
        case Steered(text=text):
            return _quoted(text)
        case ToolStarted(verb=verb, subject=subject):
            fence = backticks(subject, 1)
            return f"- {verb} {fence} {one_line(subject, 200)} {fence}"
        case FilesChanged(diff=diff) if diffs:
            return f"{fenced(diff.text(), 'diff')}\n{diff.note}".rstrip()
        case OwnCommand(line=line, output=output):
            return fenced(f"$ {line}\n{output}".rstrip() + "\n", "console")
        case Notice(text=text):
            return f"*{text}*"
        case Landed(outcome=outcome):
            return _outcome(outcome)
        case TurnEnded(outcome=outcome, error=error):
            return f"{error} {_outcome(outcome)}".strip()
    return ""


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def _outcome(outcome: CommitOutcome) -> str:
    return f"**Committed** `{outcome.commit[:7]}` {outcome.subject}" if outcome.commit else outcome.reason
