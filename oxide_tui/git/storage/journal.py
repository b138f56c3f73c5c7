"""The journal of one worktree: the log of its files' changes, the operations that they belong to, and notes.

The log is the table `writes`. Each change is in it once, under a rising `sequence`. Its label is the column
`operation`, which is empty for the user's own changes.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.base import stored_json
from oxide_tui.errors import Refused
from oxide_tui.git.storage import version_1
from oxide_tui.git.storage.database import Notes, SqliteDatabase, as_text
from oxide_tui.git.storage.journal_rows import FLAGS, WRITE_COLUMNS, put_header, put_writes, write_from_row
from oxide_tui.git.types.attached import AgentActivity
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import RELABELLED, FileWrite, in_log_order

_MOST_KEPT, _LONGEST_KEPT = 256, 8000
_PAGE = 200
_MOST_ACTIVITY = 500
# What was said outlasts the rest of the activity, until it is pruned.
_IS_SPOKEN = "json_extract(record, '$.kind') IN ('prompt', 'message', 'reply')"
_LISTED = "(SELECT value FROM json_each(?))"
_UNCERTAIN, _INFERRED = (1 << FLAGS.index(name) for name in ("uncertain", "inferred"))
_OF_NO_STEP = "operation NOT IN (SELECT id FROM steps)"
LOG_BEGINS = "log begins"  # the note with the time from which the log has no gaps
# A `+` keeps SQLite off that column's index, which would have it read and sort the whole branch.
# Turns from before `git init` have no branch, and belong to whichever is there now.
_STANDING = "+state IN ('done', 'retired') AND kind NOT IN ('undo', 'redo') AND +branch IN (?, '')"


class Journal(SqliteDatabase):
    title = "undo journal"
    version = 3
    # Version 1 had a table `operations`. Under that name, a process of its release would go on writing.
    schema = f"""
        CREATE TABLE steps (
            id TEXT PRIMARY KEY, position INTEGER, time REAL, kind TEXT, state TEXT, branch TEXT,
            session TEXT, head TEXT, pending INTEGER, record TEXT
        );
        CREATE INDEX steps_by_position ON steps (position);
        CREATE INDEX steps_by_state ON steps (state, kind, position);
        CREATE INDEX steps_by_branch ON steps (branch);
        CREATE INDEX steps_by_pending ON steps (pending, position);
        CREATE INDEX steps_by_head ON steps (head);
        CREATE TABLE writes (operation TEXT, number INTEGER, {WRITE_COLUMNS}, PRIMARY KEY (operation, number))
            WITHOUT ROWID;
        CREATE TABLE activity (number INTEGER PRIMARY KEY, record TEXT);
        CREATE TABLE IF NOT EXISTS commits (id TEXT PRIMARY KEY, operation TEXT)
    """

    def __init__(self, file: Path, sync_store: Callable[[], None]) -> None:
        super().__init__(file)
        self._sync_store = sync_store
        # The history reads the same hundred operations again after every change.
        self._recent = lru_cache(_MOST_KEPT)(self._decode)

    # Whole operations

    def get(self, id: str) -> Operation | None:
        return next(iter(self._select("id = ?", id)), None)

    def __getitem__(self, id: str) -> Operation:
        if operation := self.get(id):
            return operation
        raise Refused(f"The journal has no turn {id}. `oxide log` lists the turns.")

    def many(self, ids: Iterable[str]) -> list[Operation]:
        ids = list(ids)
        found = {op.id: op for op in self._select(f"id IN {_LISTED}", json.dumps(ids))} if ids else {}
        return [found[id] for id in ids if id in found]

    def stack(self, branch: str) -> Iterator[Operation]:
        """Yield a branch's undo stack, newest first, with retired turns. Most callers want only the first."""
        skipped, size = 0, 1
        while page := self._select(f"{_STANDING} ORDER BY position DESC LIMIT ?, ?", branch, skipped, size):
            yield from page
            skipped, size = skipped + size, _PAGE

    def undos(self, branch: str) -> list[Operation]:
        """Return the undos that redo can reach, newest first."""
        clause = "state = 'done' AND kind = 'undo' AND +branch IN (?, '') ORDER BY position DESC"
        return self._select(clause, branch)

    def pending(self) -> list[Operation]:
        return self._select("pending = 1 ORDER BY position")

    def of_session(self, session: str) -> list[Operation]:
        return self._select(
            "session = ? AND state IN ('running', 'done', 'retired') ORDER BY position", session
        )

    def of_kinds(self, kinds: Sequence[str], since: float = 0) -> list[Operation]:
        return self._select(f"kind IN {_LISTED} AND time > ? ORDER BY position", json.dumps(kinds), since)

    def unpruned(self) -> list[Operation]:
        return self._select("json_extract(record, '$.pruned') IS NULL ORDER BY position")

    def above(self, position: int) -> list[Operation]:
        return self._select("position > ? ORDER BY position", position)

    def with_commits(self, limit: int) -> list[Operation]:
        """Return the operations that made commits, newest first, including undone ones."""
        found = self._select("id IN (SELECT operation FROM commits) ORDER BY position DESC LIMIT ?", limit)
        return [op for op in found if op.commits]

    def committed_in(self, commits: Sequence[str]) -> list[Operation]:
        """Return the operations with a write in one of these commits."""
        clause = f"id IN (SELECT operation FROM writes WHERE held_by IN {_LISTED}) ORDER BY position"
        return self._select(clause, json.dumps(commits)) if commits else []

    def mentioning(self, text: str) -> list[Operation]:
        """Return the operations whose record holds this string, such as a branch's name."""
        return self._select("instr(record, ?) ORDER BY position", json.dumps(text))

    def made(self, commit: str) -> Operation | None:
        """Return the operation that made a commit."""
        return self.makers([commit]).get(commit)

    def makers(self, commits: Sequence[str]) -> dict[str, Operation]:
        found = self._select(
            f"id IN (SELECT operation FROM commits WHERE id IN {_LISTED})", json.dumps(commits)
        )
        return {made.commit: op for op in found for made in op.commits}

    def save(
        self,
        *operations: Operation,
        notes: Notes | None = None,
        forget: Iterable[str] = (),
        activity: AgentActivity | None = None,
    ) -> None:
        """Save operations, notes and activity in one transaction.

        Each operation's writes replace the stored ones.

        The changes of an operation in `forget` stay in the log, as versions of their files.
        """
        self._sync_store()
        with self._writing(notes) as connection:
            sequences = count(self.last_sequence() + 1)
            for id in (*forget, *(op.id for op in operations)):
                connection.execute("DELETE FROM steps WHERE id = ?", (id,))
            for op in {op.id: op for op in operations}.values():
                connection.execute("DELETE FROM writes WHERE operation = ?", (op.id,))
                put_header(connection, op)
                put_writes(connection, op.id, op.writes, 0, sequences)
            if activity:
                added = connection.execute(
                    "INSERT INTO activity (record) VALUES (?)", (stored_json.to_json(activity),)
                )
                connection.execute(
                    f"DELETE FROM activity WHERE number = ? - ? AND NOT {_IS_SPOKEN}",
                    (added.lastrowid, _MOST_ACTIVITY),
                )

    def activity(self, after: int) -> dict[int, AgentActivity]:
        """Read the recent activity past a number."""
        start = "max(?, (SELECT max(number) FROM activity) - ?)"
        query = f"SELECT number, record FROM activity WHERE number > {start} ORDER BY number"
        return {
            n: self._decode(record, AgentActivity) for n, record in self._rows(query, after, _MOST_ACTIVITY)
        }

    def conversation(self) -> list[AgentActivity]:
        """Read all the activity that is kept, of every session."""
        query = "SELECT record FROM activity WHERE json_extract(record, '$.session') > '' ORDER BY number"
        return [self._decode(record, AgentActivity) for (record,) in self._rows(query)]

    def forget_conversation(self, session: str) -> None:
        with self._writing() as connection:
            # The rows stay, emptied, since a reader counts on their numbers rising.
            blank = stored_json.to_json(AgentActivity("", "", 0))
            clause = "json_extract(record, '$.session') = ?"
            connection.execute(f"UPDATE activity SET record = ? WHERE {clause}", (blank, session))
            erased = "json_remove(record, '$.reply', '$.earlier_prompt')"
            connection.execute(f"UPDATE steps SET record = {erased} WHERE session = ?", (session,))

    def forget_activity_before(self, moment: float) -> None:
        if self.exists():
            with self._writing() as connection:
                is_old = "json_extract(record, '$.time') < ? AND number < (SELECT max(number) FROM activity)"
                connection.execute(f"DELETE FROM activity WHERE {is_old}", (moment,))

    # Parts, at a cost that does not grow with all that an operation did before

    def branches(self) -> set[str]:
        return {branch for (branch,) in self._rows("SELECT DISTINCT branch FROM steps")}

    def commits_of_branch(self, branch: str, session: str) -> set[str]:
        """Return the commits that a branch's standing steps made, in sessions that start with `session`."""
        steps = f"SELECT id FROM steps WHERE {_STANDING} AND instr(session, ?) = 1"
        query = f"SELECT id FROM commits WHERE operation IN ({steps})"
        return {commit for (commit,) in self._rows(query, as_text(branch), session)}

    def starts_of_branch(self, branch: str, session: str) -> set[str | None]:
        """Return where HEAD was when each of a branch's standing or running turns began."""
        clause = "kind = 'turn' AND state IN ('running', 'done', 'retired') AND branch = ?"
        query = f"SELECT head FROM steps WHERE {clause} AND instr(session, ?) = 1"
        return {commit for (commit,) in self._rows(query, as_text(branch), session)}

    def running(self) -> list[str]:
        return [id for (id,) in self._rows("SELECT id FROM steps WHERE state = 'running'")]

    def top(self) -> int:
        """Return the highest position. It moves with every change of an undo stack."""
        return next((row[0] or 0 for row in self._rows("SELECT max(position) FROM steps")), 0)

    def header(self, id: str) -> Operation | None:
        """Return an operation without its writes. Store it with `append`, since `save` would remove them."""
        rows = self._rows("SELECT record FROM steps WHERE id = ?", id)
        return self._decode(rows[0][0], Operation) if rows else None

    def writes(self, id: str, start: int, stop: int) -> list[FileWrite]:
        clause = "operation = ? AND number >= ? AND number < ? ORDER BY number"
        return list(
            map(
                write_from_row,
                self._rows(f"SELECT {WRITE_COLUMNS} FROM writes WHERE {clause}", id, start, stop),
            )
        )

    def write_count(self, id: str) -> int:
        query = "SELECT max(number) + 1 FROM writes WHERE operation = ?"
        return next((row[0] or 0 for row in self._rows(query, id)), 0)

    def first_number(self, id: str, after: int) -> int:
        """Find the number of an operation's first write past a sequence."""
        query = "SELECT min(number) FROM writes WHERE operation = ? AND sequence > ?"
        return next((row[0] or 0 for row in self._rows(query, id, after)), 0)

    def written_paths(self) -> list[str]:
        """Return the paths of the files that operations wrote, newest first."""
        is_written = "operation != '' AND new_blob != '' AND NOT flags & 4"
        query = f"SELECT path FROM writes WHERE {is_written} GROUP BY path ORDER BY max(sequence) DESC"
        return [os.fsdecode(path) for (path,) in self._rows(query)]

    def first_time(self) -> float | None:
        return next((row[0] for row in self._rows("SELECT min(time) FROM steps")), None)

    def append(
        self,
        id: str,
        writes: Sequence[FileWrite],
        header: Operation | None = None,
        notes: Notes | None = None,
    ) -> range:
        """Add a turn's writes to the log, or with no `id` the user's, and return their numbers.

        `header` replaces the turn's record.
        """
        self._sync_store()
        with self._writing(notes) as connection:
            start = self.write_count(id)
            if header:
                put_header(connection, header)
            put_writes(connection, id, writes, start, count(self.last_sequence() + 1))
            if any(write.is_certain_work for write in writes):
                connection.execute("UPDATE steps SET pending = 1 WHERE id = ? AND NOT pending", (id,))
        return range(start, start + len(writes))

    def retract(self, id: str, number: int) -> None:
        """Take back the newest write, which was journaled and then could not be made."""
        with self._writing() as connection:
            connection.execute("DELETE FROM writes WHERE operation = ? AND number = ?", (id, number))

    # The log

    def last_sequence(self) -> int:
        return next((row[0] or 0 for row in self._rows("SELECT max(sequence) FROM writes")), 0)

    def changes(self, after: int = 0, path: str | None = None) -> list[tuple[str, FileWrite]]:
        """Read the log from a sequence on, in order. Each change comes with its operation's id, if any."""
        clause, values = ("1", ()) if path is None else ("path = ?", (os.fsencode(path),))
        query = (
            f"SELECT operation, {WRITE_COLUMNS} FROM writes WHERE sequence > ? AND {clause} ORDER BY sequence"
        )
        return [(row[0], write_from_row(row[1:])) for row in self._rows(query, after, *values)]

    def latest_changes(self, after: int, paths: Iterable[str]) -> list[FileWrite]:
        """Return the newest change of each path after a sequence, and all moves after it."""
        query = f"SELECT {WRITE_COLUMNS} FROM writes WHERE sequence > ? AND"
        rows = self._rows(f"{query} length(moved_to)", after)
        for path in paths:
            rows += self._rows(f"{query} path = ? ORDER BY sequence DESC LIMIT 1", after, os.fsencode(path))
        return in_log_order(map(write_from_row, set(rows)))

    def changes_of_no_step(self) -> list[FileWrite]:
        """Read the user's changes, and those of turns that changed nothing in the end, in order."""
        query = f"SELECT {WRITE_COLUMNS} FROM writes WHERE {_OF_NO_STEP} ORDER BY sequence"
        return list(map(write_from_row, self._rows(query)))

    def relabel(self, labels: Mapping[int, tuple[str, bool]], *, for_good: bool = False) -> None:
        """Attribute changes to a turn or the user. `labels` maps a sequence to a turn and its uncertainty."""
        cleared = _UNCERTAIN | _INFERRED * for_good
        with self._writing() as connection:
            for sequence, (id, uncertain) in sorted(labels.items()):
                connection.execute(
                    "UPDATE writes SET operation = ?1, flags = flags & ~?2 | ?3, number = CASE operation "
                    "WHEN ?1 THEN number ELSE (SELECT ifnull(max(number) + 1, 0) FROM writes "
                    "WHERE operation = ?1) END WHERE sequence = ?4",
                    (id, cleared, _UNCERTAIN * uncertain, sequence),
                )
            gainers = {(id,) for id, uncertain in labels.values() if not uncertain}
            connection.executemany("UPDATE steps SET pending = 1 WHERE id = ?", gainers)

    def forget_changes_before(self, moment: float) -> None:
        """Take old changes that belong to no step out of the log. The newest stays, to count on from."""
        if self.exists():
            clause = f"{_OF_NO_STEP} AND time < ? AND sequence < ?"
            begins = max(moment, self.note(LOG_BEGINS, float) or moment)
            with self._writing({LOG_BEGINS: begins}) as connection:
                connection.execute(f"DELETE FROM writes WHERE {clause}", (moment, self.last_sequence()))

    def _select(self, clause: str, *values: object) -> list[Operation]:
        if not self.exists():
            return []
        writes = defaultdict[str, list[FileWrite]](list)
        with self._open() as connection, connection:
            connection.execute("BEGIN")  # so that both queries see the same moment
            rows = self._rows(f"SELECT id, record FROM steps WHERE {clause}", *values)
            columns = f"operation, number, {WRITE_COLUMNS}"
            query = f"SELECT {columns} FROM writes WHERE operation IN {_LISTED} ORDER BY 1, 2"
            for row in self._rows(query, json.dumps([id for id, _ in rows])) if rows else ():
                writes[row[0]] += *[RELABELLED] * (row[1] - len(writes[row[0]])), write_from_row(row[2:])
        return [
            replace(
                (self._recent if len(record) < _LONGEST_KEPT else self._decode)(record, Operation),
                writes=tuple(writes[id]),
            )
            for id, record in rows
        ]

    def _migrate(self, connection: sqlite3.Connection, version: int) -> None:
        if version == 2:
            connection.execute("ALTER TABLE writes ADD COLUMN sequence")
        for op in version_1.take_operations(connection) if version == 1 else ():
            put_header(connection, op)
            put_writes(connection, op.id, op.writes, 0, count())
        # Earlier versions went by the clock. Within one operation, its own order wins.
        latest = "max(time) OVER (PARTITION BY operation ORDER BY number)"
        keys = connection.execute(f"SELECT operation, number FROM writes ORDER BY {latest}, 1, 2").fetchall()
        numbered = ((sequence, *key) for sequence, key in enumerate(keys, 1))
        connection.executemany("UPDATE writes SET sequence = ? WHERE operation = ? AND number = ?", numbered)
        connection.execute("DROP INDEX IF EXISTS writes_by_time")
        connection.execute("CREATE UNIQUE INDEX writes_in_order ON writes (sequence)")
        connection.execute("CREATE INDEX writes_by_path ON writes (path, sequence)")
