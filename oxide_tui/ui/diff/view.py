"""A diff that scrolls, with a cursor and a selection."""

import asyncio
import re
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from textual import events
from textual.message import Message
from textual.strip import Strip

from oxide_tui.git.types.patch import Diff
from oxide_tui.ui.diff.painter import DiffPainter, RowAppearance
from oxide_tui.ui.diff.sheet import DiffLayout, DiffRow, DiffRowKind
from oxide_tui.ui.widgets import syntax
from oxide_tui.ui.widgets.reloader import BackgroundReloader
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import attempt

_SLICE_SECONDS = 0.008
_WHEEL_COLUMNS = 4


def work_briefly(steps: Iterator[object]) -> bool:
    """Advance `steps` for as long as the event loop can spare. Return True when there are no more."""
    deadline = time.monotonic() + _SLICE_SECONDS
    return all(time.monotonic() < deadline for _ in steps)


class DiffView(RowView):
    MARGIN = 2
    EVERY_HUNK = False  # whether a hunk at the top of its file gets a heading too

    class LaidOut(Message):
        """The whole diff has been laid out."""

    def __init__(self) -> None:
        super().__init__()
        self.diff = Diff()
        self.sheet = DiffLayout(self.diff, 0)
        self.split = False
        self.wrap = True
        self.left_column = 0
        self.search: re.Pattern[str] | None = None
        self.selected_from: int | None = None
        self.laying_out = False
        self._caption = ""
        self._painter = DiffPainter(self.sheet)
        self._afresh = True
        self._goal: tuple[str, int] | None = None
        self._dragged_from: int | None = None
        self._uncoloured: set[str] = set()
        self._lexer_loader = BackgroundReloader(self, self._load_lexers)

    def show(
        self,
        diff: Diff,
        caption: str = "",
        *,
        empty: tuple[str, str] = ("No changes", ""),
        keep_place: bool = False,
        goal: tuple[str, int] | None = None,
    ) -> None:
        """Show a diff. `goal` is a path and a line of the new file to go to."""
        self.diff, self._caption = diff, caption if diff.files else ""
        self.empty = ("", "") if diff.files else empty  # or it would show until the diff is laid out
        self._goal = goal or (self._goal if keep_place else None)
        self._afresh = self._afresh or not keep_place
        self.lay_out()

    def lay_out(self) -> None:
        """Lay out the diff: a small one at once, and a large one in slices between other events."""
        if self.laying_out:
            self.workers.cancel_group(self, "layout")
            self.laying_out = False
        if not (self.is_mounted and self.columns):
            return
        sheet = DiffLayout(
            self.diff,
            self.columns,
            split=self.split,
            caption=self._caption,
            every_hunk=self.EVERY_HUNK,
            wrap=self.wrap,
        )
        steps = sheet.build()
        done = work_briefly(steps)
        if done or self._afresh:
            self._adopt(sheet)
        if done:
            self._finish()
            return

        async def carry_on() -> None:
            while not work_briefly(steps):
                if sheet is self.sheet:
                    self.virtual_size = self.virtual_size.with_height(sheet.tops[-1])
                await asyncio.sleep(0.001)
            if sheet is not self.sheet:
                self._adopt(sheet)
            self._finish()

        self.laying_out = True
        attempt(self, carry_on(), replaces="layout")

    def _adopt(self, sheet: DiffLayout) -> None:
        old, line, fresh = self.sheet, self.scroll_offset.y, self._afresh or not self.row_count

        def moved(index: int) -> int:
            found = sheet.find(old.place_of(index))
            return min(index, max(0, len(sheet) - 1)) if found is None else found

        cursor = 0 if fresh else moved(self.cursor)
        top = self.row_at(line)
        line = 0 if fresh or not line else sheet.tops[moved(top)] + line - old.tops[top]
        if self.selected_from is not None:
            self.selected_from = None if fresh else moved(self.selected_from)
        was_in_view = not fresh and self._cursor_is_in_view()
        self.sheet, self._painter, self._afresh = sheet, DiffPainter(sheet), False
        self.left_column = self._painter.left_column = 0 if fresh or self.wrap else self.left_column
        self.set_tops(sheet.tops)
        if fresh and sheet.change_rows:
            cursor = sheet.change_rows[0]
            if self.tops[cursor] >= self.size.height - self.MARGIN:
                line = self.tops[cursor] - self.size.height // 3
        self.scroll_to_line(line)
        self.put_cursor(cursor)
        if was_in_view and not self._cursor_is_in_view():
            self.reveal_cursor()

    def set_wrapping(self, wrap: bool) -> None:
        self.wrap = wrap
        self.lay_out()
        self.post_message(self.Moved(self))

    def pan(self, columns: int) -> None:
        """Scroll lines that do not wrap sideways, as far as the longest reaches."""
        farthest = 0 if self.wrap else max(0, self.sheet.longest_line - self.sheet.code_width)
        self.left_column = self._painter.left_column = min(max(self.left_column + columns, 0), farthest)
        self.repaint()
        self.post_message(self.Moved(self))

    def on_mouse_scroll_right(self) -> None:
        self.pan(_WHEEL_COLUMNS)

    def on_mouse_scroll_left(self) -> None:
        self.pan(-_WHEEL_COLUMNS)

    def _cursor_is_in_view(self) -> bool:
        return 0 <= self.tops[self.cursor] - self.scroll_offset.y < self.size.height

    def _finish(self) -> None:
        self.laying_out = False
        self.set_tops(self.sheet.tops)
        if self._goal and (index := self.sheet.find_line(*self._goal)) is not None:
            self._jump(index, self.tops[index] - self.size.height // 3)
        self._goal = None
        self.post_message(self.LaidOut())

    def on_resize(self) -> None:
        if self.columns != self.sheet.width or self.diff is not self.sheet.diff or self._afresh:
            self.lay_out()

    def on_show(self) -> None:
        if not self.laying_out:
            self.lay_out()

    @property
    def delays_keys(self) -> bool:
        return self.sheet.diff is not self.diff and (self._afresh or not self.row_count)

    @property
    def row(self) -> DiffRow | None:
        """The row under the cursor."""
        return self.sheet[self.cursor] if self.row_count else None

    @property
    def selection(self) -> range:
        if self.selected_from is None:
            return range(0)
        return range(min(self.selected_from, self.cursor), max(self.selected_from, self.cursor) + 1)

    def select_from(self, index: int | None) -> None:
        self.selected_from = index
        self.repaint()
        self.post_message(self.Moved(self))

    def can_rest_on(self, index: int) -> bool:
        return self.sheet[index].kind > DiffRowKind.FOOTNOTE

    def go_to_hunk(self, direction: int) -> bool:
        found = _neighbour(self.sheet.change_rows, self.cursor, direction)
        if found is not None:
            change = self.sheet.change_rows[found]
            top = max(self.tops[self.sheet.hunk_rows[found]] - 1, self.tops[change] - self.size.height // 2)
            self._jump(change, top if found else min(top, self.tops[change] - self.size.height // 2))
        return found is not None

    def go_to_file(self, number: int) -> bool:
        if exists := 0 <= number < len(self.sheet.file_rows):
            index = self.sheet.file_rows[number]
            self._jump(index, self.tops[index] if number else 0)
        return exists

    def _jump(self, index: int, top: int) -> None:
        self.put_cursor(index)
        self.scroll_to_line(top)
        self.post_message(self.Moved(self))

    def row_under(self, event: events.MouseEvent) -> int | None:
        on_top = isinstance(event, events.MouseDown) and not event.get_content_offset_capture(self).y
        heading = self._pinned_heading() if on_top and self.row_count else None
        return super().row_under(event) if heading is None else heading

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (index := self.row_under(event)) is not None:
            extended = self.cursor if self.selected_from is None else self.selected_from
            self.selected_from = extended if event.shift else None
            self._dragged_from = index
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged_from is not None and (index := self.row_under(event)) not in (None, self.cursor):
            self.selected_from = min(self._dragged_from, self.row_count - 1)
            self.move(index or 0)

    def on_mouse_up(self) -> None:
        if self._dragged_from is not None:
            self._dragged_from = None
            self.release_mouse()

    def look(self, index: int) -> RowAppearance:
        cursor = index == self.cursor and (self.has_focus or self.search is not None)
        return RowAppearance(cursor, index in self.selection, search=self.search)

    def paint(self, index: int) -> list[Strip]:
        if (row := self.sheet[index]).is_code and not syntax.is_loaded(path := self.sheet.file(row).path):
            self._uncoloured.add(path)
            self._lexer_loader.now()
        return self._painter.paint(index, self.palette, self.look(index))

    async def _load_lexers(self) -> None:
        paths, self._uncoloured = self._uncoloured, set()
        await syntax.load(paths)
        self.repaint()

    def render_line(self, y: int) -> Strip:
        if y == 0 and self.row_count and (heading := self._pinned_heading()) is not None:
            look = replace(self.look(heading), cursor=False, selected=False)
            return self.finish(self._painter.paint(heading, self.palette, look)[0])
        return super().render_line(y)

    def _pinned_heading(self) -> int | None:
        """The heading of the file at the top, once it has scrolled away."""
        row = self.sheet[self.row_at(self.scroll_offset.y)]
        return self.sheet.file_rows[row.file] if row.kind > DiffRowKind.FILE else None


def _neighbour(rows: Sequence[int], index: int, direction: int) -> int | None:
    found = bisect_right(rows, index) if direction > 0 else bisect_left(rows, index) - 1
    return found if 0 <= found < len(rows) else None
