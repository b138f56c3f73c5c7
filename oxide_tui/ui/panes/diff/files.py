"""The files of a diff, each with its counts."""

from rich.segment import Segment
from textual.strip import Strip

from oxide_tui.git.types.patch import FileDiff
from oxide_tui.ui.panes.diff.painter import counts, file_name
from oxide_tui.ui.widgets.cells import spread
from oxide_tui.ui.widgets.rows import RowView


class FileList(RowView):
    files: tuple[FileDiff, ...] = ()

    def show(self, files: tuple[FileDiff, ...], most: int) -> None:
        self.files = files
        self.styles.height = min(len(files), most)
        self.set_tops(range(len(files) + 1))

    @property
    def chosen_file(self) -> int:
        return self.cursor

    def point_at(self, file: int) -> None:
        self.put_cursor(file)
        self.reveal_cursor()

    def on_resize(self) -> None:
        self.repaint()

    def paint(self, index: int) -> list[Strip]:
        palette, file, current = self.palette, self.files[index], index == self.cursor
        edge = Segment("▌", palette.accent) if current and self.has_focus else Segment(" ")
        pointer = Segment("▸ " if current else "  ", palette.muted)
        right = [*counts(file, palette), Segment(" ")]
        name = file_name(file, self.columns - Segment.get_line_length(right) - 4, palette, palette.plain)
        return [spread([edge, pointer, *name], right, self.columns, palette.plain)]
