"""Drawing a workspace's updates: each goes to the panes that show it, and a question becomes a dialog."""

import asyncio
from typing import Any

from oxide_tui.agent.events import Notice, Spent
from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.base.text import one_line
from oxide_tui.session import events
from oxide_tui.session.attached_feed import AttachedAgentFeed
from oxide_tui.session.control import updates
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.working import WorkFailed, attempt, toast

LONG_TURN_SECONDS = 5.0


def show(view: WorkspaceView, update: events.Event | updates.Update) -> None:
    if view.is_attached and view.app.is_running:
        view.chat.activity.show_event(update)
        if isinstance(update, updates.Update):
            _show_update(view, update)
        else:
            _show_event(view, update)


def _show_update(view: WorkspaceView, update: updates.Update) -> None:
    match update:
        case updates.SessionOpened():
            view.panes.diff.session = view.session.info.id
            view.panes.history.take_session(view.session.info.id)
            view.status.refresh()
        case updates.HandedBack():
            view.chat.input.hand_back(update.prompts)
            for command in update.commands:
                view.tell(f"This was not run: {one_line(command, 200)}. Press Up to get it back.")
        case updates.JobFailed():
            view.post_message(WorkFailed(update.error))
        case updates.PendingQuestion():
            attempt(view, _ask(view, update))
    view.refresh_bindings()


async def show_attached(view: WorkspaceView, watching: AttachedAgentFeed) -> None:
    async for turn, event in watching.news():
        if watching.session != view.panes.diff.session:
            view.panes.diff.session = watching.session
            view.panes.history.take_session(watching.session)
        _show_event(view, event, turn)


def _show_event(view: WorkspaceView, event: events.Event, turn: str = "") -> None:
    view.chat.turns.show_event(event, turn)
    match event:
        case events.FilesChanged():
            view.following_edits = True
            view.panes.diff.follow(event.target)
        case Spent():
            view.status.refresh()
        case Notice() if not view.chat.display:
            toast(view, event.text, event.level)
        case events.TurnStarted():
            view.refresh_bindings()
        case events.TurnEnded():
            _end_turn(view, event)
        case events.ChatCut() | events.ChatRestored():
            attempt(view, view.chat.turns.redraw(view.session.transcript))


def _end_turn(view: WorkspaceView, ended: events.TurnEnded) -> None:
    view.following_edits = False
    if ended.files:
        view.panes.history.select_turn(ended.turn)
        if view.panes.current is not view.panes.diff:
            view.panes.diff.go_to_first_change()
    if not view.chat.display and (trouble := ended.error or ended.outcome.reason):
        toast(view, trouble, "error" if ended.error else "info")
    if ended.seconds >= LONG_TURN_SECONDS and not view.app.app_focus:
        view.ring()


async def _ask(view: WorkspaceView, question: updates.PendingQuestion) -> None:
    from oxide_tui.ui.screens.approval import ApprovalScreen
    from oxide_tui.ui.screens.review.commit import CommitReviewScreen

    subject, answer = question
    dialog = (
        ApprovalScreen(subject, view.panes)
        if isinstance(subject, ApprovalRequest)
        else CommitReviewScreen(view.git, subject, _prompt_of(view, subject.turn))
    )
    answer.add_done_callback(lambda _: dialog.leave())
    if view.in_front.is_set() and not view.app.app_focus:
        view.ring()
    with view.chat.activity.waiting_for_user(), view.question():
        while not (view.in_front.is_set() or answer.done()):
            seen = asyncio.ensure_future(view.until_seen())
            try:
                await asyncio.wait([seen, answer], return_when=asyncio.FIRST_COMPLETED)
            finally:
                seen.cancel()
        given: Any = await dialog.asked_in(view.app, again=True)
    if not (given or answer.done()):  # Esc, which a review takes for an answer
        view.jobs.interrupt()
    if not answer.done():
        answer.set_result(given or ApprovalAnswer("no"))


def _prompt_of(view: WorkspaceView, turn: str) -> str:
    started = view.session.transcript.start_of(turn) if turn in view.session.transcript.turns else None
    return started.prompt if started else ""
