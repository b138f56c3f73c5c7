"""Finding a write's lines in a later version of a file. The same text elsewhere is another line."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import compress, product

from oxide_tui.git.attribution.lines import WORD, HashedText, LineFingerprints

Pair = tuple[int, int]  # a line's place in a sketch, and in the text
_COMMON = 20  # a line that the text has more often than this is found only beside others
_NEAR = 20
_SURE_ALONE = 3  # so many lines in a row are no coincidence


def place(sketches: Sequence[LineFingerprints], text: HashedText) -> dict[int, int]:
    """Map each line of `text` that a sketch added to that sketch's index. The sketches come oldest first."""
    if not sketches:
        return {}
    wanted, places = {each for sketch in sketches for each in sketch.sums}, defaultdict(list)
    for at in compress(range(len(text.sums)), map(wanted.__contains__, text.sums)):
        places[text.sums[at]].append(at)
    firm: dict[int, int] = {}
    loose: dict[int, int] = {}
    for number, sketch in enumerate(sketches):
        for line, is_firm in _added_lines(sketch, text, places):
            (firm if is_firm else loose)[line] = number
    return loose | firm


def required_checksums(text: HashedText, lines: Iterable[int]) -> set[int]:
    """Return checksums of which a sketch needs at least one to match any of `lines`.

    This holds because a matching run must include a line with a word in it, or an end of the file.
    """
    found, seen = set(), set()
    for start, step in product(lines, (-1, 1)):
        line = start
        while (line, step) not in seen and not _is_distinctive(text, line):
            seen.add((line, step))
            line += step
        if (line, step) not in seen:
            found.update(text.sums[line : line + 1])
    return found


def _is_distinctive(text: HashedText, line: int) -> bool:
    return not 0 < line <= len(text.lines) or bool(WORD.search(text.lines[line - 1]))


def _added_lines(
    sketch: LineFingerprints, text: HashedText, places: dict[int, list[int]]
) -> Iterator[tuple[int, bool]]:
    """Yield each line of `text` that the sketch added, and whether the match is firm.

    A run is firm where it also matches some of its context. Any other must lie in order between firm ones.
    """
    says_something = partial(_is_distinctive, text)
    anchors: list[Pair] = []
    unsure = []
    for run in _runs(sketch, text, places):
        added = [line for at, line in run if sketch.is_added[at]]
        around = [line for at, line in run if not sketch.is_added[at] and says_something(line)]
        if around and (added or any(len(places[text.sums[line]]) == 1 for line in around)):
            anchors += run[0], run[-1]
            yield from ((line, True) for line in added)
        elif weight := sum(map(says_something, added)):
            unsure.append((run, added, weight))
    anchors.sort()
    for run, added, weight in unsure:
        at = bisect_left(anchors, run[0])
        distances = [run[0][1] - line for _, line in anchors[max(at - 1, 0) : at]]
        distances += [line - run[-1][1] for _, line in anchors[at : at + 1]]
        nearest = min(distances, default=_NEAR + 1)
        if nearest > 0 and (nearest <= _NEAR or weight >= _SURE_ALONE):
            insort(anchors, run[0])
            insort(anchors, run[-1])
            yield from ((line, False) for line in added)


def _runs(sketch: LineFingerprints, text: HashedText, places: dict[int, list[int]]) -> Iterator[list[Pair]]:
    """Yield the runs of lines that the sketch and the text share, longest first. No line is in two runs."""
    ours, theirs = sketch.sums, text.sums
    reached: dict[int, int] = {}
    found = []
    for at, checksum in enumerate(ours):
        lines = places.get(checksum, ())
        for shift in (line - at for line in lines) if len(lines) <= _COMMON else ():
            if reached.get(shift, 0) <= at:
                start, stop = at, at + 1
                while min(start, start + shift) > 0 and ours[start - 1] == theirs[start - 1 + shift]:
                    start -= 1
                while stop < min(len(ours), len(theirs) - shift) and ours[stop] == theirs[stop + shift]:
                    stop += 1
                reached[shift] = stop
                found.append((range(start, stop), shift))
    used: set[int] = set()
    taken: set[int] = set()
    for span, shift in sorted(found, key=lambda each: -len(each[0])):
        if run := [(at, at + shift) for at in span if at not in used and at + shift not in taken]:
            used.update(at for at, _ in run)
            taken.update(line for _, line in run)
            yield run
