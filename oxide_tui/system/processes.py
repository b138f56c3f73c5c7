"""Starts child processes, each in a session of its own and with no terminal.

`supervised` is for those that must not outlive us, such as an agent's commands.
"""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from os import PathLike

_PROBE_SECONDS = 60


def why_it_fails(command: Sequence[str], timeout: float = _PROBE_SECONDS) -> str | None:
    """Run a command only to learn whether it works. Return None if it does, or else its complaint."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"


def start_detached(
    command: Sequence[str],
    *,
    environment: Mapping[str, str] | None = None,
    folder: str | PathLike[str] | None = None,
    stdin: int = subprocess.DEVNULL,
    stdout: int = subprocess.DEVNULL,
    stderr: int = subprocess.DEVNULL,
    pass_fds: Sequence[int] = (),
) -> "subprocess.Popen[bytes]":
    """Start a process in a session of its own, so that it can outlive us and never reads the terminal."""
    return subprocess.Popen(
        command,
        env=environment,
        cwd=folder,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        pass_fds=pass_fds,
        start_new_session=True,
    )


def start_own_module(
    module: str, *arguments: str, folder: str | None = None, output: int = subprocess.DEVNULL
) -> "subprocess.Popen[bytes]":
    """Start one of our modules detached, with nothing of the working folder on its import path."""
    command = sys.executable, "-P", "-E", "-m", module, *arguments
    return start_detached(command, folder=folder, stdout=output, stderr=output)
