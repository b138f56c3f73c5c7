"""The app: its start, what it keeps up to date, and its end."""

import asyncio
import sys
import threading
from functools import cached_property
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import ANSIToTruecolor, LineFilter

from oxide_tui.log import explained
from oxide_tui.session.workspace import Workspace
from oxide_tui.ui import garbage
from oxide_tui.ui.actions import SLASH_COMMANDS
from oxide_tui.ui.endings import leave_on_signals
from oxide_tui.ui.pasting import keep_pastes_whole
from oxide_tui.ui.screens.main import MainScreen
from oxide_tui.ui.styles import beside
from oxide_tui.ui.themes import THEMES
from oxide_tui.ui.working import attempt, toast

_FIRST_KEYS_SECONDS = 0.05


class OxideApp(App[None]):
    """`opening` is for the main screen."""

    TITLE = "oxide"
    CSS = beside(__file__)
    ENABLE_COMMAND_PALETTE = False
    # Quitting works in every dialog too.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(SLASH_COMMANDS["quit"].keys, "quit", show=False, priority=True)
    ]

    def __init__(self, workspace: Workspace, **opening: Any) -> None:
        super().__init__()
        keep_pastes_whole()
        garbage.make_less()
        self.workspace = workspace
        self.animation_level = "none"
        self._opening = opening
        for theme in THEMES.values():
            self.register_theme(theme)
        self._take_theme()
        workspace.config.changes.add(self._take_theme)

    @cached_property
    def main(self) -> MainScreen:
        return MainScreen(self.workspace, **self._opening)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_line_filters(self) -> list[LineFilter]:
        # The themes name no terminal colour, so this filter would only copy every line that is drawn.
        return [each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)]

    def on_ready(self) -> None:
        if not self.is_headless and threading.current_thread() is threading.main_thread():
            leave_on_signals(lambda status: self.exit(return_code=status))
        attempt(self.main, self._start())

    def on_app_focus(self) -> None:
        # The user may be back from an editor, and a large worktree is seldom polled.
        self.workspace.git.publish()

    async def on_unmount(self) -> None:
        await self.workspace.aclose()

    def action_help_quit(self) -> None:
        """Ctrl+C, where there is no selection to copy."""
        if self.screen is not self.main:
            self.simulate_key("escape")
        elif self.workspace.jobs.busy:
            self.workspace.jobs.interrupt()
        elif self.main.chat.input.text:
            self.main.chat.input.clear()
        else:
            toast(self.main, f"{SLASH_COMMANDS['quit'].key_label} quits.")

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable, and one of them may hold a key."""
        advice = "Your edits are kept, and `oxide --continue` brings back the chat."
        self.panic(Text(f"{explained(sys.exception())}\n{advice}"))

    async def _start(self) -> None:
        await asyncio.sleep(_FIRST_KEYS_SECONDS)
        await self.main.complete()
        garbage.collect_rarely()
        attempt(self.main, garbage.collect_at_rest())
        await self.main.start()

    def _take_theme(self) -> None:
        self.theme = THEMES[self.workspace.config.settings.ui.theme].name
