"""What is loaded for the model."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from oxide_tui.session.commands.loaded_context import LoadedContext
from oxide_tui.ui.screens.dialog import BaseDialog
from oxide_tui.ui.styles import beside


class ContextScreen(BaseDialog[None]):
    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "close")]

    def __init__(self, loaded: LoadedContext) -> None:
        super().__init__("Context", ("pagedown", "More"), ("escape", "Close"))
        self._loaded = loaded

    def contents(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._loaded.summary)
            if self._loaded.warnings:
                yield Static("\n".join(self._loaded.warnings), markup=False, classes="warnings")
            if self._loaded.entries:
                yield Static(self._table(), classes="table")

    def _table(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for style in ("", "", "dim"):
            table.add_column(style=style, overflow="fold", max_width=None if style else 40)
        for kind, entries in self._loaded.by_kind.items():
            if table.rows:
                table.add_row()
            table.add_row(kind, "Tokens", "From", style="bold")
            for entry in entries:
                table.add_row(*map(Text, (entry.name, entry.cost, entry.origin)))
        return table
