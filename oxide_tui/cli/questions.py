"""Asks the user a question on the terminal."""

import signal
import sys

from oxide_tui.cli.output import OutputStream, out
from oxide_tui.errors import Interrupted
from oxide_tui.session.control.signals import handling_signals


def can_ask() -> bool:
    """Return whether someone is there to read a question and to type an answer."""
    return out.is_terminal and bool(sys.stdin and sys.stdin.isatty())


def confirm(question: str, on: OutputStream = out) -> bool:
    """Ask a question whose default answer is no. Ctrl+C raises `Interrupted`, also inside a job."""
    on.stream(f"{question} [y/N] ", "bold")
    with handling_signals(_interrupt, signal.SIGINT):
        return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def _interrupt(_: int) -> None:
    raise Interrupted
