"""One conversation on disk: append-only JSON Lines, parsed a turn at a time as it is needed."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.agent.events import MessageAdded, ToolOutput
from oxide_tui.base import stored_json
from oxide_tui.config.folders import open_private
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import is_whole
from oxide_tui.llm.model import Message, TextDelta, ThoughtDelta
from oxide_tui.session.events import ChatCut, ChatRestored, Compacted, Event, ProgressUpdate, TurnStarted
from oxide_tui.session.storage.image_store import ImageStore

FORMAT_VERSION = 1
_HEADER = f'{{"version":{FORMAT_VERSION}}}\n'
_TYPES = {kind.__name__: kind for kind in get_args(Event)}
_STRUCTURE_EVENT = re.compile(
    rb'\n\{"type":"(TurnStarted|Compacted|ChatCut|ChatRestored)"(?:,"turn":"(\w+)")?'
)
_DELTA_BATCH = 200


class _TurnBlock(Struct):
    """A turn and what followed it, as spans of the file until it is first read."""

    turn: str
    spans: list[tuple[int, int]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class SessionTranscript:
    """A conversation's stored events. `scrub` takes provider keys out of each line before it is written."""

    def __init__(self, file: Path, scrub: Callable[[str], str] = str) -> None:
        self.file = file
        self.damaged_lines = 0
        self._images = ImageStore(file)
        self._scrub = scrub
        self._held: TextDelta | ThoughtDelta | None = None
        self._ends_mid_line = False
        self._is_all_stored = True
        self._parsing = threading.Lock()  # the screen and a thread may read the same turn at once
        self._index(self._bytes(0, -1) if file.exists() else b"")

    @property
    def turns(self) -> list[str]:
        """The ids of the turns in the conversation, oldest first."""
        return [block.turn for block in self._blocks[1:]]

    @property
    def live_turns(self) -> list[str]:
        """The turns that no summary stands in for."""
        compaction = self.compaction
        return self.turns[self._position(compaction.through) if compaction else 0 :]

    @property
    def last_cut(self) -> set[str]:
        """The turns that a `ChatRestored` would bring back."""
        return {block.turn for block in self._cuts[-1][1]} if self._cuts else set()

    @property
    def compaction(self) -> Compacted | None:
        """The newest summary whose turns are all still in the conversation."""
        turns = set(self.turns)
        return next((each for each in reversed(self._compactions) if each.through in turns), None)

    def events(self, turn: str) -> list[Event]:
        """Return a turn's events, from its `TurnStarted` up to the next one."""
        return self._parsed(next(block for block in reversed(self._blocks) if block.turn == turn))

    def start_of(self, turn: str) -> TurnStarted | None:
        """Return a turn's `TurnStarted` event, or None if that line is damaged."""
        return next((event for event in self.events(turn) if isinstance(event, TurnStarted)), None)

    def live_events(self) -> list[Event]:
        live = set(self.live_turns)
        return [event for block in self._blocks if block.turn in live for event in self._parsed(block)]

    def events_backwards(self) -> Iterator[Event]:
        for block in reversed(self._blocks):
            yield from reversed(self._parsed(block))

    def append(self, event: Event) -> None:
        if isinstance(event, TextDelta | ThoughtDelta):
            self._hold(event)
        elif not isinstance(event, ToolOutput | ProgressUpdate):
            try:
                self.flush()
            finally:  # on a full disk it is still kept in memory
                self._store(event)
        if isinstance(event, Compacted) and self._is_all_stored and not self.damaged_lines:
            self._index(self._bytes(0, -1))  # which lets go of the older turns' events

    def _hold(self, delta: TextDelta | ThoughtDelta) -> None:
        if self._held and replace(self._held, text=delta.text) != delta:  # of another kind or sender
            self.flush()
        self._held = delta = replace(delta, text=(self._held.text if self._held else "") + delta.text)
        # Never inside a word: a key that is split over two lines could not be scrubbed.
        if len(delta.text) > _DELTA_BATCH and (gap := re.search(r"\s\S*\Z", delta.text)):
            self._held = replace(delta, text=gap[0][1:])
            self._store(replace(delta, text=delta.text[: gap.start() + 1]))

    def flush(self) -> None:
        held, self._held = self._held, None
        if held and held.text:
            self._store(held)

    def _store(self, event: Event) -> None:
        if isinstance(event, TurnStarted | ChatCut | ChatRestored | Compacted):
            self._mark(event)
        if not isinstance(event, ChatCut | ChatRestored):
            self._blocks[-1].events.append(event)
        data = {"type": type(event).__name__, **msgspec.to_builtins(_map_images(event, self._images.put))}
        line = self._scrub(stored_json.to_json(data))
        try:
            with open(self.file, "a", opener=open_private) as out:
                start = _HEADER if out.tell() == 0 else "\n" if self._ends_mid_line else ""
                self._ends_mid_line = True
                out.write(f"{start}{line}\n")
            self._ends_mid_line = False
        except OSError as error:
            self._is_all_stored = False
            raise OxideError(f"Cannot store the conversation in {self.file}: {error.strerror}.") from error

    def _mark(self, event: Event) -> None:
        match event:
            case TurnStarted(turn=turn):
                self._begin(turn)
            case Compacted():
                self._compactions.append(event)
            case ChatCut(turn=turn) if turn in self.turns:
                position = self._position(turn)
                self._cuts.append((position, self._blocks[position:]))
                del self._blocks[position:]
            case ChatRestored() if self._cuts:
                position, blocks = self._cuts.pop()
                self._blocks[position:] = blocks

    def _begin(self, turn: str) -> None:
        self._blocks.append(_TurnBlock(turn))
        self._cuts.clear()

    def _position(self, turn: str) -> int:
        return [block.turn for block in self._blocks].index(turn)

    def _index(self, data: bytes) -> None:
        version = re.match(rb'\{"version":(\d+)\}', data)
        if version and int(version[1]) > FORMAT_VERSION:
            raise OxideError(f"{self.file} was written by a newer oxide. Upgrade oxide to open it.")
        self._blocks = [_TurnBlock("")]
        self._cuts: list[tuple[int, list[_TurnBlock]]] = []
        self._compactions: list[Compacted] = []
        self._ends_mid_line = bool(data) and not data.endswith(b"\n")
        start = version.end() if version else 0
        for landmark in _STRUCTURE_EVENT.finditer(data):
            self._blocks[-1].spans.append((start, landmark.start()))
            start = landmark.start()
            if landmark[1] == b"TurnStarted":
                self._begin((landmark[2] or b"damaged%d" % start).decode())
                continue
            end = data.find(b"\n", landmark.end())
            end = len(data) if end < 0 else end
            for event in self._parse(data[start:end]):
                self._mark(event)
            start = start if landmark[1] == b"Compacted" else end
        self._blocks[-1].spans += [(start, len(data))] if data else []

    def _parsed(self, block: _TurnBlock) -> list[Event]:
        with self._parsing:
            stored = b"".join(self._bytes(start, end - start) for start, end in block.spans)
            block.spans, block.events[:0] = [], self._parse(stored)
        return block.events

    def _parse(self, data: bytes) -> Iterator[Event]:
        for line in filter(bytes.strip, data.split(b"\n")):
            try:
                yield _map_images(_event(json.loads(line)), self._images.get)
            except (ValueError, KeyError, TypeError, RecursionError):
                self.damaged_lines += 1

    def _bytes(self, start: int, length: int) -> bytes:
        try:
            with self.file.open("rb") as source:
                source.seek(start)
                return source.read(length)
        except OSError as error:
            raise OxideError(f"Cannot read the conversation in {self.file}: {error.strerror}.") from error


def _map_images(event: Event, change: Callable[[Message], Message]) -> Event:
    if isinstance(event, MessageAdded) and event.message.get("images"):
        return replace(event, message=change(event.message))
    return event


def _event(record: Any) -> Event:
    event: Event = msgspec.convert(record, _TYPES[record["type"]])
    if isinstance(event, MessageAdded) and not is_whole(event.message):
        raise ValueError("not a whole message")
    return event
