"""After a crash: finishing what a dead process left. And bringing back what an undo removed."""

from contextlib import suppress
from functools import partial
from itertools import count

from oxide_tui.calls import spool
from oxide_tui.errors import OxideError, Refused, cause_of
from oxide_tui.git.attribution import lines
from oxide_tui.git.plumbing import effects
from oxide_tui.git.recording import attached, brackets, branches, following, turns
from oxide_tui.git.storage import held
from oxide_tui.git.types.records import Operation, State, coalesce, file_only, is_under, parents
from oxide_tui.git.types.views import Removed
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import one_line


def start_up(worktree: Worktree) -> tuple[str, ...]:
    """Pruning goes first, since it may make the room that the rest needs. Looking works even if both fail."""
    with suppress(OSError, OxideError):
        worktree.repository.prune_when_due(worktree.settings.store, partial(lines.enter, worktree.repository))
    try:
        settle(worktree)
        attached.pause_all(worktree)
        if failure := worktree.journal.note(attached.NOT_LANDED, str):
            worktree.recovered.append(failure)
            worktree.journal.save(notes={attached.NOT_LANDED: None})
    except Refused:
        raise
    except (OSError, OxideError) as error:
        worktree.recovered.append(f"Work that was cut off cannot be taken up yet. {cause_of(error)}")
    notes, worktree.recovered = (*worktree.recovered, *untold(worktree)), []
    return notes


def untold(worktree: Worktree) -> list[str]:
    """What attached agents' hooks could not record. Each command says it, until an undo has been taken."""
    warnings = [each for each in spool.missed(str(worktree.root)) if each not in worktree.told]
    worktree.told.update(warnings)
    return warnings


def settle(worktree: Worktree) -> None:
    """Run before every write, since the process that dies may be another that is open beside this one."""
    if note := effects.finish_interrupted(worktree):
        worktree.recovered.append(note)
    branches.follow_renames(worktree)
    attached.take_spool(worktree)
    running = worktree.journal.running()
    for id in set(running) - {each.turn for each in (attached.sittings(worktree) if running else ())}:
        if lock := worktree.storage.try_lock(id):
            try:
                brackets.close_late(worktree, id)
                if turns.conclude(worktree, id).state == "done":
                    worktree.recovered.append(
                        f"Turn {id} was cut off. Its edits were kept, and can be undone."
                    )
            finally:
                worktree.storage.discard_lock(lock)
    following.catch_up(worktree)


def removed(worktree: Worktree) -> list[Removed]:
    """Newest first."""
    return [
        Removed(op.id, op.time, path)
        for op in reversed(worktree.journal.of_kinds(("turn", "undo", "redo")))
        for path in _on_offer(worktree, op)
    ]


def _on_offer(worktree: Worktree, op: Operation) -> dict[str, State]:
    """What an undo or redo replaced, and a turn's ignored files that are not as they were before it."""
    if op.pruned or op.kind not in ("turn", "undo", "redo"):
        return {}
    found = {}
    for write in reversed(coalesce(w for w in op.writes if w.ignored or op.kind != "turn")):
        if (state := file_only(write.before)) and (not write.ignored or worktree.store.has_copy(state.blob)):
            found[write.path] = state
    if op.kind == "turn":
        found = {path: s for path, s in found.items() if not held.same(worktree.disk.look(path, s), s)}
    return dict(sorted(found.items()))


def restore(worktree: Worktree, operation: str, only: str | None) -> list[str]:
    op = worktree.journal.get(operation)
    offered = _on_offer(worktree, op) if op else {}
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
