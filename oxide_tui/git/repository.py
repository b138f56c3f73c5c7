"""The record shared by a repository's worktrees: their list, consent to hooks, line sketches and pruning."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oxide_tui.base.places import is_read_only, state_folder
from oxide_tui.config.folders import folder_for
from oxide_tui.config.table import StoreSettings as Limits
from oxide_tui.errors import OxideError
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.storage import pruning
from oxide_tui.git.storage.database import SqliteDatabase
from oxide_tui.git.storage.identity import write_identity_files
from oxide_tui.git.storage.per_worktree import WorktreeStorage

_LAST_PRUNED = "last pruned"
_PRUNE_EVERY_SECONDS = 3600
_HOOKS_OF_VERSION_1 = "untrusted hooks"


class ChangedHook(NamedTuple):
    """A hook's file that a turn changed, with fingerprints: as the user had it, and as the turn left it."""

    place: str  # absolute
    name: str  # from the root of the turn's worktree
    trusted: str
    written: str = ""


class RepositoryRecord(SqliteDatabase):
    title = "repository's record"
    schema = """
        CREATE TABLE worktrees (root BLOB PRIMARY KEY);
        CREATE TABLE hooks (place BLOB PRIMARY KEY, name BLOB, trusted TEXT, written TEXT);
        CREATE TABLE sketches (key TEXT PRIMARY KEY, lines BLOB)
    """

    def __init__(self, location: RepositoryLocation) -> None:
        self.folder = folder_for("repositories", location.repository)
        super().__init__(self.folder / "repository.sqlite")
        self.marks_file = self.folder / "review.sqlite"
        self._location = location
        self._storages: dict[Path, WorktreeStorage] = {}

    # Worktrees

    def storage_of(self, root: Path) -> WorktreeStorage:
        return self._storages.get(root) or self._storages.setdefault(root, WorktreeStorage(root))

    def storages(self) -> list[WorktreeStorage]:
        """Return the storage of each worktree that oxide has kept anything for, removed ones too."""
        known = {Path(os.fsdecode(root)) for (root,) in self._rows("SELECT root FROM worktrees")}
        for root in self._location.worktrees() - known:
            if self.storage_of(root).folder.exists():
                if not is_read_only(state_folder()):
                    self._enrol(self.storage_of(root))
                known.add(root)
        return [self.storage_of(root) for root in sorted(known)]

    def readable_storages(self, first: WorktreeStorage) -> list[WorktreeStorage]:
        """Return `first`, and then each other storage whose journal has any step."""
        found = [first]
        for storage in self.storages():
            with suppress(OxideError):  # a damaged journal is that worktree's trouble alone
                found += [storage] if storage is not first and storage.journal.top() else []
        return found

    def rename_worktree(self, names: Sequence[Path], new: Path) -> None:
        if self.exists():
            with self._writing() as connection:
                rows = ((os.fsencode(new), os.fsencode(old)) for old in names)
                connection.executemany("UPDATE OR REPLACE worktrees SET root = ? WHERE root = ?", rows)

    def close_all(self) -> None:
        write_identity_files(self._location)
        for database in (self, *(storage.journal for storage in self._storages.values())):
            database.close()

    def _enrol(self, storage: WorktreeStorage) -> None:
        waiting = {}
        with suppress(OxideError):  # a damaged journal is that worktree's trouble alone
            waiting = storage.journal.note(_HOOKS_OF_VERSION_1, dict[str, str]) or {}
        self.distrust(
            [ChangedHook(canonical_path(storage.root, name), name, was) for name, was in waiting.items()]
        )
        with self._writing() as connection:
            connection.execute("REPLACE INTO worktrees VALUES (?)", (os.fsencode(storage.root),))
        if waiting:
            storage.journal.save(notes={_HOOKS_OF_VERSION_1: None})

    # Hooks

    def changed_hooks(self) -> list[ChangedHook]:
        self.storages()
        rows = self._rows("SELECT * FROM hooks")
        return [ChangedHook(os.fsdecode(place), os.fsdecode(name), *rest) for place, name, *rest in rows]

    def distrust(self, hooks: Sequence[ChangedHook]) -> None:
        """List hooks as changed.

        One that is listed already keeps the fingerprint that the user last trusted.
        """
        if hooks:
            with self._writing() as connection:
                connection.executemany(
                    "INSERT INTO hooks VALUES (?, ?, ?, ?) ON CONFLICT (place) DO UPDATE SET written = ?4",
                    ((os.fsencode(h.place), os.fsencode(h.name), h.trusted, h.written) for h in hooks),
                )

    def rename_hooks(self, renamed: Callable[[str], str]) -> None:
        if places := [place for (place,) in self._rows("SELECT place FROM hooks")]:
            with self._writing() as connection:
                rows = ((os.fsencode(renamed(os.fsdecode(place))), place) for place in places)
                connection.executemany("UPDATE OR REPLACE hooks SET place = ? WHERE place = ?", rows)

    def trust(self, places: Iterable[str]) -> None:
        with self._writing() as connection:
            connection.executemany("DELETE FROM hooks WHERE place = ?", ((os.fsencode(p),) for p in places))

    def has_flag(self, name: str) -> bool:
        return bool(self.note(name, bool))

    def set_flag(self, name: str, value: bool) -> None:
        if value != self.has_flag(name):
            with self._writing({name: value or None}):
                pass

    # Lines

    def sketches(self, keys: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT key, lines FROM sketches WHERE key IN (SELECT value FROM json_each(?))"
        return dict(self._rows(query, json.dumps(keys)))

    def keep_sketches(self, sketches: dict[str, bytes]) -> None:
        if sketches:
            with self._writing() as connection:
                connection.executemany("REPLACE INTO sketches VALUES (?, ?)", sketches.items())

    # Pruning

    def prune_when_due(
        self, limits: Limits, added: int, keep_lines: Callable[[WorktreeStorage, list[str]], None]
    ) -> None:
        """Prune the store of every worktree that is not busy, if pruning is due.

        `added` is what one of them has grown by since, so that it need not wait for the hour to pass.
        `keep_lines` is first given the turns whose snapshots will go.
        """
        now, last = time.time(), self.note(_LAST_PRUNED, list[float]) or [0.0]
        room = limits.max_megabytes * 2**20
        is_recent = abs(now - last[0]) < _PRUNE_EVERY_SECONDS
        if is_recent and added < room / 10 and last[1:] == [limits.max_days, limits.max_megabytes]:
            return
        for storage in self.storages():
            with suppress(OxideError), storage.exclusive(patience=0):
                storage.drop_baseline_older_than(now - limits.max_days * 86400)
                storage.journal.forget_activity_before(now - limits.max_days * 86400)
                choice = pruning.choose(storage, now - limits.max_days * 86400, room)
                keep_lines(storage, [op.id for op in choice.operations])
                pruning.prune(storage, choice)
                storage.reset_added_bytes()
        with self._writing({_LAST_PRUNED: [now, limits.max_days, limits.max_megabytes]}):
            pass


def canonical_path(root: Path, name: str) -> str:
    """Return a file's canonical path, which is the same from whichever worktree it is reached."""
    file = root / name
    return str(Path(os.path.realpath(file.parent), file.name))
