"""All that is kept for one worktree: its journal, its store, and the locks on them."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oxide_tui.config.folders import folder_for, make_private
from oxide_tui.errors import Refused
from oxide_tui.git.storage.journal import Journal
from oxide_tui.git.storage.store import BlobStore
from oxide_tui.git.types.operations import AtomicChange
from oxide_tui.git.types.records import EFFECT_IN_PROGRESS
from oxide_tui.git.types.snapshot import BASELINE, BASELINE_FILES, ScannedFiles, Snapshot, state_of
from oxide_tui.git.types.spans import OPEN_WORK, OpenWork
from oxide_tui.system import locks

_ADDED = "bytes added since pruning"  # the journal's note
_SUSPICIOUS_SECONDS = 2  # after this long, a frozen background process of ours may hold the lock


class WorktreeBusy(Refused):
    pass


class WorktreeStorage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = folder_for("worktrees", root)
        self.store = BlobStore(self.folder / "store")
        self.journal = Journal(self.folder / "journal.sqlite", self.store.sync)
        self._holder: int | None = None

    @property
    def place(self) -> str:
        """Return where the worktree is or was. A displaced one's `root` goes on after a line break."""
        return re.sub(r"\n\d+ \S+$", "", str(self.root))

    def open_work(self) -> OpenWork:
        return self.journal.note(OPEN_WORK, OpenWork) or OpenWork()

    def drop_baseline_older_than(self, moment: float) -> None:
        """Stop keeping the files of a worktree that is no longer used. Its next scan starts afresh."""
        baseline = self.journal.note(BASELINE, Snapshot)
        if baseline and baseline.time < moment and not self.open_work().open_commands:
            self.journal.save(notes={BASELINE: None, BASELINE_FILES: None})

    def count_added_bytes(self) -> int:
        """Bring the count of the store's growth since it was pruned up to date, and return it."""
        store, known = self.store, self.journal.note(_ADDED, int) or 0
        total = known + store.added_bytes + store.mirrors.added_bytes
        store.added_bytes = store.mirrors.added_bytes = 0
        if total != known:
            self.journal.save(notes={_ADDED: total})
        return total

    def reset_added_bytes(self) -> None:
        if self.journal.note(_ADDED, int):
            self.journal.save(notes={_ADDED: None})

    def blobs_in_use(self) -> set[str]:
        """Find the copies that the next checkpoint and an interrupted effect need."""
        journal = self.journal
        effect, baseline = journal.note(EFFECT_IN_PROGRESS, AtomicChange), journal.note(BASELINE, Snapshot)
        found = {blob for op in (effect.records if effect else ()) for blob in op.blobs()}
        found.update(blob for write in (effect.writes if effect else ()) for blob in write.copies())
        found.update(blob for change in self.open_work().git_changes for blob in change.blobs())
        if baseline:
            files = journal.note(BASELINE_FILES, ScannedFiles) or ScannedFiles()
            found.update(each.blob for nested in files.nested.values() for each in nested.values())
            now = {path: state_of(each) for path, each in files.entries.items()}
            now |= {write.path: write.after for _, write in journal.changes(baseline.sequence)}
            found.update(state.blob for state in now.values() if state)
            found.update(entry.copy for entry in baseline.staged.values() if entry)
            found.update(state.blob for state in baseline.git_files.values())
        return found - {""}

    def mirrors_in_use(self) -> set[str]:
        """Find the git folders' mirrors that the next checkpoint and an interrupted effect need."""
        effect, baseline = (
            self.journal.note(EFFECT_IN_PROGRESS, AtomicChange),
            self.journal.note(BASELINE, Snapshot),
        )
        changes = [*self.open_work().git_changes, *([effect.git] if effect else [])]
        found = {id for change in changes for id in change.mirrors()}
        return found.union(baseline.git_folders.values() if baseline else ())

    def try_lock(self, name: str, patience: float = 0) -> locks.FileLock | None:
        return locks.acquire(make_private(self.folder / "locks") / name, patience)

    def is_locked(self, name: str) -> bool:
        if lock := self.try_lock(name):
            lock.release()
        return lock is None

    def discard_lock(self, lock: locks.FileLock) -> None:
        lock.file.unlink(missing_ok=True)
        lock.release()

    @contextmanager
    def exclusive(self, patience: float) -> Iterator[None]:
        """Hold the worktree's write lock for the block. The thread that holds it may take it again."""
        if self._holder == threading.get_ident():
            yield
            return
        lock = self.try_lock("write", min(patience, _SUSPICIOUS_SECONDS))
        if not lock and patience > _SUSPICIOUS_SECONDS:
            from oxide_tui.system import background

            background.end_frozen()
            lock = self.try_lock("write", patience - _SUSPICIOUS_SECONDS)
        if not lock:
            raise WorktreeBusy("Another oxide is still changing this worktree. Try again when it is done.")
        self._holder = threading.get_ident()
        try:
            yield
        finally:
            self._holder = None
            lock.release()
