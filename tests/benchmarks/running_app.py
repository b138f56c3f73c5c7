"""The app while it is open: stalls, long sessions, memory and rest."""

import asyncio
import sys
import threading
import time
from contextlib import ExitStack
from functools import partial
from statistics import median

from tests.benchmarks.bench import IDLE_SECONDS, PROGRAMS, app, figure, ratio, timed, turn_in
from tests.benchmarks.model import FLAGS, MAIN
from tests.benchmarks.repositories import EDITED
from tests.benchmarks.terminal import Program
from tests.support.providers import Answer
from tests.support.session import Chat

_FEW_TURNS = 10
_SETTLING_SECONDS = 2
_MODEL_LOADING_SECONDS = 3
_HISTORY, _SESSIONS, _ESCAPE = "\x07", "\x0f", "\x1b"
_NEW_TASK, _PREVIOUS_TAB, _NEXT_TAB = "\x1b[17~", "\x1b[18~", "\x1b[19~"
_TASKS = 8
_PARAGRAPH = (
    "## Part {0}\n\nThe **value** is read by `function_{0}`, which returns it as it is.\n\n"
    "- one point\n- and another\n\n```python\ndef function_{0}():\n    return value\n```\n\n"
)


def _ready(program):
    program.see("History")
    time.sleep(_SETTLING_SECONDS)
    return program


def stalls(bench):
    repository, log = bench.repository("100,000 files"), bench.scratch / "stalls"
    every = []
    with Program([sys.executable, PROGRAMS / "watched_app.py", log, *FLAGS], repository.path) as program:

        def longest(work):
            began = time.perf_counter()
            work()
            time.sleep(_SETTLING_SECONDS)
            every.append(longest_stall(log, began))
            return every[-1]

        def stream():
            text = "".join(map(_PARAGRAPH.format, range(100))) + (last := f"Finished{time.time_ns()}")
            bench.model.script(MAIN, Answer(text, pieces=2000))
            program.send("Explain the code")
            program.see(last)

        def open_large_diff():
            mark = f"mark{time.time_ns()}"
            repository.commit({"large.py": "".join(f"{mark} = f({n}, 'text')\n" for n in range(100_000))})
            program.see("A commit by hand")
            program.type(_HISTORY)
            program.see(mark)

        def large_diff():
            stall = longest(open_large_diff)
            repository.git("reset", "-q", "--hard", "HEAD~")
            program.type(_ESCAPE)
            time.sleep(_SETTLING_SECONDS)
            return stall

        turn_in(_ready(program), repository)
        commit = partial(turn_in, program, repository)
        found = bench.medians(partial(longest, stream), partial(longest, commit), large_diff)
    for what, stall in zip(("streaming", "committing", "opening a 100,000-line diff"), found, strict=True):
        figure(f"Longest stall of the event loop while {what}, 100,000 files", stall * 1000, 100, " ms")
    over = sum(stall > 0.1 for stall in every)
    figure(
        f"  The worst of all {len(every)} runs, of which {over} passed 100 ms", max(every) * 1000, None, " ms"
    )


def longest_stall(log, since):
    found = (map(float, line.split()) for line in log.read_text().splitlines())
    return max((stall for ended, stall in found if ended > since), default=0)


def tabs(bench):
    """Eight tasks stream at once, with one of them in front."""
    repository, log = bench.new_repository("tabs"), bench.scratch / "tab-stalls"
    command = [sys.executable, PROGRAMS / "watched_app.py", log, *FLAGS, "-c", "worker.keep_warm=0"]
    text = "".join(map(_PARAGRAPH.format, range(100)))

    def stream(first):
        together, last = threading.Barrier(_TASKS + 1), f"Finished{time.time_ns()}"

        def answer():
            together.wait()
            return Answer(text + last, pieces=2000)

        bench.model.script(MAIN, *[answer] * _TASKS)
        for number in range(_TASKS):
            program.type(f"Task {number}{_NEW_TASK}" if first else f"{_NEXT_TAB}Explain the code\r")
            deadline = time.monotonic() + 120
            while together.n_waiting <= number:
                assert time.monotonic() < deadline, f"Task {number} never asked the model."
                time.sleep(0.05)
        program.type(_NEXT_TAB * (1 if first else 2))
        time.sleep(_SETTLING_SECONDS)
        began = time.perf_counter()
        together.wait()
        program.see(last)
        time.sleep(_SETTLING_SECONDS)
        stall = longest_stall(log, began)
        program.type(_PREVIOUS_TAB)
        time.sleep(_SETTLING_SECONDS)
        return stall

    with Program(command, repository.path) as program:
        turn_in(_ready(program), repository)
        time.sleep(_SETTLING_SECONDS)
        before = program.megabytes()[0]
        found = [stream(first=True), stream(first=False)]  # by then, each tab has been looked at
        added, children = program.megabytes()[0] - before, program.processes()[1:]
        models = sum(b"llm.worker" in (child / "cmdline").read_bytes() for child in children)
        found += [stream(first=False) for _ in range(bench.runs - 2)]
    figure(f"Model processes while {_TASKS} tasks stream", models, 1, "")
    figure("  Memory that each task adds", added / _TASKS, 15, " MB")
    figure("  Longest stall of the event loop", median(found) * 1000, 100, " ms")
    figure(f"  The worst of all {len(found)} runs", max(found) * 1000, None, " ms")


