"""Tidying 200 committed turns over 500 files, of which half rework an earlier turn."""

import asyncio
import random
import time
from functools import partial

from oxide_tui.git.types.rewrites import TidyScope
from tests.benchmarks.bench import figure, ratio, run, timed
from tests.support.tmux import OXIDE
from tests.support.workspace import Workspace, write

_TURNS, _FILES, _FILES_A_TURN, _LINES = 200, 500, 5, 200


async def _take_turns(repository):
    """The first 100 turns each rewrite ten lines in five files. The rest each rework one of those turns."""
    names = [f"pkg{number // 25}/module{number}.py" for number in range(_FILES)]
    files = {name: [f"value_{n} = compute({n}, {name!r})\n" for n in range(_LINES)] for name in names}
    repository.commit({name: "".join(lines) for name, lines in files.items()})
    base, chance, half = repository.head(), random.Random(0), _TURNS // 2
    chance.shuffle(names)
    workspace = Workspace(repository.path)
    for turn, part in enumerate([*range(half), *chance.sample(range(half), half)]):
        steps = []
        for name in names[part * _FILES_A_TURN : (part + 1) * _FILES_A_TURN]:
            for start in 17, 65:
                files[name][start : start + 5] = [f"turn_{turn} = compute({start + n})\n" for n in range(5)]
            steps.append(write(name, "".join(files[name])))
        await workspace.turn(*steps, prompt=f"Change part number {part}")
    await workspace.git.close()
    return base


def _in_process(repository, *, applies):
    """Return the seconds that the proposal takes, or that planning and applying it take."""

    async def measure():
        git, scope = Workspace(repository.path).git, TidyScope()
        began = time.perf_counter()
        proposal = await git.propose_tidy(scope)
        assert len(proposal.commits) == _TURNS // 2
        if applies:
            began = time.perf_counter()
            await git.apply(await git.plan_tidy(scope, proposal.outlines, proposal.work))
        seconds = time.perf_counter() - began
        if applies:
            await git.undo()
        await git.close()
        return seconds

    return asyncio.run(measure())


def tidy(bench):
    repository = bench.new_repository("tidy")
    base = asyncio.run(_take_turns(repository))
    copy = bench.scratch / "tidy-rebased"
    run(["git", "clone", "-q", "--no-hardlinks", repository.path, copy], bench.scratch)

    def rebase():
        run(["git", "reset", "-q", "--hard", "origin/main"], copy)
        return timed(run, ["git", "rebase", "-q", "--force-rebase", base], copy)

    proposal, log, applying, rebasing, whole = bench.medians(
        partial(_in_process, repository, applies=False),
        partial(timed, run, ["git", "log", "-p", f"{base}.."], repository.path),
        partial(_in_process, repository, applies=True),
        rebase,
        partial(timed, run, [OXIDE, "tidy", "--dry-run", "--json", "--weak-model=none"], repository.path),
    )
    ratio("The proposal for 200 turns over 500 files, to `git log -p`", proposal, log, 3)
    ratio("Applying it, to `git rebase` of those commits", applying, rebasing, 1)
    figure("  All of `oxide tidy --dry-run --json`", whole * 1000, None, " ms")
