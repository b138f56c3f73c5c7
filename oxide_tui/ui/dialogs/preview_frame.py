"""A dialog around a diff, as large as what it holds. The previews and the hunk picker are built on it."""

from textual import events, on
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget

from oxide_tui.base.text import visible
from oxide_tui.git.types.patch import Diff
from oxide_tui.ui.dialogs.base import BaseDialog, T
from oxide_tui.ui.diff.browser import DiffBrowser, totals
from oxide_tui.ui.diff.files import FileTree
from oxide_tui.ui.diff.view import DiffView
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.text_box import TextBox

_WIDTH_WITH_DIFF = 116  # as in the styles
_TREE_FROM = 76  # columns


class MessageEditor(TextBox):
    """The field for a commit message. Enter is left to the dialog, and Ctrl+J adds a line."""

    def __init__(self) -> None:
        super().__init__()
        self.border_title = "Commit message"
        self._offered = ""

    def offer(self, message: str) -> None:
        self._offered = message
        self.load_text(visible(message).rstrip())
        self.move_cursor((0, len(self.document[0])))

    @property
    def edited(self) -> str:
        """Empty while the message is as it was offered."""
        return "" if self.text == visible(self._offered).rstrip() else self.text

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default()
        elif event.key in ("ctrl+j", "shift+enter"):
            event.stop()
            self.add_line()


class DiffDialog(BaseDialog[T]):
    DEFAULT_CSS = beside(__file__)
    AUTO_FOCUS = ""
    CLOSES_ON_CLICK = False

    def __init__(self, title: str, view: DiffView | None = None, files: FileTree | None = None) -> None:
        super().__init__(title)
        self.summary = VerticalScroll(id="summary", can_focus=False)
        self.editor = MessageEditor()
        self.browser = DiffBrowser(view, files)
        self.summary.display = self.editor.display = self.browser.display = False

    def contents(self) -> ComposeResult:
        yield self.summary
        yield self.editor
        yield self.browser

    async def fill(self, paragraphs: list[Widget], diff: Diff | None, message: str | None) -> None:
        self.app.clear_notifications()  # they would lie on top of the diff
        await self.summary.remove_children()
        await self.summary.mount_all(paragraphs)
        self.summary.display = bool(paragraphs)
        self.editor.display = message is not None
        if message is not None:
            self.editor.offer(message)
        diff = diff or Diff()
        self.browser.display = bool(diff.files)
        self.frame.set_class(bool(diff.files), "with-diff")
        self.frame.border_subtitle = totals(diff) if diff.files else ""
        if diff is not self.browser.view.diff:
            self.browser.view.show(diff)
            self.browser.files.show(diff.files)
            self.browser.files.point_at(0)
        self._fit()

    @on(events.Mount)
    def _follow_layout(self) -> None:
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._fit())

    @on(DiffView.LaidOut)
    def _fit(self) -> None:
        """Shrink around a short diff, which styles cannot do for a box whose child takes what is left."""
        browser, view, size = self.browser, self.browser.view, self.app.size
        browser.files.display = len(view.diff.files) > 1 and size.width >= _TREE_FROM
        self.summary.can_focus = self.summary.show_vertical_scrollbar or not browser.display
        width = min(size.width, _WIDTH_WITH_DIFF) - self.frame.gutter.width
        others = [each for each in self.frame.displayed_children if each is not browser]
        around = sum(each.get_content_height(size, size, width) + each.gutter.height for each in others)
        # Until the diff is laid out, its height is known only roughly.
        guess = sum(2 + sum(len(hunk.lines) for hunk in file.hunks[:99]) for file in view.diff.files[:99]) - 1
        needed = max(view.tops[-1] if view.sheet.diff is view.diff else guess, browser.files.row_count)
        height = self.frame.gutter.height + around + 1 + needed
        self.frame.styles.max_height = height if browser.display else None
