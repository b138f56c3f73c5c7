"""The app: its start, what it keeps up to date, and its end."""

import asyncio
import inspect
import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from oxide_tui.base.text import some
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.system.log import explained
from oxide_tui.ui import garbage, task_commands
from oxide_tui.ui.actions import KeyAction, bindings_like, key_for, of_scope
from oxide_tui.ui.base_app import ConfiguredApp
from oxide_tui.ui.commands import general
from oxide_tui.ui.endings import leave_on_signals
from oxide_tui.ui.main_screen import MainScreen
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.working import WorkFailed, attempt, attempt_command, load_modules, telling_failure, toast

if TYPE_CHECKING:
    from oxide_tui.ui.tabs.tabs import TabManager

_FIRST_KEYS_SECONDS = 0.05


class OxideApp(ConfiguredApp[None], inherit_bindings=False):
    """The app, with one screen for each workspace that it has open.

    `opening` is for the first screen. Where `workspace` is a task's, `home` is the user's checkout.
    A task is started at once for each of `prompts`. With `only_review`, it shows the review and then ends.
    """

    TITLE = "oxide"
    DEFAULT_MODE = "first"  # each tab is a mode, with its own dialogs
    # Quitting works in every dialog too.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "help_quit", show=False),
        *bindings_like("quit", "quit"),
        *(binding for action in of_scope("tasks") for binding in action.bindings()),
    ]

    def __init__(
        self,
        workspace: OpenWorkspace,
        home: OpenWorkspace | None = None,
        prompts: Sequence[str] = (),
        *,
        only_review: bool = False,
        **opening: Any,
    ) -> None:
        super().__init__((home or workspace).config)
        self.workspace, self.home = workspace, home or workspace  # the first is that of the tab in front
        self.tabs: TabManager | None = None  # until there is a task
        self._prompts, self._only_review = prompts, only_review
        self._asked_to_quit = False
        self._opening = opening

    @cached_property
    def main(self) -> MainScreen:
        return MainScreen(self.workspace, **self._opening)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_ready(self) -> None:
        if not self.is_headless and threading.current_thread() is threading.main_thread():
            leave_on_signals(lambda status: self.exit(return_code=status))
        attempt(self, self._start())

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
        """Quit, but ask first if that would stop work or lose a draft. Quitting again counts as a yes."""
        if not self._asked_to_quit and (losses := self._lost_by_quitting()):
            self._asked_to_quit = True
            attempt_command(self, self._ask_to_quit(losses))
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
            losses.append("Work is under way. Quitting stops it. Edits made so far stay, uncommitted.")
        if any(view.chat.input.has_draft for view in views):
            losses.append("What you have typed is not sent, and would be lost.")
        return " ".join(losses)

    async def _ask_to_quit(self, losses: str) -> None:
        from oxide_tui.ui.dialogs.base import TextDialog

        if await TextDialog("Quit?", losses, agree=("y", "Quit"), otherwise="Stay").asked_in(
            self, again=True
        ):
            self.exit()
        self._asked_to_quit = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "task":
            return True
        name = str(parameters[0])
        if name in task_commands.SWITCHES:
            return bool(self.tabs and self.tabs.can_switch)
        offered = (action.name for action in of_scope("tasks", watching=bool(self.home.watching)))
        has_tasks = bool(self.tabs and (name == "restore" or len(self.tabs.all) > 1))
        return self.screen is self.main and name in offered and (name == "new_task" or has_tasks)

    async def action_task(self, name: str, by_plain_key: bool = False) -> None:
        await self._command(next(action for action in of_scope("tasks") if action.name == name))

    async def on_workspace_view_task_command(self, message: WorkspaceView.TaskCommand) -> None:
        await self._command(message.action, *filter(None, [message.words]))

    async def _command(self, action: KeyAction, *words: str) -> None:
        """Run a command of the tasks. The user may type on while a new task's worktree is being made."""
        await self.main.complete()
        work = action.run(self._open_tabs(), *words)
        if not inspect.iscoroutine(work):
            return
        if action.name in task_commands.SWITCHES:
            with telling_failure(self):
                await work
        else:
            (attempt if action.name == "new_task" else attempt_command)(self, work)

    def _open_tabs(self) -> "TabManager":
        from oxide_tui.ui.tabs.tabs import TabManager

        if self.tabs is None:
            self.tabs = TabManager(self.main, self.home, self._bring_forward)
        return self.tabs

    def _bring_forward(self, view: MainScreen) -> None:
        self.main, self.workspace = view, view.workspace

    def on_work_failed(self, message: WorkFailed) -> None:
        """Pass on a failure of the app's own work, which outlasts any tab, to the tab in front."""
        self.main.post_message(WorkFailed(message.error))

    def action_help_quit(self) -> None:
        """Act on Ctrl+C when there is no selection to copy: close, stop or clear."""
        if self.screen is not self.main:
            self.simulate_key("escape")
        elif self.workspace.jobs.busy:
            self.workspace.jobs.interrupt()
        elif self.main.chat.input.text:
            self.main.chat.input.pop_text()  # Up brings it back
        else:
            toast(self.main, f"To quit, press {key_for('quit')}.")

    def _fatal_error(self) -> None:
        """Report a crash briefly. Textual's report prints local variables, which may hold a key."""
        advice = "Your edits are kept, and `oxide --continue` brings back the chat."
        self.panic(Text(f"{explained(sys.exception())}\n{advice}"))

    async def _start(self) -> None:
        if self._only_review and not await self._review_alone():
            self.exit()
            return
        await asyncio.sleep(_FIRST_KEYS_SECONDS)
        first = self.main
        await first.complete()
        attempt(self, garbage.collect_at_rest())
        attempt(self, self._wait_for_tasks())
        if first.workspace is self.home:
            await first.start()
        first.warn_once(*self.key_warnings)
        await self.home.follow()

    async def _review_alone(self) -> bool:
        """Show the review, and return whether the user went on from it to the history."""
        with telling_failure(self):
            await self.home.git.recover()
        attempt(self, self.home.follow(), replaces="follow")
        try:
            return await general.review(self.main)
        finally:
            self.workers.cancel_group(self, "follow")

    async def _wait_for_tasks(self) -> None:
        """Open the tabs once there is a task, which may also be started from another terminal."""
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

    def take_keys(self) -> None:
        super().take_keys()
        if self.main.started:
            self.main.warn_once(*self.key_warnings)
