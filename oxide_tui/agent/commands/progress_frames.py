"""Drops the old frames of a progress bar, which redraws its line after each carriage return."""

import re

_OVERDRAWN = re.compile(rb"\r[^\r\n]*(?=\r[^\n])")
_LONGEST_FRAME = 4000


class ProgressFrameFilter:
    """Filters out the frames that were drawn over, and holds back one that still may be."""

    def __init__(self) -> None:
        self.held = b""

    def feed(self, data: bytes) -> bytes:
        data = _OVERDRAWN.sub(b"", re.sub(rb"\r\r+", b"\r", self.held + data))
        start = data.find(b"\r", data.rfind(b"\n") + 1)
        if start < 0 or len(data) - start > _LONGEST_FRAME:
            start = len(data)
        self.held = data[start:]
        return data[:start]

    def flush(self) -> bytes:
        held, self.held = self.held, b""
        return held
