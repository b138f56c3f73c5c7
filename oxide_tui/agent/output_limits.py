"""Limits on how much of a file or of a command's output a model is shown at once."""

import re
from collections.abc import Iterable
from itertools import islice

MAX_LINES = 2000
MAX_BYTES = 50_000
MAX_LINE_LENGTH = 2000
MAX_FILE_BYTES = 20_000_000
CUT_NOTICE = re.compile(r"\[line cut: [\d,]+ more characters\]")


def cut_line(line: str) -> str:
    extra = len(line) - MAX_LINE_LENGTH
    return line if extra <= 0 else f"{line[:MAX_LINE_LENGTH]}… [line cut: {extra:,} more characters]"


def lines_that_fit(lines: Iterable[str], max_lines: int = MAX_LINES, max_bytes: int = MAX_BYTES) -> list[str]:
    """The first lines that fit both limits."""
    kept = []
    for line in islice(lines, max_lines):
        max_bytes -= len(line.encode(errors="replace")) + 1
        if max_bytes < 0:
            break
        kept.append(line)
    return kept
