"""Runs one program and ends all that it started.

A script: `supervisor.py LIFELINE PACKAGES PROGRAM [ARGUMENT...]`.

LIFELINE is the reading end of a pipe. It closes when the app wants the program gone, and when the app dies.
PACKAGES is the folder that holds psutil, which is loaded only when there are processes to find.
The exit status is the program's, or 128 plus its signal. Imports are few: every command waits for them.
"""

import _thread
import os
import signal
import sys
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans(adopting: bool = True) -> bool:
    """Become the parent of descendants that outlive their own parents. Only Linux can, so say if it did."""
    if sys.platform == "linux":
        import ctypes

        return not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopting), 0, 0, 0)
    return False


def send_signal(target: int, number: int = signal.SIGKILL) -> bool:
    """Send a signal to a process, or to a group if `target` is negative. Return whether it was sent."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)
        return True
    return False


def children(*, recursive: bool = False) -> list[int]:
    import psutil

    return [child.pid for child in psutil.Process().children(recursive=recursive)]


def _has_children() -> bool:
    """Reap those that have ended, and say whether any is left."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def _kill_when_cut(lifeline: int, program: int, adopts: bool) -> None:
    os.read(lifeline, 1)
    try:
        # Where orphans cannot be adopted, those that left the group must be found while their parents live.
        for descendant in () if adopts else reversed(children(recursive=True)):
            send_signal(descendant)
    finally:
        send_signal(-program)
        send_signal(program)


def main(lifeline: int, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    adopts = adopt_orphans()
    try:
        # Python ignores these two signals, and a child would inherit that.
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        program = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=defaults)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    _thread.start_new_thread(_kill_when_cut, (lifeline, program, adopts))
    ended, status = os.wait()
    while ended != program:
        ended, status = os.wait()
    send_signal(-program)
    while _has_children() and (killed := [child for child in children() if send_signal(child)]):
        for child in killed:
            os.waitpid(child, 0)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.path.append(sys.argv[2])
    sys.exit(main(int(sys.argv[1]), sys.argv[3:]))
