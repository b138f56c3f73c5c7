"""The async face of the git layer. The work itself is done by plain functions, on threads."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from oxide_tui.config import Config
from oxide_tui.git import jobs
from oxide_tui.git.program.location import Location, locate

if TYPE_CHECKING:
    from oxide_tui.git.recording.recorder import Recorder
    from oxide_tui.git.types.patch import Diff, Pick, Target
    from oxide_tui.git.types.views import (
        AuditEntry,
        ChangedFile,
        Check,
        Committed,
        Draft,
        Edit,
        HistoryFilter,
        HistoryPage,
        Origin,
        Plan,
        Removed,
        Reversal,
        Status,
        TurnInfo,
    )
    from oxide_tui.git.worktree import Worktree

T = TypeVar("T")
_POLL_SECONDS = 0.4


class GitContext:
    """One workspace's repository and undo record.

    It takes one write at a time, across processes too, and a write that has begun is finished even when
    its task is cancelled. Any method may raise `OxideError`. A turn is named by its id or by any name of
    its commit.
    """

    def __init__(self, location: Location, config: Config) -> None:
        self.location = location
        self.config = config
        self._opened: Worktree | None = None
        self._opening = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "oxide-write")
        self._subscribers: list[Callable[[], None]] = []

    @classmethod
    async def open(cls, folder: str | Path = ".") -> Self:
        """The context of `folder` with the user's settings, after recovering from any crash."""
        location = await asyncio.to_thread(locate, folder)
        context = cls(location, Config(location.root, location.repository))
        await context.recover()
        return context

    async def recover(self) -> tuple[str, ...]:
        """Finish or roll back what a killed process left, prune old snapshots, and say what was done."""
        if not await self._read(lambda tree: tree.journal.exists()):
            return ()
        return await self._write(lambda tree: jobs.recovery.start_up(tree))

    async def close(self) -> None:
        await asyncio.to_thread(self._writer.shutdown)
        if self._opened:
            self._opened.journal.close()

    # Changes

    def subscribe(self, changed: Callable[[], None]) -> Callable[[], None]:
        """Call `changed` on the event loop when history, turns or settings may have changed.

        Returns the function that unsubscribes.
        """
        self._subscribers.append(changed)
        return lambda: self._subscribers.remove(changed)

    def publish(self) -> None:
        for changed in tuple(self._subscribers):
            changed()

    async def follow(self) -> None:
        """Publish changes that are made elsewhere, until cancelled."""
        detector = await self._read(lambda tree: jobs.changes.Detector(tree))
        self.publish()  # for what happened before the detector first looked
        while True:
            files_changed = detector.files_are_due() and await asyncio.to_thread(detector.files_changed)
            if detector.repository_changed() | self.config.refresh() | files_changed:
                self.publish()
            await asyncio.sleep(_POLL_SECONDS)

    def interrupt(self) -> None:
        """Stop the hook or push that is running, if any."""
        if self._opened:
            self._opened.cancel.set()

    # Reading

    async def status(self) -> Status:
        return await self._read(lambda tree: jobs.status.summary(tree))

    async def changed_files(self) -> list[ChangedFile]:
        return await self._read(lambda tree: jobs.status.changed_files(tree))

    async def list_files(self) -> list[str]:
        """The workspace's files, less ignored ones and litter. These paths alone are from the workspace."""
        return await self._read(lambda tree: jobs.status.list_files(tree))

    async def history(
        self, only: HistoryFilter | None = None, cursor: int = 0, limit: int = 100
    ) -> HistoryPage:
        """Up to `limit` commits, newest first. The first page starts with the uncommitted and undone rows."""
        return await self._read(lambda tree: jobs.history.page(tree, only, cursor, limit))

    async def turns(self, limit: int | None = None) -> list[TurnInfo]:
        """This branch's turns that changed something and stand, newest first."""
        return await self._read(lambda tree: jobs.turns.standing(tree, limit))

    async def turn_states(self, ids: Sequence[str]) -> dict[str, TurnInfo]:
        """Those of the turns that changed something, in whatever state."""
        return await self._read(lambda tree: jobs.turns.by_id(tree, ids))

    async def resolve(self, name: str | None) -> Target:
        """What a turn's id or a commit's name stands for; by default the newest turn."""
        return await self._read(lambda tree: jobs.turns.resolve(tree, name))

    async def diff(self, target: Target, context: int = 3) -> Diff:
        return await self._read(lambda tree: jobs.diffing.of_target(tree, target, context))

    async def why(self, path: str, line: int, target: Target | None = None, old_side: bool = False) -> Origin:
        """Who wrote a line of the working file, or of one side of `target`'s diff."""
        return await self._read(lambda tree: jobs.why.origin(tree, path, line, target, old_side))

    async def reversals_since(self, moment: float) -> list[Reversal]:
        return await self._read(lambda tree: jobs.turns.reversals_since(tree, moment))

    async def audit_log(self, count: int = 20) -> list[AuditEntry]:
        return await self._read(lambda tree: jobs.audit.last(tree, count))

    async def checks(self) -> list[Check]:
        return await self._read(lambda tree: jobs.health.checks(tree))

    # Turns and commits

    async def snapshot(self, prompt: str, *, model: str = "", session: str = "") -> Turn:
        """Begin a turn. All that goes through the result is journaled before it happens."""
        return Turn(self, await self._plan(lambda tree: jobs.recorder.Recorder(tree, prompt, model, session)))

    async def prepare_commit(self, turn: str | None, paths: Sequence[str] | None = None) -> Draft:
        """What `turn`, or only its `paths`, would commit. None stands for every uncommitted turn.

        Raises `CommitStopped` where no commit may be made.
        """
        return await self._plan(lambda tree: jobs.prepare.draft(tree, turn, paths))

    async def ai_commit(
        self, draft: Draft, message: str, dirty_subject: str = "", branch: str = ""
    ) -> Committed:
        """Land the user's work in the draft's files and then the AI's: both, or neither.

        With `branch`, they go on a new branch of that name or the next free one. Raises `CommitStopped`.
        """
        return await self._write(lambda tree: jobs.commit.land(tree, draft, message, dirty_subject, branch))

    async def dirty_commit(self, message: str, paths: Sequence[str] | None = None) -> Committed:
        """Commit what is staged, or else `paths` as they are on disk, under the user's plain name."""
        return await self._write(lambda tree: jobs.manual.commit(tree, message, paths))

    async def dirty_diff(self, paths: Sequence[str] | None = None) -> Diff:
        """What `dirty_commit` would hold, less files that a model should not see. Refuses when empty."""
        return await self._read(lambda tree: jobs.manual.preview(tree, paths))

    async def drop(self, turn: str, picks: Sequence[Pick]) -> None:
        """Take files and hunks out of an uncommitted turn, and off the disk."""
        await self._write(lambda tree: jobs.revert.drop(tree, turn, picks))

    async def push(self, turn: str = "") -> None:
        """A plain `git push`. Raises `NotCommitted` with git's reason."""
        await self._write(lambda tree: jobs.remote.push(tree, turn))

    async def untrusted_hooks(self) -> list[str]:
        """Hook files that a turn changed, and that the user has not yet agreed to run."""
        return await self._read(lambda tree: jobs.trust.untrusted(tree))

    async def trust_hooks(self) -> None:
        await self._write(lambda tree: jobs.trust.agree(tree))

    async def note_skip(self, turn: TurnInfo, reason: str) -> None:
        await self._read(lambda tree: jobs.audit.record(tree, "skip", turn.id, turn.files, reason))

    # Moving through history. Each raises `PlanRefused`, with nothing changed.

    async def plan_undo(self, turn: str | None = None, *, dry_run: bool = False) -> Plan:
        """Unless `dry_run`, a refusal over a retired turn also takes that turn off the stack."""
        return await self._write(lambda tree: jobs.undo.plan_undo(tree, turn, dry_run))

    async def plan_redo(self) -> Plan:
        return await self._plan(lambda tree: jobs.undo.plan_redo(tree))

    async def plan_rewind(self, turn: str) -> Plan:
        return await self._plan(lambda tree: jobs.undo.plan_rewind(tree, turn))

    async def plan_revert(self, target: Target, pick: Pick | None = None) -> Plan:
        """Reverse an edit, a turn or a commit, or only `pick` from its diff."""
        return await self._plan(lambda tree: jobs.revert.plan(tree, target, pick))

    async def plan_squash(self, turn: str) -> Plan:
        return await self._plan(lambda tree: jobs.squash.plan(tree, turn))

    async def apply(
        self, plan: Plan, message: str = "", *, restore_uncertain: bool = False
    ) -> tuple[str, ...]:
        """Take the step, after checking again that it is safe. Returns any further notes."""
        return await self._write(
            lambda tree: jobs.effects.take(tree, plan, message or plan.message, restore_uncertain)
        )

    async def undo(self, turn: str | None = None, *, restore_uncertain: bool = False) -> Plan:
        return await self._write(lambda tree: jobs.undo.undo_now(tree, turn, restore_uncertain))

    async def redo(self) -> Plan:
        plan = await self.plan_redo()
        await self.apply(plan)
        return plan

    async def removed(self) -> list[Removed]:
        return await self._read(lambda tree: jobs.recovery.removed(tree))

    async def restore(self, operation: str, path: str | None = None) -> list[str]:
        """Write back what an undo removed, beside any file that is in the way. Returns the paths written."""
        return await self._write(lambda tree: jobs.recovery.restore(tree, operation, path))

    def _run(self, job: Callable[[Worktree], T]) -> T:
        with self._opening:
            worktree = self._opened = self._opened or jobs.worktree.Worktree(self.location, self.config)
        return worktree.call(lambda: job(worktree))

    async def _read(self, job: Callable[[Worktree], T]) -> T:
        return await asyncio.to_thread(self._run, job)

    async def _write(self, job: Callable[[Worktree], T]) -> T:
        running = self._start_locked(job)
        running.add_done_callback(lambda _: self.publish())
        return await asyncio.shield(running)

    async def _plan(self, job: Callable[[Worktree], T]) -> T:
        """Work that needs the lock but changes nothing in view, so the panes are spared a scan."""
        return await asyncio.shield(self._start_locked(job))

    def _start_locked(self, job: Callable[[Worktree], T]) -> asyncio.Future[T]:
        def exclusively(worktree: Worktree) -> T:
            with worktree.exclusive():
                jobs.recovery.settle(worktree)
                return job(worktree)

        running = asyncio.get_running_loop().run_in_executor(self._writer, self._run, exclusively)
        # Nobody is left to hear of a failure once the caller has been cancelled.
        running.add_done_callback(lambda done: done.exception())
        return running


