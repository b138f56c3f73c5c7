"""What every full-screen command shares: the theme, the user's own keys, and the prefix key."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.app import App

from oxide_tui.config import LayeredConfig
from oxide_tui.ui.actions import key_label, prefix_key
from oxide_tui.ui.keymap import rebind
from oxide_tui.ui.keys import PREFIX
from oxide_tui.ui.styles import beside
from oxide_tui.ui.themes import themes_for
from oxide_tui.ui.working import toast

if TYPE_CHECKING:
    from oxide_tui.ui.widgets.prefix_menu import PrefixMenu

T = TypeVar("T")


class ConfiguredApp(App[T]):
    """An app that follows the settings `ui.theme` and `keys`, also when they change."""

    CSS = beside(__file__)
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, config: LayeredConfig) -> None:
        # Without `ansi_color`, Textual answers NO_COLOR with shades of grey, which are colours too.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"
        self.key_warnings: list[str] = []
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
        if isinstance(event, events.Key) and not event.is_forwarded:
            if not (key := self._with_prefix(event)):
                return
            event = key
        await super().on_event(event)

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
                return events.Key(key, None)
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
