"""Text of any length, as one widget that draws only the lines in view."""

import asyncio
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.segment import Segment
from textual.geometry import Size
from textual.selection import Selection
from textual.strip import Strip
from textual.theme import Theme
from textual.widget import Widget
from textual.widgets import Static

from oxide_tui.base.text import visible
from oxide_tui.ui.widgets.cells import filled
from oxide_tui.ui.working import while_hidden

if TYPE_CHECKING:
    from oxide_tui.ui.widgets.typesetting import Line, MarkdownTypesetter

_SECONDS_BETWEEN_DRAWS = 0.08
_SHORT_TEXT = 4000


class StreamingText(Widget):
    """Markdown, or plain text, that may still be arriving. It is set on a thread, so nothing waits for it."""

    def __init__(self, text: str = "", *, markdown: bool = True, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.styles.height = "auto"
        self.text = text
        self._markdown = markdown
        self._lines: list[Line] = []
        self._width = 0
        self._typesetter: MarkdownTypesetter | None = None
        self._stale = False
        self.drawing = False

    def append(self, text: str) -> None:
        self.text += text
        self._redraw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw())

    def on_unmount(self) -> None:
        # The signal holds its subscribers weakly, but this one's callback would keep it alive.
        self.app.theme_changed_signal.unsubscribe(self)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width != self._width:
            self._width = width
            self._redraw()
        return len(self._lines)

    def render_line(self, y: int) -> Strip:
        line = filled(self._lines[y] if y < len(self._lines) else (), self._width, self.rich_style)
        span = self.text_selection.get_span(y) if self.text_selection else None
        return (self._with_selection(line, *span) if span else line).apply_offsets(0, y)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract("\n".join(self.shown_lines())), "\n"

    def shown_lines(self) -> list[str]:
        return ["".join(segment.text for segment in line).rstrip() for line in self._lines]

    def _with_selection(self, line: Strip, start: int, end: int) -> Strip:
        first, last = cell_len(line.text[:start]), cell_len(line.text if end < 0 else line.text[:end])
        ground = self.screen.get_component_rich_style("screen--selection").background_style
        selected = Strip(Segment.apply_style(line.crop(first, last), post_style=ground))
        return Strip.join([line.crop(0, first), selected, line.crop(last)])

    def _redraw(self) -> None:
        self._stale = True
        if self._width > 0 and self.is_attached and not self.drawing:
            self.drawing = True
            self.run_worker(self._draw)  # type: ignore[arg-type]

    async def _draw(self) -> None:
        while self._stale:
            await while_hidden(self)
            self._stale = False
            theme = self.app.current_theme
            lines = await asyncio.to_thread(self._set, self.text, max(self._width, 4), theme)
            self.refresh(layout=len(lines) != len(self._lines))
            self._lines = lines
            await asyncio.sleep(_SECONDS_BETWEEN_DRAWS)
        self.drawing = False

    def _set(self, text: str, width: int, theme: Theme) -> "list[Line]":
        from oxide_tui.ui.widgets.typesetting import MarkdownTypesetter

        if not self._typesetter or (self._typesetter.width, self._typesetter.theme) != (width, theme):
            self._typesetter = MarkdownTypesetter(width, theme, self._markdown)
        return self._typesetter.lines(text)


def verbatim(text: str, classes: str = "") -> Widget:
    """Return a widget that shows all of an outside text, with no markup."""
    if len(text) > _SHORT_TEXT:
        return StreamingText(text, markdown=False, classes=classes)
    return Static(visible(text), markup=False, classes=classes)
