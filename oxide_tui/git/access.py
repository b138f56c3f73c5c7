"""Running git jobs from the event loop: reads run side by side, and changes one at a time."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from oxide_tui.base.listeners import ListenerList
from oxide_tui.base.places import is_read_only, state_folder
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import Refused
from oxide_tui.git.program.location import RepositoryLocation

if TYPE_CHECKING:
    from oxide_tui.base.sandbox_types import HookSandbox
    from oxide_tui.git.worktree import Worktree

T = TypeVar("T")
P = ParamSpec("P")
A = TypeVar("A", bound="WorktreeAccess")
Job = Callable[Concatenate[A, P], T]
_WATCHER_PATIENCE = 5


def read_only(job: Job[A, P, T]) -> Job[A, P, Coroutine[Any, Any, T]]:
    """Make a read-only method async. It runs on a thread, takes no lock, and stores no copy of any file."""

    def run(context: A, /, *arguments: P.args, **options: P.kwargs) -> T:
        from oxide_tui.git.recording import following

        following.follow_before_read(context._worktree)
        with context._worktree.looking():
            return job(context, *arguments, **options)

    return wraps(job)(lambda *arguments, **options: asyncio.to_thread(run, *arguments, **options))


def mutating(job: Job[A, P, T], *, in_view: bool = True) -> Job[A, P, Coroutine[Any, Any, T]]:
    @wraps(job)
    async def run(context: A, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await context._locked(partial(job, context, *arguments, **options), in_view)

    return run


def under_lock(job: Job[A, P, T]) -> Job[A, P, Coroutine[Any, Any, T]]:
    """Make a method async, under the write lock. It changes nothing in view, so panes are not refreshed."""
    return mutating(job, in_view=False)


def reads(job: Job[A, P, T]) -> Job[A, P, Coroutine[Any, Any, T]]:
    """Bring the log up to date first, under the lock. Where the state is read-only, go by what it holds."""
    locked, unlocked = under_lock(job), read_only(job)
    return wraps(job)(
        lambda *words, **options: (unlocked if is_only_readable() else locked)(*words, **options)
    )


def is_only_readable() -> bool:
    return is_read_only(state_folder())


class WorktreeAccess:
    def __init__(
        self, location: RepositoryLocation, config: LayeredConfig, hook_sandbox: HookSandbox | None = None
    ) -> None:
        self._hook_sandbox = hook_sandbox
        self.location = location
        self._config = config
        self._opened: Worktree | None = None
        self._opening = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "oxide-write")
        self._subscribers: ListenerList[[]] = ListenerList()
        self._watchers: list[threading.Thread] = []

    async def close(self) -> None:
        await asyncio.to_thread(self._writer.shutdown)
        for thread in self._watchers:
            await asyncio.to_thread(thread.join, _WATCHER_PATIENCE)
        if self._opened:
            self._opened.repository.close_all()

    def subscribe(self, changed: Callable[[], None]) -> Callable[[], None]:
        """Call `changed` on the event loop when history or turns may have changed.

        Returns the function that unsubscribes.
        """
        return self._subscribers.add(changed)

    def publish(self) -> None:
        self._subscribers.tell()

    def interrupt(self) -> None:
        """Stop the hook or push that is running, if any."""
        if self._opened:
            self._opened.cancel.set()

    @asynccontextmanager
    async def _watching_files(self, delay: float = 0) -> AsyncIterator[None]:
        """Log each file that is saved, from `delay` seconds into the block until its end."""
        stop = threading.Event()

        def watch() -> None:
            if not stop.wait(delay):
                from oxide_tui.git import watcher

                watcher.watch(self.location, self._config, stop, lambda _: True)

        thread = threading.Thread(target=watch, name="oxide-watch", daemon=True)
        self._watchers = [*(each for each in self._watchers if each.is_alive()), thread]
        thread.start()
        try:
            yield
        finally:
            stop.set()

    @property
    def _worktree(self) -> Worktree:
        from oxide_tui.git.worktree import Worktree

        with self._opening:
            self._opened = self._opened or Worktree(self.location, self._config)
            self._opened.hook_sandbox = self._hook_sandbox
        return self._opened

    async def _locked(self, job: Callable[[], T], in_view: bool = True, settled: bool = True) -> T:
        return await asyncio.shield(self._start_locked(job, in_view, settled))

    def _start_locked(self, job: Callable[[], T], in_view: bool, settled: bool = True) -> asyncio.Future[T]:
        def run() -> T:
            from oxide_tui.git.steps import recovery

            if is_only_readable():
                raise Refused(
                    f"This command has to write in {state_folder()}, which is read-only here. Nothing was "
                    "changed. Run it outside the agent's sandbox, or check that folder's permissions."
                )
            with self._worktree.changing():
                if settled:
                    recovery.recover_and_catch_up(self._worktree)
                try:
                    return job()
                finally:
                    if in_view:
                        recovery.after_own_step(self._worktree)

        running = asyncio.get_running_loop().run_in_executor(self._writer, run)
        # Collect any failure, since a caller that has been cancelled never will.
        running.add_done_callback(lambda done: done.exception())
        running.add_done_callback(lambda _: self.publish() if in_view else None)
        return running
