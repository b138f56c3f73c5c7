"""The line at the foot of a pane, for a search, a filter or a comment."""

from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Static

from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import text_field


class PaneInputLine(Horizontal):
    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Close"),
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
    ]

    class Closed(Message):
        pass

    @dataclass
    class Stepped(Message):
        direction: int

    def __init__(self, label: str, placeholder: str, value: str = "") -> None:
        super().__init__()
        self.label = label
        self.input = text_field(value, placeholder)
        self.remark = Static(classes="remark", markup=False)

    def compose(self) -> ComposeResult:
        yield Static(self.label, classes="label", markup=False)
        yield self.input
        yield self.remark

    def take_focus(self) -> None:
        # Widget.focus waits a turn of the loop, and keys typed meanwhile would run the pane's actions.
        self.screen.set_focus(self.input)

    def action_close(self) -> None:
        self.post_message(self.Closed())

    def action_step(self, direction: int) -> None:
        self.post_message(self.Stepped(direction))
