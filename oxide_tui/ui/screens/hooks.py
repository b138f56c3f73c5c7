"""Reading the hooks that a turn changed, before agreeing to run them."""

import asyncio
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from oxide_tui.git import GitContext
from oxide_tui.text import visible_name
from oxide_tui.ui.screens.dialog import Dialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.prose import verbatim

_MOST_BYTES = 1_000_000


def _text_of(file: Path) -> str:
    try:
        if not file.is_file():
            return "(It was removed, or is no plain file.)"
        with file.open("rb") as source:
            text = source.read(_MOST_BYTES).decode(errors="replace").rstrip()
            return text + ("\n(The rest is too long to show.)" if source.read(1) else "")
    except OSError as error:
        return f"(It cannot be read: {error.strerror}.)"


async def read_hooks(git: GitContext) -> dict[str, str]:
    """Each untrusted hook file, whole: all of it runs, and not only what changed."""
    return {
        path: await asyncio.to_thread(_text_of, git.location.root / path)
        for path in await git.untrusted_hooks()
    }


class HooksScreen(Dialog[bool]):
    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "agree"), Binding("n", "close")]

    def __init__(self, hooks: dict[str, str]) -> None:
        super().__init__("Run the changed hooks?", ("y", "Run them, and commit"), ("escape", "Not now"))
        self._hooks = hooks

    def contents(self) -> ComposeResult:
        yield Static(
            "The model changed these. Hooks run with your rights, outside the sandbox.", id="warning"
        )
        with VerticalScroll():
            for path, text in self._hooks.items():
                yield Static(visible_name(path), markup=False, classes="path")
                yield verbatim(text, "text")

    def action_agree(self) -> None:
        self.answer(True)
