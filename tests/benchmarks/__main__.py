"""Measure oxide against its floors. Linux only."""

import argparse
import compileall
import os
import platform
import subprocess
import tempfile
from pathlib import Path

import oxide_tui
from tests.benchmarks import git_work, hooks, reviewing, running_app, starting, tidying
from tests.benchmarks.bench import Bench
from tests.benchmarks.model import InstantModel
from tests.support.repository import GITCONFIG

ROWS = {
    "launch": starting.launch,
    "extensions": starting.launch_with_extensions,
    "run": starting.one_run,
    "prompt": starting.prompt_size,
    "commands": starting.commands,
    "turn": git_work.turn,
    "many": git_work.many_files,
    "snapshot": git_work.snapshot,
    "ignored": git_work.ignored,
    "undo": git_work.undo,
    "history": git_work.history,
    "blame": git_work.blame,
    "review": reviewing.review,
    "tidy": tidying.tidy,
    "store": git_work.store,
    "task": git_work.task,
    "hooks": hooks.hooks,
    "command-hooks": hooks.around_a_command,
    "repository": hooks.keeping_a_repository,
    "prompt-hooks": hooks.prompt_and_stop,
    "watcher": hooks.idle_watcher,
    "sessions": running_app.sessions,
    "stalls": running_app.stalls,
    "tabs": running_app.tabs,
    "edit": running_app.hand_edit,
    "long": running_app.long_session,
    "idle": running_app.idle,
}


def isolate(home, model):
    """None of the caller's settings or keys reach what is measured."""
    (home / ".gitconfig").write_text(GITCONFIG)
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ |= model.environment() | {
        "PATH": path,
        "HOME": str(home),
        "OXIDE_HOME": str(home / "oxide"),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; by default all")
    parser.add_argument("--runs", type=int, default=9, help="how many runs each median is taken from")
    parser.add_argument("--turns", type=int, default=1000, help="the length of the long session")
    parser.add_argument("--aider", help="the `aider` program, in an environment of its own")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the repositories for the next run")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    compileall.compile_dir(Path(oxide_tui.__file__).parent, quiet=1)  # as an installation does
    git = subprocess.run(["git", "version"], capture_output=True, text=True, check=True).stdout.strip()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {git}")
    with tempfile.TemporaryDirectory() as folder, InstantModel() as model:
        scratch = Path(folder).resolve()
        isolate(scratch, model)
        kept = (options.keep or scratch).resolve()
        bench = Bench(kept, scratch, model, options.runs, options.turns, options.aider)
        for name in options.rows or ROWS:
            ROWS[name](bench)


main()
