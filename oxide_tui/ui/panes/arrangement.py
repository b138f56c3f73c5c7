"""Which panes are in view, and how much room each has."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from oxide_tui.ui.panes.layout import LEAST_PERCENT, MOST_PERCENT, load_layout, save_layout
from oxide_tui.ui.styles import beside
from oxide_tui.ui.working import toast

if TYPE_CHECKING:
    from oxide_tui.git import GitContext
    from oxide_tui.ui.panes.chat.pane import ChatPane
    from oxide_tui.ui.panes.diff.pane import DiffPane
    from oxide_tui.ui.panes.history.pane import HistoryPane

    Pane = ChatPane | DiffPane | HistoryPane

_WIDE = 100
_STEP_PERCENT = 4


class PaneContainer(Container):
    """Lays out the three panes: the chat beside a pair, which is the diff above the history.

    When `watching`, the diff has the whole width instead, above a pair of the chat and the history.
    """

    DEFAULT_CSS = beside(__file__)

    diff: DiffPane
    history: HistoryPane

    def __init__(self, chat: ChatPane, *, watching: bool) -> None:
        super().__init__(classes="watching" if watching else "")
        self.chat = chat
        self.current: Pane = chat
        self.enlarged = False
        self._watching = watching
        self._stored = load_layout(watching=watching)
        self._stored.hidden &= {"diff", "history"}  # the app starts in the input
        self._all: tuple[Pane, ...] = (chat,)
        self._pair = Container(id="pair")
        self._came_from: Pane = chat
        self._dragged = ""  # the divider that the mouse holds: "vertical" or "horizontal"

    @property
    def is_narrow(self) -> bool:
        return self.app.size.width < _WIDE

    @property
    def single(self) -> bool:
        """Whether one pane shows at a time."""
        return self.enlarged or (self.is_narrow and not self._watching)

    @property
    def can_go_back(self) -> bool:
        return self.enlarged or self.current is not self.chat

    def compose(self) -> ComposeResult:
        self._arrange_panes()
        if self._watching:
            with self._pair:
                yield self.chat
        else:
            yield from (self.chat, self._pair)

    async def complete(self, git: GitContext) -> None:
        from oxide_tui.ui.panes.diff.pane import DiffPane
        from oxide_tui.ui.panes.history.pane import HistoryPane

        self.diff, self.history = DiffPane(git, id="diff"), HistoryPane(git, id="history")
        self.diff.view.wrap = self._stored.wrap_lines
        self.history.watching = self._watching
        self._all = (self.chat, self.diff, self.history)
        self._arrange_panes()
        await (self.mount(self.diff, before=0) if self._watching else self._pair.mount(self.diff))
        await self._pair.mount(self.history)
        if self._watching and self.is_narrow and not self.chat.input.text and self.screen.is_active:
            self.go_to(self.history)

    def named(self, name: str) -> Pane:
        return next(pane for pane in self._all if pane.id == name)

    def go_to(self, pane: Pane, *, back_to: Pane | None = None) -> None:
        """Show and focus a pane. Going back from it leads to `back_to`, or else to the input."""
        if self.single and pane is not self.current:
            self.app.clear_notifications()  # they were about the pane that goes
        self.current, self._came_from = pane, back_to or self.chat
        self._stored.hidden.discard(pane.id or "")
        self._arrange_panes()
        pane.focus_content()

    def action_open_diff(self) -> None:
        self.go_to(self.diff, back_to=self.history)

    def go_back(self) -> None:
        if self.enlarged:
            self.toggle_enlarged()
        else:
            self.go_to(self._came_from if self.current is self.diff else self.chat)

    def toggle(self, pane: Pane) -> None:
        if self.single:
            other = self.diff if pane is self.chat else self.chat
            self.go_to(other if pane is self.current else pane)
            return
        others = [each for each in self._all if each is not pane and each.id not in self._stored.hidden]
        if not others:
            toast(self, "This is the only pane in view, so it stays.")
            return
        self._stored.hidden ^= {pane.id or ""}
        if pane is self.current:
            self.go_to(others[0])
        self._arrange_and_remember()

    def toggle_enlarged(self) -> None:
        self.enlarged = not self.enlarged
        self._stored.hidden.discard(self.current.id or "")
        self._arrange_panes()
        self.refresh_bindings()

    def cycle(self, step: int) -> None:
        panes = [pane for pane in self._all if self.single or pane.id not in self._stored.hidden]
        self.go_to(panes[(panes.index(self.current) + step) % len(panes)])

    def move_dividers(self, *, right: int = 0, down: int = 0) -> None:
        if self.single:
            toast(self, "Only one pane is in view, so there is no divider to move.")
            return
        self._stored.chat_width = _within_bounds(self._stored.chat_width + right * _STEP_PERCENT)
        self._stored.history_height = _within_bounds(self._stored.history_height - down * _STEP_PERCENT)
        self._arrange_and_remember()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Start dragging a divider, if the mouse is on a border between panes."""
        if self.single or len(self._all) == 1:
            return
        x, y, diff, history = event.screen_x, event.screen_y, self.diff.region, self.history.region
        beside_chat = history if self._watching else self._pair.region
        if self.chat.display and x == beside_chat.x > 0 and y in beside_chat.line_range:
            self._dragged = "vertical"
        elif self.diff.display and self._pair.display and y in (diff.bottom - 1, diff.bottom):
            self._dragged = "horizontal" if x in diff.column_range else ""
        if self._dragged:
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        area = self.region
        if self._dragged == "vertical":
            self._stored.chat_width = _within_bounds(100 * (event.screen_x - area.x + 0.25) / area.width)
        elif self._dragged == "horizontal":
            self._stored.history_height = _within_bounds(
                100 * (area.bottom - event.screen_y - 0.25) / area.height
            )
        if self._dragged:
            self._arrange_panes()

    def on_mouse_up(self) -> None:
        if self._dragged:
            self._dragged = ""
            self.release_mouse()
            self._arrange_and_remember()

    def on_resize(self) -> None:
        self._arrange_panes()

    def on_diff_view_laid_out(self) -> None:
        if self._stored.wrap_lines != self.diff.view.wrap:
            self._stored.wrap_lines = self.diff.view.wrap
            self._arrange_and_remember()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused:
            self.current = next(pane for pane in self._all if pane in event.widget.ancestors_with_self)
            if not self.current.display:  # a key hid it just as a click reached it
                self.go_to(self.current)

    def _arrange_and_remember(self) -> None:
        self._arrange_panes()
        save_layout(self._stored, watching=self._watching)

    def _in_view(self) -> list[Pane]:
        if self.single:
            return [self.current]
        self._stored.hidden.discard(self.current.id or "")
        shown = [pane for pane in self._all if pane.id not in self._stored.hidden]
        if self.is_narrow:  # there is room for only one pane under the diff
            crowded_out = (
                "history" if self.current is self.chat or "history" in self._stored.hidden else "chat"
            )
            return [pane for pane in shown if pane.id != crowded_out]
        return shown

    def _arrange_panes(self) -> None:
        shown = self._in_view()
        for pane in self._all:
            pane.display = pane in shown
        in_pair = {"chat", "history"} if self._watching else {"diff", "history"}
        is_to_come = len(self._all) == 1 and not self.single and self._stored.hidden < {"diff", "history"}
        self._pair.display = is_to_come or any(pane.id in in_pair for pane in shown)
        left, lower = self._stored.chat_width, self._stored.history_height
        self.chat.styles.width = f"{left}fr"
        if not self._watching:
            self._pair.styles.width = f"{100 - left}fr"
        if len(self._all) > 1:
            self.diff.styles.height = f"{100 - lower}fr"
            (self._pair if self._watching else self.history).styles.height = f"{lower}fr"
            self.history.styles.width = f"{100 - left}fr" if self._watching else "1fr"


def _within_bounds(percent: float) -> float:
    return round(min(max(percent, LEAST_PERCENT), MOST_PERCENT), 2)
