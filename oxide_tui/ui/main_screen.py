"""The main screen: a workspace's view, its start, and the keys and messages that lead to commands."""

from __future__ import annotations

import asyncio
import inspect
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events, on
from textual.binding import BindingType

from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.actions import SCOPES, SLASH_COMMANDS, KeyAction, key_for, load_every_action, of_scope
from oxide_tui.ui.commands import general, history
from oxide_tui.ui.key_queue import KeyQueue
from oxide_tui.ui.panes.chat.prompt import PromptInput
from oxide_tui.ui.typing_guard import TypingGuard
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.widgets.reloader import BackgroundReloader
from oxide_tui.ui.wording import for_the_app
from oxide_tui.ui.working import WorkFailed, attempt, attempt_command, load_modules, telling_failure, toast

if TYPE_CHECKING:
    from oxide_tui.ui import messages

_AFTER_FIRST_PAINT = ("presenter", "panes.chat.log", "panes.diff.pane", "panes.history.pane")
_FOR_THE_FIRST_TURN = ("oxide_tui.agent.built_in.loop", "oxide_tui.llm.client")
# The model's process takes a core for seconds, so the first keys go ahead of it.
_MODEL_START_SECONDS = 0.3
_PROMPTS_RECALLED = 30
# An Esc this soon after going back to the input is one too many, and must not stop the turn.
_SPARE_ESCAPE_SECONDS = 0.5
_SLASH_COMMAND = re.compile(r"/(\S*)(?:\s+(.*))?", re.DOTALL)


