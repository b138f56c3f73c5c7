"""The way in for an attached agent's hook, which is a process for one event and has no event loop."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from oxide_tui.config import Config
from oxide_tui.git.program.location import Location
from oxide_tui.git.recording import turns
from oxide_tui.git.review import notes
from oxide_tui.git.steps import recovery
from oxide_tui.git.storage.per_worktree import Busy
from oxide_tui.git.types.review import ReviewNote
from oxide_tui.git.types.views import Reversal
from oxide_tui.git.worktree import Worktree


def deliver(location: Location, config: Config, patience: float) -> None:
    """Journal the spool. Raises `Busy` where another process keeps the worktree past `patience`."""
    with _opened(location, config) as worktree, worktree.changing(patience):
        recovery.settle(worktree)
        recovery.prune_when_due(worktree)


def turns_to_commit(location: Location, config: Config, session: str) -> list[str]:
    """List a session's turns that have stopped with edits to commit, and were not passed over before."""
    with _opened(location, config) as worktree:
        work = worktree.storage.open_work()
        known = [each.turn for each in work.sessions.values() if each.id == session]
        return [op.id for op in worktree.journal.many(known) if op.is_pending and op.state == "done"]


def reversals_since(location: Location, config: Config, moment: float) -> list[Reversal]:
    with _opened(location, config) as worktree, worktree.looking():
        return turns.reversals_since(worktree, moment)


def take_review_notes(location: Location, config: Config, patience: float) -> list[ReviewNote]:
    """Hand over the comments and rejections that wait. If the worktree is busy, they wait on."""
    with _opened(location, config) as worktree, suppress(Busy):
        if notes.waiting(worktree):
            with worktree.changing(patience):
                return notes.hand_over(worktree)
    return []


@contextmanager
def _opened(location: Location, config: Config) -> Iterator[Worktree]:
    worktree = Worktree(location, config)
    try:
        yield worktree
    finally:
        worktree.repository.close_all()
