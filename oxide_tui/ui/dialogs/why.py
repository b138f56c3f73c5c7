"""Who is behind a line, and what they were asked."""

from textual.content import Content

from oxide_tui.base.text import one_line, visible_name
from oxide_tui.git.types.views import LineOrigin
from oxide_tui.ui.dialogs.base import TextDialog, paragraph
from oxide_tui.ui.widgets.hints import Hint
from oxide_tui.ui.widgets.table import TextTable
from oxide_tui.ui.wording import beginning


def way_to(origin: LineOrigin) -> Hint | None:
    if origin.turn and not origin.caveat:
        return "enter", "Go to the turn"
    return ("enter", "Go to the commit") if origin.commit else None


def why_dialog(path: str, line: int, origin: LineOrigin) -> TextDialog:
    """Return a dialog that answers True when the user wants to go to the line's turn or commit."""
    sign = (
        ("? ", "$warning")
        if origin.uncertain
        else ("◆ ", "$primary")
        if origin.by_ai
        else ("● ", "$secondary")
    )
    return TextDialog(
        f"Why {visible_name(path)}:{line}",
        paragraph(one_line(origin.text[:1000], 200) or "(a blank line)", "code"),
        paragraph(Content.assemble(sign, origin.verdict), "heading"),
        *[paragraph(beginning(origin.prompt, 8, 600), "quote apart")] * bool(origin.prompt),
        TextTable(origin.facts, (10, "$muted"), (0, ""), classes="apart"),
        *[paragraph(origin.caveat, "muted apart")] * bool(origin.caveat),
        agree=way_to(origin),
        otherwise="Close",
    )
