"""A diff laid out as rows, for one width."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from rich.cells import cell_len

from oxide_tui.base.text import visible
from oxide_tui.git.types.patch import Diff, FileDiff, Hunk
from oxide_tui.ui.diff.words import ABSENT, pair_up
from oxide_tui.ui.widgets.cells import fold

PART = 1000  # A longer line takes several rows, so that no row is costly to draw.
NARROWEST_SPLIT = 48
_RUN = re.compile(r"( *)(-*)(\\?)(\+*)(\\?)")
_BOTH_NUMBERS_FROM = 104  # columns; with fewer, the second number would make ordinary code wrap


class DiffRowKind(IntEnum):
    GAP = 0
    CAPTION = 1
    FOOTNOTE = 2
    FILE = 3
    NOTE = 4
    HUNK = 5
    NO_NEWLINE = 6
    CONTEXT = 7
    REMOVED = 8
    ADDED = 9
    PAIR = 10  # a removed and an added line side by side; either may be absent


class DiffRow(NamedTuple):
    kind: int
    file: int
    hunk: int = ABSENT
    # Indexes into the hunk's lines. A REMOVED or ADDED row has its counterpart's too, if there is one.
    old: int = ABSENT
    new: int = ABSENT
    # Where a side has no line, its number is that of the next one.
    old_number: int = ABSENT
    new_number: int = ABSENT
    part: int = 0

    @property
    def is_code(self) -> bool:
        return self.kind >= DiffRowKind.CONTEXT

    @property
    def is_change(self) -> bool:
        return self.kind > DiffRowKind.CONTEXT

    @property
    def lines(self) -> tuple[int, ...]:
        """The indexes of the hunk's lines that this row shows."""
        if self.kind == DiffRowKind.PAIR:
            return tuple(line for line in (self.old, self.new) if line != ABSENT)
        return (self.old if self.kind == DiffRowKind.REMOVED else self.new,) if self.is_code else ()

    @property
    def is_old_only(self) -> bool:
        return self.kind == DiffRowKind.REMOVED or (self.kind == DiffRowKind.PAIR and self.new == ABSENT)


class RowAnchor(NamedTuple):
    """A row, in terms that outlast a change to the diff or its layout."""

    path: str
    order: int
    offset: int
    file: int = 0  # its number, which tells apart several files of one path


_FIELDS = len(DiffRow._fields)


def shown(line: str, part: int = 0) -> str:
    """A hunk's line as it is drawn: no sign, tab, line end or control character."""
    text = line[1 + part * PART : 1 + (part + 1) * PART]
    if len(line) <= 1 + (part + 1) * PART:
        text = text.removesuffix("\r")
    return text if text.isprintable() else visible(text).expandtabs(4)


