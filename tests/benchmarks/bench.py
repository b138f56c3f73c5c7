"""What every measurement shares: the repositories, the model, taking medians and printing a row."""

import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from tests.benchmarks import repositories
from tests.benchmarks.model import FLAGS, InstantModel, next_change
from tests.benchmarks.terminal import Program
from tests.support.tmux import OXIDE

PROGRAMS = Path(__file__).with_name("programs")
IDLE_SECONDS = 180


@dataclass
class Bench:
    kept: Path
    scratch: Path
    model: InstantModel
    runs: int
    turns: int
    aider: str | None

    def repository(self, name):
        return repositories.build(self.kept / name.replace(" ", "-"), repositories.SHAPES[name])

    def new_repository(self, name, **shape):
        return repositories.build(self.scratch / name, replace(repositories.Shape(), **shape))

    def medians(self, *measures):
        """Of interleaved runs, after one that warms the caches. Each measure returns its own seconds."""
        rounds = [[measure() for measure in measures] for _ in range(self.runs + 1)]
        return [median(each) for each in zip(*rounds[1:], strict=True)]


def timed(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def app(repository, *flags):
    """Its model's process is its own child, so that its memory and CPU time are counted."""
    return Program([OXIDE, *FLAGS, "-c", "worker.keep_warm=0", *flags], repository.path)


def turn_in(program, repository):
    """Seconds from Enter until the commit shows."""
    prompt, subject = next_change(repository)
    sent = program.send(prompt)
    return program.see(subject) - sent


def ratio(what, seconds, floor, goal):
    figure(f"{what}: {seconds * 1000:,.0f} ms against {floor * 1000:,.0f} ms", seconds / floor, goal, "×")


def figure(what, value, goal, unit):
    verdict = (
        ""
        if goal is None
        else f"  {'met' if value <= goal else 'MISSED'} (at most {goal:.{4 if goal >= 1000 else 3}g}{unit})"
    )
    print(f"{what:<100}{value:>8.{0 if value >= 20 else 2}f}{unit:<3}{verdict}", flush=True)
