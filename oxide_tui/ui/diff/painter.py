"""Drawing the rows of a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from oxide_tui.base.text import one_line, visible_name
from oxide_tui.git.types.patch import FileDiff
from oxide_tui.ui.diff.sheet import DiffLayout, DiffRow, DiffRowKind, hanging_indent, shown
from oxide_tui.ui.diff.words import ABSENT, changed_words
from oxide_tui.ui.widgets import syntax
from oxide_tui.ui.widgets.cells import cut_end, cut_start, filled, fold, spread, wrap
from oxide_tui.ui.widgets.palette import ThemeStyles

_STATUS = {"added": "new", "deleted": "deleted", "renamed": "renamed"}


@dataclass(frozen=True)
class RowAppearance:
    """What a row shows beside its own content."""

    cursor: bool = False
    selected: bool = False
    dropped: bool = False
    faded: bool = False  # it has been dealt with
    titled: bool = False  # a hunk's heading is meant to be read
    label: Segment | None = None  # on a file's or hunk's heading
    search: re.Pattern[str] | None = None


def counts(file: FileDiff, palette: ThemeStyles) -> list[Segment]:
    added = [Segment(f" +{file.added:,}", palette.sign["+"])] if file.added else []
    return added + ([Segment(f" −{file.removed:,}", palette.sign["-"])] if file.removed else [])


def file_name(file: FileDiff, width: int, palette: ThemeStyles, style: Style) -> list[Segment]:
    status = Segment(f"  {_STATUS[file.status]}" if file.status in _STATUS else "", palette.muted)
    doubt = Segment("  ? may be yours" * file.uncertain, palette.warning)
    room = width - status.cell_length - doubt.cell_length
    folder, slash, name = cut_start(visible_name(file.path), room).rpartition("/")
    return [Segment(folder + slash, palette.muted), Segment(name, style), status, doubt]


class DiffPainter:
    def __init__(self, sheet: DiffLayout) -> None:
        self.sheet = sheet
        self.left_column = 0  # how far lines that do not wrap are scrolled

    def paint(self, index: int, palette: ThemeStyles, look: RowAppearance) -> list[Strip]:
        row = self.sheet[index]
        edge = Segment("▌" if look.cursor else "┃" if look.selected else " ", palette.accent)
        if row.is_code:
            return self._code(row, edge, palette, look)
        if row.kind == DiffRowKind.FILE:
            return [self._file(row, edge, palette, look)]
        if row.kind == DiffRowKind.HUNK:
            return [self._hunk(row, edge, palette, look)]
        if row.kind == DiffRowKind.GAP:
            return [Strip([])]
        style = palette.strong if row.kind == DiffRowKind.CAPTION else palette.syntax["comment"]
        lines = wrap(self.sheet.prose(row), self.sheet.prose_width)
        return [Strip([edge, Segment(line, style)]) for line in lines]

    def _file(self, row: DiffRow, edge: Segment, palette: ThemeStyles, look: RowAppearance) -> Strip:
        file = self.sheet.file(row)
        right = [*counts(file, palette), *([Segment("  "), look.label] if look.label else []), Segment(" ")]
        room = self.sheet.width - Segment.get_line_length(right) - 2
        name = file_name(file, room, palette, palette.strong + Style(strike=look.dropped))
        return spread([edge, *name], right, self.sheet.width, palette.band)

    def _hunk(self, row: DiffRow, edge: Segment, palette: ThemeStyles, look: RowAppearance) -> Strip:
        sheet = self.sheet
        right = [Segment(" "), look.label, Segment(" ")] if look.label else [Segment(" ")]
        lead = "┄" * ((sheet.digits + 1) * (1 + sheet.both_numbers) + 1)
        room = sheet.width - Segment.get_line_length(right) - len(lead) - 5
        heading = cut_end(one_line(sheet.hunk(row).heading, 200), room)
        name = Segment(
            f" {heading} " if heading else "",
            palette.second if look.titled else palette.faint + Style(italic=True),
        )
        line = [edge, Segment(lead, palette.rule), name, Segment("┄" * sheet.width, palette.rule)]
        return spread(line, right, sheet.width, palette.plain)

    def _code(self, row: DiffRow, edge: Segment, palette: ThemeStyles, look: RowAppearance) -> list[Strip]:
        sheet = self.sheet
        if not sheet.split:
            old = None if row.kind == DiffRowKind.ADDED else row.old_number
            new = None if row.kind == DiffRowKind.REMOVED else row.new_number
            numbers = (old, new) if sheet.both_numbers else (old if new is None else new,)
            lines = self._side(row, row.lines[0], numbers, palette, look)
            return [Strip([edge, *line]) for line in lines]
        left = self._side(row, row.old, (row.old_number,), palette, look)
        right = self._side(row, row.new, (row.new_number,), palette, look)
        for side, line in ((left, row.old), (right, row.new)):
            sign = " " if line == ABSENT else sheet.hunk(row).lines[line][:1]
            blank = [Segment(" " * sheet.side_width, palette.line.get(sign))]
            side += [blank] * (max(len(left), len(right)) - len(side))
        return [Strip([edge, *one, *other]) for one, other in zip(left, right, strict=True)]

    def _side(
        self,
        row: DiffRow,
        line: int,
        numbers: Sequence[int | None],
        palette: ThemeStyles,
        look: RowAppearance,
    ) -> list[list[Segment]]:
        if line == ABSENT:
            return []
        sheet = self.sheet
        sign = sheet.hunk(row).lines[line][0] if row.is_change else " "
        text = sheet.code(row, line)
        paper = (
            palette.plain
            if look.dropped or look.faded
            else palette.band
            if look.selected
            else palette.line[sign]
        )
        digits = "".join(f"{'' if row.part or each is None else each:>{sheet.digits}} " for each in numbers)
        ink = palette.faint if look.dropped or look.faded else palette.sign[sign]
        gutter = Segment(digits, palette.strong if look.cursor else ink if row.is_change else palette.faint)
        styles = self._styles(row, line, sign, text, palette, look)
        indent = hanging_indent(text, sheet.code_width)
        drawn = []
        for start, stop in pairwise(
            [*(fold(text, sheet.code_width, indent) if sheet.wrap else [0]), len(text)]
        ):
            if start or row.part:
                segments = [Segment(" " * (len(digits) + 2 + (indent if start else 0)))]
            else:
                segments = [gutter, Segment(f"{sign} ", ink)]
            for _, run in groupby(range(start, stop), key=lambda at: id(styles[at])):
                first, *rest = run
                segments.append(Segment(text[first : first + len(rest) + 1], styles[first]))
            if not sheet.wrap:
                margin = 1 if row.part else 2
                segments[margin:] = self._scrolled(Strip(segments[margin:]), palette)
            drawn.append(list(filled(segments, sheet.side_width, paper)))
        return drawn

    def _scrolled(self, code: Strip, palette: ThemeStyles) -> list[Segment]:
        """Return the part of a line that is in view, with a mark where more follows."""
        left, right = self.left_column, self.left_column + self.sheet.code_width
        if code.cell_length <= right:
            return list(code.crop(left, right))
        return [*code.crop(left, right - 1), Segment("›", palette.accent)]

    def _styles(
        self, row: DiffRow, line: int, sign: str, text: str, palette: ThemeStyles, look: RowAppearance
    ) -> list[Style]:
        """A style for each character."""
        if look.dropped or (look.faded and not look.search):
            return [palette.faint + Style(strike=look.dropped and sign == "+")] * len(text)
        styles = [palette.plain] * len(text)
        for start, stop, role in [] if row.part else self._tokens(row, line, sign):
            styles[start:stop] = [palette.syntax[role]] * (stop - start)
        spans: list[tuple[int, int, Style]] = []
        if row.is_change and ABSENT not in (row.old, row.new):
            words = changed_words(self.sheet.code(row, row.old), self.sheet.code(row, row.new))
            spans += [(*span, palette.word[sign]) for span in words[sign == "+"]]
        if look.search:
            spans += [(*match.span(), palette.match) for match in look.search.finditer(text)]
        for start, stop, style in spans:
            styles[start:stop] = [under + style for under in styles[start:stop]]
        return styles

    def _tokens(self, row: DiffRow, line: int, sign: str) -> list[syntax.Token]:
        """Colour a line together with those around it on its own side of the diff."""
        hunk, first = self.sheet.hunk(row), line - line % syntax.CHUNK_LINES
        chunk = enumerate(hunk.lines[first : first + syntax.CHUNK_LINES], first)
        side = {at: shown(each) for at, each in chunk if each[0] in (" -" if sign == "-" else " +")}
        from_top = not first and hunk.new_start <= 1
        found = syntax.tokens(self.sheet.file(row).path, [*side.values()], from_top=from_top)
        return found[[*side].index(line)]
