"""Printing: in rich on a terminal, plain in a pipe, and outside text never as markup or control codes."""

import errno
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from oxide_tui.base.text import one_line, visible, visible_name
from oxide_tui.errors import OxideError

if TYPE_CHECKING:
    from oxide_tui.git.types.patch import Diff

Span = tuple[str, str]  # text and style
_NARROWEST_COLUMN = 24
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan", "#": "yellow", "\\": "dim"}


class OutputStream:
    def __init__(self, stream: Literal["stdout", "stderr"]) -> None:
        self._stream = stream
        self._in_a_line = False
        self._held: list[str] | None = None

    @contextmanager
    def held_back(self) -> Iterator[list[str]]:
        """Collect what would be written, with its styles. `emit` writes it."""
        self._held = []
        try:
            yield self._held
        finally:
            self._held = None

    @property
    def is_terminal(self) -> bool:
        stream = getattr(sys, self._stream)
        return stream is not None and bool(stream.isatty())

    def stream(self, text: str, style: str = "") -> None:
        """Write text that may end in the middle of a line."""
        if text:
            self._write([(text, style)])
            self._in_a_line = not text.endswith("\n")

    def end_line(self) -> None:
        if self._in_a_line:
            self.stream("\n")

    def line(self, text: str = "", style: str = "") -> None:
        self.spans((text, style))

    def spans(self, *spans: Span) -> None:
        self.end_line()
        self._write([*spans, ("\n", "")])

    def lines(self, spans: Sequence[Span]) -> None:
        """Write many lines at once. The spans hold their own line ends."""
        self.end_line()
        self._write(spans if self.is_terminal else [("".join(text for text, _ in spans), "")])

    def flush(self) -> None:
        self._write([])

    def table(
        self, rows: Sequence[Sequence[str | Span]], styles: Sequence[str], *, crop: bool = False
    ) -> None:
        """Write a table, without its empty columns.

        On a terminal the last column is wrapped to fit, or with `crop` cut.
        """
        styled = [
            [
                (cell, style) if isinstance(cell, str) else cell
                for cell, style in zip(row, styles, strict=True)
            ]
            for row in rows
        ]
        widths = [max(len(text) for text, _ in column) for column in zip(*styled, strict=True)][:-1]
        indent = sum(width + 2 for width in widths if width)
        for *cells, (last, style) in styled:
            padded = [(f"{c[0]:<{width}}  ", c[1]) for c, width in zip(cells, widths, strict=True) if width]
            self.spans(*padded, (f"\n{'':{indent}}".join(self._fitted(last, indent, crop)), style))

    def _fitted(self, text: str, indent: int, crop: bool) -> list[str]:
        if not self.is_terminal:
            return text.split("\n")
        room = max(shutil.get_terminal_size().columns - indent, _NARROWEST_COLUMN)
        if crop:
            return [one_line(text, room)]
        wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
        return [part for line in text.split("\n") for part in wrapper.wrap(line) or [""]]

    def json(self, data: object) -> None:
        self.line(json.dumps(data, indent=2).replace("\x7f", "\\u007f"))

    def counts(self, diff: "Diff", *, added: str = "new") -> None:
        """List a diff's files with their counts of lines. `added` is what to call a file that it makes."""
        rows = []
        for file in diff.files:
            # "+0 -0" would say that nothing changed in a file whose lines were not compared.
            is_counted = file.added or file.removed or not file.note
            counts = (f"  +{file.added}", f"-{file.removed}") if is_counted else ("  *", "")
            status = {"added": added, "deleted": "removed"}.get(file.status, "")
            rows.append((*counts, visible_name(file.path) + _remark(status, file.note)))
        self.table(rows, ("green", "red", ""))

    def diff(self, diff: "Diff") -> None:
        lines = diff.text().split("\n")[:-1]
        headers = ("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")
        self.end_line()
        self._write(
            (f"{line}\n", "bold" if line.startswith(headers) else _LINE_STYLES.get(line[:1], ""))
            for line in lines
        )
        if diff.note:
            self.line(diff.note, "yellow")

    def _write(self, spans: Iterable[Span]) -> None:
        text = "".join(self._styled(visible(text), style) for text, style in spans)
        if self._held is None:
            self.emit(text)
        else:
            self._held.append(text)

    def emit(self, text: str) -> None:
        """Write text that is safe and styled already."""
        stream = getattr(sys, self._stream)
        if stream is None:
            return
        encoding = stream.encoding or "utf-8"
        try:
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            # Where the reader has gone, as `head` does, a turn or an undo that is under way still finishes.
            if self._stream == "stdout" and error.errno not in (errno.EPIPE, errno.EIO):
                raise OxideError(f"Cannot write the output: {error.strerror}. Send it elsewhere.") from error

    def _styled(self, text: str, style: str) -> str:
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        if plain or not (style and self.is_terminal):
            return text
        from rich.style import Style

        return Style.parse(style).render(text)


def fields(record: object, names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names.split()}


def _remark(status: str, note: str) -> str:
    remarks = [word for word in (status, note[:1].lower() + note[1:]) if word]
    return f"  ({'; '.join(remarks)})" if remarks else ""


out, errors = OutputStream("stdout"), OutputStream("stderr")
