"""Planning to put files back as they were at some moment."""

from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.reading import moments
from oxide_tui.git.recording import open_work, turns
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import StepOptions
from oxide_tui.git.types.views import PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree


def plan(worktree: Worktree, when: str, paths: Sequence[str]) -> StepPlan:
    """Plan a restore. It changes working files only, and leaves the index and commits as they are."""
    with audit.on_error(worktree.location, None, paths):
        overlay = WorktreeOverlay(worktree, StepOptions(force=True))
        open_work.catch_up(worktree, always=True)
        elsewhere = moments.files_of_other_worktree(worktree, when, paths)
        moment = elsewhere[0] if elsewhere else moments.resolve(worktree, when)
        what = some([path or "the whole folder" for path in paths])
        since = [] if moment.commit or elsewhere else moments.changes_since(worktree, moment, paths)
        # An ignored file that is new stays, as after an undo, unless it is asked for by name.
        ignored = [write for write in since if write.ignored or write.moved_to]
        overlay.reverse(replace(w, new=False) if w.path in paths and not w.before else w for w in ignored)
        for path, state in (elsewhere[1] if elsewhere else moments.files_at(worktree, moment, paths)).items():
            overlay.put(path, state)
        overlay.require_no_conflicts(f"restore {what}")
        if overlay.left() and not overlay.changes_anything():
            raise PlanRefused(f"Nothing can be restored. {' '.join(overlay.remarks())}")
        if not overlay.changes_anything():
            unknown = [path for path in paths if path and not worktree.disk.status(path)]
            why = f"there was no {some(unknown)}" if unknown else f"{what} is as it was"
            raise PlanRefused(f"There is nothing to restore: {why} at {moment.name}.")
    title = f"Restore {what} to {moment.name}"
    overlay.save(*turns.clear_redo(worktree, overlay.head.ref))
    notes = "Changes only the files; `oxide undo` takes it back.", *overlay.remarks()
    step = overlay.step("restore", title, [])
    return StepPlan("restore", title, (), overlay.diff(), notes, step=step, left=overlay.left())
