"""All that is kept for one worktree: its journal, its store, and the locks on them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oxide_tui import locks
from oxide_tui.config.folders import folder_for, make_private
from oxide_tui.errors import Refused
from oxide_tui.git.storage.journal import Journal
from oxide_tui.git.storage.store import Store
from oxide_tui.git.types.attached import SITTING, Sitting
from oxide_tui.git.types.records import UNDER_WAY, Effect
from oxide_tui.git.types.snapshot import Snapshot, snapshot_note


class Busy(Refused):
    pass


class Storage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = folder_for("worktrees", root)
        self.store = Store(self.folder / "store")
        self.journal = Journal(self.folder / "journal.sqlite", self.store.sync)
        self._holder: int | None = None

    def blobs_in_use(self) -> set[str]:
        """What running commands and an interrupted effect need, which is in no operation yet."""
        journal = self.journal
        calls = [call for sitting in journal.notes(SITTING, Sitting) for call in sitting.calls]
        effect = journal.note(UNDER_WAY, Effect)
        found = {blob for op in (effect.records if effect else ()) for blob in op.blobs()}
        found |= {state.blob for call in calls for state in call.files.values() if state and state.blob}
        return found.union(*(snapshot.blobs() for snapshot in self.open_snapshots()))

    def open_snapshots(self) -> list[Snapshot]:
        return self.journal.notes(snapshot_note(""), Snapshot)

    def try_lock(self, name: str, patience: float = 0) -> locks.Lock | None:
        return locks.acquire(make_private(self.folder / "locks") / name, patience)

    def is_locked(self, name: str) -> bool:
        if lock := self.try_lock(name):
            lock.release()
        return lock is None

    def discard_lock(self, lock: locks.Lock) -> None:
        lock.file.unlink(missing_ok=True)
        lock.release()

    @contextmanager
    def exclusive(self, patience: float) -> Iterator[None]:
        """The thread that holds it may take it again."""
        if self._holder == threading.get_ident():
            yield
            return
        if not (lock := self.try_lock("write", patience)):
            raise Busy("Another oxide is still changing this worktree. Try again when it is done.")
        self._holder = threading.get_ident()
        try:
            yield
        finally:
            self._holder = None
            lock.release()
