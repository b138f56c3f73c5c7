"""The app: its start, what it keeps up to date, and its end."""

from __future__ import annotations

import asyncio
import sys
import threading
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import ANSIToTruecolor, LineFilter

from oxide_tui.errors import OxideError
from oxide_tui.log import report_bug
from oxide_tui.ui import garbage
from oxide_tui.ui.actions import SLASH_COMMANDS
from oxide_tui.ui.endings import leave_on_signals
from oxide_tui.ui.pasting import keep_pastes_whole
from oxide_tui.ui.screens.main import MainScreen
from oxide_tui.ui.styles import beside
from oxide_tui.ui.themes import THEMES
from oxide_tui.ui.working import attempt, load_modules, toast

if TYPE_CHECKING:
    from oxide_tui.git import GitContext
    from oxide_tui.llm.model import Models

_FIRST_KEYS_SECONDS = 0.05
# The model's process takes a core for seconds, so the first keys go ahead of it.
_MODEL_START_SECONDS = 0.3
_PROMPTS_RECALLED = 30
_FOR_THE_FIRST_TURN = ("filelock", "cattrs", "oxide_tui.agent.loop", "oxide_tui.llm.client")


class OxideApp(App[None]):
    """`welcome` is Markdown that stays in the chat. With `demo`, the model is labelled as scripted."""

    TITLE = "oxide"
    CSS = beside(__file__)
    ENABLE_COMMAND_PALETTE = False
    # Quitting works in every dialog too.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(SLASH_COMMANDS["quit"].keys, "quit", show=False, priority=True)
    ]

    def __init__(
        self,
        git: GitContext,
        models: Models,
        *,
        resume: str | None = None,
        welcome: str = "",
        demo: bool = False,
    ) -> None:
        super().__init__()
        keep_pastes_whole()
        self.git = git
        self.models = models
        self.animation_level = "none"
        self.started = False
        self._opening = (resume, welcome, demo)
        self._main: MainScreen | None = None
        self._changed = asyncio.Event()
        self._warned: set[str] = set()
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = THEMES[git.config.settings.ui.theme].name

    @property
    def main(self) -> MainScreen:
        self._main = self._main or MainScreen(self.git, self.models, *self._opening)
        return self._main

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
        self.git.publish()

    async def on_unmount(self) -> None:
        try:
            if hasattr(self.main, "conversation"):
                await self.main.conversation.close()
        finally:
            await self.models.close()
            await self.git.close()

    def action_help_quit(self) -> None:
        """Ctrl+C, where there is no selection to copy."""
        if self.screen is not self.main:
            self.simulate_key("escape")
        elif self.main.is_complete and self.main.conversation.busy:
            self.main.conversation.interrupt()
        elif self.main.chat.input.text:
            self.main.chat.input.clear()
        else:
            toast(self.main, f"{SLASH_COMMANDS['quit'].key_label} quits.")

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable, and one of them may hold a key."""
        advice = "Your edits are kept, and `oxide --continue` brings back the chat."
        self.panic(Text(f"{report_bug(sys.exception())}\n{advice}"))

    async def _start(self) -> None:
        main = self.main
        await asyncio.sleep(_FIRST_KEYS_SECONDS)
        await main.complete()
        from oxide_tui.ui import notices

        garbage.collect_rarely()
        attempt(main, garbage.collect_at_rest())
        self.git.subscribe(self._changed.set)
        self._changed.set()
        attempt(main, self._keep_up())
        if main.session.agent_name:
            self.set_timer(_MODEL_START_SECONDS, self._start_models)
        else:
            await main.action_command("set_up")
        try:
            await main.chat.turns.load_recent()
            for note in await self.git.recover():
                main.tell(note, "warning")
            for note in await notices.at_start(self.git):
                main.tell(note)
            turns = await self.git.turns(_PROMPTS_RECALLED)
            main.chat.input.remember(turn.prompt for turn in reversed(turns) if turn.kind == "turn")
        finally:
            self.started = True
            if self.is_running:
                attempt(main, self.git.follow())

    def _start_models(self) -> None:
        if self.git.config.settings.model:
            self.models.start()
        attempt(self.main, load_modules(*_FOR_THE_FIRST_TURN))

    async def _keep_up(self) -> None:
        """Follow git and the settings. Changes that come in a burst are read once."""
        while await self._changed.wait():
            self._changed.clear()
            self.theme = THEMES[self.git.config.settings.ui.theme].name
            self._warn(*self.git.config.warnings)
            try:
                await self.main.status.reload()
                await self.main.chat.turns.mark_undone()
            except OxideError as error:
                self._warn(str(error))

    def _warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.main.tell(warning, "warning")
