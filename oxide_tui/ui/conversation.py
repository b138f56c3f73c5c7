"""The open session, and the queue of what the user has asked of it."""

from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from oxide_tui.errors import OxideError, Refused
from oxide_tui.session.events import Outcome, Progress
from oxide_tui.session.interruption import BUSY
from oxide_tui.session.session import Session
from oxide_tui.text import one_line
from oxide_tui.ui.frontend import ScreenFrontend
from oxide_tui.ui.working import attempt

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen


@dataclass(frozen=True)
class _Job:
    typed: str
    doing: str
    run: Callable[[], Awaitable[object]]
    is_prompt: bool = False


class Conversation:
    """One thing runs at a time, in the order asked. What fails or is interrupted hands back the rest."""

    session: Session

    def __init__(self, screen: "MainScreen") -> None:
        self.busy = False
        self.following_edits = False
        self.stopped_commit: Outcome | None = None  # by a hook, so that the user can do something about it
        self.frontend = ScreenFrontend(screen)
        self._screen = screen
        self._queue: deque[_Job] = deque()

    def open(self, resume: str | None) -> None:
        """Take up a stored session, or else a new one. The caller closes the one before."""
        self.require_idle()
        self.session = Session(self._screen.git, self._screen.models, self.frontend, resume)
        self.stopped_commit = None

    def send(self, prompt: str, *, read_only: bool = False) -> None:
        typed = f"/ask {prompt}" if read_only else prompt
        self._add(_Job(typed, "Starting", lambda: self._take_turn(prompt, typed, read_only), not read_only))

    def enqueue(self, typed: str, doing: str, run: Callable[[], Awaitable[object]]) -> None:
        self._add(_Job(typed, doing, run))

    def require_idle(self) -> None:
        if self.busy:
            raise Refused(BUSY)

    def interrupt(self) -> None:
        self._hand_back()
        self._screen.chat.activity.take(Progress("Stopping"))
        self.session.interrupt()

    async def close(self) -> None:
        self._queue.clear()
        await self.session.close()

    def _add(self, job: _Job) -> None:
        self._queue.append(job)
        self._screen.chat.show_end()
        if self.busy:
            self._show_queue()
        else:
            self.busy = True
            attempt(self._screen, self._work_through())

    async def _work_through(self) -> None:
        activity = self._screen.chat.activity
        self._screen.refresh_bindings()
        try:
            while self._queue:
                job = self._queue.popleft()
                self._show_queue()
                activity.begin(job.doing)
                await job.run()
        except (OxideError, OSError):
            self._hand_back()
            raise
        finally:
            self.busy = self.following_edits = False
            activity.end()
            if self._screen.is_attached:
                self._screen.refresh_bindings()

    async def _take_turn(self, prompt: str, typed: str, read_only: bool) -> None:
        turns = len(self.session.transcript.turns)
        try:
            ended = await self.session.run_turn(prompt, read_only=read_only)
        except (OxideError, OSError):
            if len(self.session.transcript.turns) == turns:
                self._screen.chat.input.hand_back([typed])
            raise
        if ended.ending != "finished":
            self._hand_back()

    def _hand_back(self) -> None:
        jobs, self._queue = self._queue, deque()
        if not jobs:
            return
        self._show_queue()
        self._screen.chat.input.hand_back(job.typed for job in jobs if job.is_prompt)
        # Joined to a prompt, a command would take it for its arguments.
        for job in jobs:
            if not job.is_prompt:
                self._screen.tell(f"Not run: {one_line(job.typed, 200)}. Up recalls it.")

    def _show_queue(self) -> None:
        self._screen.chat.activity.show_queue([job.typed for job in self._queue])
