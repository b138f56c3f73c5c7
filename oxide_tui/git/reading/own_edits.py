"""The history's rows for what the user changed between one turn and the next."""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.base.text import count, some
from oxide_tui.git.reading import targets
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import OfOwnEdits
from oxide_tui.git.types.records import FileWrite, coalesce
from oxide_tui.git.types.views import HistoryRow
from oxide_tui.git.worktree import Worktree

_MOST_CHANGES_READ = 5000  # of the log's newest, since the history is read again after every change
_MOST_NAMES = 2


def add_rows(worktree: Worktree, rows: Sequence[HistoryRow], steps: Sequence[Operation]) -> list[HistoryRow]:
    """Return `rows` with the user's edits above the turn that they followed."""
    turns = sorted((op for op in steps if op.kind == "turn" and _first_change(op)), key=_first_change)
    if not turns:
        return list(rows)
    starts, last = list(map(_first_change, turns)), worktree.journal.last_sequence()
    following: dict[int, list[FileWrite]] = {}  # by the number of the turn before them
    for write in targets.own_edits(worktree, max(starts[0], last - _MOST_CHANGES_READ), last):
        following.setdefault(bisect_left(starts, write.sequence) - 1, []).append(write)
    found = list(rows)
    for number, writes in following.items():
        stretch = OfOwnEdits(starts[number], writes[-1].sequence)
        paths = sorted({write.path for write in coalesce(writes) if write.before != write.after})
        next_turn = turns[number + 1] if number + 1 < len(turns) else None
        if not next_turn and found and found[0].kind == "changes":  # that row has them already
            found[0] = replace(found[0], own_edits=stretch)
        elif paths and not (next_turn and _saved_first(next_turn, paths)):
            turn = turns[number].id
            if places := [(row.key != turn, at) for at, row in enumerate(found) if turn in row.turns]:
                names = some(paths) if len(paths) <= _MOST_NAMES else count(len(paths), "file")
                row = HistoryRow(f"edits {stretch.after}", "edits", f"You edited {names}", stretch)
                found.insert(min(places)[1], replace(row, time=writes[-1].time, own_edits=stretch))
    return found


def _first_change(turn: Operation) -> int:
    return min((write.sequence for write in turn.writes if write.path), default=0)


def _saved_first(turn: Operation, paths: Sequence[str]) -> bool:
    """Say whether the commit of the user's work ahead of this turn holds these files, and so has a row."""
    return any(made.role == "dirty" for made in turn.commits) and set(paths) <= set(turn.files)
