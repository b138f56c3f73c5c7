"""Which panes are in view: any of the three on a wide screen, one at a time on a small one."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from oxide_tui.git import GitContext
from oxide_tui.ui.panes.chat.pane import ChatPane
from oxide_tui.ui.panes.diff import DiffPane
from oxide_tui.ui.panes.history import HistoryPane
from oxide_tui.ui.styles import beside

Pane = ChatPane | DiffPane | HistoryPane
_WIDE = 100


class Panes(Horizontal):
    DEFAULT_CSS = beside(__file__)

    def __init__(self, git: GitContext, chat: ChatPane) -> None:
        super().__init__()
        self.chat = chat
        self.diff = DiffPane(git, id="diff")
        self.history = HistoryPane(git, id="history")
        self.current: Pane = chat
        self._all: tuple[Pane, ...] = (chat, self.diff, self.history)
        self._hidden: set[Pane] = set()
        self._side = Vertical(self.diff, self.history, id="side")

    @property
    def single(self) -> bool:
        return self.app.size.width < _WIDE

    def compose(self) -> ComposeResult:
        self._arrange_panes()
        yield self.chat
        yield self._side

    def named(self, name: str) -> Pane:
        return next(pane for pane in self._all if pane.id == name)

    def go_to(self, pane: Pane) -> None:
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

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.screen.focused:
            self.current = next(pane for pane in self._all if pane in event.widget.ancestors_with_self)

    def _arrange_panes(self) -> None:
        self.set_class(not self.single, "wide")
        for pane in self._all:
            pane.display = pane is self.current if self.single else pane not in self._hidden
        self._side.display = self.diff.display or self.history.display
