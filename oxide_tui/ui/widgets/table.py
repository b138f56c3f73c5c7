"""Text in columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import set_cell_size
from textual.content import Content
from textual.widget import Widget

from oxide_tui.base.text import visible
from oxide_tui.ui.widgets.cells import wrap


class TextTable(Widget):
    """Rows of text that wraps in columns. A column is a width and a style, and width 0 takes the rest."""

    DEFAULT_CSS = "TextTable { height: auto; }"

    def __init__(self, rows: Iterable[Sequence[str]], *columns: tuple[int, str], classes: str = "") -> None:
        super().__init__(classes=classes)
        self.rows, self._columns = list(rows), columns

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len([*self._lines(width)])

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.size.width))

    def _lines(self, width: int) -> Iterator[Content]:
        rest = max(width - sum(size for size, _ in self._columns), 10)
        columns = [(size or rest, style) for size, style in self._columns]
        for row in self.rows:
            cells = (
                [line for part in visible(cell).split("\n") for line in wrap(part, size - 2)]
                for cell, (size, _) in zip(row, columns, strict=True)
            )
            for line in zip_longest(*cells, fillvalue=""):
                parts = zip(line, columns, strict=True)
                yield Content.assemble(*((set_cell_size(text, size), style) for text, (size, style) in parts))
