"""A line of keys and what they do. Clicking one presses it."""

from collections.abc import Sequence
from functools import lru_cache

from textual import events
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

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)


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
        return _fitted(tuple((key, title, key_label(key)) for key, title in hints), self.size.width)


@lru_cache(32)
def _fitted(hints: tuple[tuple[str, str, str], ...], width: int) -> Content:
    """Draw the hints that fit.

    Each comes with its key's label, so that the cache notices a new prefix key.
    """
    return _GAP.join(map(_drawn, fitting([hint[:2] for hint in hints], width)))


def fitting(hints: Sequence[Hint], width: int) -> list[Hint]:
    """Return as many of the hints as fit on one line."""
    shown = list(hints)
    while _GAP.join(map(_drawn, shown)).cell_length > width and len(shown) > 1:
        # These two stay, since they lead to all the rest.
        del shown[max((at for at, hint in enumerate(shown) if hint[1] not in ("More", "Help")), default=0)]
    return shown
