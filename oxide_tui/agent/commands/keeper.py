"""Runs one program and ends all that it started. A script: `keeper.py LIFELINE PROGRAM [ARGUMENT...]`.

LIFELINE is the reading end of a pipe. It closes when the app wants the program gone, and when the app dies.
The exit status is the program's, or 128 plus its signal. Imports are few: every command waits for them.
"""

import _thread
import os
import signal
import sys
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans(adopting: bool = True) -> None:
    """Become the parent of descendants that leave the process group and outlive their own parents."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopting), 0, 0, 0)


def _kill(target: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, signal.SIGKILL)
        return True
    return False


def children() -> list[int]:
    with suppress(FileNotFoundError), open(f"/proc/self/task/{os.getpid()}/children") as listing:  # noqa: PTH123
        return [int(child) for child in listing.read().split()]
    return []


def _kill_when_cut(lifeline: int, program: int) -> None:
    os.read(lifeline, 1)
    _kill(-program)
    _kill(program)


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    adopt_orphans()
    try:
        # Python ignores these two signals, and a child would inherit that.
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        program = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=defaults)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    _thread.start_new_thread(_kill_when_cut, (lifeline, program))
    ended, status = os.wait()
    while ended != program:
        ended, status = os.wait()
    _kill(-program)
    while killed := [child for child in children() if _kill(child)]:
        for child in killed:
            os.waitpid(child, 0)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
