"""Finding the model's text in a file, whatever the file's line ends, and the nearest text on a miss."""

import re
from bisect import bisect_left
from collections import Counter
from difflib import get_close_matches
from heapq import nlargest

from oxide_tui.agent.files.text_files import split_lines, usual_line_end, with_line_ends_of

_WORD = re.compile(r"\w+")
_COMPARED_LINES = 1000
_COMPARED_LENGTH = 200


def replace_spans(text: str, starts: list[int], length: int, new: str) -> str:
    """Put `new` in place of each span of `text`. The spans are measured as if its line ends were LF."""
    dropped = [match.start() - index for index, match in enumerate(re.finditer("\r\n", text))]
    usual = usual_line_end(text)
    pieces, done, newline = [], 0, -1
    for start in starts:
        begin, end = (offset + bisect_left(dropped, offset) for offset in (start, start + length))
        if newline < end:
            found = text.find("\n", end)
            newline = len(text) if found < 0 else found
        line_end = usual if newline == len(text) else usual_line_end(text[max(newline - 1, 0) : newline + 1])
        pieces += [text[done:begin], with_line_ends_of(text[begin:end], new, line_end)]
        done = end
    return "".join(pieces) + text[done:]


def nearest_lines(lines: list[str], wanted: str) -> range | None:
    """The indexes of the lines that are most like `wanted`."""
    sought = [line.strip() for line in split_lines(wanted)]
    offsets = {line: offset for offset, line in enumerate(sought) if line}
    if not offsets:
        return None
    # Each line that is right but for its indentation votes for a start; longer lines say more.
    votes: Counter[int] = Counter()
    for index, line in enumerate(map(str.strip, lines)):
        if line in offsets:
            votes[index - offsets[line]] += len(line)
    longest = max(offsets, key=len)
    words = set(_WORD.findall(longest[:_COMPARED_LENGTH]))
    shortened = [line.strip()[:_COMPARED_LENGTH] for line in lines]
    # Comparing by characters is slow, so only the lines that share the most words are compared.
    likely = nlargest(
        _COMPARED_LINES, shortened, key=lambda line: len(words.intersection(_WORD.findall(line)))
    )
    for close in get_close_matches(longest[:_COMPARED_LENGTH], likely, n=1, cutoff=0.5):
        votes[shortened.index(close) - offsets[longest]] += len(close) // 2 + 1
    if not votes:
        return None
    start = votes.most_common(1)[0][0]
    return range(max(start, 0), min(start + len(sought), len(lines)))
