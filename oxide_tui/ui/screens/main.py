"""The main screen: the status line, the three panes and the footer, and the messages between them."""

from __future__ import annotations

import asyncio
import inspect
import re
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.text import did_you_mean
from oxide_tui.ui.actions import SLASH_COMMANDS, bindings
from oxide_tui.ui.painting import SparingCompositor
from oxide_tui.ui.panes.arrangement import Panes
from oxide_tui.ui.panes.chat.pane import ChatPane
from oxide_tui.ui.panes.chat.prompt import PromptInput
from oxide_tui.ui.widgets.hints import KeyBar
from oxide_tui.ui.widgets.status import StatusLine
from oxide_tui.ui.working import Failed, attempt, load_modules, telling_failure, toast

if TYPE_CHECKING:
    from oxide_tui.agent.events import Level
    from oxide_tui.git import GitContext
    from oxide_tui.llm.model import Models
    from oxide_tui.session.session import Session
    from oxide_tui.ui import messages
    from oxide_tui.ui.conversation import Conversation
    from oxide_tui.ui.panes.chat.blocks import EditDiff

_AFTER_FIRST_PAINT = ("conversation", "commands", "panes.chat.log", "panes.diff", "panes.history")
# A path such as /usr/bin/env may start a prompt, and is no command.
_SLASH_COMMAND = re.compile(r"/([\w-]{0,40})(?:\s+(.*))?", re.DOTALL)


class MainScreen(Screen[None]):
    """The first paint has little but the input, so that typing can begin. `complete` adds the rest."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("app")
    AUTO_FOCUS = "PromptInput"

    conversation: Conversation

    def __init__(self, git: GitContext, models: Models, resume: str | None, welcome: str, demo: bool) -> None:
        super().__init__()
        self._compositor = SparingCompositor()
        self.git = git
        self.models = models
        self.chat = ChatPane(git)
        self.panes = Panes(self.chat)
        self.status = StatusLine(git, demo=demo)
        self.is_complete = False
        self._resume = resume
        self._welcome = welcome
        self._completing = asyncio.Lock()

    @property
    def session(self) -> Session:
        return self.conversation.session

    def compose(self) -> ComposeResult:
        yield self.status
        yield self.panes
        yield KeyBar()

    async def complete(self) -> None:
        async with self._completing:
            if self.is_complete:
                return
            await load_modules(*(f"oxide_tui.ui.{name}" for name in _AFTER_FIRST_PAINT))
            from oxide_tui.ui.conversation import Conversation

            self.conversation = Conversation(self)
            try:
                self.conversation.open(self._resume)
            except OxideError as error:
                self.conversation.open(None)
                self.post_message(Failed(error))
            with self.app.batch_update():
                await self.chat.complete(self.session.transcript, self._welcome)
                await self.panes.complete(self.git)
            self._show_session()
            self.is_complete = True

    def tell(self, text: str, level: Level = "info") -> None:
        self.chat.turns.tell(text, level)
        if not self.chat.display:
            toast(self, text, level)

    async def open_session(self, resume: str | None) -> None:
        """Leave this session for a stored one, or else a new one."""
        left = self.session
        self.conversation.open(resume)
        self._show_session()
        self.panes.go_to(self.chat)
        try:
            await self.chat.turns.redraw(self.session.transcript)
        finally:
            await left.close()

    async def action_command(self, name: str, *arguments: object) -> None:
        """Run a function of `ui.commands`. One that only moves the focus has done so before the next key."""
        await self.complete()
        from oxide_tui.ui import commands

        with telling_failure(self):
            work = commands.named(name)(self, *arguments)
            if inspect.iscoroutine(work):
                attempt(self, work)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if parameters == ("interrupt",):
            return self.is_complete and self.conversation.busy
        if parameters == ("fix_commit",):
            return self.is_complete and self.conversation.stopped_commit is not None
        return True

    def _show_session(self) -> None:
        self.panes.diff.session = self.panes.history.session = self.session.info.id
        self.status.session = self.session
        self.status.refresh()
        self.refresh_bindings()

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
            await self.action_command("run_own_command", text[1:].strip())
        elif message.may_be_command and (typed := _SLASH_COMMAND.fullmatch(text)):
            await self._run_slash_command(typed[1], typed[2] or "")
        else:
            await self.action_command("send", text)

    async def _run_slash_command(self, name: str, argument: str) -> None:
        action = SLASH_COMMANDS.get(name.lower())
        if action is None:
            hint = did_you_mean(name, SLASH_COMMANDS, "/{}")
            self.tell(f"There is no command /{name}. {hint}/help lists them all.", "warning")
        elif argument and not action.argument:
            self.tell(f"/{name} takes nothing after it.", "warning")
        else:
            await self.action_command(action.name, *filter(None, [argument]))

    def on_row_selected(self, message: messages.RowSelected) -> None:
        row = message.row
        if message.by_user or not self.conversation.following_edits:
            self.panes.diff.show(row.target if row else None, row.subject if row else "")
        if message.by_user and row and row.turns:
            self.chat.reveal(row.turns[-1])
        elif message.by_user:
            self.chat.turns.select("")

    @on(ChatPane.TurnSelected)
    def _select_row(self, message: ChatPane.TurnSelected) -> None:
        self.panes.history.select_turn(message.turn)

    def on_turn_wanted(self, message: messages.TurnWanted) -> None:
        self.panes.history.select_turn(message.turn)
        self.chat.reveal(message.turn)
        if self.panes.single:
            self.panes.go_to(
                self.chat if message.turn in self.session.transcript.turns else self.panes.history
            )

    def on_edit_diff_clicked(self, message: EditDiff.Clicked) -> None:
        self.panes.diff.follow(message.edit)
        self.panes.go_to(self.panes.diff)

    def on_diff_wanted(self) -> None:
        self.panes.go_to(self.panes.diff)

    def on_commented(self, message: messages.Commented) -> None:
        self.chat.input.add_comment(message.text)
        if not self.chat.display:
            toast(self, "The comment is in the input, for your next prompt.")

    async def on_step_wanted(self, message: messages.StepWanted) -> None:
        await self.action_command("step", message)

    async def on_fork_wanted(self, message: messages.ForkWanted) -> None:
        await self.action_command("fork", message.session, message.turn)

    async def on_editor_wanted(self, message: messages.EditorWanted) -> None:
        await self.action_command("open_editor", message.file, message.line)
