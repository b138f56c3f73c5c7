"""Recognising lines that have come back to a file, which a diff takes for new ones.

Each search looks for some lines that are gone among the `new` lines of the newest version. It gives those
that it finds their earlier numbers, and returns them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from oxide_tui.git.attribution.line_history import LineHistory
from oxide_tui.git.attribution.lines import SPACING, WORD
from oxide_tui.git.storage.comparing import changed_spans

Search = Callable[[LineHistory, set[int], Collection[int]], Collection[int]]
_MOST_REPEATS = 20  # of one line, that a search for a moved block starts from


def bare(text: bytes) -> bytes:
    return text.translate(None, SPACING + b"\n") + b"\n"


def _exact(text: bytes) -> bytes:
    return text if text.endswith(b"\n") else text + b"\0\n"


def in_place(
    history: LineHistory, new: set[int], gone: Collection[int], form: Callable[[bytes], bytes] = _exact
) -> Collection[int]:
    """Find lines that are back between the same two neighbours."""
    stayed, order = set(history.current) - new, list[int]()
    earlier: dict[int, int] = {}
    for has_stayed, group in groupby(history.all_lines(), stayed.__contains__):
        lines = list(group)
        old = [] if has_stayed else [line for line in lines if line in gone]
        come = [line for line in lines if line in new] if old else []
        pairs = _equal_lines(history, old, come, form) if come else {}
        order += _merged([line for line in lines if line not in new], come, pairs) if pairs else lines
        earlier |= pairs
    return _renumber(history, earlier, order)


def respaced(history: LineHistory, new: set[int], gone: Collection[int]) -> Collection[int]:
    """Find lines that are in their places with other spacing, or other line ends."""
    return in_place(history, new, gone, bare)


def moved(history: LineHistory, new: set[int], gone: Collection[int]) -> Collection[int]:
    """Find lines anywhere: one that the newest version took out, or a block that any did."""
    order = list(history.all_lines())
    old, come = [line for line in order if line in gone], sorted(new)
    was, now = ([bare(history.texts[line]) for line in lines] for lines in (old, come))
    places, used = defaultdict(list), set[int]()
    for at, text in enumerate(was):
        places[text].append(at)
    earlier: dict[int, int] = {}

    def run_through(at: int, place: int) -> dict[int, int]:
        run = {at: place}
        for step in -1, 1:
            near, other = at + step, place + step
            while 0 <= near < len(now) and 0 <= other < len(was) and now[near] == was[other]:
                if come[near] in earlier or other in used:
                    break
                run[near] = other
                near, other = near + step, other + step
        return run

    for at, text in enumerate(now):
        starts = [place for place in places[text][:_MOST_REPEATS] if place not in used]
        if starts and come[at] not in earlier and WORD.search(text):
            run = max((run_through(at, place) for place in starts), key=len)
            is_block = sum(bool(WORD.search(now[each])) for each in run) > 1
            if is_block or history.removed_in[old[run[at]]] == history.version:
                earlier |= {come[near]: old[place] for near, place in run.items()}
                used.update(run.values())
    left = set(earlier.values())
    return _renumber(history, earlier, [earlier.get(line, line) for line in order if line not in left])


def _equal_lines(
    history: LineHistory, old: Sequence[int], new: Sequence[int], form: Callable[[bytes], bytes]
) -> dict[int, int]:
    """Pair the lines that a diff of the two would keep, each new one with its old one."""
    spans = changed_spans(*(b"".join(form(history.texts[line]) for line in side) for side in (old, new)))
    removed, added = ({at for span in spans for at in span[side]} for side in (0, 1))
    kept = (line for at, line in enumerate(old) if at not in removed)
    return dict(zip((line for at, line in enumerate(new) if at not in added), kept, strict=True))


def _merged(old: Sequence[int], new: Sequence[int], pairs: dict[int, int]) -> list[int]:
    """Put both in one order that keeps that of each. A pair becomes its old line."""
    order: list[int] = []
    waiting: list[int] = []
    done = 0
    for line in new:
        if line in pairs:
            at = old.index(pairs[line], done)
            order += (*old[done:at], *waiting, old[at])
            waiting, done = [], at + 1
        else:
            waiting.append(line)
    return [*order, *old[done:], *waiting]


def _renumber(history: LineHistory, earlier: dict[int, int], order: Sequence[int]) -> Collection[int]:
    if earlier:
        history.renumber([earlier.get(line, line) for line in history.current], order)
    return earlier.values()