class MainScreen(WorkspaceView):
    """The screen of one workspace, which leads keys and messages to commands.

    The first paint has little but the input, so that typing can begin. `complete` adds the rest.
    `welcome` is Markdown that stays in the chat. With `demo`, the model is labelled as scripted.
    `task_name` is empty in the user's own checkout.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        binding for action in of_scope("app") for binding in action.bindings()
    ]
    AUTO_FOCUS = "PromptInput"

    def __init__(
        self,
        workspace: OpenWorkspace,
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
        self._typing = TypingGuard()
        self._came_back_at = 0.0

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
            from oxide_tui.session.control.updates import SessionOpened
            from oxide_tui.ui import presenter

            try:
                self.workspace.open(self._resume)
            except OxideError as error:
                self.workspace.open()
                self.post_message(WorkFailed(error))
            with self.app.batch_update():
                await self.chat.complete(self.workspace.watching or self.session.transcript, self._welcome)
                await self.panes.complete(self.git)
            self.workspace.updates.add(partial(presenter.show, self))
            presenter.show(self, SessionOpened())
            self.is_complete = True

    async def start(self) -> None:
        """Show the chat, and say what the start found. The screen has to be complete."""
        with telling_failure(self):
            await self.chat.turns.load_recent()
        keep_up = BackgroundReloader(self, self._reload).now
        self.git.subscribe(keep_up)
        keep_up()
        self.git.subscribe(BackgroundReloader(self, self.status.count_unread).soon)
        if self.workspace.agent_name:
            self.set_timer(_MODEL_START_SECONDS, self._start_models)
        elif not self.workspace.watching:
            await self._run(general.set_up)
        with telling_failure(self):
            self.warn_once(*await self.git.recover())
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
        self.warn_once(*self.workspace.config.warnings)
        try:
            if self.workspace.watching:
                from oxide_tui.ui import presenter

                await presenter.show_attached(self, self.workspace.watching)
            await self.status.reload()
            await self.chat.turns.mark_undone()
        except OxideError as error:
            self.warn_once(str(error))

    def warn_once(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.tell(warning, "warning")

    async def action_command(self, name: str, by_plain_key: bool = False) -> None:
        typed_at = KeyQueue.of(self).typed_at
        if name == "go_back":
            self._came_back_at = typed_at
        elif name == "interrupt" and by_plain_key and typed_at - self._came_back_at < _SPARE_ESCAPE_SECONDS:
            return
        await self._offer(next(action for action in of_scope("app") if action.name == name))

    def on_screen_resume(self) -> None:
        if self.jobs.busy:  # a dialog has closed, perhaps by Esc
            self._came_back_at = time.monotonic()

    async def on_workspace_view_action_chosen(self, message: WorkspaceView.ActionChosen) -> None:
        await self._offer(message.action)

    async def _offer(self, action: KeyAction) -> None:
        """Run an action that came without words. If it needs some, start its command in the input."""
        if action.needs_argument:
            await self.complete()
            self.panes.go_to(self.chat)
            self.chat.input.insert(f"/{action.command} ", (0, 0))
        else:
            await self._perform(action)

    async def _perform(self, action: KeyAction, words: str = "") -> None:
        await self.complete()
        if self.workspace.watching and not action.in_watch:
            self.tell(f"/{action.command} is not available in `oxide watch`, which runs no model.", "warning")
        elif action.scope == "tasks":
            self.post_message(self.TaskCommand(action, words))
        elif action.scope == "app":
            await self._run(action.run, *filter(None, [words]))
        elif opener := SCOPES[action.scope].opened_by:
            # It acts on a row of that screen, which the user has to see first.
            await self._perform(SLASH_COMMANDS[opener])
            self.set_timer(_SPARE_ESCAPE_SECONDS, partial(toast, self, f"{action.key_label}: {action.help}."))
        else:
            pane = self.panes.named(action.scope)
            self.panes.go_to(pane)
            await pane.run_action(action.name)

    async def _run(self, command: Callable[..., object], *arguments: Any, **details: Any) -> None:
        """Run a command, and tell its failure."""
        await self.complete()
        with telling_failure(self):
            if inspect.iscoroutine(work := command(self, *arguments, **details)):
                attempt_command(self, work)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "command":
            return True
        name, by_plain_key = parameters[0], bool(parameters[1:])
        if self.workspace.watching and any(a.name == name and not a.in_watch for a in of_scope("app")):
            return False
        match name:
            case "fix_commit":
                return self.is_complete and self.session.ledger.stopped_commit is not None
            case "start_plan" | "edit_plan":
                return self.is_complete and not self.jobs.busy and self.session.plans.waiting is not None
            case "interrupt":
                return self.jobs.busy and not (by_plain_key and self.panes.current is not self.chat)
            case "go_back":
                stops_instead = self.jobs.busy and self.panes.current is self.chat
                return self.panes.can_go_back and not stops_instead
        return True

    def on_key(self, event: events.Key) -> None:
        was_typing = self._typing.is_typing(event)
        has_meaning = not event.is_printable or event.key in self.active_bindings
        if self._typing.swallows(event, has_meaning=has_meaning) and not was_typing:
            advice = f"{key_for('back')} goes back to the input, and ? lists the keys."
            toast(self, f"Letters are commands in this pane, so your typing is ignored. {advice}")

    def on_paste(self, event: events.Paste) -> None:
        """Put a paste that no text field took into the input."""
        self.panes.go_to(self.chat)
        self.chat.input.paste(event.text)

    @on(WorkFailed)
    async def _tell_failure(self, message: WorkFailed) -> None:
        message.stop()
        await self.complete()
        mild = isinstance(message.error, Refused | UsageError)
        self.tell(for_the_app(str(message.error)), "warning" if mild else "error")

    @on(PromptInput.Submitted)
    async def _submit(self, message: PromptInput.Submitted) -> None:
        await self.complete()
        text = message.text
        if text.startswith(tuple(f"/{name}-" for name in SCOPES)):
            load_every_action()
        if message.may_be_command and text.startswith("!"):
            from oxide_tui.ui.commands.terminal import run_own_command

            await self._run(run_own_command, text[1:].strip())
        elif not (message.may_be_command and (typed := _SLASH_COMMAND.fullmatch(text))):
            await self._run(general.say, text, steer=not message.held)
        elif not (action := SLASH_COMMANDS.get(typed[1].lower())):
            with telling_failure(self):  # awaited here, so that a prompt typed right behind it stays behind
                await general.call_template(self, text, steer=not message.held)
        elif typed[2] and not action.argument:
            self.tell(f"/{typed[1]} takes nothing after it.", "warning")
        else:
            await self._perform(action, typed[2] or "")

    def on_row_selected(self, message: messages.RowSelected) -> None:
        row = message.row
        if message.by_user or not self.following_edits:
            self.panes.diff.show(row.target if row else None, row.subject if row else "")
        if message.by_user and row and row.turns:
            self.chat.reveal(row.turns[-1])
        elif message.by_user:
            self.chat.turns.select("")

    def on_turn_selected(self, message: messages.TurnSelected) -> None:
        self.panes.history.select_turn(message.turn)

    async def on_turn_wanted(self, message: messages.TurnWanted) -> None:
        await self.complete()
        self.panes.history.select_turn(message.turn, message.commit, message.began)
        self.chat.reveal(message.turn)
        if self.panes.single:
            in_chat = message.turn in (self.workspace.watching or self.session.transcript).turns
            self.panes.go_to(self.chat if in_chat else self.panes.history)

    def on_edit_wanted(self, message: messages.EditWanted) -> None:
        self.panes.diff.follow(message.edit)
        self.panes.go_to(self.panes.diff)

    def on_lines_commented(self, message: messages.LinesCommented) -> None:
        self.chat.input.add_comment(message.text)
        if not self.chat.display:
            toast(self, "The comment is in the input, for your next prompt.")

    async def on_step_wanted(self, wanted: messages.StepWanted) -> None:
        await self._run(history.step, wanted.action, turn=wanted.turn, target=wanted.target, pick=wanted.pick)

    async def on_author_corrected(self, message: messages.AuthorCorrected) -> None:
        from oxide_tui.ui.commands.authorship import correct_author

        await self._run(correct_author, message.row, by_agent=message.by_agent)

    async def on_versions_wanted(self, message: messages.VersionsWanted) -> None:
        await self._run(history.browse_versions, message.path)

    async def on_fork_wanted(self, message: messages.ForkWanted) -> None:
        await self._run(general.fork, message.session, message.turn)

    async def on_editor_wanted(self, message: messages.EditorWanted) -> None:
        from oxide_tui.ui.commands.terminal import open_editor

        await self._run(open_editor, message.file, message.line)
