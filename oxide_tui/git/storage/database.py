"""The base class of oxide's SQLite files, in which each step is stored whole or not at all."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from oxide_tui.base import stored_json
from oxide_tui.base.places import is_read_only
from oxide_tui.config.folders import make_private
from oxide_tui.errors import OxideError, Refused

T = TypeVar("T")
Notes = Mapping[str, object]  # small records by key; None removes one


class SqliteDatabase:
    """An SQLite file that is created by the first write. Until then every query finds nothing."""

    title: str
    schema: str  # of version 2
    version = 2

    def __init__(self, file: Path) -> None:
        self.file = file
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def exists(self) -> bool:
        return self.file.exists()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def check(self) -> None:
        """Raise `Refused` if the file is damaged."""
        for (finding,) in self._rows("PRAGMA quick_check(1)"):
            if finding != "ok":
                raise self._damaged(finding)

    def note(self, key: str, kind: type[T]) -> T | None:
        rows = self._rows("SELECT record FROM notes WHERE key = ?", key)
        return self._decode(rows[0][0], kind) if rows else None

    def notes(self, start: str, kind: type[T]) -> dict[str, T]:
        """Return the notes whose key begins with `start`."""
        rows = self._rows("SELECT * FROM notes WHERE key >= ?1 AND key < ?1 || char(1114111)", start)
        return {key: self._decode(record, kind) for key, record in rows}

    @contextmanager
    def _writing(self, notes: Notes | None = None) -> Iterator[sqlite3.Connection]:
        """Run the block in one transaction, and save `notes` in it too."""
        with self._open() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            for key, value in (notes or {}).items():
                connection.execute("DELETE FROM notes WHERE key = ?", (key,))
                if value is not None:
                    connection.execute("INSERT INTO notes VALUES (?, ?)", (key, stored_json.to_json(value)))

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self.exists():
            return []
        with self._open() as connection:
            return connection.execute(
                query, [as_text(v) if isinstance(v, str) else v for v in values]
            ).fetchall()

    def _decode(self, record: str, kind: type[T]) -> T:
        try:
            return stored_json.from_json(record, kind)
        except ValueError as error:
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> Refused:
        return Refused(
            f"The {self.title} {self.file} is damaged ({cause}). "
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
                    f"Cannot use the {self.title} {self.file}: {error}. "
                    "Free some disk space, or check that folder's permissions."
                ) from error
            except sqlite3.DatabaseError as error:
                raise self._damaged(error) from error

    def _connect(self) -> sqlite3.Connection:
        if self.exists() and is_read_only(self.file.parent):
            return self._connect_to_read()
        make_private(self.file.parent)
        if not self.exists():
            self.file.touch(mode=0o600)
        connection = sqlite3.connect(self.file, timeout=30, isolation_level=None, check_same_thread=False)
        connection.execute(
            "PRAGMA fullfsync = ON"
        )  # only macOS needs it, where `fsync` stops at the drive's cache
        if self._version(connection) < self.version:
            connection.execute("PRAGMA journal_mode = WAL")
            with connection:  # one transaction, so that a kill leaves the earlier version whole
                connection.execute("BEGIN IMMEDIATE")
                version = self._version(connection)  # another process may have been first
                if version < self.version:
                    connection.execute("CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, record TEXT)")
                    for statement in self.schema.split(";") if version < 2 else ():
                        connection.execute(statement)
                    self._migrate(connection, version)
                    connection.execute(f"PRAGMA user_version = {self.version}")
        return connection

    def _connect_to_read(self) -> sqlite3.Connection:
        # SQLite would have to make the log's files. With no log, nobody has the database open.
        mode = "mode=ro" if Path(f"{self.file}-wal").exists() else "immutable=1"
        address = f"{self.file.as_uri()}?{mode}"
        connection = sqlite3.connect(
            address, timeout=30, isolation_level=None, check_same_thread=False, uri=True
        )
        if self._version(connection) < self.version:
            raise Refused(
                f"The {self.title} {self.file} must be upgraded. Run oxide once where it can write that."
            )
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > self.version:
            raise OxideError(
                f"The {self.title} {self.file} was written by a newer oxide. Upgrade oxide to use it."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection, version: int) -> None:
        """Move what `version` stored into the new tables. A new file has version 0."""


def as_text(value: str) -> str:
    """Escape what is not valid Unicode. SQLite refuses that, and a branch's name may contain it."""
    return value.encode(errors="backslashreplace").decode()
