"""The widgets that show one workspace. Commands act on them, and its updates are drawn in them."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.screen import Screen

from oxide_tui.session.workspace import Workspace
from oxide_tui.ui.painting import SparingCompositor
from oxide_tui.ui.panes.arrangement import Panes
from oxide_tui.ui.panes.chat.pane import ChatPane
from oxide_tui.ui.widgets.hints import KeyBar
from oxide_tui.ui.widgets.status import StatusLine
from oxide_tui.ui.working import toast

if TYPE_CHECKING:
    from oxide_tui.agent.events import Level
    from oxide_tui.session.session import Session


class View(Screen[None]):
    def __init__(self, workspace: Workspace, *, demo: bool) -> None:
        super().__init__()
        self._compositor = SparingCompositor()
        self.workspace, self.git, self.jobs = workspace, workspace.git, workspace.jobs
        self.chat = ChatPane(self.git, workspace.library)
        if workspace.watching:
            self.chat.input.placeholder = "/undo, or / for every command"
        self.panes = Panes(self.chat)
        self.status = StatusLine(workspace, demo=demo)
        self.following_edits = False  # the diff stays on a running turn's edits, whatever the history does

    @property
    def session(self) -> "Session":
        return self.workspace.session

    def compose(self) -> ComposeResult:
        yield from (self.status, self.panes, KeyBar())

    def tell(self, text: str, level: "Level" = "info") -> None:
        self.chat.turns.tell(text, level)
        if not self.chat.display:
            toast(self, text, level)
