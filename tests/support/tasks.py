"""Tasks made straight on a `GitContext`."""

from contextlib import aclosing

from tests.support.repository import Repository
from tests.support.workspace import Workspace


class Task(Repository):
    """A task's folder, with the steps that `home`, the user's workspace, takes on it."""

    @classmethod
    async def start(cls, home, name="one", **options):
        opened = await home.git.tasks.start(name, **options)
        task = cls(opened.path)
        task.home, task.name, task.notes = home, name, " ".join(opened.notes)
        return task

    async def inside(self, action, **settings):
        work = Workspace(self.path, **settings)
        work.aclose = work.git.close
        async with aclosing(work):
            return await action(work)

    async def turn(self, *steps, **options):
        return await self.inside(lambda work: work.turn(*steps, **options))

    async def undo(self):
        return await self.inside(lambda work: work.git.undo())

    async def land(self, **options):
        return await self._take(await self.home.git.tasks.plan_land(self.name, **options))

    async def sync(self):
        return await self._take(await self.home.git.tasks.plan_sync(self.name))

    async def info(self):
        return next(task for task in await self.home.git.tasks.list() if task.name == self.name)

    async def _take(self, plan):
        await self.home.git.apply(plan)
        return plan


def collect_garbage(repository):
    repository.git("reflog", "expire", "--expire=now", "--all")
    repository.git("gc", "-q", "--prune=now")
