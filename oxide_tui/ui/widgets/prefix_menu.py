"""The menu that shows, after the prefix key, what each next key does."""

from textual.content import Content
from textual.screen import Screen
from textual.style import Style
from textual.widget import Widget

from oxide_tui.ui.actions import SCOPES, key_label, of_scope
from oxide_tui.ui.keys import PREFIX, plain_label
from oxide_tui.ui.styles import beside

_COLUMN_WIDTH = 22


def keys_after_prefix(screen: Screen[object]) -> dict[str, str]:
    """Return the title of each action that the prefix can reach now, by its whole key."""
    active = {(key, each.binding.id) for key, each in screen.active_bindings.items()}
    return {
        key: action.title
        for scope in SCOPES
        for action in of_scope(scope)
        for key in action.keys
        if key.startswith(f"{PREFIX} ") and (key, action.command) in active
    }


class PrefixMenu(Widget):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    def __init__(self, titles: dict[str, str]) -> None:
        super().__init__()
        self._titles = titles
        self.border_title = Content(f"{key_label(PREFIX)}, and then")
        self.border_subtitle = "Esc Cancel"

    def render(self) -> Content:
        cells = [self._cell(key, title) for key, title in self._titles.items()]
        rows = -(-len(cells) // max(1, (self.app.size.width - 4) // _COLUMN_WIDTH))
        return Content("\n").join(Content("").join(cells[row::rows]) for row in range(rows))

    def _cell(self, key: str, title: str) -> Content:
        label = Content.assemble((plain_label(key.split()[1]), "bold $primary"), " ", title)
        return label.truncate(_COLUMN_WIDTH, ellipsis=True, pad=True).stylize(Style.from_meta({"key": key}))
