"""Listing the files that an undo removed or overwrote, and writing them back."""

from itertools import count

from oxide_tui.base.text import one_line
from oxide_tui.errors import Refused
from oxide_tui.git.storage import large_files
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, coalesce, file_only, is_under, parents
from oxide_tui.git.types.views import RemovedContent
from oxide_tui.git.worktree import Worktree


def removed(worktree: Worktree) -> list[RemovedContent]:
    """List the removed or overwritten files that can be written back, newest first."""
    return [
        RemovedContent(op.id, op.time, path)
        for op in reversed(worktree.journal.of_kinds(("turn", "undo", "redo")))
        for path in _restorable_files(worktree, op)
    ]


def _restorable_files(worktree: Worktree, op: Operation) -> dict[str, FileState]:
    """Return the files of an operation that can be written back.

    Those are what an undo or redo replaced, and a turn's ignored files that are not as they were before it.
    """
    if op.pruned or op.kind not in ("turn", "undo", "redo"):
        return {}
    found = {}
    for write in reversed(coalesce(w for w in op.writes if w.ignored or op.kind != "turn")):
        if (state := file_only(write.before)) and (not write.ignored or worktree.store.has_copy(state.blob)):
            found[write.path] = state
    if op.kind == "turn":
        found = {
            path: s for path, s in found.items() if not large_files.same_state(worktree.disk.look(path, s), s)
        }
    return dict(sorted(found.items()))


def restore(worktree: Worktree, operation: str, only: str | None) -> list[str]:
    op = worktree.journal.get(operation)
    offered = _restorable_files(worktree, op) if op else {}
    wanted = {path: state for path, state in offered.items() if is_under(path, only or "")}
    if not wanted:
        raise Refused(
            f"Nothing like that is kept for `{one_line(operation, 40)}`. `oxide doctor "
            "--removed` lists what is."
        )
    written = []
    for path, state in wanted.items():
        if any(file_only(worktree.disk.look(folder)) for folder in parents(path)):
            path = path.replace("/", "_")
        names = (
            path if number == 0 else f"{path}.restored{'' if number == 1 else number}" for number in count()
        )
        written.append(next(name for name in names if not worktree.disk.status(name)))
        worktree.disk.write(written[-1], state)
    return written
