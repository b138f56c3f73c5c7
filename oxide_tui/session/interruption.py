"""Stopping work at the user's word. A task is cancelled once, and stays marked while it tidies up."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from oxide_tui.errors import Interrupted, Refused

T = TypeVar("T")
BUSY = "A turn is running. Wait for it, or stop it with Esc."
_REMINDER_SECONDS = 0.1


def interrupted() -> bool:
    """Whether the running task has been told to stop."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def stop_if_interrupted() -> None:
    if interrupted():
        raise asyncio.CancelledError


async def see_through(work: Awaitable[T], hurry: Callable[[], None] = lambda: None) -> T:
    """The result of work that cannot be abandoned half way, such as a commit.

    After an interruption `hurry` is called again and again, since a hook may start only later.
    """
    task = asyncio.ensure_future(work)
    while not task.done():
        if interrupted():
            hurry()
        with suppress(asyncio.CancelledError):
            await asyncio.wait([task], timeout=_REMINDER_SECONDS if interrupted() else None)
    return task.result()


class OneAtATime:
    def __init__(self) -> None:
        self._task: asyncio.Task[Any] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def require_idle(self) -> None:
        if self.busy:
            raise Refused(BUSY)

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        self.require_idle()
        task: asyncio.Task[T] = asyncio.create_task(work())
        self._task = task
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            await self.stop()
            raise
        if task.cancelled():
            raise Interrupted
        return task.result()

    def interrupt(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def stop(self) -> None:
        self.interrupt()
        if self._task:
            await asyncio.wait([self._task])
