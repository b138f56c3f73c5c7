"""Finding the model's text in a file, whatever the file's line ends, and the nearest text on a miss."""

import re
from bisect import bisect_left
from collections import Counter
from difflib import get_close_matches

from oxide_tui.agent.tools.textfile import split_lines, unix, usual_line_end, with_line_ends_of

_COMPARED_LINES = 20_000
_COMPARED_LENGTH = 200


def occurrences(text: str, wanted: str) -> list[int]:
    """Where `wanted` starts in `text`, with no overlaps."""
    starts = []
    start = text.find(wanted)
    while start >= 0:
        starts.append(start)
        start = text.find(wanted, start + len(wanted))
    return starts


def replace(text: str, starts: list[int], length: int, new: str) -> str:
    """`text` with `new` in place of each span. The spans are measured in `unix(text)`."""
    dropped = [match.start() - index for index, match in enumerate(re.finditer("\r\n", text))]
    usual = usual_line_end(text)
    pieces, done = [], 0
    for start in starts:
        begin, end = (offset + bisect_left(dropped, offset) for offset in (start, start + length))
        own = text.find("\n", end) if dropped else -1
        line_end = usual if own < 0 else usual_line_end(text[max(own - 1, 0) : own + 1])
        pieces += [text[done:begin], with_line_ends_of(text[begin:end], new, line_end)]
        done = end
    return "".join(pieces) + text[done:]


def nearest(lines: list[str], wanted: str) -> range | None:
    """The indexes of the lines that are most like `wanted`."""
    sought = [line.strip() for line in split_lines(unix(wanted))]
    offsets = {line: offset for offset, line in enumerate(sought) if line}
    if not offsets:
        return None
    # Each line that is right but for its indentation votes for a start; longer lines say more.
    votes: Counter[int] = Counter()
    for index, line in enumerate(map(str.strip, lines)):
        if line in offsets:
            votes[index - offsets[line]] += len(line)
    longest = max(offsets, key=len)
    candidates = [line.strip()[:_COMPARED_LENGTH] for line in lines[:_COMPARED_LINES]]
    for close in get_close_matches(longest[:_COMPARED_LENGTH], candidates, n=1, cutoff=0.5):
        votes[candidates.index(close) - offsets[longest]] += len(close) // 2 + 1
    if not votes:
        return None
    start = votes.most_common(1)[0][0]
    return range(max(start, 0), min(start + len(sought), len(lines)))
