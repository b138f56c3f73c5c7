"""The git layer against git itself."""

import asyncio
import random
import time
from contextlib import contextmanager
from functools import partial
from itertools import count

from oxide_tui.config.folders import folder_for
from tests.benchmarks.bench import figure, ratio, run, timed
from tests.benchmarks.repositories import EDITED
from tests.support.tmux import OXIDE
from tests.support.workspace import Workspace, write

LARGE = "100,000 files"


def _changed(repository):
    return f"value = {time.time_ns()}\n" + repository.read(EDITED).partition("\n")[2]


def commit_all(repository):
    repository.write(EDITED, _changed(repository))
    return timed(repository.git, "commit", "-qam", "By hand")


@contextmanager
def _opened(*repositories):
    """Yields the function that awaits, and then a workspace for each repository."""
    with asyncio.Runner() as runner:
        workspaces = [Workspace(repository.path) for repository in repositories]
        yield runner.run, *workspaces
        for workspace in workspaces:
            runner.run(workspace.git.close())


def _one_edit(repository, workspace):
    return workspace.turn(write(EDITED, _changed(repository)))


def turn(bench):
    repository = bench.repository(LARGE)

    async def after_thinking(workspace):
        """Leave out a second in which a model would think, and the prompt's scan runs."""
        began = time.perf_counter()
        await workspace.turn(lambda *_: asyncio.sleep(1), write(EDITED, _changed(repository)))
        return time.perf_counter() - began - 1

    with _opened(repository) as (wait, workspace):
        at_once, later, floor = bench.medians(
            lambda: timed(wait, _one_edit(repository, workspace)),
            lambda: wait(after_thinking(workspace)),
            lambda: commit_all(repository),
        )
    ratio(f"Git's share of a one-edit turn, {LARGE}, to `git commit -a`", at_once, floor, 1)
    ratio("The same, where the model takes a second to answer", later, floor, 1)


def many_files(bench):
    for ends in ("LF", "CRLF"):
        _many_files(bench, bench.new_repository(f"many-{ends}"), ends)


def _many_files(bench, repository, ends):
    repository.git("config", "core.autocrlf", str(ends == "CRLF"))
    end = "\r\n" if ends == "CRLF" else "\n"

    def change():
        for number in range(1000):
            lines = f"value = {time.time_ns()}", *(f"line {number} {each}" for each in range(40)), ""
            repository.write(f"many/{number // 50}/{number}.py", end.join(lines))

    def by_hand():
        change()
        return timed(repository.git, "add", "-A") + timed(repository.git, "commit", "-qm", "By hand")

    async def as_a_turn(workspace):
        began = time.perf_counter()
        running = await workspace.git.snapshot("Change every file")
        async with running.watch(sandboxed=True):
            began += timed(change)
        assert await workspace.commit((await running.finish()).id)
        return time.perf_counter() - began

    by_hand()
    with _opened(repository) as (wait, workspace):
        seconds = bench.medians(lambda: wait(as_a_turn(workspace)), by_hand)
    ratio(f"A turn that changes 1,000 {ends} files, to `git add -A` and `git commit`", *seconds, 4)


def snapshot(bench):
    repository = bench.repository(LARGE)

    async def around_a_command(workspace):
        # A new turn after a commit each time, so that nothing remembered of the index still holds.
        running = await workspace.git.snapshot("Run a command")
        began = time.perf_counter()
        async with running.watch(sandboxed=True):
            repository.write(EDITED, _changed(repository))
        seconds = time.perf_counter() - began
        assert await workspace.commit((await running.finish()).id)
        return seconds

    with _opened(repository) as (wait, workspace):
        seconds = bench.medians(
            lambda: wait(around_a_command(workspace)), lambda: timed(repository.git, "status")
        )
    ratio(f"The snapshot around a command, {LARGE}, to `git status`", *seconds, 2.5)


