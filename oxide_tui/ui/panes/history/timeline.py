"""The history's rows, one line each."""

from dataclasses import dataclass
from pathlib import PurePath

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.message import Message
from textual.strip import Strip

from oxide_tui.base.text import age, one_line
from oxide_tui.git.types.views import HistoryRow
from oxide_tui.ui.panes.history.log import PAGE
from oxide_tui.ui.widgets.cells import cut_end
from oxide_tui.ui.widgets.rows import RowView

# Each kind has its own shape, so that none is told by colour alone.
_KINDS = {
    "ai": ("◆", "AI"),
    "turn": ("◇", "AI"),
    "user": ("●", ""),
    "changes": ("○", "you"),
    "edits": ("○", "you"),
    "dirty": ("◐", "you"),
    "revert": ("↩", "revert"),
    "undone": ("×", "AI"),
}
LEGEND = Content.assemble(
    ("◆ ◇", "$primary"), (" AI  ", "$muted"), ("● ○", "$secondary"), (" person  ", "$muted"),
    ("◐", "$secondary"), (" saved for you  ", "$muted"), ("↑", "$success"), (" not pushed", "$muted"),
)  # fmt: skip
_NAMES_FROM, _FULL_NAMES_FROM = 60, 110  # widths
_ID_WIDTH = 7
_NEAR_END = 20


class HistoryList(RowView):
    @dataclass
    class NearEnd(Message):
        """The last rows are in view, or about to be."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: tuple[HistoryRow, ...] = ()
        self.more = False

    def show(self, rows: tuple[HistoryRow, ...], more: bool, cursor: int) -> None:
        """Show these rows. New ones that arrive above a scrolled view do not move it."""
        line = self.scroll_offset.y
        key = self.rows[self.row_at(line)].key if line and self.rows else ""
        self.rows, self.more, self.cursor = rows, more, cursor
        self.set_row_count(len(rows))
        if (index := next((at for at, row in enumerate(rows) if row.key == key), None)) is not None:
            self.scroll_to_line(index)
        self._ask_for_more()

    def on_resize(self) -> None:
        self.reveal_cursor()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._ask_for_more()

    @property
    def is_near_top(self) -> bool:
        """Whether one page holds the cursor and all that is in view."""
        return max(self.cursor, self._last_in_view) < PAGE - _NEAR_END

    @property
    def _last_in_view(self) -> int:
        return self.row_at(self.scroll_offset.y + self.size.height)

    @property
    def wants_more(self) -> bool:
        return self.more and self._last_in_view > len(self.rows) - _NEAR_END

    def _ask_for_more(self) -> None:
        if self.wants_more:
            self.post_message(self.NearEnd())

    def paint(self, index: int) -> list[Strip]:
        palette, row = self.palette, self.rows[index]
        undone = row.kind == "undone"
        tint = palette.faint if undone else palette.accent if _who(row) == "AI" else palette.second
        name = (row.commit or "".join(row.turns[-1:]))[:_ID_WIDTH]
        left = [Segment(f"{_KINDS[row.kind][0]} ", tint), Segment(f"{name:{_ID_WIDTH}} ", palette.muted)]
        right = self._facts(row)
        room = self.columns - 1 - Segment.get_line_length([*left, *right])
        subject = cut_end(one_line(row.subject[:1000], 300) or "(no subject)", room)
        ink = palette.faint + Style(strike=True) if undone else palette.plain
        return [self.line(index, [*left, Segment(subject, ink)], right)]

    def _facts(self, row: HistoryRow) -> list[Segment]:
        """Return what follows the subject: the state of what has no commit, or else who, when and where."""
        palette, width = self.palette, self.columns
        if row.worktree:
            return [Segment(f" in worktree {one_line(PurePath(row.worktree).name, 16)} ", palette.second)]
        if row.running:
            return [Segment(" running… ", palette.accent)]
        if row.kind == "undone":
            return [Segment(" undone ", palette.faint)]
        doubt = [Segment(" partly yours? ", palette.warning)] * row.uncertain
        if row.held_in:
            return [*doubt, Segment(f" in {row.held_in[:_ID_WIDTH]} ", palette.muted)]
        if not (row.commit or row.is_past or row.kind == "edits"):
            return doubt or [Segment(" uncommitted ", palette.warning)]
        who = _name(_who(row) or one_line(row.author, 40), 18 if width >= _FULL_NAMES_FROM else 7)
        facts = f" {who if width >= _NAMES_FROM else ''} {age(row.time):>3} "
        unpushed = Segment("↑" if row.commit and not row.pushed else " ", palette.sign["+"])
        return [*doubt, Segment(facts, palette.muted), unpushed]


def _who(row: HistoryRow) -> str:
    return _KINDS[row.kind][1] if row.step == "turn" else row.step


def _name(name: str, width: int) -> str:
    return name if cell_len(name) <= width else cut_end(name.partition(" ")[0], width)
