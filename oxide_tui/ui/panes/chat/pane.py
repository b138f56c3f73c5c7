"""The chat pane, and the keys of its scope."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, Vertical
from textual.widgets import Static

from oxide_tui.ui.actions import DeclaresKeys, in_chat, of_scope
from oxide_tui.ui.panes.chat.completion import CompletionList
from oxide_tui.ui.panes.chat.prompt import PromptInput
from oxide_tui.ui.styles import beside
from oxide_tui.ui.working import attempt

if TYPE_CHECKING:
    from oxide_tui.agent.extensions.templates import TemplateLibrary
    from oxide_tui.git import GitContext
    from oxide_tui.session.attached_feed import AttachedAgentFeed
    from oxide_tui.session.storage.transcript import SessionTranscript
    from oxide_tui.ui.panes.chat.activity import ActivityLine
    from oxide_tui.ui.panes.chat.log import ChatLog
    from oxide_tui.ui.panes.chat.turn import UnloadedTurns

_OF_THE_INPUT = ("send", "hold", "new_line", "earlier_prompt", "later_prompt")


class ChatPane(DeclaresKeys, Vertical):
    DEFAULT_CSS = beside(__file__)

    turns: ChatLog
    activity: ActivityLine

    def __init__(
        self, git: GitContext, library: Callable[[], Awaitable[TemplateLibrary]], *, watching: bool
    ) -> None:
        super().__init__(id="chat")
        self._git, self._watching = git, watching
        self._completions = CompletionList()
        self.input = PromptInput(self._completions, git.list_files, library, watching=watching)

    def compose(self) -> ComposeResult:
        yield self._completions
        yield HorizontalGroup(Static("❯", id="prompt-sign"), self.input, id="prompt")

    async def complete(self, transcript: SessionTranscript | AttachedAgentFeed, welcome: str) -> None:
        from oxide_tui.ui.panes.chat.activity import ActivityLine
        from oxide_tui.ui.panes.chat.log import ChatLog

        self.turns, self.activity = ChatLog(self._git, transcript, welcome), ActivityLine()
        await self.mount(self.turns, self.activity, before=0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        offered = (each.name for each in of_scope("chat", watching=self._watching))
        return action in offered and (action in _OF_THE_INPUT or hasattr(self, "turns"))

    def focus_content(self) -> None:
        self.screen.set_focus(self.input)

    def show_planning(self, planning: bool) -> None:
        self.query_one("#prompt").border_title = "Planning only · /plan turns it off" if planning else None
        self.input.placeholder = "Ask for a plan" if planning else "Ask for a change"

    def on_click(self) -> None:
        self.focus_content()

    @in_chat("enter", "Send", "Send the message; a running turn gets it at its next step")
    def action_send(self) -> None:
        self.input.send()

    @in_chat(
        "prefix n,ctrl+n", "Send later", "Hold the message until the running turn has ended", in_watch=False
    )
    def action_hold(self) -> None:
        self.input.send(held=True)

    @in_chat("ctrl+j,shift+enter,prefix enter", "New line", "Add a line")
    def action_new_line(self) -> None:
        self.input.add_line()

    @in_chat("up", "Earlier prompt", "On the first line, recall an earlier prompt")
    def action_earlier_prompt(self) -> None:
        self.input.recall(1)

    @in_chat("down", "Later prompt", "On the last line, recall a later prompt")
    def action_later_prompt(self) -> None:
        self.input.recall(-1)

    @in_chat("pageup", "Scroll up", "Scroll the chat up, and load earlier turns")
    def action_page_up(self) -> None:
        self._move(self.turns.page_up())

    @in_chat("pagedown", "Scroll down", "Scroll the chat down")
    def action_page_down(self) -> None:
        self.turns.scroll_page_down(animate=False)

    @in_chat("prefix up,ctrl+up", "Previous turn", "Select the turn before, in every pane")
    def action_previous_turn(self) -> None:
        self.reveal(self.turns.select_neighbour(-1))

    @in_chat("prefix down,ctrl+down", "Next turn", "Select the turn after, in every pane")
    def action_next_turn(self) -> None:
        self.reveal(self.turns.select_neighbour(1))

    @in_chat("prefix v,ctrl+r", "Unfold", "Unfold or fold the selected turn's edits, tool calls and thoughts")
    def action_unfold(self) -> None:
        self.turns.toggle_folds()

    def reveal(self, turn: str, words: str = "") -> None:
        self._move(self.turns.reveal(turn, words))

    def show_end(self) -> None:
        """Scroll to the end of the chat, and follow it as it grows."""
        self._move(self.turns.load_end())
        self.turns.anchor()

    def on_completion_list_chosen(self) -> None:
        self.input.accept_completion()

    def on_unloaded_turns_requested(self, message: UnloadedTurns.Requested) -> None:
        self._move(self.turns.load_before(message.before))

    def _move(self, work: Coroutine[Any, Any, None]) -> None:
        attempt(self, work, replaces="move")
