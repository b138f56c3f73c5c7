"""Stopping work when the user asks."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from oxide_tui.errors import Interrupted

T = TypeVar("T")
_REMINDER_SECONDS = 0.1


class StopSignal:
    """A request to stop, shared by a job and its subtasks.

    Only work that is awaited through `cancels` or `hurries` reacts to it; the rest runs on.
    """

    def __init__(self) -> None:
        self.requested = False
        self._reactions: set[Callable[[], object]] = set()

    def request(self) -> None:
        if not self.requested:
            self.requested = True
            for react in tuple(self._reactions):
                react()

    def check(self) -> None:
        if self.requested:
            raise Interrupted

    def for_part(self) -> "StopSignal":
        """Return a child signal that stops with this one, and can also be stopped alone."""
        part = StopSignal()
        self._on_request(part.request)
        return part

    async def cancels(self, work: Awaitable[T]) -> T:
        """Await work that can be given up.

        A stop cancels it once, lets it tidy up, and raises `Interrupted`.
        """
        task = asyncio.ensure_future(work)
        self._on_request(task.cancel)
        try:
            return await task
        except asyncio.CancelledError:
            self.check()
            raise
        finally:
            self._reactions.discard(task.cancel)

    async def hurries(self, work: Awaitable[T], hurry: Callable[[], None]) -> T:
        """Await work that must end by itself, such as a commit, and call `hurry` after a stop.

        `hurry` is repeated, since a hook may start later.
        """
        task = asyncio.ensure_future(work)
        while not task.done():
            if self.requested:
                hurry()
            await asyncio.wait([task], timeout=_REMINDER_SECONDS)
        return task.result()

    def _on_request(self, react: Callable[[], object]) -> None:
        self._reactions.add(react)
        if self.requested:
            react()


async def run_to_completion(work: Awaitable[T], hurry: Callable[[], None] = lambda: None) -> T:
    """Hold back a cancellation of the caller until `work` has ended."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        hurry()
        await asyncio.gather(task, return_exceptions=True)
        raise
