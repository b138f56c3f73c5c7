"""The main screen: a workspace's view, its start, and the keys and messages that lead to commands."""

from __future__ import annotations

import asyncio
import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import on
from textual.binding import BindingType

from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.session.workspace import Workspace
from oxide_tui.ui import commands
from oxide_tui.ui.actions import SLASH_COMMANDS, of_scope
from oxide_tui.ui.panes.chat.pane import ChatPane
from oxide_tui.ui.panes.chat.prompt import PromptInput
from oxide_tui.ui.view import View
from oxide_tui.ui.widgets.reloader import Reloader
from oxide_tui.ui.working import Failed, attempt, load_modules, telling_failure, toast

if TYPE_CHECKING:
    from oxide_tui.ui import messages
    from oxide_tui.ui.panes.diff.inline import InlineDiff

_AFTER_FIRST_PAINT = ("presenter", "panes.chat.log", "panes.diff.pane", "panes.history.pane")
_FOR_THE_FIRST_TURN = ("oxide_tui.agent.loop", "oxide_tui.llm.client")
# The model's process takes a core for seconds, so the first keys go ahead of it.
_MODEL_START_SECONDS = 0.3
_PROMPTS_RECALLED = 30
_SLASH_COMMAND = re.compile(r"/(\S*)(?:\s+(.*))?", re.DOTALL)


