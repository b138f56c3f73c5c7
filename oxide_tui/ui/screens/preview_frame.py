"""A dialog around a diff, as large as what it holds. The previews and the review are built on it."""

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from oxide_tui.base.text import visible
from oxide_tui.git.types.patch import Diff
from oxide_tui.ui.panes.diff.browser import DiffBrowser, totals
from oxide_tui.ui.panes.diff.files import FileTree
from oxide_tui.ui.panes.diff.view import DiffView
from oxide_tui.ui.screens.dialog import BaseDialog, T
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.text_box import TextBox

_WIDTH, _WIDTH_WITH_DIFF = 76, 116
_TREE_FROM = 76  # columns
_ROOMY_FROM = 32  # lines
_LEAST_DIFF = 5


class MessageEditor(TextBox):
    """Enter is left to the dialog, and Ctrl+J adds a line, as in the chat."""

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
        self.browser.display = bool(diff and diff.files)
        self.frame.border_subtitle = totals(diff) if diff and diff.files else ""
        if diff and diff is not self.browser.view.diff:
            self.browser.view.show(diff)
        self.summary.can_focus = not self.browser.display
        self.fit()

    def say(self, text: str = "", *, problem: bool = False) -> None:
        super().say(text, problem=problem)
        self.fit()

    def on_resize(self) -> None:
        self.fit()

    def on_diff_view_laid_out(self) -> None:
        self.fit()

    def on_text_area_changed(self) -> None:
        self.fit()

    def fit(self) -> None:
        """Share out the lines. Textual has no box that grows with its content, then shrinks a child."""
        screen, diff = self.app.size, self.browser.view.diff
        roomy = screen.height >= _ROOMY_FROM
        width = min(screen.width, _WIDTH_WITH_DIFF if self.browser.display else _WIDTH)
        inner = width - self.frame.styles.gutter.width
        foot = 1 + self.hints.get_content_height(screen, screen, inner)
        foot += _height(self._remark, inner) if self._remark.display else 0
        spare = room = screen.height - 4 * roomy - self.frame.styles.gutter.height - foot
        if self.editor.display:
            lines = sum(len(line) // max(1, inner - 5) + 1 for line in self.editor.document.lines)
            self.editor.styles.height = height = min(lines, 6 if roomy else 3) + 2
            gap = int(roomy and self.summary.display)
            self.editor.styles.margin = (gap, 0, 0, 0)
            spare -= height + gap
        if self.summary.display:
            needed = sum(_height(child, inner - 1) for child in self.summary.children)
            height = max(1, min(needed, spare - (_LEAST_DIFF + 1) * self.browser.display))
            self.summary.styles.height = height
            self.summary.can_focus |= height < needed
            spare -= height
        if self.browser.display:
            spare -= 1
            if self.browser.files.files is not diff.files:
                self.browser.files.show(diff.files)
                self.browser.files.point_at(0)
            self.browser.files.display = len(diff.files) > 1 and screen.width >= _TREE_FROM
            # Until the diff is laid out, its height is known only roughly.
            guess = sum(2 + sum(len(hunk.lines) for hunk in file.hunks[:99]) for file in diff.files[:99]) - 1
            sheet = self.browser.view.sheet
            needed = max(sheet.tops[-1] if sheet.diff is diff else guess, self.browser.files.row_count)
            self.browser.styles.height = height = max(1, min(needed, spare))
            spare -= height
        self.frame.styles.width = width
        self.frame.styles.height = room - spare + foot + self.frame.styles.gutter.height


def paragraph(text: str | Content, classes: str = "") -> Static:
    return Static(Content(visible(text)) if isinstance(text, str) else text, classes=classes)


def _height(widget: Widget, width: int) -> int:
    size, styles = widget.app.size, widget.styles
    return widget.get_content_height(size, size, width - styles.gutter.width) + styles.margin.height
