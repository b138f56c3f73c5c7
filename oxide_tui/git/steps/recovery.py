"""Bringing the record up to date before anything else changes it, and finishing what a dead process left."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from oxide_tui.calls import spool
from oxide_tui.errors import OxideError, Refused, cause_of
from oxide_tui.git.attribution import lines, uncommitted
from oxide_tui.git.plumbing import effects
from oxide_tui.git.program.runner import GitError
from oxide_tui.git.recording import attached, branches, following, open_work, recorder, turns, version_2
from oxide_tui.git.types.snapshot import OWN_GIT_CHANGE
from oxide_tui.git.worktree import Worktree


def start_up(worktree: Worktree, in_other_worktrees: Callable[[Worktree], None]) -> tuple[str, ...]:
    """Recover, and return what to tell the user. Looking works even if all of it fails."""
    with suppress(OSError, OxideError):
        version_2.adopt_open_calls(worktree)
    prune_when_due(worktree)  # first, since it may make the room that the rest needs
    try:
        recover_and_catch_up(worktree)
        in_other_worktrees(worktree)
        attached.pause_all(worktree)
        uncommitted.save_hand_committed(worktree, worktree.head())
        if failure := worktree.journal.note(attached.NOT_LANDED, str):
            worktree.recovered.append(failure)
            worktree.journal.save(notes={attached.NOT_LANDED: None})
    except Refused:
        raise
    except (OSError, OxideError) as error:
        worktree.recovered.append(f"Work that was cut off cannot be taken up yet. {cause_of(error)}")
    notes, worktree.recovered = (*worktree.recovered, *new_missed_warnings(worktree)), []
    return notes


def prune_when_due(worktree: Worktree) -> None:
    with suppress(OSError, OxideError):
        repository, added = worktree.repository, worktree.storage.count_added_bytes()
        repository.prune_when_due(worktree.settings.store, added, partial(lines.store_sketches, repository))


def new_missed_warnings(worktree: Worktree) -> list[str]:
    """List what attached agents' hooks could not record. Each command says it, until an undo is taken."""
    warnings = [each for each in spool.missed(str(worktree.root)) if each not in worktree.told]
    worktree.told.update(warnings)
    return warnings


def recover_and_catch_up(worktree: Worktree) -> None:
    """Finish what a dead process left, and bring the journal up to date.

    It runs before every write, since the process that dies may be another that is open beside this one.
    """
    if note := effects.finish_interrupted(worktree):
        worktree.recovered.append(note)
    with suppress(GitError):  # a command may have damaged the refs, which the next scan mends
        branches.follow_renames(worktree)
    version_2.adopt_open_calls(worktree)
    attached.journal_spool(worktree)
    running = worktree.journal.running()
    for id in set(running).difference(worktree.storage.open_work().turns if running else ()):
        if lock := worktree.storage.try_lock(id):
            try:
                recorder.finish_cut_off(worktree, id)
                if turns.conclude(worktree, id).state == "done":
                    worktree.recovered.append(
                        f"Turn {id} was cut off. Its edits were kept, and can be undone."
                    )
            finally:
                worktree.storage.discard_lock(lock)
    following.catch_up(worktree)


def after_own_step(worktree: Worktree) -> None:
    """Update the baseline after oxide itself has changed git while a command is running.

    The command is then credited with just what it does next.
    """
    with suppress(OSError, OxideError):
        if worktree.journal.note(OWN_GIT_CHANGE, bool) and worktree.storage.open_work().open_commands:
            open_work.catch_up(worktree)
