"""After a crash: finishing what a dead process left. And bringing back what an undo removed."""

from dataclasses import replace
from itertools import count
from typing import get_args

from oxide_tui.errors import Refused
from oxide_tui.git.plumbing import effects
from oxide_tui.git.program.runner import GitError
from oxide_tui.git.recording import branches, snapshot
from oxide_tui.git.recording.recorder import conclude, snapshot_note, without_journaled, written_files
from oxide_tui.git.recording.snapshot import Snapshot
from oxide_tui.git.storage import pruning
from oxide_tui.git.types.records import Kind, Operation, coalesce, file_only, parents
from oxide_tui.git.types.views import Removed
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import one_line


def start_up(worktree: Worktree) -> tuple[str, ...]:
    pruning.when_due(worktree)
    notes, worktree.recovered = tuple(worktree.recovered), []
    return notes


def settle(worktree: Worktree) -> None:
    """Run before every write, since the process that dies may be another that is open beside this one."""
    if note := effects.finish_interrupted(worktree):
        worktree.recovered.append(note)
    branches.follow_renames(worktree)
    for turn in worktree.journal.running():
        if lock := worktree.try_lock(turn.id):
            try:
                if conclude(worktree, _as_it_was_left(worktree, turn)).state == "done":
                    worktree.recovered.append(
                        f"Turn {turn.id} was cut off. Its edits were kept, and can be undone."
                    )
            finally:
                worktree.discard_lock(lock)


def _as_it_was_left(worktree: Worktree, turn: Operation) -> Operation:
    if turn.writes and not (last := turn.writes[-1]).moved_to and not last.carrier:
        worktree.disk.discard_draft(last.path)
        if worktree.disk.read(last.path) == last.before:
            turn = replace(turn, writes=turn.writes[:-1])  # journaled, but never made
    before = worktree.journal.note(snapshot_note(turn.id), Snapshot)
    if before is None:
        return turn
    try:
        found = snapshot.compare(
            worktree, before, snapshot.take(worktree, written_files(turn), before)
        ).writes
    except GitError:
        return turn  # the commit that it started from is gone
    known = [*(op for op in worktree.journal.of_kinds(get_args(Kind), turn.time) if op.id != turn.id), turn]
    since = [replace(write, uncertain=True) for write in without_journaled(found, known, before.time)]
    return replace(turn, writes=(*turn.writes, *since))


def removed(worktree: Worktree) -> list[Removed]:
    """Newest first."""
    return [
        Removed(op.id, op.time, write.path)
        for op in reversed(worktree.journal.of_kinds(("undo", "redo")))
        for write in coalesce(op.writes)
        if file_only(write.before) and not op.pruned
    ]


def restore(worktree: Worktree, operation: str, only: str | None) -> list[str]:
    op = worktree.journal.get(operation)
    writes = coalesce(op.writes) if op and op.kind in ("undo", "redo") and not op.pruned else []
    wanted = {
        write.path: write.before for write in writes if file_only(write.before) and only in (None, write.path)
    }
    if not wanted:
        raise Refused(
            f"Nothing like that is kept for `{one_line(operation, 40)}`. `oxide doctor "
            "--removed` lists what is."
        )
    written = []
    for path, state in wanted.items():
        if any(file_only(worktree.disk.read(folder)) for folder in parents(path)):
            path = path.replace("/", "_")
        names = (
            path if number == 0 else f"{path}.restored{'' if number == 1 else number}" for number in count()
        )
        written.append(next(name for name in names if not worktree.disk.status(name)))
        worktree.disk.write(written[-1], state)
    return written
