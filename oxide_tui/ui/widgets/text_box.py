"""Text of several lines to edit."""

from textual.geometry import Offset
from textual.widgets import TextArea


class TextBox(TextArea):
    def __init__(self, placeholder: str = "", *, compact: bool = False) -> None:
        super().__init__(compact=compact, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink = False

    def add_line(self) -> None:
        self.replace_selection("\n")

    def replace_selection(self, text: str) -> None:
        self.move_cursor(self.replace(text, *self.selection).end_location)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        # Halfway through its undo, Textual scrolls to a line that is gone, and would crash.
        if self.cursor_location[0] >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)
