"""Committing each edit by itself, for `commit.per = edit`."""

import time
from contextlib import suppress

from oxide_tui.agent.events import Notice
from oxide_tui.errors import Interrupted
from oxide_tui.session.commits.committer import TurnCommitter
from oxide_tui.session.events import CommitOutcome, Landed


class EditCommits:
    """The queue of a turn's edits that wait for their commits, oldest first.

    The newest outcome is held back from the chat, since the last one is the turn's own.
    """

    def __init__(self, committer: TurnCommitter, turn: str) -> None:
        self._committer = committer
        self._turn = turn
        self._waiting: dict[tuple[str, ...], float] = {}
        self._held: CommitOutcome | None = None
        self._stopped = False
        self.were_made = False
        self.await_check = False  # then the turn is committed whole, or not at all

    def add(self, paths: tuple[str, ...]) -> None:
        self.were_made = True
        self._waiting.setdefault(paths, time.monotonic())

    async def commit_due(self) -> None:
        """Commit the edits that have waited for `commit.debounce`.

        After a refusal the rest waits for the turn's end, by when the model may have mended the cause.
        """
        if not self._stopped:
            with suppress(Interrupted):  # the agent is cancelled by the same signal
                await self._commit_older_than(self._committer.config.settings.commit.debounce)

    async def finish(self) -> CommitOutcome | None:
        """Commit the edits that still wait. Returns the turn's outcome, if these commits decide it."""
        await self._commit_older_than(0)
        if not self._active:
            self.report()
        held, self._held = self._held, None
        return held

    def report(self) -> None:
        held, self._held = self._held, None
        if held and held.status == "committed":
            self._committer.emit(Landed(held))
        elif held and held.notes:
            self._committer.emit(Notice(" ".join(held.notes)))

    @property
    def _active(self) -> bool:
        settings = self._committer.config.settings.commit
        return settings.auto and settings.per == "edit" and not (settings.review or self.await_check)

    async def _commit_older_than(self, seconds: float) -> None:
        for paths, since in list(self._waiting.items()):
            if not self._active or time.monotonic() - since < seconds:
                return
            outcome = await self._committer.commit(self._turn, paths=paths)
            self._hold(outcome)
            self._committer.stop.check()
            self._stopped = outcome.status == "stopped"
            if self._stopped:
                return
            del self._waiting[paths]

    def _hold(self, outcome: CommitOutcome) -> None:
        if outcome.status != "nothing" or not (self._held and self._held.commit):
            self.report()
            self._held = outcome
        elif outcome.notes:
            self._committer.emit(Notice(" ".join(outcome.notes)))
