"""A diff beside the tree of its files, with the keys that move through it."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from oxide_tui.base.text import count
from oxide_tui.git.types.patch import Diff
from oxide_tui.ui.actions import DeclaresKeys, in_diff, key_for
from oxide_tui.ui.diff.files import FileTree
from oxide_tui.ui.diff.sheet import NARROWEST_SPLIT
from oxide_tui.ui.diff.view import DiffView
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import toast

_SCROLL_COLUMNS = 12
_WIDEST_FRAME = 7  # the borders, padding and scrollbar of a dialog


def line_counts(diff: Diff) -> Content:
    return Content.assemble(
        (f" +{diff.added:,}" if diff.added else "", "$success"),
        (f" −{diff.removed:,}" if diff.removed else "", "$error"),
    )


def totals(diff: Diff) -> Content:
    return Content.styled(count(len({file.path for file in diff.files}), "file"), "$muted") + line_counts(
        diff
    )


class DiffBrowser(DeclaresKeys, Vertical):
    DEFAULT_CSS = beside(__file__)

    def __init__(
        self, view: DiffView | None = None, files: FileTree | None = None, *, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.view = DiffView() if view is None else view
        self.files = FileTree() if files is None else files
        self.files.display = False

    def compose(self) -> ComposeResult:
        yield Horizontal(self.files, self.view)

    def focus_content(self) -> None:
        self.screen.set_focus(self.view)

    def on_row_view_moved(self, event: RowView.Moved) -> None:
        event.stop()
        if event.view is self.files:
            self.view.go_to_file(self.files.chosen_file)
        elif (row := self.view.row) and not self.files.has_focus:
            self.files.point_at(row.file)

    def on_row_view_opened(self, event: RowView.Opened) -> None:
        event.stop()
        self.focus_content()

    @in_diff("right_square_bracket", "Next hunk", "Go to the next hunk", footer=True)
    def action_next_hunk(self) -> None:
        if not self.view.go_to_hunk(1):
            toast(self, "There is no later hunk.")

    @in_diff("left_square_bracket", "Previous hunk", "Go to the previous hunk")
    def action_previous_hunk(self) -> None:
        if not self.view.go_to_hunk(-1):
            toast(self, "There is no earlier hunk.")

    @in_diff("n", "Next file", "Go to the next file", footer=True)
    def action_next_file(self) -> None:
        self._step_file(1, "There is no later file.")

    @in_diff("p", "Previous file", "Go to the previous file")
    def action_previous_file(self) -> None:
        self._step_file(-1, "There is no earlier file.")

    def _step_file(self, direction: int, otherwise: str) -> None:
        if (row := self.view.row) and self.view.go_to_file(row.file + direction):
            self.files.point_at(row.file + direction)
        else:
            toast(self, otherwise)

    @in_diff("s", "Split", "Switch between unified and side by side", footer=True)
    def action_toggle_split(self) -> None:
        if not self.view.split and self.app.size.width < NARROWEST_SPLIT + _WIDEST_FRAME:
            toast(self, "The window is too narrow for side by side.")
            return
        self.view.split = not self.view.split
        self.view.lay_out()

    @in_diff("W", "Wrap", "Switch between wrapping long lines and scrolling them")
    def action_toggle_wrap(self) -> None:
        self.view.set_wrapping(not self.view.wrap)

    @in_diff("right,l", "Scroll right", "Stop wrapping long lines, and scroll them to the right")
    def action_pan_right(self) -> None:
        if not self.view.wrap:
            self.view.pan(_SCROLL_COLUMNS)
        else:
            self.view.set_wrapping(False)
            toast(self, f"Long lines now scroll. {key_for('diff-toggle-wrap')} wraps them again.")

    @in_diff("left,h", "Scroll left", "Scroll long lines to the left")
    def action_pan_left(self) -> None:
        self.view.pan(-_SCROLL_COLUMNS)
