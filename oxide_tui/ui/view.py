"""The widgets that show one workspace. Commands act on them, and its updates are drawn in them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen

from oxide_tui.base.listeners import ListenerList
from oxide_tui.session.control.jobs import Work
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.actions import KeyAction
from oxide_tui.ui.panes.arrangement import PaneContainer
from oxide_tui.ui.panes.chat.pane import ChatPane
from oxide_tui.ui.widgets.hints import KeyBar
from oxide_tui.ui.widgets.status import StatusLine
from oxide_tui.ui.working import toast

if TYPE_CHECKING:
    from oxide_tui.agent.events import Level
    from oxide_tui.session.session import ChatSession


class WorkspaceView(Screen[None]):
    @dataclass
    class TaskCommand(Message):
        """Asks the app, which has the tabs, to run a command of the tasks."""

        action: KeyAction
        words: str = ""

    @dataclass
    class ActionChosen(Message):
        """The user picked an action from the palette."""

        action: KeyAction

    def __init__(self, workspace: OpenWorkspace, *, demo: bool) -> None:
        super().__init__()
        self.workspace, self.git, self.jobs = workspace, workspace.git, workspace.jobs
        self.chat = ChatPane(self.git, workspace.library, watching=bool(workspace.watching))
        if workspace.watching:
            self.chat.input.placeholder = "Type / for a command"
        self.panes = PaneContainer(self.chat, watching=bool(workspace.watching))
        self.status = StatusLine(workspace, demo=demo)
        self.following_edits = False  # the diff stays on a running turn's edits, whatever the history does
        self.in_front = asyncio.Event()  # clear while another tab is shown
        self.in_front.set()
        self.questions = 0  # that wait for the user
        self.asking: ListenerList[[]] = ListenerList()

    @property
    def session(self) -> "ChatSession":
        return self.workspace.session

    def compose(self) -> ComposeResult:
        yield from (self.status, self.panes, KeyBar())

    def tell(self, text: str, level: "Level" = "info") -> None:
        self.chat.turns.tell(text, level)
        if not self.chat.display:
            toast(self, text, level)

    def queue(self, typed: str, doing: str, work: Work[object]) -> None:
        self.chat.show_end()
        self.jobs.add(typed, doing, work)

    async def until_seen(self) -> None:
        """Wait until this tab is in front, and ring if it is not."""
        if not self.in_front.is_set():
            self.ring()
            with self.question():
                while not self.in_front.is_set():
                    await self.in_front.wait()

    @contextmanager
    def question(self) -> Iterator[None]:
        self.questions += 1
        self.asking.tell()
        try:
            yield
        finally:
            self.questions -= 1
            self.asking.tell()

    def ring(self) -> None:
        if self.workspace.config.settings.ui.bell:
            self.app.bell()
