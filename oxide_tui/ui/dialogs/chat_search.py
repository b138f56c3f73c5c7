"""Searching the whole chat, including the turns that are not on the screen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from oxide_tui.agent.events import Notice, ToolFinished, ToolStarted
from oxide_tui.base.text import one_line
from oxide_tui.llm.model import TextDelta
from oxide_tui.session.attached_feed import AttachedAgentFeed
from oxide_tui.session.events import Event, OwnCommand, Steered, TurnStarted
from oxide_tui.session.storage.transcript import SessionTranscript
from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog

_LEAD_CHARACTERS = 24


class ChatMatch(NamedTuple):
    turn: str
    words: str = ""  # what was searched for


def lines_of(chat: SessionTranscript | AttachedAgentFeed) -> list[PickerChoice[ChatMatch]]:
    """Return every line of the chat, with the newest turn first. This reads the whole transcript."""
    found = []
    for turn in reversed(chat.turns):
        events = list(chat.events(turn))
        prompt = next(
            (one_line(each.prompt[:200], 24) for each in events if isinstance(each, TurnStarted)), ""
        )
        lines = dict.fromkeys(line.strip() for text in _texts(events) for line in text.splitlines())
        found += [PickerChoice(ChatMatch(turn), line, "", prompt) for line in lines if line]
    return found


def _texts(events: Iterable[Event]) -> Iterator[str]:
    for is_reply, run in groupby(events, key=lambda event: isinstance(event, TextDelta)):
        texts = list(map(_text_of, run))
        yield from ["".join(texts)] if is_reply else texts


def _text_of(event: Event) -> str:
    match event:
        case TurnStarted(prompt=text) | Steered(text=text) | TextDelta(text=text) | Notice(text=text):
            return text
        case ToolStarted():
            return f"{event.verb} {event.subject}"
        case ToolFinished():
            return event.output
        case OwnCommand():
            return f"$ {event.line}\n{event.output}"
    return ""


class ChatSearch(PickerDialog[ChatMatch]):
    def __init__(self, lines: Sequence[PickerChoice[ChatMatch]], words: str) -> None:
        super().__init__("Search the chat", "Go to it", lines, "Prompt", words)

    def matching(self, text: str) -> list[PickerChoice[ChatMatch]]:
        wanted, found = text.casefold(), []
        for choice in self.choices:
            if (at := choice.label.casefold().find(wanted)) >= 0:
                start = max(0, at - _LEAD_CHARACTERS)
                excerpt = "…" * bool(start) + one_line(choice.label[start : start + 300], 200)
                found.append(replace(choice, value=ChatMatch(choice.value.turn, text), label=excerpt))
        return found
