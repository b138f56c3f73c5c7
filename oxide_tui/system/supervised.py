"""Runs a child process that has no terminal, and cannot outlive its `async with` block or oxide."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from oxide_tui.errors import OxideError

# Isolated, so that nothing in the workspace is on the import path.
BARE_PYTHON = (sys.executable, "-I", "-S")
_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))
_PACKAGES = str(Path(((spec := find_spec("psutil")) and spec.origin) or "/").parent.parent)
_SECONDS_TO_DIE = 3
_LONGEST_LINE = 64 * 1024 * 1024


@asynccontextmanager
async def run_supervised(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    *,
    stdin: int = DEVNULL,
    stdout: int = PIPE,
    stderr: int = PIPE,
) -> AsyncIterator[Process]:
    """Start `command`. Leaving the block kills it at once, with everything that it started."""
    far_end, lifeline = os.pipe()
    process = None
    try:
        try:
            process = await asyncio.create_subprocess_exec(
                *(*BARE_PYTHON, _SUPERVISOR, str(far_end), _PACKAGES, *command),
                cwd=folder,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[far_end],
                start_new_session=True,
                limit=_LONGEST_LINE,
            )
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise OxideError(f"Cannot start {command[0]} in {folder}: {cause}.") from error
        finally:
            os.close(far_end)
        yield process
    finally:
        os.close(lifeline)
        if process:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_DIE):
                    await process.wait()
