"""Who is behind a line, and what they were asked."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from oxide_tui.base.text import one_line, visible, visible_name
from oxide_tui.git.types.views import LineOrigin
from oxide_tui.ui.screens.dialog import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.hints import Hint
from oxide_tui.ui.wording import beginning


def way_to(origin: LineOrigin) -> list[Hint]:
    if origin.turn and not origin.caveat:
        return [("enter", "Go to the turn")]
    return [("enter", "Go to the commit")] if origin.commit else []


class WhyScreen(BaseDialog[LineOrigin]):
    """Answers with the origin when the user wants to go there."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "go_to_turn")]

    def __init__(self, path: str, line: int, origin: LineOrigin) -> None:
        super().__init__(f"Why {visible_name(path)}:{line}", *way_to(origin), ("escape", "Close"))
        self._origin = origin

    def contents(self) -> ComposeResult:
        origin = self._origin
        with VerticalScroll():
            yield Static(Content(one_line(origin.text[:1000], 200) or "(a blank line)"), id="line")
            sign = ("◆ ", "$primary") if origin.by_ai else ("● ", "$secondary")
            sign = ("? ", "$warning") if origin.uncertain else sign
            yield Static(Content.assemble(sign, (origin.verdict, "bold")), id="verdict")
            if origin.prompt:
                yield Static(Content(beginning(origin.prompt, 8, 600)), id="prompt")
            for label, fact in origin.facts:
                yield Horizontal(Static(label, classes="muted"), Static(Content(visible(fact))))
            if origin.caveat:
                yield Static(origin.caveat, id="source")

    def action_go_to_turn(self) -> None:
        self.answer(self._origin if way_to(self._origin) else None)
