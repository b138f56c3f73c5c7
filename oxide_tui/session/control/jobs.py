"""The queue of what the user has asked of a workspace."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from oxide_tui.errors import Refused
from oxide_tui.session.control import updates
from oxide_tui.session.control.stop import StopSignal, run_to_completion
from oxide_tui.system.log import explained

T = TypeVar("T")
Work = Callable[[StopSignal], Awaitable[T]]
LONGEST_PROMPT = 1_000_000


class SteeringMessage(NamedTuple):
    text: str
    pictures: Sequence[str] = ()  # paths that the user gave


class _QueuedJob(NamedTuple):
    typed: str
    doing: str
    work: Work[object]
    is_prompt: bool
    steers: SteeringMessage | None


class JobQueue:
    """Runs jobs one at a time, in order. After a failure or an interruption, the rest go back to the user."""

    def __init__(self, tell: Callable[[updates.Update], None]) -> None:
        self._tell = tell
        self._waiting: deque[_QueuedJob] = deque()
        self._running: asyncio.Future[Any] | None = None
        self._stop = StopSignal()

    @property
    def busy(self) -> bool:
        return self._running is not None

    def require_idle(self) -> None:
        if self.busy:
            raise Refused("A turn is running. Wait for it, or press Esc in the input to stop it.")

    def add(
        self,
        typed: str,
        doing: str,
        work: Work[object],
        *,
        is_prompt: bool = False,
        steers: SteeringMessage | None = None,
    ) -> None:
        """Queue a job. A running turn may take its `steers` first, and then it does not run.

        A failure is reported as an update, not raised.
        """
        self._waiting.append(_QueuedJob(typed, doing, work, is_prompt, steers))
        if self.busy:
            self._tell_queue()
        else:
            self._start_next()

    def take_steering(self) -> Iterator[SteeringMessage]:
        """Yield the queued messages for the running turn, singly, so an interruption hands back the rest."""
        while (job := next((job for job in self._waiting if job.steers), None)) and job.steers:
            self._waiting.remove(job)
            self._tell_queue()
            yield job.steers

    async def run(self, work: Work[T]) -> T:
        """Run a job now. Refuses if another is running."""
        self.require_idle()
        return await run_to_completion(self._start(work), self.interrupt)

    async def idle(self) -> None:
        while self._running:
            await asyncio.wait([self._running])

    def interrupt(self) -> None:
        if self.busy:
            self._stop.request()
            self.hand_back()
            self._tell(updates.JobStopping())

    def hand_back(self, *unsent: str) -> None:
        jobs, self._waiting = self._waiting, deque()
        if jobs or unsent:
            self._tell_queue()
            prompts = (*unsent, *(job.typed for job in jobs if job.is_prompt))
            self._tell(updates.HandedBack(prompts, tuple(job.typed for job in jobs if not job.is_prompt)))

    def _start(self, work: Work[T]) -> asyncio.Future[T]:
        self._stop = StopSignal()
        running = self._running = asyncio.ensure_future(work(self._stop))
        running.add_done_callback(lambda _: self._start_next())
        return running

    def _start_next(self) -> None:
        self._running = None
        if not self._waiting:
            self._tell(updates.JobRunning(""))
            return
        job = self._waiting.popleft()
        # These were said to the job that has ended, and must not reach another, which may be read-only.
        self._waiting = deque(each._replace(steers=None) for each in self._waiting)
        self._start(lambda stop: self._do(job, stop))
        self._tell_queue()
        self._tell(updates.JobRunning(job.doing))

    async def _do(self, job: _QueuedJob, stop: StopSignal) -> None:
        try:
            await job.work(stop)
        except Exception as error:
            self.hand_back()
            self._tell(updates.JobFailed(explained(error)))

    def _tell_queue(self) -> None:
        steering = tuple(bool(job.steers) for job in self._waiting)
        self._tell(updates.QueueChanged(tuple(job.typed for job in self._waiting), steering))
