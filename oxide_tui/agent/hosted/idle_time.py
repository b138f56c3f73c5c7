"""Tracks when a hosted agent ran no tool call, since changes made then may be the user's work.

An agent does not wait for us after it announces a call, so a snapshot taken then could miss the call's
writes. The whole turn is watched instead, and each change is dated by its file's change time.
"""

import time

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.errors import OxideError

_CLOCK_STEP = 0.02  # a file's times come from a clock that lags by up to this


class IdleTracker:
    """Tells the host of each pause between a hosted agent's calls, once that pause has ended."""

    def __init__(self, host: AgentHost) -> None:
        self._host = host
        self._since: float | None = None

    def begin(self) -> None:
        self._since = self._since or time.time()

    def forget(self) -> None:
        """Discard the current pause: the agent was working, and had not said so."""
        self._since = None

    async def end(self, moment: float) -> None:
        """End the pause at `moment`, from when on the agent may have been writing."""
        since, until, self._since = self._since, moment - _CLOCK_STEP, None
        if since is None or until <= since:
            return
        try:
            async with self._host.watch("", sandboxed=False, idle=(since, until)):
                pass
        except OxideError as error:
            self._host.emit(Notice(str(error), "warning"))
