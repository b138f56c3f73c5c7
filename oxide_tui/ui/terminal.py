"""Stepping aside, so that the user's own command or editor has the terminal."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from oxide_tui.errors import OxideError
from oxide_tui.text import visible

_GO_TO_FLAG = ("code", "code-insiders", "codium", "cursor")
_COLON_LINE = ("subl", "zed", "hx", "helix")


def editor_command(file: Path, line: int) -> list[str]:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        words = shlex.split(editor)
    except ValueError as error:
        raise OxideError(f"Cannot read $EDITOR, which is `{editor}`: {error}. Set it anew.") from error
    if Path(words[0]).name in _GO_TO_FLAG:
        return [*words, "--goto", f"{file}:{line}"]
    return (
        [*words, f"{file}:{line}"] if Path(words[0]).name in _COLON_LINE else [*words, f"+{line}", str(file)]
    )


def run_shell(app: App[Any], line: str, folder: Path) -> int:
    """Run a command line, and keep its output in view until Enter."""
    with _aside(app):
        os.write(1, f"\n$ {visible(line)}\n".encode())
        status = _run([os.environ.get("SHELL") or "/bin/sh", "-c", line], folder)
        os.write(1, f"\n[exit {status}] Press Enter to go back to oxide. ".encode())
        os.read(0, 1024)
    return status


def run_editor(app: App[Any], file: Path, line: int, folder: Path) -> int:
    command = editor_command(file, line)
    with _aside(app):
        return _run(command, folder)


def _run(command: Sequence[str], folder: Path) -> int:
    try:
        status = subprocess.run(command, cwd=folder).returncode
    except OSError as error:
        raise OxideError(f"Cannot run {command[0]}: {error.strerror}. Check $SHELL and $EDITOR.") from error
    return status if status >= 0 else 128 - status


@contextmanager
def _aside(app: App[Any]) -> Iterator[None]:
    """Blocks the event loop on purpose: nothing may draw while another program has the terminal."""
    failure = None
    # Ctrl+C is for that program. A handler, unlike ignoring the signal, is not inherited by it.
    handlers = {number: signal.signal(number, lambda *_: None) for number in (signal.SIGINT, signal.SIGQUIT)}
    try:
        with app.suspend():
            try:
                yield
            except (OxideError, OSError) as error:  # Textual would not come back from an exception
                failure = error
    except SuspendNotSupported as error:
        raise OxideError("This terminal cannot be lent to another program.") from error
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if failure:
        raise OxideError(str(failure)) from failure
