"""Keeping a pane up to date with a repository that changes in bursts."""

import asyncio
from collections.abc import Awaitable, Callable

from textual.widget import Widget

from oxide_tui.ui.working import attempt

_BURST_SECONDS = 0.08


class Reloader:
    """Runs `load` in a worker, one run at a time. Any number of requests during a run make one more."""

    def __init__(self, owner: Widget, load: Callable[[], Awaitable[None]]) -> None:
        self._owner = owner
        self._load = load
        self._wanted = self._urgent = False
        self.busy = False

    def now(self) -> None:
        self._urgent = True
        self.soon()

    def soon(self) -> None:
        self._wanted = True
        if not self.busy and self._owner.is_attached:
            self.busy = True
            attempt(self._owner, self._run())

    async def _run(self) -> None:
        try:
            while self._wanted:
                if not self._urgent:
                    await asyncio.sleep(_BURST_SECONDS)
                self._wanted = self._urgent = False
                await self._load()
        finally:
            self.busy = False
