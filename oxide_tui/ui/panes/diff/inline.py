"""An edit in the chat: one line, which unfolds to the start of its diff."""

from dataclasses import dataclass
from itertools import takewhile

from rich.segment import Segment
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from oxide_tui.base.text import count, visible_name
from oxide_tui.git.types.patch import Diff, OfEdit
from oxide_tui.ui.panes.diff.painter import DiffPainter
from oxide_tui.ui.panes.diff.sheet import DiffLayout, DiffRowKind
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.cells import cut_start
from oxide_tui.ui.widgets.own_lines import OwnLines
from oxide_tui.ui.widgets.palette import ThemeStyles

MOST_LINES = 16


class InlineDiff(OwnLines):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        edit: OfEdit

    def __init__(self, diff: Diff, edit: OfEdit, verb: str = "") -> None:
        super().__init__()
        self._verb = verb or "Changed"
        self.diff, self._edit = diff, edit
        self._painter = DiffPainter(DiffLayout(diff, 0))
        self._row_count = 0
        self._rest = ""
        self._strips: list[Strip] | None = None

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if not self.screen.selections:
            self.post_message(self.Clicked(self._edit))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if not self.has_class("whole"):
            return 1
        self._lay_out(width)
        return min(MOST_LINES, self._painter.sheet.tops[self._row_count]) + bool(self._rest)

    def _lay_out(self, width: int) -> None:
        if width == self._painter.sheet.width:
            return
        sheet = DiffLayout(self.diff, width)
        rows = list(takewhile(lambda _: sheet.tops[-2] < MOST_LINES, sheet.build()))
        cut = len(rows) < len(sheet) or sheet.tops[-1] > MOST_LINES
        loose_ends = (
            DiffRowKind.GAP,
            DiffRowKind.FOOTNOTE,
            DiffRowKind.HUNK,
            *([DiffRowKind.CONTEXT] if cut else []),
        )
        while rows and rows[-1].kind in loose_ends:
            rows.pop()
        lines = self.diff.added + self.diff.removed - sum(row.is_change and not row.part for row in rows)
        files = self.diff.file_count - sum(row.kind == DiffRowKind.FILE for row in rows)
        more = [count(lines, "more changed line")] * (lines > 0) + [count(files, "more file")] * (files > 0)
        self._rest = f"… {', '.join(more)}" if more else "…" if cut or self.diff.note else ""
        self._painter, self._row_count, self._strips = DiffPainter(sheet), len(rows), None

    def _repaint(self) -> None:
        self._strips = None
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips = None

    def _in_brief(self) -> Strip:
        palette, diff = ThemeStyles(self.app), self.diff
        counts = (("+", "+", diff.added), ("-", "−", diff.removed))
        signs = [Segment(f" {shown}{lines:,}", palette.sign[sign]) for sign, shown, lines in counts if lines]
        lead = [Segment("▸ ", palette.muted), Segment(f"{self._verb} ", palette.strong)]
        name = visible_name(diff.files[0].path) if diff.file_count == 1 else count(diff.file_count, "file")
        room = self.line_width - Segment.get_line_length([*lead, *signs])
        return Strip([*lead, Segment(cut_start(name, room)), *signs])

    def render_line(self, y: int) -> Strip:
        if not self.has_class("whole"):
            return self.finish(self._in_brief())
        self._lay_out(self.line_width)
        if self._strips is None:
            palette = ThemeStyles(self.app)
            strips = [
                strip for index in range(self._row_count) for strip in self._painter.paint(index, palette)
            ]
            self._strips = [*strips[:MOST_LINES], Strip([Segment(f" {self._rest}", palette.muted)])]
            self._painter.colouring.catch_up(self, self._repaint)
        return self.finish(self._strips[y] if y < len(self._strips) else Strip([]))
