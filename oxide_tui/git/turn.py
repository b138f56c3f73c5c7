"""A running turn, as its caller sees it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from msgspec import Struct

from oxide_tui.base.requested_change import FileChangeRequest
from oxide_tui.errors import OxideError, RecordingFailed
from oxide_tui.git.types.records import new_id

if TYPE_CHECKING:
    from oxide_tui.git.recording.recorder import TurnRecorder
    from oxide_tui.git.types.views import RecordedEdit, TurnInfo

T = TypeVar("T")


class LockedRunner(Protocol):
    """Runs a job under the worktree's write lock."""

    def __call__(self, job: Callable[[], T]) -> Awaitable[T]: ...


class WatchedCommand(Struct):
    git_folders: tuple[Path, ...]
    warnings: tuple[str, ...]  # known before the block runs
    unkept: str = ""  # why undo could not bring back what the command plainly destroys
    edit: RecordedEdit | None = None  # known after it


class RunningTurn:
    def __init__(
        self,
        locked: LockedRunner,
        recorder: TurnRecorder,
        watching_files: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self.id = recorder.id
        self._locked = locked
        self._recorder = recorder
        self._watching_files = watching_files

    async def write(self, path: Path, content: bytes, expected: bytes | None) -> RecordedEdit | None:
        """Journal and write a file, which must still hold `expected` (None: be absent)."""
        return await self.write_all([FileChangeRequest(path, content, expected)])

    async def write_all(self, changes: Sequence[FileChangeRequest]) -> RecordedEdit | None:
        """Journal and make all of these changes, or none."""
        return await self._locked(lambda: self._recorder.write(changes))

    @asynccontextmanager
    async def watch(
        self,
        *,
        sandboxed: bool = False,
        background: bool = False,
        command: str | None = None,
        folder: Path | None = None,
        since: float | None = None,
        idle: tuple[float, float] | None = None,
        owns_its_time: bool = False,
    ) -> AsyncIterator[WatchedCommand]:
        """Record what changes in the worktree inside the block as this turn's. Blocks may nest.

        With a `command` line, which runs in `folder`, each change is judged by the evidence, so that a file
        which the user saves meanwhile stays theirs, unless the command `owns_its_time`. A change in a
        `background` block is uncertain.

        An inner block can tell of the past: of a command that has run `since` a moment, or of an `idle`
        time in which the agent ran nothing.
        """
        from oxide_tui.git.recording.recorder import SpanRequest

        await self._wait_for_other_commands()
        recorder, id = self._recorder, new_id()
        request = SpanRequest(sandboxed, background, command, folder, since, idle, owns_its_time)

        def open_span() -> WatchedCommand:
            watched = WatchedCommand(*recorder.open_span(id, request))
            watched.unkept = recorder.unkept_reason(command, folder) if command and not since else ""
            return watched

        try:
            watched = await self._locked(open_span)
        except OxideError:
            recorder.stop_watching(id)
            raise
        except asyncio.CancelledError:
            await self._locked(lambda: recorder.close_span(id))
            raise
        try:
            async with self._watching_files():
                yield watched
        finally:
            close, give_up = partial(recorder.close_span, id), partial(recorder.stop_watching, id)
            watched.edit = await self._record(close, give_up, "The command ran, but what it changed is")

    async def finish(self, *, reply: str = "", earlier_prompt: str = "") -> TurnInfo:
        """Put the turn on the undo stack, if it changed anything. What was said helps to name its commit."""
        return await self._record(
            partial(self._recorder.finish, reply, earlier_prompt),
            self._recorder.release,
            "The turn's changes stand, but are",
        )

    async def _record(self, job: Callable[[], T], give_up: Callable[[], None], subject: str) -> T:
        try:
            return await self._locked(job)
        except OxideError as error:
            give_up()
            raise RecordingFailed(
                f"{subject} not recorded yet. {error} The next oxide command then records turn {self.id}, "
                "and `oxide undo --restore-uncertain` takes it back."
            ) from error

    async def _wait_for_other_commands(self) -> None:
        waited = 0.0
        while not self._recorder.claim_commands(waited):
            await asyncio.sleep(0.1)
            waited += 0.1
