"""Reading the git hooks, before agreeing to run them outside the sandbox."""

import asyncio
from pathlib import Path

from textual.widget import Widget

from oxide_tui.base.text import visible_name
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.ui.dialogs.base import TextDialog, paragraph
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


async def hooks_dialog(git: GitContext) -> TextDialog:
    """Return a dialog with the whole of each changed hook, or else of every hook, since all of it runs."""
    files: list[Widget] = []
    changed = await git.untrusted_hooks()
    for path in changed or await git.hook_files():
        text = await asyncio.to_thread(_text_of, git.location.root / path)
        files += paragraph(visible_name(path), "heading"), verbatim(text, "code")
    if not files:
        raise Refused("There is no hook here, so none is waiting for your consent.")
    rights = "From now on, hooks and any code of the model's that they call run outside the sandbox."
    warning = paragraph("The model changed these. " * bool(changed) + rights, "warning")
    title = "Run the changed hooks?" if changed else "Run hooks outside the sandbox?"
    return TextDialog(title, warning, *files, agree=("y", "Run them, and commit"), otherwise="Not now")
