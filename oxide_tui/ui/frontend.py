"""What a session sees of the app."""

import asyncio
from typing import TYPE_CHECKING, TypeVar

from textual.screen import Screen

from oxide_tui.agent.events import Notice, Spent
from oxide_tui.agent.protocol import Answer, Approval
from oxide_tui.session.events import (
    ChatCut,
    ChatRestored,
    Event,
    FilesChanged,
    Landed,
    Outcome,
    Review,
    TurnEnded,
    TurnStarted,
    Verdict,
)
from oxide_tui.ui.working import answer_to, attempt, toast

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen

T = TypeVar("T")
LONG_TURN_SECONDS = 5.0


class ScreenFrontend:
    """Hands each event to the panes that show it, and turns questions into screens."""

    def __init__(self, screen: "MainScreen") -> None:
        self._screen = screen
        self._one_question = asyncio.Lock()

    def show(self, event: Event) -> None:
        screen = self._screen
        if not (screen.is_attached and screen.app.is_running):
            return
        screen.chat.activity.take(event)
        screen.chat.turns.take(event)
        match event:
            case TurnStarted():
                self._note_outcome(None)
            case FilesChanged():
                screen.conversation.following_edits = True
                screen.panes.diff.follow(event.target)
            case Spent():
                screen.status.refresh()
            case Notice() if not screen.chat.display:
                toast(screen, event.text, event.level)
            case Landed():
                self._note_outcome(event.outcome)
            case TurnEnded():
                self._end_turn(event)
            case ChatCut() | ChatRestored():
                attempt(screen, screen.chat.turns.redraw(screen.session.transcript))

    async def approve(self, approval: Approval) -> Answer:
        from oxide_tui.ui.screens.approval import ApprovalScreen

        answer = await self._ask(ApprovalScreen(approval, self._screen.chat.input))
        if answer is None:
            self._screen.conversation.interrupt()
        return answer or Answer("no")

    async def review(self, review: Review) -> Verdict:
        from oxide_tui.ui.screens.review import ReviewScreen

        return await self._ask(ReviewScreen(review)) or Verdict("keep")

    async def _ask(self, question: Screen[T | None]) -> T | None:
        async with self._one_question:
            self._ring()
            with self._screen.chat.activity.waiting_for_user():
                return await answer_to(self._screen.app, question)

    def _end_turn(self, ended: TurnEnded) -> None:
        self._screen.conversation.following_edits = False
        self._note_outcome(ended.outcome)
        if ended.files:
            self._screen.panes.history.select_turn(ended.turn)
        if not self._screen.chat.display and (trouble := ended.error or ended.outcome.reason):
            toast(self._screen, trouble, "error" if ended.error else "info")
        if ended.seconds >= LONG_TURN_SECONDS:
            self._ring()

    def _note_outcome(self, outcome: Outcome | None) -> None:
        by_hook = outcome and outcome.cause in ("hook", "untrusted")
        self._screen.conversation.stopped_commit = outcome if by_hook else None
        self._screen.refresh_bindings()

    def _ring(self) -> None:
        if self._screen.git.config.settings.ui.bell and not self._screen.app.app_focus:
            self._screen.app.bell()
