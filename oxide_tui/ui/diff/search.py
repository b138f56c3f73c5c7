"""Finding text in a diff."""

import asyncio
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from oxide_tui.ui.diff.sheet import PART, DiffLayout
from oxide_tui.ui.diff.view import DiffView, work_briefly


class DiffSearch:
    def __init__(self, view: DiffView) -> None:
        self.text = ""
        self._view = view
        self._origin = 0
        self._rows: list[int] = []
        self._searched: tuple[DiffLayout, int, str] | None = None  # a sheet grows while it is laid out

    def begin(self) -> None:
        self._origin = self._view.cursor

    def look_for(self, text: str) -> None:
        self.text = text
        self._view.search = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._view.repaint()

    async def go(self, direction: int) -> str:
        """Go to the next or previous match, and return its position in words.

        With a `direction` of 0, go to the first match from where the search began.
        """
        view = self._view
        while view.search and self._searched != (wanted := (view.sheet, len(view.sheet), self.text)):
            found: list[int] = []
            steps = _matches(view.sheet, view.search, found)
            while not work_briefly(steps):
                await asyncio.sleep(0.001)
            self._rows, self._searched = found, wanted
        if not (view.search and self._rows):
            return "no match" if view.search else ""
        if direction > 0:
            position = bisect_right(self._rows, view.cursor)
        else:
            position = bisect_left(self._rows, view.cursor if direction else self._origin) + direction
        position %= len(self._rows)
        view.move(self._rows[position])
        if not view.wrap and (row := view.row):
            matches = (view.search.search(view.sheet.code(row, line)) for line in row.lines)
            end = next((match.end() for match in matches if match), 0)
            view.pan(end - view.sheet.code_width * 3 // 4 - view.left_column)
        return f"{position + 1:,} of {len(self._rows):,}"


def _matches(sheet: DiffLayout, pattern: re.Pattern[str], found: list[int]) -> Iterator[None]:
    """Add each row that matches to `found`, a row at each step."""
    for index in range(len(sheet)):
        row = sheet[index]
        start = 1 + row.part * PART
        for line in row.lines:
            # A match may begin in this part of a long line and end in the next.
            match = pattern.search(sheet.hunk(row).lines[line], start, start + PART + len(pattern.pattern))
            if match and match.start() < start + PART:
                found.append(index)
                break
        yield
