"""The way in for an attached agent's hook, which is a process for one event and has no event loop."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import time
from typing import Any

from oxide_tui.config import Config
from oxide_tui.git.program.location import Location
from oxide_tui.git.recording import attached, turns
from oxide_tui.git.steps import recovery
from oxide_tui.git.storage.per_worktree import Busy
from oxide_tui.git.types.attached import Heard
from oxide_tui.git.types.views import Reversal
from oxide_tui.git.worktree import Worktree

_PATIENCE_SECONDS = 3


def deliver(
    location: Location, config: Config, command: dict[str, Any] | None = None, *, patient: bool = True
) -> dict[tuple[str, str], str]:
    """Journal the spool, and then the start or end of `command`.

    Returns each agent and session that has stopped with edits to commit, and its turn.
    """
    with (
        _opened(location, config) as worktree,
        suppress(*([] if command else [Busy])),  # the spool can wait
        worktree.changing(_PATIENCE_SECONDS if patient else 0.3),
    ):
        recovery.settle(worktree)
        if command:
            attached.take(worktree, Heard(**command, time=time()))
            return {}
        stopped = [
            (each, worktree.journal.get(each.turn)) for each in attached.sittings(worktree) if each.paused
        ]
        return {(each.agent, each.session): op.id for each, op in stopped if op and op.is_pending}
    return {}


def reversals_since(location: Location, config: Config, moment: float) -> list[Reversal]:
    with _opened(location, config) as worktree, worktree.looking():
        return turns.reversals_since(worktree, moment)


@contextmanager
def _opened(location: Location, config: Config) -> Iterator[Worktree]:
    worktree = Worktree(location, config)
    try:
        yield worktree
    finally:
        worktree.repository.close_all()
