"""The syntax colours of one diff, worked out for the lines in view."""

import asyncio
import time
from collections.abc import Callable

from textual.widget import Widget

from oxide_tui.git.types.patch import Diff
from oxide_tui.ui.panes.diff import syntax
from oxide_tui.ui.panes.diff.sheet import DiffRow, shown
from oxide_tui.ui.working import attempt

_Chunk = tuple[int, int, int, str]  # file, hunk, first line, and the sign of the side
_CHUNK_LINES = 40
_MOST_REMEMBERED = 300
_MOST_WAITING = 24
_MOST_AT_ONCE = 2500  # characters
_FRAME_SECONDS, _SPARE_SECONDS = 0.1, 0.012


class DiffHighlighter:
    """Caches a diff's syntax colours.

    A little is lexed at once, so text does not flash; a thread does the rest.
    """

    def __init__(self, diff: Diff) -> None:
        self._diff = diff
        self._done: dict[_Chunk, dict[int, list[syntax.Token]]] = {}
        self._waiting: list[_Chunk] = []
        self._catching_up = False
        self._frame_began = self._spent = 0.0

    def of(self, row: DiffRow, line: int, sign: str) -> list[syntax.Token]:
        """Return a line's coloured spans, or none if they have to wait for `catch_up`."""
        chunk = (row.file, row.hunk, line - line % _CHUNK_LINES, "-" if sign == "-" else "+")
        if chunk not in self._done and chunk not in self._waiting:
            if len(self._done) > _MOST_REMEMBERED:
                self._done.clear()
            if not self._lex_at_once(chunk):
                self._waiting.append(chunk)
        return self._done.get(chunk, {}).get(line, [])

    def catch_up(self, widget: Widget, repaint: Callable[[], None]) -> None:
        async def work() -> None:
            chunks = self._waiting[-_MOST_WAITING:]
            await syntax.load(self._diff.files[file].path for file, *_ in chunks)
            self._done.update(await asyncio.to_thread(lambda: {each: self._lex(each) for each in chunks}))
            # Drawing asks again for those that are still in view.
            self._waiting.clear()
            self._catching_up = False
            repaint()

        if self._waiting and not self._catching_up:
            self._catching_up = True
            attempt(widget, work())

    def _lex_at_once(self, chunk: _Chunk) -> bool:
        began = time.monotonic()
        if began - self._frame_began > _FRAME_SECONDS:
            self._frame_began, self._spent = began, 0.0
        if self._spent > _SPARE_SECONDS or not syntax.is_loaded(self._diff.files[chunk[0]].path):
            return False
        if sum(map(len, self._lines(chunk).values())) > _MOST_AT_ONCE:
            return False
        self._done[chunk] = self._lex(chunk)
        self._spent += time.monotonic() - began
        return True

    def _lines(self, chunk: _Chunk) -> dict[int, str]:
        file, hunk, first, side = chunk
        lines = self._diff.files[file].hunks[hunk].lines[first : first + _CHUNK_LINES]
        return {index: shown(line) for index, line in enumerate(lines, first) if line[:1] in (" ", side)}

    def _lex(self, chunk: _Chunk) -> dict[int, list[syntax.Token]]:
        number, hunk, first, _ = chunk
        file, lines = self._diff.files[number], self._lines(chunk)
        from_top = not first and file.hunks[hunk].new_start <= 1
        return dict(
            zip(lines, syntax.tokens(file.path, list(lines.values()), from_top=from_top), strict=True)
        )
