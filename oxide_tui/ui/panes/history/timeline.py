"""The history's rows, drawn as a line of marks."""

from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.message import Message
from textual.strip import Strip

from oxide_tui.git.views import Row
from oxide_tui.text import age, one_line
from oxide_tui.ui.panes.diff.cells import cut_end, notice, spread, wrap
from oxide_tui.ui.panes.diff.rows import RowView

# Each kind has a shape and a word, so that none is told by colour alone.
_KINDS = {
    "ai": ("◆", "AI"),
    "turn": ("◇", "AI"),
    "user": ("●", ""),
    "changes": ("○", "you"),
    "dirty": ("◐", "you, saved"),
    "revert": ("↩", "revert"),
    "undone": ("×", "AI"),
}
LEGEND = Content.assemble(
    ("◆", "$primary"), (" AI  ", "$muted"), ("●", "$secondary"), (" person  ", "$muted"),
    ("◐", "$secondary"), (" dirty commit", "$muted"),
)  # fmt: skip
_ONE_LINE_FROM = 100
_MOST_SUBJECT_LINES = 3
_STATE_WIDTH = len("uncommitted")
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
        self._wrapped_for = 0

    def show(self, rows: tuple[Row, ...], more: bool, cursor: int) -> None:
        """Rows that arrive above a scrolled view do not move it."""
        line = self.scroll_offset.y
        top = self.row_at(line)
        key, offset = (self.rows[top].key, line - self.tops[top]) if line and self.rows else ("", 0)
        self.rows, self.more, self.cursor = rows, more, cursor
        self._lay_out()
        if (index := next((at for at, row in enumerate(rows) if row.key == key), None)) is not None:
            self.scroll_to_line(self.tops[index] + offset)

    def on_resize(self) -> None:
        self._lay_out()
        self.reveal_cursor()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.more and self.row_at(int(new_value) + self.size.height) > len(self.rows) - _NEAR_END:
            self.post_message(self.NearEnd())

    def _lay_out(self) -> None:
        if self._wrapped_for != self.columns:
            self._wrapped_for, self._subjects = self.columns, {}
        heights = (1 if self._is_wide else len(self._subject(row)) + 2 for row in self.rows)
        self.set_tops([0, *accumulate(heights)])

    @property
    def _is_wide(self) -> bool:
        return self._wrapped_for >= _ONE_LINE_FROM

    def _subject(self, row: Row) -> list[str]:
        if row.subject not in self._subjects:
            text = one_line(row.subject[:1000], 300) or "(no subject)"
            self._subjects[row.subject] = wrap(text, max(8, self._wrapped_for - 4), _MOST_SUBJECT_LINES)
        return self._subjects[row.subject]

    def render_line(self, y: int) -> Strip:
        if not self.rows:
            return self.finish(notice(*self.empty, y, self.size, self.palette))
        return super().render_line(y)

    def paint(self, index: int) -> list[Strip]:
        palette, row, width = self.palette, self.rows[index], self._wrapped_for
        current, undone = index == self.cursor, row.kind == "undone"
        paper = (palette.band if self.has_focus else palette.quiet_band) if current else palette.plain
        edge = Segment("▌" if current else " ", palette.accent if self.has_focus else palette.faint)
        shape, who = _KINDS[row.kind]
        tint = palette.faint if undone else palette.accent if who == "AI" else palette.second
        mark = Segment(f"{shape} ", tint)
        ink = palette.faint + Style(strike=True) if undone else palette.plain
        state, who = self._state(row), one_line(who or row.author, 40)
        facts = [(row.commit or "")[:7], age(row.time) if row.time else ""]
        quiet = palette.faint if undone else palette.muted
        if self._is_wide:
            columns = f"  {set_cell_size(cut_end(who, 16), 16)} {facts[0]:7} {facts[1]:>4}  "
            right = [Segment(columns, quiet), Segment(state.text.rjust(_STATE_WIDTH) + " ", state.style)]
            subject = cut_end(" ".join(self._subject(row)), width - Segment.get_line_length(right) - 3)
            return [spread([edge, mark, Segment(subject, ink)], right, width, paper)]
        rail = Segment("│ " if index + 1 < len(self.rows) or self.more else "  ", palette.rule)
        lines = [
            spread([edge, rail if number else mark, Segment(text, ink)], (), width, paper)
            for number, text in enumerate(self._subject(row))
        ]
        byline = Segment(_byline(who, *facts, room=width - 5 - state.cell_length), quiet)
        lines.append(spread([edge, rail, byline], [state, Segment(" ")], width, paper))
        return [*lines, Strip([Segment(" "), rail])]

    def _state(self, row: Row) -> Segment:
        palette = self.palette
        if row.running:
            return Segment("running…", palette.accent)
        if row.kind == "undone":
            return Segment("undone", palette.faint)
        if not row.commit:
            return Segment("uncommitted", palette.warning)
        return Segment("↑ pushed", palette.muted) if row.pushed else Segment("local", palette.sign["+"])


def _byline(who: str, commit: str, when: str, room: int) -> str:
    """Who, which commit and when. The commit gives way first, and then the end of the name."""
    whole = " · ".join(filter(None, (who, when, commit)))
    if cell_len(whole) <= room:
        return whole
    return " · ".join(filter(None, (cut_end(who, room - len(when) - 3), when)))
