"""`oxide wrap`: any program as one turn."""

import asyncio
import os
import shlex
import signal
import subprocess
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from oxide_tui.cli.batch import Batch, exit_status, report_outcome
from oxide_tui.cli.output import errors
from oxide_tui.cli.signals import handling
from oxide_tui.cli.workspace import models_for, with_git
from oxide_tui.errors import UsageError
from oxide_tui.git import GitContext
from oxide_tui.session.committer import Committer
from oxide_tui.session.interruption import see_through
from oxide_tui.session.privacy import without_keys

_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128


@with_git
async def wrap(options: Namespace, git: GitContext) -> int:
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not program:
        raise UsageError("Name the program to run, as in `oxide wrap -- ruff format .`")
    turn = await git.snapshot(without_keys(shlex.join(program)), model=Path(program[0]).name)
    try:
        async with turn.watch() as watched:
            for warning in watched.warnings:
                errors.line(warning, "yellow")
            status = await _in_the_foreground(program, git.location.workspace)
    finally:
        recorded = await see_through(turn.finish())
    if watched.edit:
        errors.counts(await git.diff(watched.edit.target))
        for note in watched.edit.notes:
            errors.line(note, "yellow")
    frontend, models = Batch(), models_for(git)
    committer = Committer(git, models, frontend, frontend.show)
    try:
        reason = f"{program[0]} exited with status {status}."
        outcome = await (committer.leave(recorded, reason) if status else committer.end_turn(recorded))
    finally:
        await models.close()
    report_outcome(outcome)
    return status or exit_status(outcome)


async def _in_the_foreground(program: Sequence[str], folder: Path) -> int:
    """The terminal sends Ctrl+C to the program as well as to us, so we only outlive it."""
    environment = {**os.environ, "PWD": str(folder)} if folder != Path.cwd() else None
    with handling(lambda _: None, signal.SIGINT, signal.SIGQUIT):
        try:
            process = subprocess.Popen(program, cwd=folder, env=environment, close_fds=False)
        except OSError as error:
            errors.line(f"Cannot run {program[0]}: {error.strerror}. Check its name and your PATH.", "red")
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
        with handling(process.send_signal, signal.SIGTERM, signal.SIGHUP):
            status = await see_through(asyncio.to_thread(process.wait), process.terminate)
    return status if status >= 0 else _SIGNALLED - status
