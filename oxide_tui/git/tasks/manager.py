"""The async interface to tasks, which is `GitContext.tasks`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from oxide_tui.errors import OxideError
from oxide_tui.git.attribution.message import branch_name
from oxide_tui.git.recording import following
from oxide_tui.git.tasks import dropping, restoring, starting
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.tasks import OpenedTask, TaskInfo
from oxide_tui.git.types.views import StepPlan
from oxide_tui.git.worktree import Worktree

T = TypeVar("T")


class TaskManager:
    """The repository's tasks, as seen from one worktree. `GitContext.apply` takes the plans."""

    def __init__(self, worktree: Worktree, locked: Callable[[Callable[[], Any]], Awaitable[Any]]) -> None:
        self._worktree, self._locked = worktree, locked

    async def list(self, *, dropped: bool = False) -> list[TaskInfo]:
        from oxide_tui.git.tasks import listing

        return await self._look(lambda catalog: listing.tasks(catalog, dropped))

    async def find(self, name: str) -> OpenedTask | None:
        """Return the task of this name, or None. Refuses one that has lost a part."""
        return await self._look(lambda catalog: _opened(catalog, name) if catalog.find(name) else None)

    async def get(self, name: str) -> OpenedTask:
        return await self._look(lambda catalog: _opened(catalog, name))

    async def name_for(self, prompt: str) -> str:
        """Return an unused task name made of a prompt's first words."""
        words = branch_name(prompt).removeprefix("oxide/").split("-")[:4]
        return await self._look(lambda catalog: starting.free_name(catalog, "-".join(words)))

    async def start(self, name: str, *, clean: bool = False) -> OpenedTask:
        """Start a task. Unlike `session.tasks.start`, this does not run `tasks.setup`."""
        return await self._look(lambda catalog: starting.start(catalog, name, clean))

    async def adopt_setup(self, name: str) -> tuple[str, ...]:
        return await self._look(lambda catalog: starting.adopt_setup(catalog, name))

    async def diff(self, name: str) -> Diff:
        from oxide_tui.git.tasks import landing

        return await self._look(lambda catalog: landing.diff(catalog, name))

    async def plan_land(self, name: str, *, squash: bool = False, commit: bool = True) -> StepPlan:
        """Plan landing a task on this checkout.

        Raises `PlanRefused`, with its `conflicts`. With `squash`, the plan has a message to edit.
        """
        from oxide_tui.git.tasks import landing

        plan: StepPlan = await self._locked(
            partial(self._run, lambda c: landing.plan(c, name, squash, commit))
        )
        return plan

    async def plan_sync(self, name: str) -> StepPlan:
        """Plan bringing this checkout's changes into a task, as a step on the task's own undo stack.

        Where that leaves conflict markers, the plan's `prompt` asks an agent to resolve them.
        """
        from oxide_tui.git.tasks import syncing

        return await self._look(lambda catalog: syncing.plan(catalog, name))

    async def drop(self, name: str) -> tuple[str, ...]:
        """Put a task away so that it can be restored. Refuses while any workspace is open in the task."""
        return await self._look(lambda catalog: dropping.drop(catalog, name))

    async def restore(self, name: str, *, earlier: bool = False) -> OpenedTask:
        return await self._look(lambda catalog: restoring.restore(catalog, name, earlier))

    def settle(self) -> tuple[str, ...]:
        """Finish or roll back interrupted task commands, and return notes on them.

        This blocks. A damaged list of tasks only gives a note, so that other work can go on.
        """
        try:
            with closing(TaskCatalog(self._worktree)) as catalog:
                return tuple(dropping.recover_interrupted(catalog))
        except OxideError as error:
            return (str(error),)

    async def _look(self, job: Callable[[TaskCatalog], T]) -> T:
        def run() -> T:
            following.follow_before_read(self._worktree)  # a rebase may have moved a landing
            with self._worktree.looking():
                return self._run(job)

        return await asyncio.to_thread(run)

    def _run(self, job: Callable[[TaskCatalog], T]) -> T:
        with closing(TaskCatalog(self._worktree)) as catalog:
            self._worktree.recovered += dropping.recover_interrupted(catalog)
            return job(catalog)


def _opened(catalog: TaskCatalog, name: str) -> OpenedTask:
    task = catalog.usable(name)
    return OpenedTask(task.name, task.root, task.branch)
