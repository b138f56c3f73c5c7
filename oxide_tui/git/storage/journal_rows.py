"""How operations and their writes are stored as rows of the journal's tables."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from oxide_tui.base import stored_json
from oxide_tui.git.storage.database import as_text
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, FileWrite

WRITE_COLUMNS = "path, old_mode, old_blob, new_mode, new_blob, time, moved_to, held_by, flags, sequence"
FLAGS = "left_out", "uncertain", "ignored", "new", "moved", "inferred", "only_in_git"  # from the lowest bit


def put_header(connection: sqlite3.Connection, op: Operation) -> None:
    """Store an operation's record. Its stored writes are left as they are, and so it stays pending."""
    keys = op.id, op.position, op.time, op.kind, op.state, as_text(op.branch), op.session, op.head
    was_pending = "ifnull((SELECT pending FROM steps WHERE id = ?1), 0)"
    connection.execute(
        f"REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ? OR {was_pending}, ?)",
        (*keys, op.is_pending, stored_json.to_json(replace(op, writes=()))),
    )
    connection.executemany(
        "REPLACE INTO commits VALUES (?, ?)", ((made.commit, op.id) for made in op.commits)
    )


def put_writes(
    connection: sqlite3.Connection, id: str, writes: Iterable[FileWrite], start: int, sequences: Iterator[int]
) -> None:
    def sides(*states: FileState | None) -> list[object]:
        return [part for state in states for part in ((state.mode, state.blob) if state else (0, ""))]

    rows = (
        (
            *(id, number, os.fsencode(w.path), *sides(w.before, w.after), w.time, os.fsencode(w.moved_to)),
            w.committed_in,
            sum(getattr(w, name) << bit for bit, name in enumerate(FLAGS)),
            w.sequence or next(sequences),
        )
        for number, w in enumerate(writes, start)
        if w.path
    )
    connection.executemany("REPLACE INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


@cache
def _flags(bits: int) -> tuple[bool, ...]:
    return tuple(bool(bits >> bit & 1) for bit in range(len(FLAGS)))


def write_from_row(row: Sequence[Any]) -> FileWrite:
    path, old_mode, old_blob, new_mode, new_blob, time, moved_to, committed_in, bits, sequence = row
    before = FileState(old_mode, old_blob) if old_mode else None
    after = FileState(new_mode, new_blob) if new_mode else None
    rest: tuple[Any, ...] = *_flags(bits), sequence
    return FileWrite(os.fsdecode(path), before, after, time, os.fsdecode(moved_to), committed_in, *rest)