def hanging_indent(text: str, width: int) -> int:
    """The indent of a wrapped line's later lines."""
    return min(len(text) - len(text.lstrip(" ")) + 2, width // 3)


class DiffLayout:
    """A diff's rows at one width. They are kept in arrays: 100,000 objects would stall garbage collection."""

    def __init__(
        self,
        diff: Diff,
        width: int,
        *,
        split: bool = False,
        caption: str = "",
        every_hunk: bool = False,
        wrap: bool = True,
    ) -> None:
        self.diff = diff
        self.width = width
        self.split = split and width >= NARROWEST_SPLIT
        self.caption = caption
        self.wrap = wrap
        self.longest_line = 0  # in cells, among the lines that do not fit
        self.tops = array("i", [0])
        self.file_rows = array("i")
        self.hunk_rows = array("i")  # each hunk's first row
        self.change_rows = array("i")  # and its first change
        self._every_hunk = every_hunk
        self._rows = array("i")
        last = (file.hunks[-1] for file in diff.files if file.hunks)
        highest = max((max(h.old_start + h.old_count, h.new_start + h.new_count) for h in last), default=0)
        self.digits = max(2, len(str(highest)))
        self.both_numbers = width >= _BOTH_NUMBERS_FROM and not self.split
        self.side_width = (width - 1) // 2 if self.split else width - 1
        gutter = (self.digits + 1) * (1 + self.both_numbers) + 2
        self.code_width = max(4, self.side_width - gutter - self.split)
        self.prose_width = max(4, width - 2)

    def __len__(self) -> int:
        return len(self.tops) - 1

    def __getitem__(self, index: int) -> DiffRow:
        return DiffRow._make(self._rows[index * _FIELDS : (index + 1) * _FIELDS])

    def file(self, row: DiffRow) -> FileDiff:
        return self.diff.files[row.file]

    def hunk(self, row: DiffRow) -> Hunk:
        return self.diff.files[row.file].hunks[row.hunk]

    def code(self, row: DiffRow, line: int) -> str:
        """What `row` shows of one of its lines. A carriage return shows where it is part of the change."""
        lines = self.hunk(row).lines
        text, other = shown(lines[line], row.part), row.old + row.new - line
        if lines[line].endswith("\r") and other != ABSENT and not lines[other].endswith("\r"):
            return text + "␍" * (len(lines[line]) <= 1 + (row.part + 1) * PART)
        return text

    def prose(self, row: DiffRow) -> str:
        if row.kind == DiffRowKind.CAPTION:
            return self.caption
        if row.kind == DiffRowKind.NO_NEWLINE:
            was = self.hunk(row).lines[row.old].startswith("-")
            return "The old file had no final newline" if was else "No final newline"
        note = (
            self.diff.note if row.kind == DiffRowKind.FOOTNOTE else self.file(row).note or "No lines to show."
        )
        return " ".join(visible(note).split())

    def build(self) -> Iterator[DiffRow]:
        """Lay out one row at each step, so that the caller can pause or stop."""
        for row in self._all_rows():
            longest = max(map(len, lines := self._lines(row)), default=0)
            if lines and longest <= self.code_width and all(map(_is_plain, lines)):
                yield self._add(row, 1)  # most rows, at a fraction of the cost
                continue
            for part in range(max(0, longest - 2) // PART + 1):
                row = row._replace(part=part) if part else row
                yield self._add(row, self._height(row))

    def _lines(self, row: DiffRow) -> list[str]:
        return [self.hunk(row).lines[line] for line in row.lines]

    def _add(self, row: DiffRow, height: int) -> DiffRow:
        self._rows.extend(row)
        self.tops.append(self.tops[-1] + height)
        return row

    def place_of(self, index: int) -> RowAnchor:
        row = self[index]
        if row.kind == DiffRowKind.CAPTION or row.file >= len(self.file_rows):
            return RowAnchor("", 0, 0)
        span = self._span(row.file)
        index = max(span[0], min(index, span[-1]))
        order = self._order(index)
        offset = index - span[bisect_left(span, order, key=self._order)]
        return RowAnchor(self.file(row).path, order, offset, row.file)

    def find(self, place: RowAnchor) -> int | None:
        if not (span := self._span_of(place.path, place.file)):
            return None
        first = bisect_left(span, place.order, key=self._order)
        last = bisect_right(span, place.order, key=self._order) - 1
        return span[min(first + place.offset, max(first, last), len(span) - 1)]

    def find_line(self, path: str, number: int) -> int | None:
        """Find the first row at a line of the new file."""
        if not (span := self._span_of(path)):
            return None
        return span[min(bisect_left(span, number, key=lambda index: self[index].new_number), len(span) - 1)]

    def _span_of(self, path: str, near: int = 0) -> range:
        numbers = [at for at, file in enumerate(self.diff.files[: len(self.file_rows)]) if file.path == path]
        return self._span(min(numbers, key=lambda at: abs(at - near))) if numbers else range(0)

    def _span(self, file: int) -> range:
        """Return a file's rows, without the gap or footnote after them."""
        if file + 1 < len(self.file_rows):
            return range(self.file_rows[file], self.file_rows[file + 1] - 1)
        return range(self.file_rows[file], len(self) - 2 * (self[len(self) - 1].kind == DiffRowKind.FOOTNOTE))

    def _order(self, index: int) -> int:
        # By the old side, which stays put while the files are being edited.
        row = self[index]
        return 2 * row.old_number - (row.kind == DiffRowKind.ADDED or not row.is_code or row.old == ABSENT)

    def _height(self, row: DiffRow) -> int:
        if row.is_code:
            texts = [self.code(row, line) for line in row.lines]
            self.longest_line = max(self.longest_line, *map(cell_len, texts))
            if not self.wrap:
                return 1
            return max(
                len(fold(text, self.code_width, hanging_indent(text, self.code_width))) for text in texts
            )
        if row.kind in (DiffRowKind.GAP, DiffRowKind.FILE, DiffRowKind.HUNK):
            return 1
        return len(fold(self.prose(row), self.prose_width))

    def _all_rows(self) -> Iterator[DiffRow]:
        if self.caption:
            yield DiffRow(DiffRowKind.CAPTION, 0)
        for number, file in enumerate(self.diff.files):
            if len(self):
                yield DiffRow(DiffRowKind.GAP, number)
            self.file_rows.append(len(self))
            yield DiffRow(DiffRowKind.FILE, number)
            if file.note or not file.hunks:
                yield DiffRow(DiffRowKind.NOTE, number)
            for position, hunk in enumerate(file.hunks):
                start, changed = len(self), False
                for row in self._hunk_rows(number, position, hunk):
                    if not changed and row.is_change:
                        changed = True
                        self.hunk_rows.append(start)
                        self.change_rows.append(len(self))
                    yield row
                if not hunk.lines:  # its heading is all that there is to stop at
                    self.hunk_rows.append(start)
                    self.change_rows.append(start)
        if self.diff.note and self.diff.files:
            yield DiffRow(DiffRowKind.GAP, len(self.diff.files) - 1)
            yield DiffRow(DiffRowKind.FOOTNOTE, len(self.diff.files) - 1)

    def _hunk_rows(self, file: int, position: int, hunk: Hunk) -> Iterator[DiffRow]:
        # An empty side is numbered by the line before it.
        old, new = hunk.old_start + (not hunk.old_count), hunk.new_start + (not hunk.new_count)
        if position or new > 1 or self._every_hunk:
            yield DiffRow(DiffRowKind.HUNK, file, position, ABSENT, ABSENT, old, new)
        for kind, left, right in self._arranged(hunk.lines):
            yield DiffRow(kind, file, position, left, right, old, new)
            if kind != DiffRowKind.NO_NEWLINE:
                old += kind != DiffRowKind.ADDED and left != ABSENT
                new += kind != DiffRowKind.REMOVED and right != ABSENT

    def _arranged(self, lines: tuple[str, ...]) -> Iterator[tuple[DiffRowKind, int, int]]:
        # By a pattern over the lines' signs, since a loop over one long run could not pause.
        for run in _RUN.finditer("".join(map(itemgetter(0), lines))):
            context, removed, old_remark, added, new_remark = (range(*run.span(n)) for n in range(1, 6))
            yield from ((DiffRowKind.CONTEXT, index, index) for index in context)
            yield from self._changes(lines, removed, added)
            yield from ((DiffRowKind.NO_NEWLINE, remark - 1, ABSENT) for remark in (*old_remark, *new_remark))

    def _changes(
        self, lines: tuple[str, ...], removed: range, added: range
    ) -> Iterator[tuple[DiffRowKind, int, int]]:
        if self.split:
            yield from ((DiffRowKind.PAIR, *pair) for pair in pair_up(lines, removed, added))
            return
        for side, (kind, run) in enumerate(((DiffRowKind.REMOVED, removed), (DiffRowKind.ADDED, added))):
            pairs = (pair for pair in pair_up(lines, removed, added) if pair[side] != ABSENT)
            yield from ((kind, *pair) for pair in islice(pairs, len(run)))


def _is_plain(line: str) -> bool:
    return line.isascii() and line.isprintable()
