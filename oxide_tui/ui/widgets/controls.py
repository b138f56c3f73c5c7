"""Textual's one-line input and its list of options, as this app uses them."""

from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option


def text_field(
    value: str = "", placeholder: str = "", *, id: str | None = None, password: bool = False
) -> Input:
    field = Input(value, placeholder, password=password, id=id, compact=True)
    field.cursor_blink = False
    return field


class CompactOptionList(OptionList):
    def __init__(self, *options: Option | Content, disabled: bool = False) -> None:
        super().__init__(*options, compact=True, disabled=disabled)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Textual crashes on paging through a list that has no room on the screen.
        return not action.startswith("page_") or bool(self.scrollable_content_region)
