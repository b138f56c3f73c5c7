"""`oxide wrap`: any program as one turn."""

import asyncio
import os
import shlex
import signal
import subprocess
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from oxide_tui.cli.batch import BatchPrinter, turn_status
from oxide_tui.cli.output import errors
from oxide_tui.cli.workspace import as_job
from oxide_tui.errors import UsageError
from oxide_tui.session.control.signals import handling_signals
from oxide_tui.session.control.stop import StopSignal, run_to_completion
from oxide_tui.session.events import ProgressUpdate
from oxide_tui.session.turns.host import TurnHost
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.system.supervisor import adopt_orphans, children, send_signal

_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128
_GRACE_SECONDS = 2


@as_job
async def wrap(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> int:
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not (program and program[0]):
        raise UsageError("Name the program to run, as in `oxide wrap -- ruff format .`")
    status = 0

    async def run(host: TurnHost) -> str | None:
        nonlocal status
        async with host.recording(
            sandboxed=False, command=shlex.join(program), owns_its_time=True
        ) as watched:
            # The terminal sends Ctrl+C to us as well as to the program, and many programs take two.
            until_the_commit.enter_context(handling_signals(lambda _: None, signal.SIGINT, signal.SIGQUIT))
            status = await _in_the_foreground(program, host.workspace, options.folder != ".")
        if watched.edit:
            errors.counts(await workspace.git.diff(watched.edit.target))
            host.warn(*watched.edit.notes)
        return f"{program[0]} exited with status {status}." if status else None

    with ExitStack() as until_the_commit:
        BatchPrinter(workspace)
        workspace.updates.add(
            lambda event: until_the_commit.close() if isinstance(event, ProgressUpdate) else None
        )
        ended = await workspace.open().record(stop, shlex.join(program), Path(program[0]).name, run)
    return status or turn_status(ended)


async def _in_the_foreground(program: Sequence[str], folder: Path, has_moved: bool) -> int:
    """Run a program and return its exit status.

    It stays in our process group, and so keeps the terminal and job control.
    """
    # OXIDE_TURN: where the program is attached too, our hooks in it record nothing.
    environment = {**os.environ, "OXIDE_TURN": "1"} | ({"PWD": str(folder)} if has_moved else {})
    our_own, signalled = set(children()), []

    def pass_on(number: int = signal.SIGTERM) -> None:
        signalled.append(number)
        if process.returncode is None:
            send_signal(process.pid, number)

    def wait() -> int:
        while (ended := os.wait())[0] != process.pid:
            pass  # an orphan that we adopted
        code = process.returncode = os.waitstatus_to_exitcode(ended[1])
        status = code if code >= 0 else _SIGNALLED - code
        if signalled or code < 0 or status == _SIGNALLED + signal.SIGINT:
            _end_children(our_own)
        return status

    adopt_orphans()
    try:
        process = subprocess.Popen(program, cwd=folder, env=environment, close_fds=False)
        with handling_signals(pass_on, signal.SIGTERM, signal.SIGHUP):
            return await run_to_completion(asyncio.to_thread(wait), pass_on)
    except OSError as error:
        errors.line(f"Cannot run {program[0]}: {error.strerror}. Check its name and your PATH.", "red")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
    finally:
        adopt_orphans(False)


def _end_children(spared: set[int]) -> None:
    """End the processes that a terminated program left behind, which would go on writing outside the turn."""
    deadline = time.monotonic() + _GRACE_SECONDS
    asked: set[int] = set()
    while left := set(children()) - spared:
        late = time.monotonic() > deadline
        for child in left if late else left - asked:
            if not send_signal(child, signal.SIGKILL if late else signal.SIGTERM):
                spared.add(child)
        asked |= left
        time.sleep(0.01)
        for child in left:
            os.waitpid(child, os.WNOHANG)
