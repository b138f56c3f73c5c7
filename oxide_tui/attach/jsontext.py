"""Changes to a JSON file that leave every other byte of it alone, comments included."""

import json
import re
from typing import Any

from msgspec import Struct

Place = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _JsonMember(Struct, frozen=True):
    key: str | int
    start: int
    value: int  # where the value starts: in an object, after the key
    end: int


class JsonText:
    """Raises ValueError for text that is not JSON."""

    def __init__(self, text: str, *, comments: bool) -> None:
        self.text, self._comments = text, comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', self._bare(), re.MULTILINE)
        self._step = indented[1] if indented else "  "
        self.data()

    def data(self) -> Any:
        return json.loads(self._bare())

    def add(self, place: Place, value: object, key: str | None = None) -> None:
        """Put `value` last in the array at `place`, or under `key` in the object there."""
        bare, box = self._bare(), self._find(place)
        entries = self._entries(box)
        margin = self._margin(entries[-1].start) if entries else self._margin(box.start) + self._step
        inline = bool(entries) and "\n" not in bare[box.value : entries[0].start]
        written = ("" if key is None else f"{json.dumps(key)}: ") + self._written(value, margin, inline)
        inside = self.text[: box.end - 1]
        # After any comment that follows the last entry, and so on a line of its own.
        end = entries[-1].end if inline else len(inside.rstrip())
        written = (" " if inline else self._newline + margin) + written
        if not entries and "\n" not in inside[end:]:
            written += self._newline + self._margin(box.start)
        self._splice(end, end, written)
        if entries:
            self._splice(entries[-1].end, entries[-1].end, ",")

    def replace(self, place: Place, value: object) -> None:
        entry = self._find(place)
        inline = "\n" not in self.text[entry.value : entry.end]
        self._splice(entry.value, entry.end, self._written(value, self._margin(entry.start), inline))

    def remove(self, place: Place) -> None:
        bare, entry, box = self._bare(), self._find(place), self._find(place[:-1])
        entries = self._entries(box)
        start = len(self.text[: entry.start].rstrip())
        if entry != entries[-1]:
            comma = bare.index(",", entry.end)
            self._splice(comma, comma + 1, "")
            if (
                "\n" not in bare[entry.end : entries[entries.index(entry) + 1].start]
                and bare[start - 1] == " "
            ):
                start = entry.start  # or the next entry would join the comment above
        self._splice(start, entry.end, "")
        if entry == entries[-1] and len(entries) > 1:
            comma = bare.index(",", entries[-2].end)
            self._splice(comma, comma + 1, "")
        if self.is_blank(place[:-1]):
            box = self._find(place[:-1])
            self._splice(box.value + 1, box.end - 1, "")

    def is_blank(self, place: Place) -> bool:
        """Whether the array or object there holds nothing, not even a comment."""
        box = self._find(place)
        return not self.text[box.value + 1 : box.end - 1].strip()

    def _bare(self) -> str:
        """The text with spaces for its BOM and comments, so that offsets agree."""
        text = re.sub("^\ufeff", " ", self.text)
        if not self._comments:
            return text
        return _STRING_OR_COMMENT.sub(
            lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text
        )

    def _find(self, place: Place) -> _JsonMember:
        bare = self._bare()
        start = len(bare) - len(bare.lstrip())
        entry = _JsonMember("", start, start, len(bare.rstrip()))
        for key in place:
            entry = {each.key: each for each in self._entries(entry)}[key]
        return entry

    def _entries(self, box: _JsonMember) -> list[_JsonMember]:
        bare = self._bare()

        def past_gap(offset: int) -> int:
            gap = _GAP.match(bare, offset)
            return gap.end() if gap else offset

        entries: list[_JsonMember] = []
        end = box.value + 1
        while (start := past_gap(end)) < box.end - 1:
            key, value = len(entries), start
            if bare[box.value] == "{":
                key, end = _DECODER.raw_decode(bare, start)
                value = past_gap(end)
            _, end = _DECODER.raw_decode(bare, value)
            entries.append(_JsonMember(key, start, value, end))
        return entries

    def _margin(self, offset: int) -> str:
        line = self.text[:offset].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _written(self, value: object, margin: str, inline: bool) -> str:
        return json.dumps(value, indent=None if inline else self._step).replace("\n", self._newline + margin)

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