@dataclass
class Watched:
    git_folders: tuple[Path, ...]
    warnings: tuple[str, ...]  # known before the block runs
    edit: Edit | None = None  # known after it


class Turn:
    """A running turn."""

    def __init__(self, context: GitContext, recorder: Recorder) -> None:
        self.id = recorder.id
        self._context = context
        self._recorder = recorder

    async def write(self, path: Path, content: bytes, expected: bytes | None) -> Edit | None:
        """Journal and write a file, which must still hold `expected` (None: be absent)."""
        return await self._context._write(lambda _: self._recorder.write(path, content, expected))

    @asynccontextmanager
    async def watch(self, *, sandboxed: bool = False) -> AsyncIterator[Watched]:
        """Journal whatever changes in the worktree inside the block. Blocks may nest."""
        await self._wait_for_other_commands()
        recorder, watched = self._recorder, Watched((), ())
        try:
            opened = await self._context._write(lambda _: recorder.open_watch(watched, sandboxed))
            watched.git_folders, watched.warnings = opened
            yield watched
        finally:
            watched.edit = await self._context._write(lambda _: recorder.close_watch(watched))

    async def finish(self) -> TurnInfo:
        """Put the turn on the undo stack, if it changed anything."""
        return await self._context._write(lambda _: self._recorder.finish())

    async def _wait_for_other_commands(self) -> None:
        waited = 0.0
        while not self._recorder.claim_commands(waited):
            await asyncio.sleep(0.1)
            waited += 0.1
