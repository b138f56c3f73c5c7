"""What every full-screen command shares: the theme, the user's own keys, their order, and the prefix key."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.app import App
from textual.widgets import TextArea

from oxide_tui.config import LayeredConfig
from oxide_tui.ui.actions import key_label, prefix_key
from oxide_tui.ui.key_queue import KeyQueue, Keystroke
from oxide_tui.ui.keymap import rebind
from oxide_tui.ui.keys import PREFIX
from oxide_tui.ui.styles import beside
from oxide_tui.ui.terminal_input import EscapedKey, install_input_parser
from oxide_tui.ui.themes import themes_for
from oxide_tui.ui.working import toast

if TYPE_CHECKING:
    from oxide_tui.ui.widgets.prefix_menu import PrefixMenu

T = TypeVar("T")


def _in_place_of(typed: events.Key, key: str, character: str | None = None) -> events.Key:
    event = events.Key(key, character)
    event.time = typed.time
    return event


class ConfiguredApp(App[T]):
    """An app that follows the settings `ui.theme` and `keys`, also when they change."""

    CSS = beside(__file__)
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, config: LayeredConfig) -> None:
        # Without `ansi_color`, Textual answers NO_COLOR with shades of grey, which are colours too.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        install_input_parser()
        self.animation_level = "none"
        self.key_warnings: list[str] = []
        self.key_queue = KeyQueue(self, self._deliver)
        self._config = config
        self._key_setting: Mapping[str, str] | None = None
        self._menu: PrefixMenu | None = None
        self._themes = themes_for(None if self.no_color else self.console.color_system)
        for theme in self._themes.values():
            self.register_theme(theme)
        self._take_theme()
        config.changes.add(self._take_theme)

    def on_mount(self) -> None:
        self.take_keys()
        self._config.changes.add(self.take_keys)

    def take_keys(self) -> None:
        if (setting := self._config.settings.keys) != self._key_setting:
            self._key_setting = setting
            keymap, self.key_warnings = rebind(setting)
            self.set_keymap(keymap)

    def _take_theme(self) -> None:
        self.theme = self._themes[self._config.settings.ui.theme].name

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Keystroke) and not event.is_forwarded:
            self.key_queue.add(event)
        else:
            await super().on_event(event)

    async def _deliver(self, event: Keystroke) -> None:
        if isinstance(event, EscapedKey):
            event = self._alt_or_escape(event)
        if meant := self._with_prefix(event) if isinstance(event, events.Key) else event:
            await super().on_event(meant)

    def _alt_or_escape(self, event: EscapedKey) -> events.Key:
        """Take it for Alt where that is bound, or where a wrong Esc would stop a turn or lose long text."""
        if event.key in self.screen.active_bindings or isinstance(self.focused, TextArea):
            return _in_place_of(event, event.key, event.plain.character)
        self.key_queue.add(event.plain, first=True)
        return _in_place_of(event, "escape")

    def simulate_key(self, key: str) -> None:
        """Press a key in place of the one that is being handled, and so ahead of any that wait."""
        self.key_queue.add(events.Key(key, None), first=True)

    def on_click(self, event: events.Click) -> None:
        """Press the key that a clicked hint names. A click anywhere else closes the prefix key's menu."""
        if key := event.style.meta.get("key"):
            self.simulate_key(key)
        else:
            self._close_menu()

    def _with_prefix(self, event: events.Key) -> events.Key | None:
        """Return the key to act on: None for the prefix, and `prefix u` for a `u` after it."""
        screen = self.screen
        if self._menu is not None:
            self._close_menu()
            if event.key in ("escape", "ctrl+c", PREFIX, prefix_key()):
                return None
            key = f"{PREFIX} {event.key.removeprefix(f'{PREFIX} ')}"
            if key in screen.active_bindings:
                return _in_place_of(event, key)
            toast(screen, f"{key_label(key)} does nothing here.")
            return None
        cuts_text = event.key == "ctrl+x" and bool(getattr(screen.focused, "selected_text", None))
        if event.key not in (PREFIX, prefix_key()) or cuts_text:
            return event
        from oxide_tui.ui.widgets.prefix_menu import PrefixMenu, keys_after_prefix

        self._menu = PrefixMenu(keys_after_prefix(screen))
        screen.mount(self._menu)
        return None

    def _close_menu(self) -> None:
        if self._menu is not None:
            self._menu.remove()
            self._menu = None
