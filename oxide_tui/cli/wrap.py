"""`oxide wrap`: any program as one turn."""

import asyncio
import os
import shlex
import signal
import subprocess
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from oxide_tui.cli.batch import Batch, exit_status, report_outcome
from oxide_tui.cli.output import errors
from oxide_tui.cli.signals import handling
from oxide_tui.cli.workspace import models_for, with_git
from oxide_tui.errors import Interrupted, UsageError
from oxide_tui.git import GitContext
from oxide_tui.secrets import without_keys
from oxide_tui.session.committer import INTERRUPTED, Committer
from oxide_tui.session.interruption import interrupted, see_through

_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128


@with_git
async def wrap(options: Namespace, git: GitContext) -> int:
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not (program and program[0]):
        raise UsageError("Name the program to run, as in `oxide wrap -- ruff format .`")
    turn = await git.snapshot(without_keys(shlex.join(program)), model=Path(program[0]).name)
    with ExitStack() as until_recorded:
        try:
            async with turn.watch() as watched:
                for warning in watched.warnings:
                    errors.line(warning, "yellow")
                # The terminal sends Ctrl+C to us as well as to the program, and many programs take two.
                until_recorded.enter_context(handling(lambda _: None, signal.SIGINT, signal.SIGQUIT))
                status = await _in_the_foreground(program, git.location.workspace, options.folder != ".")
        finally:
            recorded = await see_through(turn.finish())
    if watched.edit:
        errors.counts(await see_through(git.diff(watched.edit.target)))
        for note in watched.edit.notes:
            errors.line(note, "yellow")
    frontend, models = Batch(), models_for(git)
    committer = Committer(git, models, frontend, frontend.show)
    try:
        if status or interrupted():
            reason = f"{program[0]} exited with status {status}." if status else INTERRUPTED
            outcome = await committer.leave(recorded, reason)
        else:
            outcome = await committer.end_turn(recorded)
    finally:
        await models.close()
    report_outcome(outcome)
    return status or (Interrupted.exit_status if interrupted() else exit_status(outcome))


async def _in_the_foreground(program: Sequence[str], folder: Path, has_moved: bool) -> int:
    environment = {**os.environ, "PWD": str(folder)} if has_moved else None
    try:
        process = subprocess.Popen(program, cwd=folder, env=environment, close_fds=False)
    except OSError as error:
        errors.line(f"Cannot run {program[0]}: {error.strerror}. Check its name and your PATH.", "red")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
    with handling(process.send_signal, signal.SIGTERM, signal.SIGHUP):
        status = await see_through(asyncio.to_thread(process.wait), process.terminate)
    return status if status >= 0 else _SIGNALLED - status
