"""Fitting text into a number of terminal cells."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip

from oxide_tui.ui.widgets.palette import ThemeStyles

_LAST_JOINT = re.compile(r".*[(\[{,./=](?=[^)\]}=])")


def fold(text: str, width: int, hang: int = 0) -> list[int]:
    """Return where each wrapped line of `text` starts. Lines after the first are `hang` cells shorter."""
    starts, start, room = [0], 0, max(width, 2)
    while (stop := start + _fitting(text, start, room)) < len(text):
        middle = (start + stop) // 2
        space = text.rfind(" ", middle, stop + 1)
        if space >= 0:
            start = space + 1
        else:
            start = joint.end() if (joint := _LAST_JOINT.match(text, middle, stop + 1)) else stop
        if start == len(text):
            break
        starts.append(start)
        room = max(width - hang, 2)
    return starts


def _fitting(text: str, start: int, room: int) -> int:
    # One more than can fit, since that one may be an accent on the last.
    if text[start : start + room + 1].isascii():
        return room
    rest = text[start : start + 2 * room]
    return max(1, len(rest if cell_len(rest) <= room else chop_cells(rest, room)[0]))


def wrap(text: str, width: int, most: int | None = None) -> list[str]:
    """The lines of wrapped prose. Past `most` lines, the last ends in an ellipsis."""
    starts = fold(text, width)[:most]
    lines = [text[start:stop].rstrip() for start, stop in pairwise([*starts, len(text)])]
    return [*lines[:-1], cut_end(lines[-1], width)]


def cut_end(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    return chop_cells(text, width - 1)[0].rstrip() + "…" if width > 2 else ""


def cut_start(text: str, width: int) -> str:
    """Shorten `text` from its start, since the end is the telling part of a path."""
    return cut_end(text[::-1], width)[::-1]


def filled(line: Iterable[Segment], width: int, paper: Style) -> Strip:
    """Return a line that is cut or padded to `width`, on the background of `paper`."""
    return Strip(Segment.apply_style(Segment.adjust_line_length(list(line), width), paper), width)


def spread(left: Sequence[Segment], right: Sequence[Segment], width: int, paper: Style) -> Strip:
    """One line, with `left` and `right` at its two ends."""
    room = max(0, width - Segment.get_line_length(list(right)))
    line = [*Segment.adjust_line_length(list(left), room), *right]
    return Strip(Segment.apply_style(line, paper))


def notice(title: str, detail: str, y: int, size: Size, palette: ThemeStyles) -> Strip:
    """Line `y` of a message in the middle of an empty pane."""
    width = min(size.width - 4, 44)
    lines = [(line, palette.plain) for line in wrap(title, width)]
    lines += [(line, palette.muted) for part in ("", *detail.split("\n")) for line in wrap(part, width)]
    y -= max(0, (size.height - len(lines)) * 2 // 5)
    text, style = lines[y] if 0 <= y < len(lines) else ("", palette.plain)
    return Strip([Segment(" " * ((size.width - cell_len(text)) // 2) + text, style)])
