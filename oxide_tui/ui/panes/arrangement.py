"""Which panes are in view: any of the three on a wide screen, one at a time on a small one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from oxide_tui.ui.painting import Backdrop
from oxide_tui.ui.styles import beside

if TYPE_CHECKING:
    from oxide_tui.git import GitContext
    from oxide_tui.ui.panes.chat.pane import ChatPane
    from oxide_tui.ui.panes.diff.pane import DiffPane
    from oxide_tui.ui.panes.history.pane import HistoryPane

    Pane = ChatPane | DiffPane | HistoryPane

_WIDE = 100


class Panes(Horizontal, Backdrop):
    DEFAULT_CSS = beside(__file__)

    diff: DiffPane
    history: HistoryPane

    def __init__(self, chat: ChatPane) -> None:
        super().__init__()
        self.chat = chat
        self.current: Pane = chat
        self._all: tuple[Pane, ...] = (chat,)
        self._hidden: set[Pane] = set()
        self._side = Vertical(id="side")

    @property
    def single(self) -> bool:
        return self.app.size.width < _WIDE

    def compose(self) -> ComposeResult:
        self._arrange_panes()
        yield self.chat
        yield self._side

    async def complete(self, git: GitContext) -> None:
        from oxide_tui.ui.panes.diff.pane import DiffPane
        from oxide_tui.ui.panes.history.pane import HistoryPane

        self.diff, self.history = DiffPane(git, id="diff"), HistoryPane(git, id="history")
        self._all = (self.chat, self.diff, self.history)
        self._arrange_panes()
        await self._side.mount(self.diff, self.history)

    def named(self, name: str) -> Pane:
        return next(pane for pane in self._all if pane.id == name)

    def go_to(self, pane: Pane) -> None:
        if self.single and pane is not self.current:
            self.app.clear_notifications()  # they were about the pane that goes
        self.current = pane
        self._hidden.discard(pane)
        self._arrange_panes()
        pane.focus_content()

    def toggle(self, pane: Pane) -> None:
        if self.single:
            self.go_to(self.chat if pane is self.current else pane)
            return
        self._hidden ^= {pane}
        if pane is self.current:
            self.go_to(self.chat)
        self._arrange_panes()

    def cycle(self, step: int) -> None:
        panes = [pane for pane in self._all if self.single or pane not in self._hidden]
        self.go_to(panes[(panes.index(self.current) + step) % len(panes)])

    def on_resize(self) -> None:
        self._arrange_panes()

    def on_diff_view_laid_out(self) -> None:
        self._side.set_class(self.diff.view.split, "split")

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused:
            self.current = next(pane for pane in self._all if pane in event.widget.ancestors_with_self)
            if not self.current.display:  # a key hid it just as a click reached it
                self.go_to(self.current)

    def _arrange_panes(self) -> None:
        self.set_class(not self.single, "wide")
        self.set_class(not (self.single or any(pane.id == "diff" for pane in self._hidden)), "with-diff")
        for pane in self._all:
            pane.display = pane is self.current if self.single else pane not in self._hidden
        self._side.display = self.current is not self.chat if self.single else len(self._hidden) < 2
