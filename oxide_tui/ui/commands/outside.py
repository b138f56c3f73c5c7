"""The user's own programs. They wait for a running turn, so that what they change is never taken for its."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from oxide_tui.errors import UsageError
from oxide_tui.text import one_line

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen


def run_own_command(main: MainScreen, line: str = "") -> None:
    async def run() -> None:
        from oxide_tui.ui.terminal import run_shell

        status = run_shell(main.app, line, main.git.location.workspace)
        main.tell(f"$ {one_line(line, 200)} · exit {status}", "warning" if status else "info")
        main.git.publish()

    if not line:
        raise UsageError("Put a command after the !, such as !git push.")
    main.conversation.enqueue(f"!{line}", "Running your command", run)


async def open_editor(main: MainScreen, file: Path, line: int) -> None:
    from oxide_tui.ui.terminal import run_editor

    main.conversation.require_idle()
    if status := run_editor(main.app, file, line, main.git.location.workspace):
        main.tell(f"The editor ended with status {status}.", "warning")
    main.git.publish()
