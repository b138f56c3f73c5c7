"""A line of keys and what they do. Clicking one presses it."""

from collections.abc import Sequence

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from oxide_tui.ui.actions import ACTIONS, GLOBAL_SCOPES, action_of, key_label
from oxide_tui.ui.keys import PREFIX
from oxide_tui.ui.styles import beside

Hint = tuple[str, str]  # Textual's name of a key, and a word or two
_ALWAYS_THERE = ("next-pane", "zoom", "unread", "quit")  # so they are the first to make room
_GAP = Content("   ")


def _drawn(hint: Hint) -> Content:
    key, title = hint
    label = Content.assemble((key_label(key), "bold $foreground"), " ", title)
    return label.stylize(Style.from_meta({"key": key}))


class KeyHints(Widget):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    def __init__(self, *hints: Hint) -> None:
        super().__init__()
        self._hints: Sequence[Hint] = hints

    def show(self, *hints: Hint) -> None:
        hints = tuple(hint for hint in hints if hint[0])  # the user may have left an action without a key
        if hints != self._hints:
            self._hints = hints
            self.refresh(layout=True)

    def render(self) -> Content:
        return _GAP.join(map(_drawn, self._hints))


class KeyBar(KeyHints):
    """The footer: the focused pane's keys, then as many of the app's as fit."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        typing = bool(self.screen.focused and self.screen.focused.check_consume_key("a", "a"))
        bindings = [active.binding for active in self.screen.active_bindings.values() if active.enabled]
        pressable = {(action.command, each.key) for each in bindings if (action := action_of(each))}
        hints = [(each.key, each.description) for each in bindings if each.show]
        for action in sorted(
            ACTIONS, key=lambda each: (each.scope in GLOBAL_SCOPES, each.command in _ALWAYS_THERE)
        ):
            key = action.best_key(typing=typing) if action.footer else ""
            if (action.command, key) in pressable:
                hints.append((key, action.title))
        hints.append((PREFIX, "More"))
        hints.sort(key=lambda hint: hint[1] == "Help")
        return _GAP.join(map(_drawn, fitting(hints, self.size.width)))


def fitting(hints: Sequence[Hint], width: int) -> list[Hint]:
    """Return as many of the hints as fit on one line."""
    widths = {hint: _drawn(hint).cell_length + len(_GAP) for hint in hints}
    shown = list(hints)
    while sum(map(widths.__getitem__, shown)) > width + len(_GAP) and len(shown) > 1:
        # These two stay, since they lead to all the rest.
        del shown[max((at for at, hint in enumerate(shown) if hint[1] not in ("More", "Help")), default=0)]
    return shown
