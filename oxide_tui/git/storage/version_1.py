"""Reading a journal of format version 1, which kept each operation with all its writes as one JSON row."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec

from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import EFFECT_IN_PROGRESS

_RENAMED = {"landings": "git_changes", "marks": "handovers", "carrier": "held_by"}


def take_operations(connection: sqlite3.Connection) -> Iterator[Operation]:
    """Yield the stored operations, then drop their table. A record that cannot be read is kept as a note."""
    for id, record in connection.execute("SELECT id, record FROM operations").fetchall():
        try:
            yield msgspec.convert(_upgraded(json.loads(record)), Operation)
        except ValueError:
            connection.execute("REPLACE INTO notes VALUES (?, ?)", (f"unreadable {id}", record))
    for (record,) in connection.execute(
        "SELECT record FROM notes WHERE key = ?", (EFFECT_IN_PROGRESS,)
    ).fetchall():
        effect = json.loads(record)
        effect["git"] = {key: effect.pop(key) for key in ("head", "index") if key in effect}
        connection.execute(
            "REPLACE INTO notes VALUES (?, ?)", (EFFECT_IN_PROGRESS, json.dumps(_upgraded(effect)))
        )
    connection.execute("DROP TABLE operations")


def _upgraded(data: Any) -> Any:
    if not isinstance(data, dict):
        return list(map(_upgraded, data)) if isinstance(data, list) else data
    if isinstance(move := data.get("head"), dict):
        # A move between branches always made the one or removed the other.
        data["pack"], is_new = move.pop("pack", ""), move.pop("new_branch", False)
        side = "after" if is_new else "before"
        if move["before"]["ref"] != move["after"]["ref"]:
            data["branches"] = [{"name": move[side]["ref"], side: move[side].get("commit")}]
    # The keys of `staged` are paths.
    return {
        _RENAMED.get(key, key): each if key == "staged" else _upgraded(each) for key, each in data.items()
    }
