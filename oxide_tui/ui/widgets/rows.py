"""A scrolling list that draws only the rows in view."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.cells import filled, notice, spread
from oxide_tui.ui.widgets.palette import ThemeStyles


class RowView(ScrollView, can_focus=True, inherit_bindings=False):
    """Rows of any height, with a cursor. A subclass gives their `tops` and paints them."""

    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "first", show=False),
        Binding("end,G", "last", show=False),
    ]
    MARGIN: ClassVar[int] = 0  # lines kept in view on either side of the cursor

    @dataclass
    class Moved(Message):
        """The user moved the cursor."""

        view: "RowView"

    @dataclass
    class Opened(Message):
        """The user double-clicked a row."""

        view: "RowView"

    def __init__(self) -> None:
        super().__init__()
        self.cursor = 0
        self.tops: Sequence[int] = (0,)  # each row's first line, then the height of them all
        self.empty = ("", "")  # the title and the detail of what it says when it has no rows
        self._painted: dict[int, list[Strip]] = {}

    def paint(self, index: int) -> list[Strip]:
        raise NotImplementedError

    def line(self, index: int, left: Sequence[Segment], right: Sequence[Segment] = ()) -> Strip:
        """Return a line of a row with these two ends, marked if the cursor is on that row."""
        palette, edge, paper = self.palette, Segment(" "), self.palette.plain
        if index == self.cursor:
            is_active = self.has_focus or not self.can_focus
            edge = Segment("▌", palette.accent if is_active else palette.faint)
            paper = palette.band if is_active else palette.quiet_band
        return spread([edge, *left], right, self.columns, paper)

    def can_rest_on(self, index: int) -> bool:
        return True

    @cached_property
    def palette(self) -> ThemeStyles:
        return ThemeStyles(self.app)

    @property
    def row_count(self) -> int:
        return len(self.tops) - 1

    @property
    def columns(self) -> int:
        return max(0, self.size.width - 1)  # less the scrollbar

    def row_at(self, line: int) -> int:
        return max(0, min(bisect_right(self.tops, line), self.row_count) - 1)

    def set_tops(self, tops: Sequence[int]) -> None:
        self.tops = tops
        self.cursor = max(0, min(self.cursor, self.row_count - 1))
        self.virtual_size = Size(self.columns, tops[-1])
        self.repaint()

    def set_row_count(self, count: int) -> None:
        """Hold this many rows, of one line each."""
        self.set_tops(range(count + 1))

    def on_resize(self) -> None:
        self.set_tops(self.tops)

    def repaint(self) -> None:
        self._painted.clear()
        self.refresh()

    def put_cursor(self, index: int, direction: int = 1) -> None:
        """Put the cursor on the nearest row that can take it, looking in `direction` first."""
        index = max(0, min(index, self.row_count - 1))
        onward, back = range(index, self.row_count), range(index, -1, -1)
        for candidates in (onward, back)[::direction] if self.row_count else ():
            if (found := next(filter(self.can_rest_on, candidates), None)) is not None:
                self.cursor = found
                break
        self.repaint()

    def move(self, index: int, direction: int = 1) -> None:
        self.put_cursor(index, direction)
        self.reveal_cursor()
        self.post_message(self.Moved(self))

    def reveal_cursor(self) -> None:
        if self.row_count and self.size.height:
            top, bottom = self.tops[self.cursor] - self.MARGIN, self.tops[self.cursor + 1] + self.MARGIN
            self.scroll_to_line(min(top, max(self.scroll_offset.y, bottom - self.size.height)))

    def scroll_to_line(self, line: int) -> None:
        self.scroll_to(y=max(0, line), animate=False, force=True)

    def action_step(self, direction: int) -> None:
        if not self.row_count:
            return
        edge = self.scroll_offset.y + self.size.height
        if direction > 0 and self.tops[self.cursor] < edge < self.tops[self.cursor + 1]:
            self.scroll_to_line(self.scroll_offset.y + 1)  # the rest of a row that is taller than the view
        else:
            self.move(self.cursor + direction, direction)

    def action_page(self, direction: int) -> None:
        distance = direction * max(1, self.size.height - 2)
        index = self.row_at(self.tops[self.cursor] + distance)
        self.scroll_to_line(self.scroll_offset.y + distance)
        self.move(index + direction * (index == self.cursor), direction)

    def action_first(self) -> None:
        self.scroll_to_line(0)
        self.move(0)

    def action_last(self) -> None:
        self.move(self.row_count - 1, -1)

    def row_under(self, event: events.MouseEvent) -> int | None:
        line = self.scroll_offset.y + event.get_content_offset_capture(self).y
        return self.row_at(line) if line < self.tops[-1] else None

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (index := self.row_under(event)) is not None:
            self.put_cursor(index)
            self.post_message(self.Moved(self))

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2 and self.row_under(event) is not None:
            self.post_message(self.Opened(self))

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.repaint()

    def watch_show_vertical_scrollbar(self) -> None:
        # Textual does not move a scrollbar that is hidden.
        self.vertical_scrollbar.position = self.scroll_y

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.__dict__.pop("palette", None)
        self._painted.clear()

    def finish(self, line: Strip) -> Strip:
        """Return the line at the widget's width, on the widget's background."""
        return filled(line, self.size.width, self.rich_style)

    def render_line(self, y: int) -> Strip:
        if not self.row_count:
            return self.finish(notice(*self.empty, y, self.size, self.palette))
        line = self.scroll_offset.y + y
        if line >= self.tops[-1]:
            return self.finish(Strip([]))
        index = self.row_at(line)
        if index not in self._painted:
            if len(self._painted) > 4 * self.size.height:
                self._painted.clear()
            self._painted[index] = [self.finish(strip) for strip in self.paint(index)]
        strips, offset = self._painted[index], line - self.tops[index]
        # A frame can be drawn at a new width before the resize has given the rows their new heights.
        return strips[offset] if offset < len(strips) else self.finish(Strip([]))
