"""Reading the hooks that a turn changed, before agreeing to run them."""

import asyncio
from pathlib import Path

from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.text import visible_name
from oxide_tui.ui.screens.dialog import Confirm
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


class HooksScreen(Confirm):
    DEFAULT_CSS = beside(__file__)


async def hooks_dialog(git: GitContext) -> HooksScreen:
    """Each untrusted hook file, whole: all of it runs, and not only what changed."""
    files: list[Widget] = []
    for path in await git.untrusted_hooks():
        text = await asyncio.to_thread(_text_of, git.location.root / path)
        files += Static(visible_name(path), markup=False, classes="path"), verbatim(text, "text")
    if not files:
        raise Refused("No changed hook is waiting for your consent.")
    warning = Static(
        "The model changed these. Hooks run with your rights, outside the sandbox.", id="warning"
    )
    body = warning, VerticalScroll(*files)
    return HooksScreen("Run the changed hooks?", "Run them, and commit", *body, otherwise="Not now")
