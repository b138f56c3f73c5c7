"""An attached agent's hooks, each a whole process, as the agent starts it."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

import psutil

from oxide_tui.attach.install import attaching, hook_command
from oxide_tui.config import LayeredConfig
from oxide_tui.git.opening import open_folder
from oxide_tui.git.plumbing import git_settings, kept_repositories
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree
from tests.benchmarks.bench import IDLE_SECONDS, figure, ratio, run, timed
from tests.benchmarks.repositories import EDITED
from tests.support.tmux import OXIDE

LARGE = "100,000 files"
_SETTLING_SECONDS = 30


def hooks(bench):
    for size in ("small", LARGE):
        repository = bench.repository(size)
        file = repository.path / repository.git("ls-files").partition("\n")[0]
        fire, original = partial(_fire, repository), file.read_text()
        fire("UserPromptSubmit", prompt="Measure the hooks")
        file_hook, command_hook, python, status = bench.medians(
            partial(_call, fire, file, "Write", file_path=str(file), content="x"),
            partial(_call, fire, file, "Bash", command="true"),
            partial(timed, run, [sys.executable, "-c", "pass"], repository.path),
            partial(timed, repository.git, "status"),
        )
        file.write_text(original)
        fire("Stop")
        ratio(f"A file tool's hook, {size}, to `python -c pass`", file_hook, python, 6)
        ratio(
            f"A command's hook, {size}, to 6 of that and 2 `git status`",
            command_hook,
            6 * python + 2 * status,
            1,
        )


def around_a_command(bench):
    repository = bench.repository("small")
    with _session(repository) as send:
        send("UserPromptSubmit", prompt="Measure the hooks")
        seconds = bench.medians(
            partial(_command, send, repository),
            partial(timed, run, [sys.executable, "-c", "pass"], repository.path),
        )
        send("Stop")
    ratio("All hooks around a command, small, to `python -c pass`", *seconds, 12)


def keeping_a_repository(bench):
    """Keeping cannot be switched off, so its two passes around a command are timed on their own."""
    repository = bench.repository("100,000 commits")
    location = open_folder(repository.path)
    worktree = Worktree(location, LayeredConfig(location.root, location.repository))

    def keep():
        kept_repositories.keep_all(worktree, Snapshot(None, "", 0))
        git_settings.read_all(worktree, with_reflogs=False)

    with _session(repository) as send:
        send("UserPromptSubmit", prompt="Measure the hooks")
        whole, keeping = bench.medians(partial(_command, send, repository), lambda: timed(keep) + timed(keep))
        send("Stop")
    worktree.repository.close_all()
    ratio("Keeping 100,000 commits, to the rest of a command's hooks", keeping, whole - keeping, 0.2)
    ours = [file.stat() for file in worktree.store.mirrors.folder.rglob("*") if file.is_file()]
    beside = [file for file in repository.path.glob(".git/**/*") if "objects" not in file.parts]
    small = sum(file.stat().st_size for file in beside if file.is_file())
    copied = sum(each.st_size for each in ours if each.st_nlink == 1)
    figure(
        f"Disk for keeping them, {copied / 1000:,.0f} KB, to the files beside `objects`",
        copied / small,
        1,
        "×",
    )


def prompt_and_stop(bench):
    repository = bench.repository(LARGE)

    def stop():
        _command(send, repository)
        return send("Stop")

    with _session(repository) as send:
        prompt, stopping, status = bench.medians(
            lambda: send("UserPromptSubmit", prompt="Measure the hooks"),
            stop,
            partial(timed, repository.git, "status"),
        )
    ratio(f"A prompt's hook, {LARGE}, to `git status`", prompt, status, 2)
    ratio(f"A stop's hook, {LARGE}, to `git status`", stopping, status, 2)


def idle_watcher(bench):
    repository = bench.repository(LARGE)
    run([OXIDE, "worker", "stop"], repository.path)  # earlier rows' watchers would be counted
    with _session(repository) as send:
        send("UserPromptSubmit", prompt="Start the watcher")
        _command(send, repository)
        send("Stop")
        time.sleep(_SETTLING_SECONDS)
        if not (watchers := list(_watchers())):
            print(f"The idle watcher, {LARGE}: none is running, so nothing was measured.")
            return
        before = _cpu_seconds(watchers)
        time.sleep(IDLE_SECONDS)
        share = (_cpu_seconds(watchers) - before) / IDLE_SECONDS * 100
        megabytes = sum(each.memory_info().rss for each in watchers) / 1e6
    figure(
        f"The watcher's CPU over {IDLE_SECONDS} idle seconds, {LARGE}, children included", share, 0.5, " %"
    )
    figure(f"The idle watcher's memory, {LARGE}", megabytes, 60, " MB")


def _watchers():
    """The processes of this run that watch files. They are detached, so their OXIDE_HOME tells them."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            opened = (file.readlink().name for file in Path(f"/proc/{process.pid}/fd").iterdir())
            if "anon_inode:inotify" in opened and _is_ours(process):
                yield process


def _is_ours(process):
    return process.pid != os.getpid() and process.environ().get("OXIDE_HOME") == os.environ["OXIDE_HOME"]


def _cpu_seconds(processes):
    times = [process.cpu_times() for process in processes]
    return sum(each.user + each.system + each.children_user + each.children_system for each in times)


@contextmanager
def _session(repository):
    """Yields a function that sends an event, if `oxide attach` asks for it, and returns the seconds taken."""
    wanted, session = json.loads(attaching("claude").new)["hooks"], str(uuid4())
    original = repository.read(EDITED)

    def send(name, **fields):
        return timed(_fire, repository, name, session_id=session, **fields) if name in wanted else 0

    send("SessionStart", source="startup")
    yield send
    send("SessionEnd", reason="other")
    run([OXIDE, "worker", "stop"], repository.path)
    repository.write(EDITED, original)


def _command(send, repository):
    """The seconds that Claude Code's events take around a command that changes one file."""
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": str(uuid4())}
    seconds = send("PreToolUse", **call)
    running = timed(repository.write, EDITED, repository.read(EDITED) + "more\n")
    seconds += send("PostToolUse", duration_ms=round(running * 1000), **call)
    return seconds + send("PostToolBatch", tool_calls=[call])


def _call(fire, file, tool, **given):
    """The mean of the two hooks around one change."""
    call = {"tool_name": tool, "tool_input": given, "tool_use_id": "call"}
    before = timed(fire, "PreToolUse", **call)
    file.write_text(file.read_text() + "more\n")
    return (before + timed(fire, "PostToolUse", **call)) / 2


def _fire(repository, name, **fields):
    message = {"session_id": "one", "cwd": str(repository.path), "hook_event_name": name, **fields}
    event = json.dumps(message).encode()
    subprocess.run(
        hook_command("claude"), input=event, stdout=subprocess.DEVNULL, cwd=repository.path, check=True
    )
