"""Telling what changed while a hosted agent ran no tool call, and so may be the user's work.

An agent does not wait for us after it announces a call, so a snapshot taken then could miss the call's
writes. The whole turn is watched instead, and each change is dated by its file's change time.
"""

import time
from contextlib import suppress
from pathlib import Path

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import Host
from oxide_tui.errors import OxideError

SECONDS_LATE = 1.0  # how long after a call's first write its announcement may reach us


class Pauses:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._since: float | None = None

    def begin(self) -> None:
        self._since = self._since or time.time()

    def forget(self) -> None:
        """It was no pause: the agent was at work, and had not said so."""
        self._since = None

    async def end(self, moment: float) -> None:
        since, until, self._since = self._since, moment - SECONDS_LATE, None
        if since is None or until <= since:
            return

        def in_pause(path: Path) -> bool:
            return since < self._changed_at(path, since) < until

        try:
            async with self._host.watch("", sandboxed=False, uncertain=in_pause):
                pass
        except OxideError as error:
            self._host.emit(Notice(str(error), "warning"))

    def _changed_at(self, path: Path, since: float) -> float:
        """At the latest. A file that is gone, or moved with its folder, shows only in the folders above."""
        if (own := _change_time(path)) > since:
            return own
        folders = (folder for folder in path.parents if folder.is_relative_to(self._host.root))
        return max(map(_change_time, folders), default=0.0)


def _change_time(path: Path) -> float:
    with suppress(OSError):
        return path.lstat().st_ctime
    return 0.0
