"""All that is kept for one worktree: its journal, its store, and the locks on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oxide_tui.config.folders import folder_for, make_private
from oxide_tui.errors import Refused
from oxide_tui.git.storage.journal import Journal
from oxide_tui.git.storage.store import Store
from oxide_tui.git.types.records import UNDER_WAY, Effect
from oxide_tui.git.types.snapshot import Snapshot, snapshot_note

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Busy(Refused):
    pass


class Storage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = folder_for("worktrees", root)
        self.store = Store(self.folder / "store")
        self.journal = Journal(self.folder / "journal.sqlite", self.store.sync)

    def blobs_in_use(self) -> set[str]:
        """What running commands and an interrupted effect need, which is in no operation yet."""
        journal = self.journal
        snapshots = (journal.note(snapshot_note(turn), Snapshot) for turn in journal.running())
        effect = journal.note(UNDER_WAY, Effect)
        found = {blob for op in (effect.records if effect else ()) for blob in op.blobs()}
        return found.union(*(snapshot.blobs() for snapshot in snapshots if snapshot))

    def try_lock(self, name: str) -> "BaseFileLock | None":
        """A lock that ends with its process; None while someone else holds it."""
        lock = self._lock(name)
        try:
            lock.acquire(timeout=0)
        except TimeoutError:
            return None
        return lock

    def discard_lock(self, lock: "BaseFileLock") -> None:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()

    @contextmanager
    def exclusive(self, patience: float) -> Iterator[None]:
        try:
            held = self._write_lock.acquire(timeout=patience)
        except TimeoutError:
            raise Busy("Another oxide is still changing this worktree. Try again when it is done.") from None
        with held:
            yield

    @cached_property
    def _write_lock(self) -> "BaseFileLock":
        return self._lock("write")

    def _lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(make_private(self.folder / "locks") / name, mode=0o600, thread_local=False)