def hand_edit(bench):
    repository = bench.repository("100,000 files")
    rest = repository.read(EDITED).partition("\n")[2]

    def shown():
        time.sleep(_SETTLING_SECONDS)
        began = time.perf_counter()
        repository.write(EDITED, f"value = {(mark := time.time_ns())}\n{rest}")
        return program.see(str(mark)) - began

    def status():
        time.sleep(_SETTLING_SECONDS)
        return timed(repository.git, "--no-optional-locks", "status")

    repository.write(EDITED, f"value = 0\n{rest}")
    with app(repository) as program:
        _ready(program).see("Your changes")
        seconds = bench.medians(shown, status)
    repository.git("checkout", "-q", EDITED)
    ratio("A hand edit until it shows in the diff pane, 100,000 files, to `git status`", *seconds, 5)


def long_session(bench):
    long, short = bench.new_repository("long"), bench.new_repository("short")
    with app(long) as late, app(short) as early:
        turn_in(_ready(late), long)
        time.sleep(_SETTLING_SECONDS)
        _memory("after its first turn", late, 90)
        # Every turn counts, since a turn's cost rises and falls with the context between compactions.
        seconds = [turn_in(late, long) for _ in range(bench.turns - 1)]
        _memory(f"after {bench.turns:,} turns", late, 100)
        for _ in range(_FEW_TURNS):
            turn_in(early, short)
        turns = bench.medians(partial(_rested_turn, late, long), partial(_rested_turn, early, short))
    ratio(f"A turn after {bench.turns:,} turns, to one after {_FEW_TURNS}", *turns, 1.5)
    worst = max(median(seconds[at : at + 50]) for at in range(0, len(seconds), 50))
    ratio("  The slowest 50 turns on the way there, to the first 50", worst, median(seconds[:50]), None)
    resumes = bench.medians(partial(_resume, long), partial(_resume, short))
    ratio(f"A resume after {bench.turns:,} turns, to one after {_FEW_TURNS}", *resumes, 1.5)


def _rested_turn(program, repository):
    time.sleep(1)
    return turn_in(program, repository)


def _resume(repository):
    with app(repository, "--continue") as program:
        return program.see("nothing else depends") - program.began


def _memory(when, program, goal):
    own, model = program.megabytes()
    figure(f"Memory of the app {when} (its model process: {model:.0f} MB)", own, goal, " MB")


def sessions(bench):
    few, many = bench.new_repository("few"), bench.new_repository("many")
    asyncio.run(_store_sessions(few, 10))
    asyncio.run(_store_sessions(many, 1000))
    seconds = bench.medians(partial(_list_sessions, many), partial(_list_sessions, few))
    ratio("Opening the list of 1,000 sessions, to that of 10", *seconds, 2)


async def _store_sessions(repository, number):
    chat = Chat(repository.path)
    for _ in range(_FEW_TURNS):
        await chat.turn(prompt="Explain the code")
    for _ in range(number - 1):
        chat.session.catalog.fork(chat.session.info.id)
    await chat.session.close()
    await chat.git.close()


def _list_sessions(repository):
    with app(repository) as program:
        _ready(program)
        time.sleep(_MODEL_LOADING_SECONDS)
        began = time.perf_counter()
        program.type(_SESSIONS)
        return program.see("(fork)") - began


def idle(bench):
    sizes = "small", "100,000 files"
    with ExitStack() as stack:
        programs = [stack.enter_context(app(bench.repository(size))) for size in sizes]
        for size, program in zip(sizes, programs, strict=True):
            turn_in(_ready(program), bench.repository(size))
        time.sleep(5 * _SETTLING_SECONDS)
        before = [program.cpu_seconds() for program in programs]
        time.sleep(IDLE_SECONDS)
        for size, program, start in zip(sizes, programs, before, strict=True):
            share = (program.cpu_seconds() - start) / IDLE_SECONDS * 100
            figure(f"CPU over {IDLE_SECONDS} idle seconds, {size}, children included", share, 1, " %")
