"""The git layer's entry points for an attached agent's hook, a short process with no event loop."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from oxide_tui.calls import spool
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git import linked_steps
from oxide_tui.git.program.location import RepositoryLocation, git_version
from oxide_tui.git.recording import turns, unkept
from oxide_tui.git.review import notes
from oxide_tui.git.steps import recovery
from oxide_tui.git.storage.identity import birth_time
from oxide_tui.git.storage.per_worktree import WorktreeBusy, WorktreeStorage
from oxide_tui.git.types.attached import SpooledEvent
from oxide_tui.git.types.operations import AtomicChange
from oxide_tui.git.types.review import ReviewNote
from oxide_tui.git.types.snapshot import INNER_WORKTREES, ScannedFiles, Snapshot
from oxide_tui.git.types.spans import OPEN_WORK, OpenWork
from oxide_tui.git.types.views import ReversalSummary
from oxide_tui.git.worktree import Worktree


def prepare() -> None:
    """Do the work that each process does only once, in one that will be forked for every event."""
    git_version()
    birth_time(Path("/"))
    for kind in (SpooledEvent, OpenWork, Snapshot, ScannedFiles, AtomicChange):
        msgspec.json.Decoder(kind)  # resolves the annotations of the record and of those inside it


def deliver(
    location: RepositoryLocation, config: LayeredConfig, patience: float, destroyed: Collection[str] = ()
) -> str:
    """Journal the spooled events. Returns why some of the `destroyed` paths have no copy, if so.

    Raises `WorktreeBusy` where another process keeps the worktree past `patience`.
    """
    with _opened(location, config) as worktree, worktree.changing(patience):
        recovery.recover_and_catch_up(worktree)
        with suppress(OxideError):  # the next command of the user's says why
            linked_steps.recover(worktree)
        recovery.prune_when_due(worktree)
        return unkept.unkept_reason(worktree, destroyed)


def awaits_end(root: str, call: str) -> bool:
    """Return whether a worktree may have recorded a call's start, and not its end."""
    storage = WorktreeStorage(Path(root))
    with closing(storage.journal), suppress(OxideError):
        # A journal of an older format has no spans yet, and may have the call in another form.
        if not spool.waiting(root) and (work := storage.journal.note(OPEN_WORK, OpenWork)):
            return any(span.id == call and (span.is_open or span.awaits_its_event) for span in work.spans)
    return True


def inner_worktrees(root: str) -> tuple[list[str], list[str]]:
    """List the worktrees inside one that have a record of their own, and those that a command made."""
    storage, found = WorktreeStorage(Path(root)), None
    with closing(storage.journal), suppress(OxideError):
        found = storage.journal.note(INNER_WORKTREES, list[list[str]])
    own, made = ([f"{root}/{path}" for path in paths if path[0] != "/"] for paths in found or ([], []))
    return own, made


def turns_to_commit(location: RepositoryLocation, config: LayeredConfig, session: str) -> list[str]:
    """List a session's turns that have stopped with edits to commit, and were not passed over before."""
    with _opened(location, config) as worktree:
        work = worktree.storage.open_work()
        known = [each.turn for each in work.sessions.values() if each.id == session]
        return [op.id for op in worktree.journal.many(known) if op.is_pending and op.state == "done"]


def reversals_since(
    location: RepositoryLocation, config: LayeredConfig, moment: float
) -> list[ReversalSummary]:
    with _opened(location, config) as worktree, worktree.looking():
        return turns.reversals_since(worktree, moment)


def take_review_notes(
    location: RepositoryLocation, config: LayeredConfig, patience: float
) -> list[ReviewNote]:
    """Return the waiting review notes, and mark them as sent. If the worktree is busy, they keep waiting."""
    with _opened(location, config) as worktree, suppress(WorktreeBusy):
        if notes.waiting(worktree):
            with worktree.changing(patience):
                return notes.hand_over(worktree)
    return []


@contextmanager
def _opened(location: RepositoryLocation, config: LayeredConfig) -> Iterator[Worktree]:
    worktree = Worktree(location, config)
    try:
        yield worktree
    finally:
        worktree.repository.close_all()
