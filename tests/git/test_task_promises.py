"""A state machine of two tasks beside the user's checkout. Every line says who wrote it, and where.

Set PROMISE_STEPS for a longer run, and PROMISE_SEED for other seeds.
"""

import os
import random
from collections import Counter
from itertools import count

import pytest

from oxide_tui.errors import Refused
from oxide_tui.git.types.views import CommitStopped
from tests.support.repository import Repository
from tests.support.tasks import Task, collect_garbage
from tests.support.workspace import write

FILES = ("a.txt", "dir/b.txt", "new.txt", "dir/deep/new.txt")
MARKERS = ("<<<<<<<", "=======", ">>>>>>>")
STEPS_PER_RUN = 45
WEIGHTS = {"turn": 7, "edit": 5, "use_git": 4, "land": 4, "sync": 2, "drop": 1, "take_back": 1}


def lines(place):
    return [line for name in FILES if place.exists(name) for line in place.read(name).splitlines()]


class Machine:
    def __init__(self, repo, work, chance, tally):
        self.repo, self.work, self.chance, self.tally = repo, work, chance, tally
        self.numbers, self.tasks, self.checked = count(), {}, {repo.head()}

    async def task(self):
        name = self.chance.choice(["one", "two"])
        if name not in self.tasks:
            before, clean = self.repo.state(), self.chance.random() < 0.2
            task = self.tasks[name] = await Task.start(self.work, name, clean=clean)
            assert self.repo.state() | {"<refs>": 0} == before | {"<refs>": 0}
            assert clean or (lines(task), task.status()) == (lines(self.repo), self.repo.status())
            self.tally["start"] += 1
        return self.tasks[name]

    async def place(self):
        return self.repo if self.chance.random() < 0.4 else await self.task()

    def with_line(self, place, who):
        """A new line, in place of one of the first ones or between two."""
        name, at = self.chance.choice(FILES + FILES[:2]), self.chance.randrange(16)
        found = place.read(name).splitlines(keepends=True) if place.exists(name) else []
        replaces = at < len(found) and found[at].startswith(name)
        found[at : at + replaces] = [f"{who} {getattr(place, 'name', 'home')} {next(self.numbers)}\n"]
        return name, "".join(found)

    async def turn(self):
        place = await self.place()
        try:
            turn = (self.work if place is self.repo else place).turn
            await turn(write(*self.with_line(place, "ai")), commit=self.chance.random() < 0.8)
        except CommitStopped:
            self.tally["commit stopped"] += 1

    async def edit(self):
        place = await self.place()
        place.write(*self.with_line(place, "user"))

    async def use_git(self):
        place = await self.place()
        if self.chance.random() < 0.5:
            place.git("add", self.chance.choice(FILES), check=False)
        else:
            place.git("commit", "-qm", "By hand", *self.chance.choice([[], ["-a"]]), check=False)
            self.checked.add(self.repo.head())

    async def take_back(self):
        task = await self.task()
        try:
            await task.undo()
        except Refused:
            self.tally["undo refused"] += 1

    async def land(self, task=None):
        task, form = (
            task or await self.task(),
            self.chance.choice([{}, {}, {"squash": True}, {"commit": False}]),
        )
        before, there, had = self.repo.state(), task.state(), lines(self.repo)
        try:
            await task.land(**form)
        except Refused as refusal:
            assert (self.repo.state(), task.state()) == (before, there)
            self.tally[f"land refused: {'conflict' if refusal.conflicts else 'other'}"] += 1
            return str(refusal)
        self.tally["land"] += 1
        after, now = self.repo.state(), lines(self.repo)
        assert task.state() | {"<refs>": 0} == there | {"<refs>": 0}
        assert {line for line in had if line.startswith("user")} <= {*now}
        assert {line for line in lines(task) if f" {task.name} " in line} <= {*now}
        assert {line for line in had if line.startswith("ai") and f" {task.name} " not in line} <= {*now}
        await self.work.git.undo()
        assert self.repo.state() == before
        if form.get("commit", True):
            await self.work.git.redo()
            assert self.repo.state() == after
            assert (await task.info()).state == "empty"
        return ""

    async def sync(self):
        task = await self.task()
        before, home = task.state(), self.repo.state()
        own = {line for line in lines(task) if f" {task.name} " in line}
        try:
            plan = await task.sync()
        except Refused as refusal:
            assert task.state() == before and "already" in str(refusal)
            return
        self.tally["sync with conflicts" if plan.prompt else "sync"] += 1
        after = task.state()
        assert own <= {*lines(task)} and self.repo.state() | {"<refs>": 0} == home | {"<refs>": 0}
        await task.undo()
        assert task.state() == before
        await task.inside(lambda work: work.git.redo())
        assert task.state() == after
        if plan.prompt:
            assert "conflicts left" in await self.land(task)
        for name in (name for name in FILES if task.exists(name) and MARKERS[0] in task.read(name)):
            kept = (line for line in task.read(name).splitlines(True) if not line.startswith(MARKERS))
            task.write(name, "".join(dict.fromkeys(kept)))
        task.git("add", "-A") if task.git("ls-files", "-u") else None
        assert not (await task.info()).conflicts

    async def drop(self):
        task = await self.task()
        before = task.state(), await task.info()
        await self.work.git.tasks.drop(task.name)
        collect_garbage(self.repo)
        await self.work.git.tasks.restore(task.name)
        assert (task.state(), await task.info()) == before
        self.tally["drop and restore"] += 1

    def check(self):
        assert not self.repo.git("rev-list", "--merges", "HEAD")
        assert not [line for line in lines(self.repo) if line.startswith(MARKERS)]
        for commit in set(self.repo.git("rev-list", "HEAD").split()) - self.checked:
            self.checked.add(commit)
            author, message, diff = self.repo.git("show", "--format=%an%x00%B%x00", "-U0", commit).split("\0")
            added, removed = ({line[1:] for line in diff.splitlines() if line[:1] == sign} for sign in "+-")
            wrong = "user" if author.endswith("(openoxide)") else () if "Co-authored-by" in message else "ai"
            assert "By hand" in message or not [line for line in added - removed if line.startswith(wrong)]
            assert not [line for line in added if line.startswith(MARKERS)]


@pytest.mark.parametrize("seed", os.environ.get("PROMISE_SEED", "1").split())
async def test_the_promises_hold_with_tasks(tmp_path, open_workspace, seed):
    tally, steps = Counter(), int(os.environ.get("PROMISE_STEPS", 14))
    for run in range(0, steps, STEPS_PER_RUN):
        repo = Repository.create(tmp_path / f"run{run}", commit=False)
        repo.commit({name: "".join(f"{name} {n}\n" for n in range(16)) for name in FILES[:2]})
        chance = random.Random(f"{seed} {run}")
        machine = Machine(repo, open_workspace(repo.path), chance, tally)
        for move in chance.choices([*WEIGHTS], [*WEIGHTS.values()], k=min(steps, STEPS_PER_RUN)):
            await getattr(machine, move)()
            machine.check()
    print(dict(tally))
    assert tally["land"]
