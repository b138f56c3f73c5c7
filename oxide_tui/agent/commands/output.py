"""A command's output, kept within the size that a model is shown."""

import asyncio
import codecs
from collections.abc import Callable

from oxide_tui.agent.commands.progress_frames import ProgressFrameFilter
from oxide_tui.agent.output_limits import MAX_BYTES, MAX_LINES, cut_line, lines_that_fit
from oxide_tui.base.text import without_escapes

# The end of a long output says more than its start: that is where the errors are.
_HEAD_BYTES, _HEAD_LINES = MAX_BYTES // 5, MAX_LINES // 5
_SECONDS_PER_FRAME = 0.5


def _lines(data: bytes | bytearray) -> list[str]:
    """The lines as a terminal would leave them: no colours, and a progress bar in its last state."""
    text = without_escapes(data.decode(errors="replace")).removesuffix("\n")
    return [cut_line(line.rstrip("\r").rpartition("\r")[2]) for line in text.split("\n")]


class CommandOutput(asyncio.Protocol):
    """Collects a command's output. It passes the start to `show` as it comes, and keeps the start and end."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._start = bytearray()
        self._end = bytearray()
        self._size = 0
        self._frames = ProgressFrameFilter()
        self._next_frame: asyncio.TimerHandle | None = None
        self.drained = asyncio.Event()

    def connection_lost(self, exc: Exception | None) -> None:
        self._keep(self._frames.flush())
        self.drained.set()

    def data_received(self, data: bytes) -> None:
        self._keep(self._frames.feed(data))
        if self._frames.held and not self._next_frame:
            self._next_frame = asyncio.get_running_loop().call_later(_SECONDS_PER_FRAME, self._show_frame)

    def _show_frame(self) -> None:
        self._next_frame = None
        if self._frames.held and self._size <= MAX_BYTES:
            self._show(without_escapes(self._frames.held.decode(errors="replace")))

    def _keep(self, data: bytes) -> None:
        if shown := data[: MAX_BYTES - len(self._start)]:
            self._start += shown
            self._show(without_escapes(self._decoder.decode(shown)))
        if self._size <= MAX_BYTES < self._size + len(data):
            self._show("\n… the end of the output follows when the command stops\n")
        self._size += len(data)
        self._end += data
        del self._end[:-MAX_BYTES]

    @property
    def is_cut(self) -> bool:
        return self._size > MAX_BYTES or self._start.count(b"\n") > MAX_LINES

    def pop_text(self) -> str:
        """Return the text so far, and clear it."""
        text = self.text()
        self._start, self._end, self._size = bytearray(), bytearray(), 0
        return text

    def text(self) -> str:
        if not self.is_cut:
            return "\n".join(_lines(self._start + self._frames.held))
        head = lines_that_fit(_lines(self._start), _HEAD_LINES, _HEAD_BYTES)
        tail = lines_that_fit(
            reversed(_lines(self._end + self._frames.held)), MAX_LINES - _HEAD_LINES, MAX_BYTES - _HEAD_BYTES
        )
        gap = f"[… the middle of {self._size:,} bytes is left out; filter the output to see it …]"
        return "\n".join([*head, gap, *reversed(tail)])
