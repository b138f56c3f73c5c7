"""What is loaded for the model."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from oxide_tui.session.loaded import Entry, Loaded
from oxide_tui.ui.screens.dialog import Dialog
from oxide_tui.ui.styles import beside

_WIDEST_NAME = 30


class ContextScreen(Dialog[None]):
    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "close")]

    def __init__(self, loaded: Loaded) -> None:
        super().__init__("Context", ("pagedown", "More"), ("escape", "Close"))
        self._loaded = loaded
        self._names = min(max((len(entry.name) for entry in loaded.entries), default=0), _WIDEST_NAME)
        self._costs = max((len(entry.cost) for entry in loaded.entries), default=0)

    def contents(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._loaded.summary)
            if self._loaded.warnings:
                yield Static("\n".join(self._loaded.warnings), markup=False, classes="warnings")
            for kind, entries in self._loaded.by_kind.items():
                yield Static(kind, classes="heading")
                yield Static(Content("\n").join(map(self._row, entries)))

    def _row(self, entry: Entry) -> Content:
        name, cost = entry.name.ljust(self._names), entry.cost.ljust(self._costs)
        return Content.assemble((name, "$primary"), f"  {cost}  ", (entry.origin, "$muted"))
