"""After a crash: finishing what a dead process left."""

from contextlib import suppress
from functools import partial

from oxide_tui.calls import spool
from oxide_tui.errors import OxideError, Refused, cause_of
from oxide_tui.git.attribution import lines
from oxide_tui.git.plumbing import effects
from oxide_tui.git.recording import attached, brackets, branches, following, turns
from oxide_tui.git.worktree import Worktree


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