def ignored(bench):
    repository = bench.new_repository("ignored", files=100)
    repository.commit({".gitignore": "/data/\n"})
    for number in range(100_000):
        repository.write(f"data/{number // 500}/{number}.csv", f"{number}\n" * 20)
    time.sleep(2)  # a file that is newer is not known by its times

    async def bracket(workspace):
        running = await workspace.git.snapshot("Run a command")
        began = time.perf_counter()
        async with running.watch(sandboxed=True):
            pass
        seconds = time.perf_counter() - began
        await running.finish()
        return seconds

    with _opened(repository, repository) as (wait, keeping, plain):
        plain.set("store.ignored", False)
        first = wait(bracket(keeping))
        seconds = bench.medians(lambda: wait(bracket(keeping)), lambda: wait(bracket(plain)))
    ratio(f"A bracket with 100,000 ignored files (the first: {first:.1f} s), to keeping none", *seconds, 1.5)


def undo(bench):
    small, large = bench.repository("small"), bench.repository(LARGE)

    def undone(repository, workspace):
        wait(_one_edit(repository, workspace))
        return timed(run, [OXIDE, "undo"], repository.path)

    def reset():
        commit_all(large)
        return timed(large.git, "reset", "-q", "--hard", "HEAD~")

    with _opened(small, large) as (wait, in_small, in_large):
        base, whole, floor = bench.medians(
            lambda: undone(small, in_small), lambda: undone(large, in_large), reset
        )
    what = f"What {LARGE} add to `oxide undo` ({base * 1000:.0f} ms), to `git reset --hard`"
    ratio(what, whole - base, floor, 1)


def history(bench):
    with _opened(bench.repository("100,000 commits"), bench.repository("small")) as (wait, deep, small):
        seconds = bench.medians(
            lambda: timed(wait, deep.git.history()), lambda: timed(wait, small.git.history())
        )
    ratio("First page of history, 100,000 commits and 2,000 refs, to small", *seconds, 2)


def blame(bench):
    """Each change rewrites ten lines. A third are the user's, and a third are turns committed by hand."""
    for changes in (300, 30):
        repository, chance = bench.new_repository(f"blame{changes}"), random.Random(1)
        lines = [f"value_{number} = {number}\n" if number % 5 else "\n" for number in range(5000)]
        repository.commit({"long.py": "".join(lines)})
        with _opened(repository) as (wait, workspace):
            for change in range(changes):
                at = chance.randrange(4990)
                lines[at : at + 10] = [f"change_{change} = {n}\n" if n % 5 else "\n" for n in range(10)]
                if change % 3:
                    wait(workspace.turn(write("long.py", "".join(lines)), commit=change % 3 == 1))
                if change % 3 != 1:
                    repository.commit({"long.py": "".join(lines)})
        commands = [OXIDE, "blame", "long.py"], [OXIDE, "log", "-n1"], ["git", "blame", "long.py"]
        whole, base, floor = bench.medians(*(partial(timed, run, each, repository.path) for each in commands))
        what = f"`oxide blame` less `oxide log` ({base * 1000:.0f} ms), 5,000 lines, {changes} commits"
        ratio(f"{what}, to `git blame`", whole - base, floor, 2)


def store(bench):
    sizes = []
    for files in (10_000, 100):
        repository = bench.new_repository(f"store{files}", files=files)
        with _opened(repository) as (wait, workspace):
            for _ in range(bench.turns):
                wait(_one_edit(repository, workspace))
        kept = folder_for("worktrees", repository.path).rglob("*")
        statuses = (file.stat() for file in kept if file.is_file())
        sizes.append(sum(each.st_size for each in statuses if each.st_nlink == 1) / 1e6)  # links take no disk
    what = f"Store and journal after {bench.turns:,} one-line turns, 10,000 files to small"
    figure(f"{what}: {sizes[0]:.2f} MB against {sizes[1]:.2f} MB", sizes[0] / sizes[1], 1.1, "×")


def task(bench):
    """Our start-up is the time of `oxide task path`. The checkout has uncommitted work."""
    repository, numbers = bench.new_repository("tasks", files=10_000), count()
    repository.write(EDITED, _changed(repository))

    def start():
        return timed(run, [OXIDE, "task", "start", f"t{next(numbers)}"], repository.path)

    def add():
        return timed(repository.git, "worktree", "add", "-q", str(bench.scratch / f"w{next(numbers)}"))

    whole, base, floor = bench.medians(
        start, partial(timed, run, [OXIDE, "task", "path", "t0"], repository.path), add
    )
    what = f"`oxide task start` less start-up ({base * 1000:.0f} ms), 10,000 files, to `git worktree add`"
    ratio(what, whole - base, floor, 1.3)
