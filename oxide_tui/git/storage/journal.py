"""The journal of one worktree: an SQLite file, so that each step is stored whole or not at all."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from oxide_tui import codec
from oxide_tui.config.folders import make_private
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.types.records import Operation

T = TypeVar("T")
FORMAT_VERSION = 1
_MOST_KEPT, _LONGEST_KEPT = 256, 8000
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS operations (
    id TEXT PRIMARY KEY, position INTEGER, time REAL, kind TEXT, state TEXT, branch TEXT, session TEXT,
    pending INTEGER, record TEXT
);
CREATE INDEX IF NOT EXISTS by_position ON operations (position);
CREATE INDEX IF NOT EXISTS by_state ON operations (state, kind, position);
CREATE INDEX IF NOT EXISTS by_branch ON operations (branch);
CREATE INDEX IF NOT EXISTS by_pending ON operations (pending, position);
CREATE TABLE IF NOT EXISTS commits (id TEXT PRIMARY KEY, operation TEXT);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, record TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# A `+` keeps SQLite off that column's index, which would have it read and sort the whole branch.
# Turns from before `git init` have no branch, and belong to whichever is there now.
_STANDING = "+state = 'done' AND kind IN ('turn', 'revert', 'squash') AND +branch IN (?, '')"


class Journal:
    """Operations, and notes: small records by key, such as the effect that is under way."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        # The history reads the same hundred operations again after every change.
        self._recent = lru_cache(_MOST_KEPT)(self._decode)

    def exists(self) -> bool:
        return self.file.exists()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def get(self, id: str) -> Operation | None:
        return next(iter(self._select("id = ?", id)), None)

    def __getitem__(self, id: str) -> Operation:
        if operation := self.get(id):
            return operation
        raise Refused(f"The journal has no turn {id}. `oxide log` lists the turns.")

    def many(self, ids: Iterable[str]) -> list[Operation]:
        return [operation for id in ids if (operation := self.get(id))]

    def stack(self, branch: str, limit: int | None = None, down_to: int = 0) -> list[Operation]:
        """What undo can reach, newest first."""
        clause = f"{_STANDING} AND position >= ? ORDER BY position DESC LIMIT ?"
        return self._select(clause, branch, down_to, -1 if limit is None else limit)

    def undos(self, branch: str) -> list[Operation]:
        """What redo can reach, the last undo first."""
        return self._select(
            "state = 'done' AND kind = 'undo' AND +branch IN (?, '') ORDER BY position DESC", branch
        )

    def branches(self) -> set[str]:
        return {row[0] for row in self._rows("SELECT DISTINCT branch FROM operations")}

    def pending(self) -> list[Operation]:
        return self._select("pending = 1 ORDER BY position")

    def running(self) -> list[Operation]:
        return self._select("state = 'running'")

    def of_session(self, session: str) -> list[Operation]:
        return self._select(
            "session = ? AND state IN ('running', 'done', 'retired') ORDER BY position", session
        )

    def of_kinds(self, kinds: Sequence[str], since: float = 0) -> list[Operation]:
        marks = ",".join("?" * len(kinds))
        return self._select(f"kind IN ({marks}) AND time > ? ORDER BY position", *kinds, since)

    def after(self, position: int) -> list[Operation]:
        return self._select("position > ? OR state = 'running' ORDER BY position", position)

    def naming(self, text: str) -> list[Operation]:
        """Operations whose record holds this string, such as a path."""
        return self._select("instr(record, ?) ORDER BY position", json.dumps(text))

    def made(self, commit: str) -> Operation | None:
        """The operation that made a commit."""
        return self.makers([commit]).get(commit)

    def makers(self, commits: Sequence[str]) -> dict[str, Operation]:
        makers = "SELECT operation FROM commits WHERE id IN (SELECT value FROM json_each(?))"
        found = self._select(f"id IN ({makers})", json.dumps(commits)) if commits else []
        return {made.commit: op for op in found for made in op.commits}

    def top(self) -> int:
        """The highest position. It moves with every change of a stack."""
        return next((row[0] or 0 for row in self._rows("SELECT max(position) FROM operations")), 0)

    def note(self, key: str, kind: type[T]) -> T | None:
        rows = self._rows("SELECT record FROM notes WHERE key = ?", key)
        return self._decode(rows[0][0], kind) if rows else None

    def save(
        self, *operations: Operation, notes: dict[str, object] | None = None, forget: Iterable[str] = ()
    ) -> None:
        """One transaction. A note of None is removed, and so are the operations to `forget`."""
        with self._open() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            for op in operations:
                keys = op.id, op.position, op.time, op.kind, op.state, _text(op.branch), op.session
                row = *keys, op.is_pending, codec.to_json(op)
                connection.execute("REPLACE INTO operations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                connection.executemany(
                    "REPLACE INTO commits VALUES (?, ?)", ((m.commit, op.id) for m in op.commits)
                )
            for key, value in (notes or {}).items():
                connection.execute("DELETE FROM notes WHERE key = ?", (key,))
                if value is not None:
                    connection.execute("INSERT INTO notes VALUES (?, ?)", (key, codec.to_json(value)))
            connection.executemany("DELETE FROM operations WHERE id = ?", ((id,) for id in forget))

    def _select(self, clause: str, *values: object) -> list[Operation]:
        rows = self._rows(f"SELECT record FROM operations WHERE {clause}", *values)
        return [
            (self._recent if len(record) < _LONGEST_KEPT else self._decode)(record, Operation)
            for (record,) in rows
        ]

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self.exists():
            return []
        with self._open() as connection:
            return connection.execute(
                query, [_text(v) if isinstance(v, str) else v for v in values]
            ).fetchall()

    def _decode(self, record: str, kind: type[T]) -> T:
        try:
            return codec.from_json(record, kind)
        except ValueError as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> Refused:
        return Refused(
            f"The undo journal {self.file} is damaged ({error}), so nothing was changed. "
            "Move that file away to start a new one; your files and commits are not affected."
        )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if not self.exists():
                    self.close()
                self._connection = self._connection or self._connect()
                yield self._connection
            except sqlite3.OperationalError as error:
                raise OxideError(
                    f"Cannot use the undo journal {self.file}: {error}. "
                    "Free some disk space, or check that folder's permissions."
                ) from error
            except sqlite3.DatabaseError as error:
                raise self._damaged(error) from error

    def _connect(self) -> sqlite3.Connection:
        make_private(self.file.parent)
        if not self.exists():
            self.file.touch(mode=0o600)
        connection = sqlite3.connect(self.file, timeout=30, isolation_level=None, check_same_thread=False)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise OxideError(
                f"The journal {self.file} was written by a newer oxide. Upgrade oxide to use it."
            )
        if version == 0:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(_SCHEMA)
        return connection


def _text(value: str) -> str:
    """SQLite takes only valid Unicode, and a branch's name need not be."""
    return value.encode(errors="backslashreplace").decode()
