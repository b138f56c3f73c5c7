"""Choosing one of many rows by typing a few letters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

from oxide_tui.ui.screens.dialog import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import CompactOptionList, text_field

T = TypeVar("T")
_ROWS_AT_ONCE = 60


@dataclass(frozen=True)
class PickerChoice(Generic[T]):
    value: T
    label: str
    remark: str = ""  # follows the label
    figures: str = ""  # at the right edge


class PickerDialog(BaseDialog[T]):
    """Only the rows that have been scrolled to are built, so thousands cost no more than a few."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "steer('cursor_up')"),
        Binding("down", "steer('cursor_down')"),
        Binding("pageup", "steer('page_up')"),
        Binding("pagedown", "steer('page_down')"),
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
        self._found: list[PickerChoice[T]] = []
        self._searched: str | None = None
        self._search = text_field(typed, placeholder="Type to search")
        self._list = CompactOptionList()
        self._list.can_focus = False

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
        self._searched = self._search.value
        self._found = self.matching(self._searched.strip())
        self._list.clear_options()
        self._add_rows()
        self._list.highlighted = 0 if self._found else None
        self.frame.border_subtitle = f"{len(self._found):,} found" if self._searched else ""

    def on_mount(self) -> None:
        self.watch(self._list, "scroll_y", self._add_rows_near_end, init=False)

    def on_resize(self) -> None:
        self.search()

    def on_input_changed(self) -> None:
        if self._searched != self._search.value:
            self.search()

    def on_input_submitted(self) -> None:
        self.on_input_changed()
        if self._list.highlighted is not None:
            self.answer(self._found[self._list.highlighted].value)

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        if message.option in self._list.options:  # a search may have replaced the rows since the click
            self.answer(self._found[message.option_index].value)

    async def action_steer(self, move: str) -> None:
        await self._list.run_action(move)

    def _add_rows_near_end(self, top: float) -> None:
        if top + 2 * self._list.size.height > self._list.option_count:
            self._add_rows()

    def _add_rows(self) -> None:
        self._list.add_options(map(self._row, self._found[self._list.option_count :][:_ROWS_AT_ONCE]))

    def _row(self, choice: PickerChoice[T]) -> Content:
        room = max(self._list.size.width - 3 - len(choice.figures) - 2, 10)
        text = Content.assemble(choice.label, "  ", (choice.remark, "$muted")).rstrip()
        return Content.assemble(
            text.truncate(room, ellipsis=True, pad=True), "  ", (choice.figures, "$secondary")
        )
