"""A base for widgets that draw their own lines."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class OwnLines(Widget):
    """A widget with a `render_line`. Its style and width, slow to look up, are fetched once a frame."""

    paper = Style()
    line_width = 0

    def render_lines(self, crop: Region) -> list[Strip]:
        self.paper, self.line_width = self.rich_style, self.size.width
        return super().render_lines(crop)

    def finish(self, line: Strip) -> Strip:
        """Return the line at the widget's width, on the widget's background."""
        return Strip(
            Segment.apply_style(line.adjust_cell_length(self.line_width), self.paper), self.line_width
        )
