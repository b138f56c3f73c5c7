"""The async interface of the git layer. Each method runs on a thread, and imports its work when called."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git.access import is_only_readable, mutating, read_only, under_lock
from oxide_tui.git.opening import open_folder
from oxide_tui.git.reading_access import ReadingAccess
from oxide_tui.git.repository_access import RepositoryAccess
from oxide_tui.git.rewriter_access import RewriterAccess
from oxide_tui.git.turn import RunningTurn
from oxide_tui.git.types.drafts import StepOptions

if TYPE_CHECKING:
    from oxide_tui.git.reading.changes import ChangeDetector
    from oxide_tui.git.reading.outgoing import OutgoingCommits, UpstreamDivergence
    from oxide_tui.git.recording.recorder import TurnRecorder
    from oxide_tui.git.review.worktree_review import WorktreeReview
    from oxide_tui.git.tasks.manager import TaskManager
    from oxide_tui.git.types import views
    from oxide_tui.git.types.patch import Diff, DiffSelection, Target

_DEFAULT_OPTIONS = StepOptions()
_POLL_SECONDS = 0.4
_BRIEF_COMMAND = 1.0  # seconds; a command that is over by then is not worth a watcher


class GitContext(ReadingAccess, RewriterAccess, RepositoryAccess):
    """One workspace's repository and undo record.

    It takes one write at a time, across processes too, and a write that has begun is finished even when
    its task is cancelled. Any method may raise `OxideError`. A turn is named by its id or by any name of
    its commit.
    """

    @classmethod
    async def open(cls, folder: str | Path = ".") -> Self:
        """Open `folder` with the user's settings, and recover from any crash."""
        location = await asyncio.to_thread(open_folder, folder)
        context = cls(location, LayeredConfig(location.root, location.repository))
        await context.recover()
        return context

    async def recover(self) -> tuple[str, ...]:
        """Finish or roll back what a killed process left, prune old snapshots, and say what was done."""
        if is_only_readable():
            return ()
        return await self._locked(self._start_up, settled=False) if await self._keeps_anything() else ()

    @read_only
    def _keeps_anything(self) -> bool:
        repository = self._worktree.repository
        return self._worktree.folder.exists() or repository.exists() or (repository.folder / "tasks").exists()

    def _start_up(self) -> tuple[str, ...]:
        from oxide_tui.git import linked_steps
        from oxide_tui.git.steps import recovery

        notes = recovery.start_up(self._worktree, linked_steps.catch_up)
        if self.location.git_folder and (self._worktree.repository.folder / "tasks").exists():
            notes += self.tasks.settle()
        return notes

    @property
    def tasks(self) -> TaskManager:
        from oxide_tui.git.tasks.manager import TaskManager

        return TaskManager(self._worktree, self._locked)

    @property
    def review(self) -> WorktreeReview:
        from oxide_tui.git.review.worktree_review import WorktreeReview

        return WorktreeReview(self._worktree, self._look, self._locked)

    @read_only
    def _look(self, job: Callable[[], object]) -> object:
        return job()

    async def follow(self, *, all_worktrees: bool = False) -> None:
        """Log the files that are saved and publish changes that are made elsewhere, until cancelled."""
        detector = await self._detector(all_worktrees)
        async with self._watching_files(_BRIEF_COMMAND):
            self.publish()  # for what happened before the detector first looked
            while True:
                if detector.hooks_have_spoken():
                    with suppress(OxideError):  # the next step that needs them says why
                        await self._locked(lambda: None)
                if detector.repository_changed():
                    self.publish()
                await asyncio.sleep(_POLL_SECONDS)

    @read_only
    def _detector(self, all_worktrees: bool) -> ChangeDetector:
        from oxide_tui.git.reading.changes import ChangeDetector

        return ChangeDetector(self._worktree, all_worktrees)

    # Turns and commits

    async def snapshot(
        self, prompt: str, *, model: str = "", session: str = "", agent: str = ""
    ) -> RunningTurn:
        """Begin a turn. Every write made through the result is journaled before it happens."""
        recorder = await self._recorder(prompt, model, session, agent)
        # It runs while the model thinks, and is over before the turn's first write.
        self._start_locked(recorder.checkpoint_at_prompt, in_view=False)
        return RunningTurn(self._locked, recorder, partial(self._watching_files, _BRIEF_COMMAND))

    @under_lock
    def _recorder(self, prompt: str, model: str, session: str, agent: str) -> TurnRecorder:
        from oxide_tui.git.recording.recorder import TurnRecorder

        return TurnRecorder(self._worktree, prompt, model, session, agent)

    @under_lock
    def prepare_commit(self, turn: str, paths: Sequence[str] | None = None) -> views.CommitDraft:
        """Work out what `turn`, or only its `paths`, would commit.

        Raises `CommitStopped` where no commit may be made.
        """
        from oxide_tui.git.committing import prepare

        return prepare.draft(self._worktree, turn, paths)

    @mutating
    def ai_commit(
        self,
        draft: views.CommitDraft,
        message: str,
        dirty_subject: str = "",
        branch: str = "",
        *,
        passed: Collection[str] | None = None,
    ) -> views.CommitResult:
        """Commit the user's work in the draft's files and then the AI's: both, or neither.

        With `branch`, they go on a new branch of that name or the next free one. Raises `CommitStopped`.
        With `passed`, raises `UncheckedTree` unless the last commit's tree is one of those.
        """
        from oxide_tui.git.committing import commit

        return commit.make(self._worktree, draft, message, dirty_subject, branch, passed)

    @mutating
    def dirty_commit(
        self, message: str, paths: Sequence[str | DiffSelection] | None = None
    ) -> views.CommitResult:
        """Commit what is staged, or else these files or hunks, under the user's plain name."""
        from oxide_tui.git.committing import manual

        return manual.commit(self._worktree, message, paths)

    @read_only
    def dirty_diff(self, paths: Sequence[str | DiffSelection] | None = None) -> Diff:
        """Return the diff of `dirty_commit`, without files that a model should not see. Refuses if empty."""
        from oxide_tui.git.committing import manual

        return manual.preview(self._worktree, paths)

    @mutating
    def drop(self, turn: str, picks: Sequence[DiffSelection]) -> None:
        """Take files and hunks out of an uncommitted turn, and off the disk."""
        from oxide_tui.git.steps import revert

        revert.drop(self._worktree, turn, picks)

    @mutating
    def push(self, turn: str = "", new_remote: str = "") -> None:
        """Run a plain `git push`. Raises `NotCommitted` with git's reason."""
        from oxide_tui.git.plumbing import pushing

        pushing.push(self._worktree, turn, new_remote)

    @read_only
    def divergence(self) -> UpstreamDivergence:
        """Count how far the branch is ahead of its upstream and behind it."""
        from oxide_tui.git.reading import outgoing

        return outgoing.divergence(self._worktree)

    @read_only
    def outgoing(self) -> OutgoingCommits:
        """List what a push would send."""
        from oxide_tui.git.reading import outgoing

        return outgoing.outgoing(self._worktree)

    @read_only
    def untrusted_hooks(self) -> list[str]:
        """List the hook files that a turn changed, and that the user has not yet agreed to run."""
        from oxide_tui.git.plumbing import trust

        return trust.untrusted(self._worktree)

    @read_only
    def hook_files(self) -> list[str]:
        """List the installed hooks that a commit or a push would run."""
        from oxide_tui.git.plumbing import hooks

        return hooks.files(self._worktree)

    @mutating
    def trust_hooks(self, *, revoke: bool = False) -> None:
        """Agree to the hooks that turns changed, and that the repository's hooks run outside the sandbox."""
        from oxide_tui.git.plumbing import trust

        (trust.revoke if revoke else trust.agree)(self._worktree)

    @under_lock
    def note_built_in_turn(self) -> list[Path]:
        """Record that the built-in agent works here. Call it before the agent can write.

        From then on, hooks run in the sandbox.

        Returns the files that git itself runs, which the agent may change only if the user agrees.
        """
        from oxide_tui.git.plumbing import trust

        trust.note_built_in_turn(self._worktree)
        return trust.programs_in_config(self._worktree)

    @read_only
    def note_skip(self, turn: views.TurnInfo, reason: str) -> None:
        from oxide_tui.git.storage import audit

        audit.record(self.location, "skip", turn.id, turn.files, reason)

    @mutating
    def note_landing(self, turn: str, text: str, *, failed: bool) -> None:
        """Record the outcome of committing an attached agent's turn."""
        from oxide_tui.git.recording import attached

        attached.note_landing(self._worktree, turn, text, failed)

    # Moving through history. Each raises `PlanRefused`, with nothing changed.

    @mutating
    def plan_undo(
        self, turn: str | None = None, *, dry_run: bool = False, options: StepOptions = _DEFAULT_OPTIONS
    ) -> views.StepPlan:
        """Plan undoing the newest turn.

        Unless `dry_run`, this context skips a retired turn after refusing it once. That is not stored.
        """
        from oxide_tui.git import linked_steps

        return linked_steps.plan_undo(self._worktree, turn, "" if dry_run else "for now", options)

    @under_lock
    def plan_redo(self) -> views.StepPlan:
        from oxide_tui.git import linked_steps

        return linked_steps.plan_redo(self._worktree)

    @under_lock
    def plan_rewind(self, turn: str, options: StepOptions = _DEFAULT_OPTIONS) -> views.StepPlan:
        from oxide_tui.git import linked_steps

        return linked_steps.plan_rewind(self._worktree, turn, options)

    @under_lock
    def plan_revert(
        self, target: Target, pick: DiffSelection | None = None, options: StepOptions = _DEFAULT_OPTIONS
    ) -> views.StepPlan:
        """Plan reversing an edit, a turn or a commit, or only `pick` from its diff."""
        from oxide_tui.git import linked_steps

        return linked_steps.plan_revert(self._worktree, target, pick, options)

    @under_lock
    def plan_restore(self, when: str, paths: Sequence[str]) -> views.StepPlan:
        """Plan to put files and folders back as they were. `moments.resolve` says what `when` takes."""
        from oxide_tui.git.reading import restore_plan

        return restore_plan.plan(self._worktree, when, paths)

    @mutating
    def apply(
        self,
        plan: views.StepPlan,
        message: str = "",
        *,
        restore_uncertain: bool = False,
        passed: Collection[str] | None = None,
    ) -> tuple[str, ...]:
        """Apply a plan, after checking again that it is safe. Returns any further notes.

        `passed` is as for `ai_commit`.
        """
        from oxide_tui.git import linked_steps

        return linked_steps.apply_linked_plan(self._worktree, plan, message, restore_uncertain, passed)

    @mutating
    def undo(
        self,
        turn: str | None = None,
        *,
        restore_uncertain: bool = False,
        force: bool = False,
        skip: Sequence[str] = (),
    ) -> views.StepPlan:
        from oxide_tui.git import linked_steps

        plan = linked_steps.plan_undo(
            self._worktree, turn, "for good", StepOptions(restore_uncertain, force, tuple(skip))
        )
        linked_steps.apply_linked_plan(self._worktree, plan)
        return plan

    async def redo(self) -> views.StepPlan:
        plan = await self.plan_redo()
        await self.apply(plan)
        return plan

    @mutating
    def repair(self) -> list[str]:
        """Mend the store's damaged snapshots. Returns what was done, and what is lost."""
        from oxide_tui.git.steps import repair

        return repair.repair(self._worktree)

    @read_only
    def removed(self) -> list[views.RemovedContent]:
        from oxide_tui.git.steps import restoring

        return restoring.removed(self._worktree)

    @mutating
    def restore(self, operation: str, path: str | None = None) -> list[str]:
        """Write back what an undo removed, beside any file that is in the way. Returns the paths written."""
        from oxide_tui.git.steps import restoring

        return restoring.restore(self._worktree, operation, path)
