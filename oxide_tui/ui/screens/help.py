"""The keys and commands, from the table of actions."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import wrap
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from oxide_tui.ui.actions import SCOPES, key_label
from oxide_tui.ui.keys import PREFIX
from oxide_tui.ui.reference import ReferenceRow, sections
from oxide_tui.ui.screens.dialog import BaseDialog
from oxide_tui.ui.styles import beside

_WIDTH, _FRAME, _KEYS_WIDTH, _COMMAND_WIDTH = 118, 8, 23, 26
_COMMANDS_BESIDE_FROM = 100


class HelpScreen(BaseDialog[None]):
    """Starts with the keys of the pane that has the focus."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q,question_mark", "close")]

    def __init__(self, scope: str, *, watching: bool = False) -> None:
        super().__init__("Help", ("pagedown", "More"), ("escape", "Close"))
        self._first = "" if scope == "chat" else SCOPES[scope].title
        self._watching = watching

    def contents(self) -> ComposeResult:
        prefix = key_label(PREFIX)
        with VerticalScroll():
            advice = f"“{prefix} u” means {prefix}, and then u. The `keys` setting changes any key."
            yield Static(advice, classes="keys muted", markup=False)
            listed = sections(watching=self._watching).items()
            for title, rows in sorted(listed, key=lambda section: section[0] != self._first):
                yield Static(title, classes="heading")
                yield Static(self._table(rows), classes="keys")

    def _table(self, rows: Sequence[ReferenceRow]) -> Content:
        width = min(self.app.size.width, _WIDTH)
        beside = _COMMAND_WIDTH * (width >= _COMMANDS_BESIDE_FROM)
        room = max(width - _FRAME - _KEYS_WIDTH - beside, 10)
        lines = []
        for row in rows:
            keys = [", ".join(row.keys)]
            keys = row.keys if len(keys[0]) >= _KEYS_WIDTH else keys
            meaning = wrap(row.meaning if beside else f"{row.meaning} ({row.command})", room)
            command = wrap(row.command, beside - 1) if beside else []
            for pressed, does, typed in zip_longest(keys, meaning, command, fillvalue=""):
                columns = (pressed.ljust(_KEYS_WIDTH), "$primary"), does.ljust(room), (f" {typed}", "$muted")
                lines.append(Content.assemble(*columns).rstrip())
        return Content("\n").join(lines)
