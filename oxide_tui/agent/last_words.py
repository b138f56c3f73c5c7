"""Quotes another program's own words in an error message."""

import asyncio

from oxide_tui.base.text import one_line
from oxide_tui.secrets.secret_patterns import without_keys

_KEPT_BYTES = 4000
_QUOTED_CHARACTERS = 400


def quoted(text: str, limit: int) -> str:
    """Shorten a program's own words to one line, with any key masked."""
    return one_line(without_keys(text, shortest=8), limit)


class LastWords:
    """Keeps the end of what a child process prints, to explain its failure."""

    def __init__(self, stderr: asyncio.StreamReader) -> None:
        self._kept = b""
        self.reading = asyncio.create_task(self.read(stderr))

    def add(self, data: bytes) -> None:
        self._kept = (self._kept + data)[-_KEPT_BYTES:]

    async def read(self, stream: asyncio.StreamReader) -> None:
        while data := await stream.read(65536):
            self.add(data)

    def __str__(self) -> str:
        """Return a sentence to append to a message, or nothing if the program printed nothing."""
        words = quoted(self._kept.decode(errors="replace"), _KEPT_BYTES)[-_QUOTED_CHARACTERS:]
        return f" Its last words: “{words}”." if words else ""
