"""Reviewing 200 turns over 500 files, with 20,000 changed lines."""

import asyncio
import random
import sys
import time
from functools import partial

from oxide_tui.config.folders import folder_for
from oxide_tui.git.review.cache import CACHE_FILE
from tests.benchmarks.bench import PROGRAMS, figure, ratio, run, timed
from tests.benchmarks.running_app import longest_stall
from tests.benchmarks.terminal import Program
from tests.support.tmux import OXIDE
from tests.support.workspace import Workspace, write

_TURNS, _FILES, _FILES_A_TURN, _LINES = 200, 500, 5, 200
_ACCEPTS = 20


async def _take_turns(repository):
    """Each turn rewrites two runs of five lines in each of five files, and no line is rewritten twice."""
    names = [f"pkg{number // 25}/module{number}.py" for number in range(_FILES)]
    files = {
        name: [f"value_{n} = compute({n}, 'old')\n" if n % 8 else "\n" for n in range(_LINES)]
        for name in names
    }
    repository.commit({name: "".join(lines) for name, lines in files.items()})
    visits = [(name, half) for half in (0, 1) for name in random.Random(half).sample(names, _FILES)]
    workspace = Workspace(repository.path)
    for turn in range(_TURNS):
        steps = []
        for name, half in visits[turn * _FILES_A_TURN : (turn + 1) * _FILES_A_TURN]:
            for start in 17 + 96 * half, 65 + 96 * half:
                files[name][start : start + 5] = [f"turn_{turn} = compute({start + n})\n" for n in range(5)]
            steps.append(write(name, "".join(files[name])))
        await workspace.turn(*steps, prompt=f"Prompt number {turn}", commit=False)
        if turn % 50 == 49:
            repository.git("commit", "-qam", "By hand")
    await workspace.git.close()


def review(bench):
    repository, log = bench.new_repository("review"), bench.scratch / "review-stalls"
    base = repository.head()
    asyncio.run(_take_turns(repository))
    base = repository.git("rev-list", "--reverse", f"{base}..").split()[0]
    commands = [OXIDE, "review", "--json"], [OXIDE, "log", "-n1"], ["git", "diff", base]
    whole, start, floor = bench.medians(*(partial(timed, run, each, repository.path) for each in commands))
    ratio(
        f"`oxide review --json` less `oxide log` ({start * 1000:.0f} ms), to `git diff`",
        whole - start,
        floor,
        5,
    )

    def uncached():
        (folder_for("worktrees", repository.path) / CACHE_FILE).unlink()
        return timed(run, commands[0], repository.path)

    ratio("  The first time, with no file cached", bench.medians(uncached)[0] - start, floor, 5)

    def first_key():
        with Program([OXIDE, "review"], repository.path) as program:
            program.see("Prompt number")
            program.type("a")
            return program.see(" 1 of ") - program.began

    figure(
        "`oxide review` until it has shown a hunk and taken a key",
        bench.medians(first_key)[0] * 1000,
        1000,
        " ms",
    )
    with Program([sys.executable, PROGRAMS / "watched_app.py", log, "review"], repository.path) as program:
        program.see("Prompt number")
        time.sleep(3)
        stalls = []
        for number in range(_ACCEPTS):
            began = time.perf_counter()
            program.type("a")
            program.see(f" {number + 1} of ")
            time.sleep(1)
            stalls.append(longest_stall(log, began))
    figure("Longest stall on accepting a hunk", sorted(stalls)[_ACCEPTS // 2] * 1000, 50, " ms")
    figure(f"  The worst of {_ACCEPTS}", max(stalls) * 1000, None, " ms")
