"""Printing: in rich on a terminal, plain in a pipe, and outside text never as markup or control codes."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Literal

from oxide_tui.git.patch import Diff
from oxide_tui.text import visible, visible_name

Span = tuple[str, str]  # text and style
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan", "#": "yellow", "\\": "dim"}


class Output:
    def __init__(self, stream: Literal["stdout", "stderr"]) -> None:
        self._stream = stream
        self._in_a_line = False

    @property
    def is_terminal(self) -> bool:
        stream = getattr(sys, self._stream)
        return stream is not None and bool(stream.isatty())

    def stream(self, text: str, style: str = "") -> None:
        """Text that may end in the middle of a line."""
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

    def table(self, rows: Sequence[Sequence[str]], styles: Sequence[str]) -> None:
        """Columns of plain words; the last one takes what room it needs."""
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
        for *cells, last in rows:
            padded = [f"{cell:<{width}}  " for cell, width in zip(cells, widths, strict=True) if width]
            shown = [style for style, width in zip(styles, [*widths, 1], strict=True) if width]
            self.spans(*zip((*padded, last), shown, strict=True))

    def json(self, data: object) -> None:
        self.line(json.dumps(data, indent=2).replace("\x7f", "\\u007f"))

    def counts(self, diff: Diff) -> None:
        rows = [
            (
                f"  +{file.added}",
                f"-{file.removed}",
                visible_name(file.path) + _remark(file.status, file.note),
            )
            for file in diff.files
        ]
        self.table(rows, ("green", "red", ""))

    def diff(self, diff: Diff) -> None:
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
        stream = getattr(sys, self._stream)
        if stream is None:
            return
        text = "".join(self._styled(visible(text), style) for text, style in spans)
        try:
            stream.write(
                text.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8")
            )
            stream.flush()
        except BrokenPipeError:
            # The reader has gone, as `head` does. A turn or an undo that is under way must still finish.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    def _styled(self, text: str, style: str) -> str:
        if (
            not style
            or not self.is_terminal
            or os.environ.get("NO_COLOR")
            or os.environ.get("TERM") == "dumb"
        ):
            return text
        from rich.style import Style

        return Style.parse(style).render(text)


def _remark(status: str, note: str) -> str:
    remarks = [word for word in ({"added": "new", "deleted": "removed"}.get(status, ""), note) if word]
    return f"  ({', '.join(remarks)})" if remarks else ""


out, errors = Output("stdout"), Output("stderr")
