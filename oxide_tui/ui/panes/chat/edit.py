"""An edit in the chat: one line, which unfolds to its diff."""

from textual import events
from textual.content import Content
from textual.widget import Widget

from oxide_tui.base.text import count, visible_name
from oxide_tui.git.types.patch import Diff, OfEdit
from oxide_tui.ui.diff.browser import line_counts
from oxide_tui.ui.diff.view import DiffView
from oxide_tui.ui.messages import EditWanted
from oxide_tui.ui.panes.chat.blocks import FoldableLine
from oxide_tui.ui.widgets.cells import cut_start

MOST_LINES = 16


class UnfoldedDiff(DiffView, can_focus=False):
    """A diff that is as tall as its lines. A longer one scrolls."""

    def on_diff_view_laid_out(self, message: DiffView.LaidOut) -> None:
        message.stop()
        self.styles.height = min(MOST_LINES, self.tops[-1])


class EditLine(FoldableLine):
    def __init__(self, diff: Diff, edit: OfEdit, verb: str = "") -> None:
        super().__init__()
        self.diff, self._edit, self._verb = diff, edit, verb or "Changed"

    def heading(self, width: int) -> Content:
        diff, counts = self.diff, line_counts(self.diff)
        name = visible_name(diff.files[0].path) if diff.file_count == 1 else count(diff.file_count, "file")
        room = width - len(self._verb) - counts.cell_length - 1
        return Content.assemble((self._verb, "bold"), " ", cut_start(name, room), counts)

    def whole(self) -> Widget:
        view = UnfoldedDiff()
        view.styles.height = MOST_LINES
        view.show(self.diff)
        return view

    def on_click(self, event: events.Click) -> None:
        """Show the edit in the diff pane, where another line would unfold."""
        event.stop().prevent_default()
        if not self.screen.selections:
            self.post_message(EditWanted(self._edit))
