"""Which lines replace which, and which of their words changed."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, takewhile, zip_longest

Span = tuple[int, int]
ABSENT = -1
_TOKEN = re.compile(r"\w+|\s+|.")
_WORD = re.compile(r"\w+")
_MOST_COMPARISONS = 400
_MOST_TOKENS = 80
_ALIKE = 0.4


def pair_up(lines: Sequence[str], removed: Sequence[int], added: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the indexes of removed and added lines in order, each beside the line that it most resembles."""
    old_from = new_from = 0
    if len(removed) != len(added) and 0 < len(removed) * len(added) <= _MOST_COMPARISONS:
        words = {index: set(_WORD.findall(lines[index][:200])) for index in (*removed, *added)}
        for old, index in enumerate(removed):
            scores = [_overlap(words[index], words[other]) for other in added[new_from:]]
            if scores and max(scores) >= _ALIKE:
                new = new_from + scores.index(max(scores))
                yield from zip_longest(removed[old_from:old], added[new_from:new], fillvalue=ABSENT)
                yield index, added[new]
                old_from, new_from = old + 1, new + 1
    yield from zip_longest(removed[old_from:], added[new_from:], fillvalue=ABSENT)


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


@lru_cache(256)
def changed_words(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Find the spans that differ in each line. None if most of it does, since that would mark everything."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (before, after))
    gone: list[Span] = []
    come: list[Span] = []
    kept = 0
    for tag, i, j, k, m in _edits(before, after):
        if tag == "equal":
            kept += len(old[old_at[i] : old_at[j]].strip())
        else:
            _extend(gone, old, old_at[i], old_at[j])
            _extend(come, new, new_at[k], new_at[m])
    shorter, longer = sorted((len(old.strip()), len(new.strip())))
    return (gone, come) if kept >= max(_ALIKE * shorter, _ALIKE / 2 * longer) else ([], [])


def _edits(before: list[str], after: list[str]) -> Iterator[tuple[str, int, int, int, int]]:
    """Yield difflib's opcodes for two lines' tokens. It is quadratic, so it gets only a short middle part."""
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    old_end, new_end = len(before) - tail, len(after) - tail
    yield "equal", 0, head, 0, head
    if max(old_end, new_end) - head > _MOST_TOKENS:
        yield "replace", head, old_end, head, new_end
    else:
        matcher = SequenceMatcher(None, before[head:old_end], after[head:new_end], autojunk=False)
        for tag, i, j, k, m in matcher.get_opcodes():
            yield tag, head + i, head + j, head + k, head + m
    yield "equal", old_end, len(before), new_end, len(after)


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _extend(spans: list[Span], text: str, start: int, stop: int) -> None:
    if start < stop:
        if spans and not text[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, stop))
