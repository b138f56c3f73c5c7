"""The line at the foot of a pane, for a search, a filter or a comment."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import text_field


def _ignore(*_: object) -> None:
    pass


class InputHandlers(NamedTuple):
    """What to do as the user works in a `PaneInputLine`."""

    submitted: Callable[[str], object]
    changed: Callable[[str], object] = _ignore
    stepped: Callable[[int], object] = _ignore  # by Up and Down, with -1 and 1
    cancelled: Callable[[], object] = _ignore


class PaneInputLine(Horizontal):
    """A line to type in, mounted in `pane` when first opened. Closing it gives the focus to `content`."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Close"),
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
    ]

    def __init__(self, pane: Widget, content: Widget) -> None:
        self._label, self._input = Static(classes="label"), text_field()
        self.remark = Static(classes="remark", markup=False)
        super().__init__(self._label, self._input, self.remark)
        self._pane, self._content = pane, content
        self._handlers = InputHandlers(_ignore)
        self.display = False

    async def open(self, label: str, placeholder: str, handlers: InputHandlers, value: str = "") -> None:
        if not self.is_attached:
            await self._pane.mount(self)
        self._label.update(label)
        self.remark.update("")
        self._handlers, self.display = handlers, True
        self._input.placeholder, self._input.value = placeholder, value
        handlers.changed(value)
        self.screen.set_focus(self._input)

    def close(self) -> None:
        if self._input.has_focus:
            self.screen.set_focus(self._content)
        self._handlers, self.display = InputHandlers(_ignore), False

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._handlers.changed(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._handlers.submitted(event.value.strip())

    def action_cancel(self) -> None:
        self._handlers.cancelled()
        self.close()

    def action_step(self, direction: int) -> None:
        self._handlers.stepped(direction)
