"""Running a program in the user's terminal while keeping a copy of what it prints.

The program gets a pseudo-terminal of its own, so that colours, pagers and password prompts work as usual.
"""

import os
import re
import select
import subprocess
import termios
import time
import tty
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oxide_tui.agent.commands.output import CommandOutput

_KEPT_BYTES = 500_000  # of the start, and of the end
_POLL_SECONDS = 0.1
# What an editor or a pager draws on the alternate screen is gone from the terminal too once it ends.
_FULL_SCREEN = re.compile(rb"\x1b\[\?1049h.*?(\x1b\[\?1049l|\Z)|\x1b[=>]|\x1b\(B", re.DOTALL)


class TerminalRecording:
    def __init__(self) -> None:
        self._printed = bytearray()

    def run(self, command: Sequence[str], folder: Path) -> int:
        """Run the program to its end, and return its status. This blocks."""
        ours, theirs = os.openpty()
        modes = termios.tcgetattr(0)
        try:
            termios.tcsetattr(theirs, termios.TCSANOW, modes)
            termios.tcsetwinsize(theirs, termios.tcgetwinsize(0))
            with subprocess.Popen(command, cwd=folder, preexec_fn=lambda: os.login_tty(theirs)) as program:
                tty.setraw(0, termios.TCSANOW)
                try:
                    self._relay(ours, program)
                except (OSError, termios.error):  # the user's terminal has gone
                    program.terminate()
            return program.returncode
        finally:
            os.close(ours)
            os.close(theirs)
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, modes)

    def text(self) -> str:
        """Return the output as plain text, cut to what a model is shown. Call it on the event loop."""
        output = CommandOutput(lambda _: None)
        output.data_received(_FULL_SCREEN.sub(b"", self._printed).replace(b"\r\n", b"\n"))
        output.connection_lost(None)
        return output.text()

    def _relay(self, terminal: int, program: "subprocess.Popen[bytes]") -> None:
        os.set_blocking(terminal, False)
        typed, ended = b"", None
        # After the end, only what is already printed is read: a process left behind may print for ever.
        while ended is None or time.monotonic() < ended + _POLL_SECONDS:
            if ended is None and program.poll() is not None:
                ended = time.monotonic()
            termios.tcsetwinsize(terminal, termios.tcgetwinsize(0))
            sources = [terminal] if typed or ended else [terminal, 0]
            readable, writable, _ = select.select(sources, [terminal] * bool(typed), [], _POLL_SECONDS)
            if terminal in readable:
                self._show(os.read(terminal, 1 << 16))
            if 0 in readable and not (typed := os.read(0, 1024)):
                raise OSError
            if writable:
                typed = typed[os.write(terminal, typed) :]

    def _show(self, data: bytes) -> None:
        self._printed += data
        del self._printed[_KEPT_BYTES:-_KEPT_BYTES]
        while data:
            data = data[os.write(1, data) :]
