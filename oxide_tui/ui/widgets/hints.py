"""A line of keys and what they do. Clicking one presses it."""

from collections.abc import Sequence
from functools import lru_cache

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from oxide_tui.ui.actions import key_label, of_scope
from oxide_tui.ui.styles import beside

Hint = tuple[str, str]  # Textual's name of a key, and a word or two
_GAP = Content("   ")


def _drawn(hint: Hint) -> Content:
    key, title = hint
    label = Content.assemble((key_label(key), "bold $foreground"), " ", title)
    return label.stylize(Style.from_meta({"key": key}))


class Hints(Widget):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    def __init__(self, *hints: Hint) -> None:
        super().__init__()
        self._hints: Sequence[Hint] = hints

    def show(self, *hints: Hint) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh(layout=True)

    def render(self) -> Content:
        return _GAP.join(map(_drawn, self._hints))

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)


class KeyBar(Hints):
    """The footer: the focused pane's keys, then as many of the app's as fit."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        of_pane: dict[str, Hint] = {}
        of_app: dict[str, Hint] = {}
        for node, binding, enabled, _ in self.screen.active_bindings.values():
            if binding.show and enabled:
                group = of_app if node is self.screen else of_pane
                group.setdefault(binding.action, (binding.key, binding.description))
        order = [action.keys for action in of_scope("app")]
        hints = [*of_pane.values(), *sorted(of_app.values(), key=lambda hint: order.index(hint[0]))]
        return _fitted(tuple(hints), self.size.width)


@lru_cache(32)
def _fitted(hints: tuple[Hint, ...], width: int) -> Content:
    return _GAP.join(map(_drawn, fitting(hints, width)))


def fitting(hints: Sequence[Hint], width: int) -> list[Hint]:
    """Return as many of the hints as fit on one line."""
    shown = list(hints)
    while _GAP.join(map(_drawn, shown)).cell_length > width and len(shown) > 1:
        # Help stays, since it lists all the rest.
        del shown[-2 if shown[-1][0] == "f1" else -1]
    return shown
