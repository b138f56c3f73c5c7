"""The history's rows, drawn as a line of marks."""

from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.message import Message
from textual.strip import Strip

from oxide_tui.git.types.views import Row
from oxide_tui.text import age, one_line
from oxide_tui.ui.panes.history.log import PAGE
from oxide_tui.ui.widgets.cells import cut_end, notice, spread, wrap
from oxide_tui.ui.widgets.rows import RowView

# Each kind has a shape and a word, so that none is told by colour alone.
_KINDS = {
    "ai": ("◆", "AI"),
    "turn": ("◇", "AI"),
    "user": ("●", ""),
    "changes": ("○", "you"),
    "dirty": ("◐", "dirty"),
    "revert": ("↩", "revert"),
    "undone": ("×", "AI"),
}
LEGEND = Content.assemble(
    ("◆", "$primary"), (" AI  ", "$muted"), ("●", "$secondary"), (" person  ", "$muted"),
    ("◐", "$secondary"), (" dirty commit", "$muted"),
)  # fmt: skip
_COLUMNS_FROM, _COMMIT_FROM, _FULL_NAMES_FROM = 56, 76, 110  # widths
_MOST_SUBJECT_LINES = 3
_WHEN_AND_STATE = len("11mo ↑ pushed")
_NEAR_END = 20


class Timeline(RowView):
    @dataclass
    class NearEnd(Message):
        """The last rows are in view, or about to be."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: tuple[Row, ...] = ()
        self.more = False
        self.empty = ("", "")
        self._subjects: dict[str, list[str]] = {}
        self._width = 0

    def show(self, rows: tuple[Row, ...], more: bool, cursor: int) -> None:
        """Rows that arrive above a scrolled view do not move it."""
        line = self.scroll_offset.y
        top = self.row_at(line)
        key, offset = (self.rows[top].key, line - self.tops[top]) if line and self.rows else ("", 0)
        self.rows, self.more, self.cursor = rows, more, cursor
        self._lay_out()
        if (index := next((at for at, row in enumerate(rows) if row.key == key), None)) is not None:
            self.scroll_to_line(self.tops[index] + offset)
        self._ask_for_more()

    def on_resize(self) -> None:
        self._lay_out()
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

    def _ask_for_more(self) -> None:
        if self.more and self._last_in_view > len(self.rows) - _NEAR_END:
            self.post_message(self.NearEnd())

    def _lay_out(self) -> None:
        if self._width != self.columns:
            self._width, self._subjects = self.columns, {}
        # A narrow pane puts the facts under the subject, and a gap under those.
        extra = 0 if self._facts_width else 2
        self.set_tops([0, *accumulate(len(self._subject(row)) + extra for row in self.rows)])

    @property
    def _name_width(self) -> int:
        return 18 if self._width >= _FULL_NAMES_FROM else 7

    @property
    def _facts_width(self) -> int:
        """That of the columns beside the subject; none in a narrow pane."""
        if self._width < _COLUMNS_FROM:
            return 0
        return self._name_width + 8 * (self._width >= _COMMIT_FROM) + _WHEN_AND_STATE + 3

    def _subject(self, row: Row) -> list[str]:
        if row.subject not in self._subjects:
            text, width = one_line(row.subject[:1000], 300) or "(no subject)", self._width - self._facts_width
            self._subjects[row.subject] = wrap(text, width - 5 if self._width else 80, _MOST_SUBJECT_LINES)
        return self._subjects[row.subject]

    def render_line(self, y: int) -> Strip:
        if not self.rows:
            return self.finish(notice(*self.empty, y, self.size, self.palette))
        return super().render_line(y)

    def paint(self, index: int) -> list[Strip]:
        palette, row, width = self.palette, self.rows[index], self._width
        current, undone = index == self.cursor, row.kind == "undone"
        paper = (palette.band if self.has_focus else palette.quiet_band) if current else palette.plain
        edge = Segment("▌" if current else " ", palette.accent if self.has_focus else palette.faint)
        shape, who = _KINDS[row.kind][0], _who(row)
        tint = palette.faint if undone else palette.accent if who == "AI" else palette.second
        ink = palette.faint + Style(strike=True) if undone else palette.plain
        rail = Segment("│ " if index + 1 < len(self.rows) or self.more else "  ", palette.rule)
        first, *rest = self._subject(row)
        state = self._state(row)
        facts = Segment(self._facts(row, state.cell_length), palette.faint if undone else palette.muted)
        beside = [facts, state, Segment(" ")] if self._facts_width else []
        lines = [spread([edge, Segment(f"{shape} ", tint), Segment(first, ink)], beside, width, paper)]
        lines += [spread([edge, rail, Segment(text, ink)], (), width, paper) for text in rest]
        if beside:
            return lines
        under = spread([edge, rail, facts], [state, Segment(" ")], width, paper)
        return [*lines, under, Strip([Segment(" "), rail])]

    def _facts(self, row: Row, state_width: int) -> str:
        """Who, which commit and when. The commit gives way first, and then the end of the name."""
        who = _who(row) or one_line(row.author, 40)
        commit, when = (row.commit or "")[:7], age(row.time) if row.time else ""
        if self._facts_width:
            columns = [set_cell_size(_name(who, self._name_width), self._name_width)]
            columns += [commit] * (self._width >= _COMMIT_FROM) + [when.rjust(4)] if commit else []
            return set_cell_size(" ".join(columns), self._facts_width - 1 - state_width)
        room = self._width - 5 - state_width
        whole = " · ".join(filter(None, (who, when, commit)))
        short = " · ".join(filter(None, (_name(who, room - len(when) - 3), when)))
        return whole if cell_len(whole) <= room else short

    def _state(self, row: Row) -> Segment:
        palette = self.palette
        if row.running:
            return Segment("running…", palette.accent)
        if row.kind == "undone":
            return Segment("undone", palette.faint)
        if not row.commit:
            return Segment("uncommitted", palette.warning)
        return Segment("↑ pushed", palette.muted) if row.pushed else Segment("local", palette.sign["+"])


def _who(row: Row) -> str:
    return _KINDS[row.kind][1] if row.step == "turn" else row.step


def _name(name: str, width: int) -> str:
    return name if cell_len(name) <= width else cut_end(name.partition(" ")[0], width)