class MainScreen(View):
    """The first paint has little but the input, so that typing can begin. `complete` adds the rest.

    `welcome` is Markdown that stays in the chat. With `demo`, the model is labelled as scripted.
    `task_name` is empty in the user's own checkout.
    """

    BINDINGS: ClassVar[list[BindingType]] = [action.binding for action in of_scope("app") if action.keys]
    AUTO_FOCUS = "PromptInput"

    def __init__(
        self,
        workspace: Workspace,
        resume: str | None = None,
        welcome: str = "",
        demo: bool = False,
        draft: str = "",
        task_name: str = "",
    ) -> None:
        super().__init__(workspace, demo=demo)
        self.demo, self.task_name = demo, task_name
        self._draft = draft
        self.is_complete = self.started = False
        self._resume, self._welcome = resume, welcome
        self._completing = asyncio.Lock()
        self._warned: set[str] = set()

    def on_mount(self) -> None:
        if self.workspace.planning:
            self.chat.show_planning(True)
        self.chat.input.insert(self._draft)

    async def complete(self) -> None:
        async with self._completing:
            if self.is_complete:
                return
            await load_modules(
                "oxide_tui.session.session", *(f"oxide_tui.ui.{name}" for name in _AFTER_FIRST_PAINT)
            )
            from oxide_tui.session.updates import SessionOpened
            from oxide_tui.ui import presenter

            try:
                self.workspace.open(self._resume)
            except OxideError as error:
                self.workspace.open()
                self.post_message(Failed(error))
            with self.app.batch_update():
                await self.chat.complete(self.workspace.watching or self.session.transcript, self._welcome)
                await self.panes.complete(self.git)
            self.workspace.updates.add(partial(presenter.show, self))
            presenter.show(self, SessionOpened())
            self.is_complete = True

    async def start(self) -> None:
        """Once it is complete: show the chat, and say what the start found."""
        with telling_failure(self):
            await self.chat.turns.load_recent()
        keep_up = Reloader(self, self._reload).now
        self.git.subscribe(keep_up)
        keep_up()
        self.git.subscribe(Reloader(self, self.status.count_unread).soon)
        if self.workspace.agent_name:
            self.set_timer(_MODEL_START_SECONDS, self._start_models)
        elif not self.workspace.watching:
            await self._run(commands.set_up)
        with telling_failure(self):
            self._warn(*await self.git.recover())
            for note in await self.workspace.notices():
                self.tell(note)
            turns = await self.git.turns(_PROMPTS_RECALLED)
            self.chat.input.remember(turn.prompt for turn in reversed(turns) if turn.kind == "turn")
        self.started = True

    def _start_models(self) -> None:
        if self.workspace.config.settings.model:
            self.workspace.models.start()
        attempt(self, load_modules(*_FOR_THE_FIRST_TURN))

    async def _reload(self) -> None:
        self._warn(*self.workspace.config.warnings)
        try:
            if self.workspace.watching:
                from oxide_tui.ui import presenter

                await presenter.show_attached(self, self.workspace.watching)
            await self.status.reload()
            await self.chat.turns.mark_undone()
        except OxideError as error:
            self._warn(str(error))

    def _warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.tell(warning, "warning")

    async def action_command(self, name: str) -> None:
        await self._run(next(action.run for action in of_scope("app") if action.name == name))

    async def _run(self, command: Callable[..., object], *arguments: Any, **details: Any) -> None:
        """A command that only moves the focus has done so before the next key."""
        await self.complete()
        with telling_failure(self):
            if inspect.iscoroutine(work := command(self, *arguments, **details)):
                attempt(self, work)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if parameters == ("fix_commit",):
            return self.is_complete and self.session.ledger.stopped_commit is not None
        if parameters in (("start_plan",), ("edit_plan",)):
            return self.is_complete and not self.jobs.busy and self.session.plans.waiting is not None
        return parameters != ("interrupt",) or self.jobs.busy

    @on(Failed)
    async def _tell_failure(self, message: Failed) -> None:
        await self.complete()
        mild = isinstance(message.error, Refused | UsageError)
        self.tell(str(message.error), "warning" if mild else "error")

    @on(PromptInput.Submitted)
    async def _submit(self, message: PromptInput.Submitted) -> None:
        await self.complete()
        text = message.text
        if message.may_be_command and text.startswith("!"):
            from oxide_tui.ui.terminal import run_own_command

            await self._run(run_own_command, text[1:].strip())
        elif not (message.may_be_command and (typed := _SLASH_COMMAND.fullmatch(text))):
            await self._run(commands.say, text, steer=not message.held)
        elif not (action := SLASH_COMMANDS.get(typed[1].lower())):
            with telling_failure(self):  # awaited here, so that a prompt typed right behind it stays behind
                await commands.call_template(self, text, steer=not message.held)
        elif typed[2] and not action.argument:
            self.tell(f"/{typed[1]} takes nothing after it.", "warning")
        elif action.scope == "tasks":
            self.post_message(self.TaskCommand(action, typed[2] or ""))
        else:
            await self._run(action.run, *filter(None, [typed[2]]))

    def on_row_selected(self, message: messages.RowSelected) -> None:
        row = message.row
        if message.by_user or not self.following_edits:
            self.panes.diff.show(row.target if row else None, row.subject if row else "")
        if message.by_user and row and row.turns:
            self.chat.reveal(row.turns[-1])
        elif message.by_user:
            self.chat.turns.select("")

    @on(ChatPane.TurnSelected)
    def _select_row(self, message: ChatPane.TurnSelected) -> None:
        self.panes.history.select_turn(message.turn)

    async def on_turn_wanted(self, message: messages.TurnWanted) -> None:
        await self.complete()
        self.panes.history.select_turn(message.turn, message.commit, message.began)
        self.chat.reveal(message.turn)
        if self.panes.single:
            in_chat = message.turn in (self.workspace.watching or self.session.transcript).turns
            self.panes.go_to(self.chat if in_chat else self.panes.history)

    def on_inline_diff_clicked(self, message: InlineDiff.Clicked) -> None:
        self.panes.diff.follow(message.edit)
        self.panes.go_to(self.panes.diff)

    def on_diff_wanted(self) -> None:
        self.panes.go_to(self.panes.diff)

    def on_commented(self, message: messages.Commented) -> None:
        self.chat.input.add_comment(message.text)
        if not self.chat.display:
            toast(self, "The comment is in the input, for your next prompt.")

    async def on_step_wanted(self, wanted: messages.StepWanted) -> None:
        await self._run(
            commands.step, wanted.action, turn=wanted.turn, target=wanted.target, pick=wanted.pick
        )

    async def on_fork_wanted(self, message: messages.ForkWanted) -> None:
        await self._run(commands.fork, message.session, message.turn)

    async def on_editor_wanted(self, message: messages.EditorWanted) -> None:
        from oxide_tui.ui.terminal import open_editor

        await self._run(open_editor, message.file, message.line)
