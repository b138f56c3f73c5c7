"""The keys and commands, from the table of actions."""

from collections.abc import Sequence

from textual.widget import Widget

from oxide_tui.ui.actions import SCOPES, key_label
from oxide_tui.ui.dialogs.base import TextDialog, paragraph
from oxide_tui.ui.keys import PREFIX
from oxide_tui.ui.reference import ReferenceRow, sections
from oxide_tui.ui.widgets.table import TextTable

_WIDTH, _KEYS_WIDTH, _COMMAND_WIDTH = 118, 24, 27
_COMMANDS_BESIDE_FROM = 100


def help_dialog(scope: str, window_width: int, *, watching: bool = False) -> TextDialog:
    """Return the help, with the keys of the pane or screen `scope` first."""
    prefix, first = key_label(PREFIX), "" if scope == "chat" else SCOPES[scope].title
    advice = f"“{prefix} u” means {prefix}, and then u. The `keys` setting changes any key."
    body: list[Widget] = [paragraph(advice, "muted")]
    for title, rows in sorted(sections(watching=watching).items(), key=lambda section: section[0] != first):
        body += paragraph(title, "heading"), _table(rows, is_wide=window_width >= _COMMANDS_BESIDE_FROM)
    return TextDialog("Help", *body, width=_WIDTH)


def _table(rows: Sequence[ReferenceRow], *, is_wide: bool) -> TextTable:
    def keys(row: ReferenceRow) -> str:
        return line if len(line := ", ".join(row.keys)) <= _KEYS_WIDTH - 2 else "\n".join(row.keys)

    columns = (_KEYS_WIDTH, "$primary"), (0, "")
    if is_wide:
        return TextTable(
            ((keys(r), r.meaning, r.command) for r in rows), *columns, (_COMMAND_WIDTH, "$muted")
        )
    return TextTable(((keys(row), f"{row.meaning} ({row.command})") for row in rows), *columns)
