"""Stepping aside, so that the user's own command or editor has the terminal."""

import asyncio
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from oxide_tui.base.text import visible
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.session.control.signals import handling_signals
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.events import OwnCommand
from oxide_tui.ui.commands.terminal_recording import TerminalRecording
from oxide_tui.ui.view import WorkspaceView

_GO_TO_FLAG = ("code", "code-insiders", "codium", "cursor")
_COLON_LINE = ("subl", "zed", "hx", "helix")
_TERMINAL = asyncio.Lock()  # workspaces share it


def run_own_command(view: WorkspaceView, typed: str) -> None:
    """Run what follows a `!`. After a second `!`, the model is not told of it.

    It waits for a running turn, so that what it changes is never taken for the turn's.
    """
    line = typed.removeprefix("!").strip()
    is_private = typed.startswith("!") or bool(view.workspace.watching)

    async def work(stop: StopSignal) -> None:
        await stop.cancels(view.until_seen())
        shell = [os.environ.get("SHELL") or "/bin/sh", "-c", line]
        recording = TerminalRecording()

        def run_shell() -> int:
            os.write(1, f"\n$ {visible(line)}\n".encode())
            return _status_of(shell, lambda: recording.run(shell, view.git.location.workspace))

        ran = OwnCommand(line, await lend(view.app, run_shell), recording.text())
        view.chat.turns.show_event(ran)
        view.chat.show_end()
        if not is_private:
            await view.session.remember_command(ran)
        view.git.publish()

    if not line:
        raise UsageError("Put a command after the !, such as !git status.")
    view.queue(f"!{typed}", "Running your command", work)


async def open_editor(view: WorkspaceView, file: Path, line: int) -> None:
    command, folder = editor_command(file, line), view.git.location.workspace
    if status := await view.jobs.run(lambda _: lend(view.app, lambda: run(command, folder))):
        view.tell(f"The editor ended with status {status}.", "warning")
    view.git.publish()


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


def run(command: Sequence[str], folder: Path) -> int:
    return _status_of(command, lambda: subprocess.run(command, cwd=folder).returncode)


def _status_of(command: Sequence[str], start: Callable[[], int]) -> int:
    """Run a program, and return its status as a shell would give it."""
    try:
        status = start()
    except OSError as error:
        raise OxideError(f"Cannot run {command[0]}: {error.strerror}. Check $SHELL and $EDITOR.") from error
    return status if status >= 0 else 128 - status


async def lend(app: App[Any], program: Callable[[], int]) -> int:
    """Give the terminal to a program, and return its status.

    The event loop goes on, but draws nothing. Ctrl+C is the program's, and SIGTERM waits for it.
    """
    held: list[int] = []
    try:
        async with _TERMINAL:
            with (
                handling_signals(lambda _: None, signal.SIGINT, signal.SIGQUIT),
                handling_signals(held.append, signal.SIGTERM, signal.SIGHUP),
                app.batch_update(),
                app.suspend(),
            ):
                running = asyncio.create_task(asyncio.to_thread(program))
                await asyncio.wait([running])  # Textual would not come back from an exception
    except SuspendNotSupported as error:
        raise OxideError("The app cannot pause in this terminal. Run that in another one.") from error
    for number in held:
        signal.raise_signal(number)
    return running.result()
