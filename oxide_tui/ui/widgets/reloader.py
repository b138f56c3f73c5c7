"""Keeping a pane up to date with a repository that changes in bursts."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from textual.dom import DOMNode

from oxide_tui.ui.working import attempt, while_hidden

_BURST_SECONDS = 0.08
_LONGEST_COUNTED_SECONDS = 1.0


class BackgroundReloader:
    """Runs `load` in a worker, one run at a time. Any number of requests during a run make one more.

    Unless it is wanted `now`, the next run waits `rest` times as long as the last one took.
    """

    def __init__(self, owner: DOMNode, load: Callable[[], Awaitable[None]], rest: int = 1) -> None:
        self._owner = owner
        self._load, self._rest = load, rest
        self._wanted = False
        self._urgent = asyncio.Event()
        self._rested_at = 0.0
        self.busy = False

    def now(self) -> None:
        self._urgent.set()
        self.soon()

    def soon(self) -> None:
        self._wanted = True
        if not self.busy and self._owner.is_attached:
            self.busy = True
            attempt(self._owner, self._run())

    async def _run(self) -> None:
        try:
            while self._wanted:
                with suppress(TimeoutError):
                    async with asyncio.timeout(max(self._rested_at - time.monotonic(), _BURST_SECONDS)):
                        await self._urgent.wait()
                await while_hidden(self._owner)
                self._wanted, began = False, time.monotonic()
                self._urgent.clear()
                await self._load()
                # Or scans of a large worktree would compete with the turn that sets them off.
                took = min(time.monotonic() - began, _LONGEST_COUNTED_SECONDS)
                self._rested_at = time.monotonic() + took * self._rest
        finally:
            self.busy = False
