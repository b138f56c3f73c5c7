"""Choosing one of many rows by typing a few letters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.strip import Strip
from textual.widgets import Input, Static

from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.cells import cut_end
from oxide_tui.ui.widgets.controls import text_field
from oxide_tui.ui.widgets.rows import RowView

T = TypeVar("T")


@dataclass(frozen=True)
class PickerChoice(Generic[T]):
    value: T
    label: str
    remark: str = ""  # follows the label
    figures: str = ""  # at the right edge


class ChoiceList(RowView, can_focus=False):
    """The choices that match. The keys stay with the search field, and one click chooses."""

    choices: Sequence[PickerChoice[Any]] = ()

    def paint(self, index: int) -> list[Strip]:
        choice, palette = self.choices[index], self.palette
        room = self.columns - len(choice.figures) - 4
        label = cut_end(choice.label, room)
        remark = cut_end(f"  {choice.remark}", room - cell_len(label))
        figures = Segment(f"{choice.figures} ", palette.second)
        return [self.line(index, [Segment(label), Segment(remark, palette.muted)], [figures])]

    def on_click(self, event: events.Click) -> None:
        event.stop()
        if self.row_under(event) is not None:
            self.post_message(self.Opened(self))


class PickerDialog(BaseDialog[T]):
    """A list under a search field. It answers with the value of the chosen row."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "steer('step(-1)')"),
        Binding("down", "steer('step(1)')"),
        Binding("pageup", "steer('page(-1)')"),
        Binding("pagedown", "steer('page(1)')"),
    ]

    def __init__(
        self,
        title: str,
        verb: str,
        choices: Sequence[PickerChoice[T]] = (),
        columns: str = "",
        typed: str = "",
    ) -> None:
        super().__init__(title, ("enter", verb), ("escape", "Cancel"))
        self.choices = choices
        self._columns = columns
        self._search = text_field(typed, placeholder="Type to search")
        self._list = ChoiceList()

    def contents(self) -> ComposeResult:
        yield self._search
        yield Static(self._columns, id="columns", classes="muted")
        yield self._list

    def matching(self, text: str) -> list[PickerChoice[T]]:
        words = text.casefold().split()
        found = [
            choice
            for choice in self.choices
            if all(word in f"{choice.label} {choice.remark} {choice.figures}".casefold() for word in words)
        ]
        return sorted(found, key=lambda choice: not choice.label.casefold().startswith(text.casefold()))

    def search(self) -> None:
        self._list.choices = found = self.matching(self._search.value.strip())
        self._list.set_row_count(len(found))
        self._list.action_first()
        self.frame.border_subtitle = f"{len(found):,} found" if self._search.value else ""

    def on_mount(self) -> None:
        self.search()

    def on_input_changed(self) -> None:
        self.search()

    @on(Input.Submitted)
    @on(RowView.Opened)
    def _choose(self) -> None:
        if self._list.choices:
            self.answer(self._list.choices[self._list.cursor].value)

    async def action_steer(self, move: str) -> None:
        await self._list.run_action(move)
