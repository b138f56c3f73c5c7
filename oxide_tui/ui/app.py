"""The app: its start, what it keeps up to date, and its end."""

import asyncio
import inspect
import sys
import threading
import weakref
from collections.abc import Coroutine, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.app import App
from textual.binding import Binding, BindingType
from textual.filter import ANSIToTruecolor, LineFilter
from textual.widgets import Static

from oxide_tui.errors import OxideError
from oxide_tui.log import explained
from oxide_tui.session.workspace import Workspace
from oxide_tui.text import some
from oxide_tui.ui import commands, garbage, task_commands
from oxide_tui.ui.actions import SLASH_COMMANDS, Action, of_scope
from oxide_tui.ui.endings import leave_on_signals
from oxide_tui.ui.pasting import keep_pastes_whole
from oxide_tui.ui.screens.main import MainScreen
from oxide_tui.ui.styles import beside
from oxide_tui.ui.themes import THEMES
from oxide_tui.ui.view import View
from oxide_tui.ui.working import Failed, load_modules, toast

if TYPE_CHECKING:
    from oxide_tui.ui.tabs.tabs import Tabs

_FIRST_KEYS_SECONDS = 0.05


class OxideApp(App[None]):
    """`opening` is for the first screen. Where `workspace` is a task's, `home` is the user's checkout.

    A task is started at once for each of `prompts`. With `only_review`, it shows the review and then ends.
    """

    TITLE = "oxide"
    CSS = beside(__file__)
    DEFAULT_MODE = "first"  # each tab is a mode, with its own dialogs
    ENABLE_COMMAND_PALETTE = False
    # Quitting works in every dialog too.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(SLASH_COMMANDS["quit"].keys, "quit", show=False, priority=True),
        *(action.binding for action in of_scope("tasks") if action.keys),
    ]

    def __init__(
        self,
        workspace: Workspace,
        home: Workspace | None = None,
        prompts: Sequence[str] = (),
        *,
        only_review: bool = False,
        **opening: Any,
    ) -> None:
        super().__init__()
        keep_pastes_whole()
        garbage.make_less()
        self.workspace, self.home = workspace, home or workspace  # the first is that of the tab in front
        self.tabs: Tabs | None = None  # until there is a task
        self._prompts, self._only_review = prompts, only_review
        self._asked_to_quit = False
        self.animation_level = "none"
        self._opening = opening
        for theme in THEMES.values():
            self.register_theme(theme)
        self._take_theme()
        self.home.config.changes.add(self._take_theme)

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
        self._attempt(self._start())

    def on_app_focus(self) -> None:
        # The user may be back from an editor, and a large worktree is seldom polled.
        self.workspace.git.publish()

    async def on_unmount(self) -> None:
        try:
            if self.tabs:
                await self.tabs.close()
            elif self.workspace is not self.home:
                await self.workspace.aclose()
        finally:
            await self.home.aclose()

    async def action_quit(self) -> None:
        """Asks first where that would stop work or lose a draft. Quitting again is a yes."""
        if not self._asked_to_quit and (losses := self._lost_by_quitting()):
            self._asked_to_quit = True
            self._attempt(self._ask_to_quit(losses))
        else:
            self.exit()

    def _lost_by_quitting(self) -> str:
        views = [tab.view for tab in self.tabs.all if tab.view] if self.tabs else [self.main]
        losses = []
        if self.tabs and len(self.tabs.all) > 1 and (busy := self.tabs.at_work()):
            losses.append(
                f"Work is under way in {some(busy)}. Quitting stops it. The tasks and their edits are kept."
            )
        elif self.workspace.jobs.busy:
            losses.append("Work is under way. Quitting stops it, and a turn keeps its edits, uncommitted.")
        if any(view.chat.input.has_draft for view in views):
            losses.append("What you have typed is not sent, and would be lost.")
        return " ".join(losses)

    async def _ask_to_quit(self, losses: str) -> None:
        from oxide_tui.ui.screens.dialog import Confirm

        dialog = Confirm("Quit?", "Quit", Static(losses, markup=False), otherwise="Stay")
        if await dialog.asked_in(self, again=True):
            self.exit()
        self._asked_to_quit = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "task":
            return True
        if parameters == ("new_task",):
            return self.screen is self.main
        return bool(self.tabs and self.tabs.allows(str(parameters[0])))

    async def action_task(self, name: str) -> None:
        # The app hears of this key before the input has taken those that were typed ahead of it.
        caught_up = asyncio.Event()
        if self.main.chat.input.call_later(caught_up.set):
            await caught_up.wait()
        await self._command(next(action for action in of_scope("tasks") if action.name == name))

    async def on_view_task_command(self, message: View.TaskCommand) -> None:
        await self._command(message.action, *filter(None, [message.words]))

    async def _command(self, action: Action, *words: str) -> None:
        """A switch is over before the next key, which belongs to the tab that it leads to."""
        await self.main.complete()
        work = action.run(self._open_tabs(), *words)
        if not inspect.iscoroutine(work):
            return
        if action.name in task_commands.SWITCHES:
            await self._telling(work)
        else:
            self._attempt(work)

    def _open_tabs(self) -> "Tabs":
        from oxide_tui.ui.tabs.tabs import Tabs

        if self.tabs is None:
            self.tabs = Tabs(self.main, self.home, self._bring_forward, self._attempt)
        return self.tabs

    def _bring_forward(self, view: MainScreen) -> None:
        self.main, self.workspace = view, view.workspace

    def _attempt(self, work: Coroutine[Any, Any, object]) -> None:
        """It outlasts any tab."""
        weakref.finalize(telling := partial(self._telling, work), work.close)
        self.run_worker(telling)  # type: ignore[arg-type]

    async def _telling(self, work: Coroutine[Any, Any, object]) -> None:
        try:
            await work
        except (OxideError, OSError) as error:
            told = explained(error)
            if self.tabs:
                from oxide_tui.ui.tabs.wording import for_the_app

                told.args = (for_the_app(str(told)),)
            self.main.post_message(Failed(told))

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
        if self._only_review and not await self._review_alone():
            self.exit()
            return
        await asyncio.sleep(_FIRST_KEYS_SECONDS)
        first = self.main
        await first.complete()
        garbage.collect_rarely()
        self._attempt(garbage.collect_at_rest())
        self._attempt(self._wait_for_tasks())
        if first.workspace is self.home:
            await first.start()
        await self.home.follow()

    async def _review_alone(self) -> bool:
        """Returns whether the user went on from it to the history."""
        garbage.collect_rarely()
        await self._telling(self.home.git.recover())
        following = asyncio.create_task(self._telling(self.home.follow()))
        try:
            return await commands.review(self.main)
        finally:
            following.cancel()

    async def _wait_for_tasks(self) -> None:
        """They may also be started from another terminal."""
        changed = asyncio.Event()
        unsubscribe = self.home.git.subscribe(changed.set)
        while not (self._prompts or self.home.has_had_tasks):
            await changed.wait()
            changed.clear()
        unsubscribe()
        await load_modules("oxide_tui.ui.tabs.tabs")
        tabs = self._open_tabs()
        for prompt in self._prompts:
            await tabs.start(prompt)

    def _take_theme(self) -> None:
        self.theme = THEMES[self.home.config.settings.ui.theme].name
