"""The keys and commands, from the table of actions."""

from collections.abc import Sequence
from textwrap import wrap
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from oxide_tui.ui.actions import SCOPE_TITLES, sections
from oxide_tui.ui.screens.dialog import Dialog
from oxide_tui.ui.styles import beside

_WIDTH, _FRAME, _KEYS_WIDTH = 96, 8, 23


class HelpScreen(Dialog[None]):
    """Starts with the keys of the pane that has the focus."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q", "close")]

    def __init__(self, scope: str) -> None:
        super().__init__("Help", ("pagedown", "More"), ("escape", "Close"))
        self._first = {title for each, title in SCOPE_TITLES.items() if each == scope != "chat"}

    def contents(self) -> ComposeResult:
        with VerticalScroll():
            for title, rows in sorted(sections().items(), key=lambda section: section[0] not in self._first):
                yield Static(title, classes="heading")
                yield Static(self._table(rows), classes="keys")

    def _table(self, rows: Sequence[tuple[str, str]]) -> Content:
        room = max(min(self.app.size.width, _WIDTH) - _FRAME - _KEYS_WIDTH, 10)
        indent = "\n" + " " * _KEYS_WIDTH
        return Content("\n").join(
            Content.assemble((keys.ljust(_KEYS_WIDTH), "$primary"), indent.join(wrap(meaning, room)))
            for keys, meaning in rows
        )
