"""The main screen: the status line, the three panes and the footer, and the messages between them."""

import inspect
import re
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from oxide_tui.agent.events import Level
from oxide_tui.config.values import nearest
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.llm.model import Models
from oxide_tui.session.session import Session
from oxide_tui.ui import commands, messages, wording
from oxide_tui.ui.actions import SLASH_COMMANDS, bindings
from oxide_tui.ui.conversation import Conversation
from oxide_tui.ui.frontend import ScreenFrontend
from oxide_tui.ui.panes.arrangement import Panes
from oxide_tui.ui.panes.chat.blocks import EditDiff
from oxide_tui.ui.panes.chat.pane import ChatPane
from oxide_tui.ui.panes.chat.prompt import PromptInput
from oxide_tui.ui.widgets.hints import KeyBar
from oxide_tui.ui.widgets.status import StatusLine
from oxide_tui.ui.working import Failed, attempt

# A path such as /usr/bin/env may start a prompt, and is no command.
_SLASH_COMMAND = re.compile(r"/([\w-]{0,40})(?:\s+(.*))?", re.DOTALL)


class MainScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("app")
    AUTO_FOCUS = "PromptInput"

    def __init__(self, git: GitContext, models: Models, resume: str | None, welcome: str, demo: bool) -> None:
        super().__init__()
        self.git = git
        self.models = models
        self.frontend = ScreenFrontend(self)
        self.conversation = Conversation(self, Session(git, models, self.frontend, resume))
        self.chat = ChatPane(git, self.session.transcript, welcome)
        self.panes = Panes(git, self.chat)
        self.status = StatusLine(self.session, demo=demo)
        self.panes.diff.session = self.panes.history.session = self.session.info.id

    @property
    def session(self) -> Session:
        return self.conversation.session

    def compose(self) -> ComposeResult:
        yield self.status
        yield self.panes
        yield KeyBar()

    def tell(self, text: str, level: Level = "info") -> None:
        self.chat.turns.tell(text, level)
        if not self.chat.display:
            self.toast(text, level)

    def toast(self, text: str, level: Level = "info") -> None:
        severity = "information" if level == "info" else level
        self.notify(wording.beginning(text, 6, 400), severity=severity, markup=False)

    async def open_session(self, resume: str | None) -> None:
        """Leave this session for a stored one, or else a new one."""
        self.conversation.require_idle()
        left, session = self.session, Session(self.git, self.models, self.frontend, resume)
        self.conversation.session = self.status.session = session
        self.panes.diff.session = self.panes.history.session = session.info.id
        self.frontend.stopped_commit = None
        self.status.refresh()
        self.panes.go_to(self.chat)
        await self.chat.turns.redraw(session.transcript)
        await left.close()

    def action_command(self, name: str, argument: str = "") -> None:
        """Run a function of `ui.commands`. One that only moves the focus has done so before the next key."""
        command = getattr(commands, name)
        try:
            work = command(self, argument) if argument else command(self)
        except OxideError as error:
            self.post_message(Failed(error))
        else:
            if inspect.iscoroutine(work):
                attempt(self, work)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if parameters == ("interrupt",):
            return self.conversation.busy
        return parameters != ("fix_commit",) or self.frontend.stopped_commit is not None

    @on(Failed)
    def _tell_failure(self, message: Failed) -> None:
        mild = isinstance(message.error, Refused | UsageError)
        self.tell(str(message.error), "warning" if mild else "error")

    @on(PromptInput.Submitted)
    def _submit(self, message: PromptInput.Submitted) -> None:
        text = message.text
        if message.may_be_command and text.startswith("!"):
            self.action_command("run_own_command", text[1:].strip())
        elif message.may_be_command and (typed := _SLASH_COMMAND.fullmatch(text)):
            self._run_slash_command(typed[1], typed[2] or "")
        else:
            self.action_command("send", text)

    def _run_slash_command(self, name: str, argument: str) -> None:
        action = SLASH_COMMANDS.get(name.lower())
        if action is None:
            hint = f"Did you mean /{nearest(name, SLASH_COMMANDS)}? /help lists them all."
            self.tell(f"There is no command /{name}. {hint}", "warning")
        elif argument and not action.argument:
            self.tell(f"/{name} takes nothing after it.", "warning")
        else:
            self.action_command(action.name, argument)

    @on(messages.RowSelected)
    def _show_row(self, message: messages.RowSelected) -> None:
        row = message.row
        if message.by_user or not self.frontend.following_edits:
            self.panes.diff.show(row.target if row else None, row.subject if row else "")
        if message.by_user and row and row.turns:
            self.chat.reveal(row.turns[-1])
        elif message.by_user:
            self.chat.turns.select("")

    @on(ChatPane.TurnSelected)
    def _select_row(self, message: ChatPane.TurnSelected) -> None:
        self.panes.history.select_turn(message.turn)

    @on(messages.TurnWanted)
    def _show_turn(self, message: messages.TurnWanted) -> None:
        self.panes.history.select_turn(message.turn)
        self.chat.reveal(message.turn)
        if self.panes.single:
            self.panes.go_to(
                self.chat if message.turn in self.session.transcript.turns else self.panes.history
            )

    @on(EditDiff.Clicked)
    def _show_edit(self, message: EditDiff.Clicked) -> None:
        self.panes.diff.follow(message.edit)
        self.panes.go_to(self.panes.diff)

    @on(messages.DiffWanted)
    def _go_to_diff(self) -> None:
        self.panes.go_to(self.panes.diff)

    @on(messages.Commented)
    def _add_comment(self, message: messages.Commented) -> None:
        self.chat.input.add_comment(message.text)
        if not self.chat.display:
            self.toast("The comment is in the input, for your next prompt.")

    @on(messages.StepWanted)
    def _step(self, message: messages.StepWanted) -> None:
        attempt(self, commands.step(self, message))

    @on(messages.ForkWanted)
    def _fork(self, message: messages.ForkWanted) -> None:
        attempt(self, commands.fork(self, message.session, message.turn))

    @on(messages.EditorWanted)
    def _edit(self, message: messages.EditorWanted) -> None:
        attempt(self, commands.open_editor(self, message.file, message.line))
