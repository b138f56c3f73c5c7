"""The start of a diff, drawn under an edit in the chat."""

from dataclasses import dataclass
from itertools import takewhile

from rich.segment import Segment
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from oxide_tui.git.types.patch import Diff, OfEdit
from oxide_tui.text import count, some
from oxide_tui.ui.painting import OwnLines
from oxide_tui.ui.panes.diff.painter import Painter
from oxide_tui.ui.panes.diff.sheet import Kind, Sheet
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.palette import Palette

MOST_LINES = 16
_MOST_NAMES = 3


class InlineDiff(OwnLines):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        edit: OfEdit

    def __init__(self, diff: Diff, edit: OfEdit) -> None:
        super().__init__()
        self.diff, self._edit = diff, edit
        self._painter = Painter(Sheet(diff, 0))
        self._row_count = 0
        self._rest = ""
        self._strips: list[Strip] | None = None

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if not self.screen.selections:
            self.post_message(self.Clicked(self._edit))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lay_out(width)
        return min(MOST_LINES, self._painter.sheet.tops[self._row_count]) + bool(self._rest)

    def _lay_out(self, width: int) -> None:
        if width == self._painter.sheet.width:
            return
        sheet = Sheet(self.diff, width)
        rows = list(takewhile(lambda _: sheet.tops[-2] < MOST_LINES, sheet.build()))
        cut = len(rows) < len(sheet) or sheet.tops[-1] > MOST_LINES
        loose_ends = (Kind.GAP, Kind.FOOTNOTE, Kind.HUNK, *([Kind.CONTEXT] if cut else []))
        while rows and rows[-1].kind in loose_ends:
            rows.pop()
        lines = self.diff.added + self.diff.removed - sum(row.is_change and not row.part for row in rows)
        files = self.diff.file_count - sum(row.kind == Kind.FILE for row in rows)
        more = [count(lines, "more changed line")] * (lines > 0) + [count(files, "more file")] * (files > 0)
        self._rest = f"… {', '.join(more)}" if more else "…" if cut or self.diff.note else ""
        self._painter, self._row_count, self._strips = Painter(sheet), len(rows), None

    def _repaint(self) -> None:
        self._strips = None
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips = None

    def _in_brief(self) -> Strip:
        palette, diff = Palette(self.app), self.diff
        counts = (("+", "+", diff.added), ("-", "−", diff.removed))
        signs = [Segment(f"{shown}{lines:,} ", palette.sign[sign]) for sign, shown, lines in counts if lines]
        names = some([file.path for file in diff.files[:_MOST_NAMES]])
        if diff.file_count > _MOST_NAMES:  # the number goes first, since the line may be cut
            names = f"{count(diff.file_count, 'file')}: {names}, …"
        return Strip([*signs, Segment(names, palette.muted)])

    def render_line(self, y: int) -> Strip:
        self._lay_out(self.line_width)
        if self.size.height == 1 and self.styles.max_height and not self.has_class("whole"):
            return self.finish(self._in_brief())
        if self._strips is None:
            palette = Palette(self.app)
            strips = [
                strip for index in range(self._row_count) for strip in self._painter.paint(index, palette)
            ]
            self._strips = [*strips[:MOST_LINES], Strip([Segment(f" {self._rest}", palette.muted)])]
            self._painter.colouring.catch_up(self, self._repaint)
        return self.finish(self._strips[y] if y < len(self._strips) else Strip([]))
