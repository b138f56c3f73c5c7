"""Reading a plan: which commit each change, or each of its lines, goes in, and whether that order can be."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from oxide_tui.base.text import one_line
from oxide_tui.git.rewriting.changes import ChangeSet, MovableChange
from oxide_tui.git.rewriting.patches import describe
from oxide_tui.git.types.views import PlanRefused

UNCOMMITTED = sys.maxsize  # in place of a commit's number, and later than any
_PART = re.compile(r"(\w+):(\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*)")


class ImpossibleOrder(PlanRefused):
    """A plan puts a change ahead of one that it needs."""

    def __init__(self, change: MovableChange, at: int, needed: MovableChange, needed_at: int) -> None:
        verb = "edits lines that were written by" if change.kind == "lines" else "needs"
        verb = "needs" if needed in change.needs and not change.needed_lines() else verb
        where = "no commit names" if needed_at == UNCOMMITTED else f"comes only in commit {needed_at + 1}"
        self.change, self.verb, self.needed = change, verb, needed
        reason = f"{describe(change)} {verb} {describe(needed)}"
        super().__init__(
            f"That order cannot be built: in commit {at + 1}, {reason}, which {where}. "
            "Nothing was changed. Put both in one commit, or the second one earlier."
        )


class ChangePlacement:
    """The number of the commit that each change goes in, counted from 0.

    A change that is split has a number for each position: its removed lines first, and then its added ones.
    """

    def __init__(self, commits: int) -> None:
        self.commits = commits
        self.whole: dict[MovableChange, int] = {}
        self.split: dict[MovableChange, list[int]] = {}

    @classmethod
    def of_groups(cls, groups: Sequence[Iterable[MovableChange]]) -> "ChangePlacement":
        placement = cls(len(groups))
        placement.whole = {change: number for number, group in enumerate(groups) for change in group}
        return placement

    def numbers(self, change: MovableChange) -> Sequence[int]:
        """Return the commits that hold a part of the change, in order."""
        return (
            sorted({*self.split[change]}) if change in self.split else (self.whole.get(change, UNCOMMITTED),)
        )

    def of_lines(self, change: MovableChange) -> Sequence[int]:
        """Return the commit for each position."""
        return self.split.get(change) or [self.whole.get(change, UNCOMMITTED)] * change.size

    def put(self, change: MovableChange, number: int, positions: Iterable[int] | None = None) -> None:
        """Move a change, or only some of its lines, to a commit."""
        numbers = list(self.of_lines(change)) if change.can_split and positions is not None else []
        for position in positions or () if numbers else ():
            numbers[position] = number
        self.whole.pop(change, None)
        self.split.pop(change, None)
        if len(set(numbers)) > 1:
            self.split[change] = numbers
        else:
            self.whole[change] = number

    def require_possible(self) -> None:
        """Raise `ImpossibleOrder` for the first change that comes before one that it needs."""
        for change in (*self.whole, *self.split):
            for at, needed, needed_at in self._needs(change):
                if needed_at > at:
                    raise ImpossibleOrder(change, at, needed, needed_at)

    def _needs(self, change: MovableChange) -> Iterator[tuple[int, MovableChange, int]]:
        first = self.numbers(change)[0]
        for needed in change.needs:
            # A new file is there from its first line on, but only one that is whole can be done away with.
            yield first, needed, self.numbers(needed)[-1 if change.kind in ("delete", "replace") else 0]
        wanted = dict(zip(change.removed, self.of_lines(change), strict=False))
        for line in change.needed_lines():
            adder = change.adders[line]
            position = adder.position_of(line)
            added_at = self.split[adder][position] if adder in self.split else self.numbers(adder)[0]
            yield wanted.get(line, first), adder, added_at


def place(changes: ChangeSet, commits: Sequence[Sequence[str]]) -> ChangePlacement:
    """Read the names in each commit of a plan. Raises `PlanRefused` for a plan that cannot be built.

    The narrower name wins, so one commit can name a turn, and another a hunk of that turn.
    """
    placement, owners = ChangePlacement(len(commits)), _owners(changes)
    by_commit, by_turn, by_id = (
        dict[MovableChange, int](),
        dict[MovableChange, int](),
        dict[MovableChange, int](),
    )
    by_line: dict[MovableChange, dict[int, int]] = defaultdict(dict)
    for number, names in enumerate(commits):
        for name in names:
            if part := parse_part(changes, name):
                change, positions = part
                for position in positions:
                    _require_once(by_line[change].setdefault(position, number), number, name)
            elif name in changes.by_id:
                _require_once(by_id.setdefault(changes.by_id[name], number), number, name)
            else:
                owner = name if name in owners else _commit_named(changes, name)
                found = by_turn if len(owner) < 40 else by_commit
                for change in owners[owner]:
                    _require_once(found.setdefault(change, number), number, name)
    placement.whole = by_commit | by_turn | by_id
    for change, positions_named in by_line.items():
        rest = placement.whole.pop(change, UNCOMMITTED)
        placement.split[change] = [positions_named.get(at, rest) for at in range(change.size)]
    placement.require_possible()
    return placement


def part_name(change: MovableChange, positions: Iterable[int]) -> str:
    """Name some lines of a change, given by their positions from 0, in the way that a plan does."""
    wanted = sorted(positions)
    if len(wanted) >= change.size:
        return change.id
    runs = ([at for _, at in run] for _, run in groupby(enumerate(wanted), lambda each: each[1] - each[0]))
    return f"{change.id}:" + ",".join(f"{r[0] + 1}-{r[-1] + 1}" if r[1:] else str(r[0] + 1) for r in runs)


def parse_part(changes: ChangeSet, name: str) -> tuple[MovableChange, list[int]] | None:
    """Read a name such as `ID:2-4,7` as a change and positions from 0. None where it is no such name."""
    found = _PART.fullmatch(name)
    if not found or not (change := changes.by_id.get(found[1])):
        return None
    if not change.can_split:
        raise PlanRefused(f"{describe(change)} cannot be split into lines. Name it whole.")
    spans = [(int(ends[0]), int(ends[-1])) for each in found[2].split(",") for ends in [each.split("-")]]
    if not all(1 <= first <= last <= change.size for first, last in spans):
        raise PlanRefused(
            f"`{one_line(name, 60)}` is out of range: that change's removed and added lines count from 1 to "
            f"{change.size}."
        )
    return change, [at - 1 for first, last in spans for at in range(first, last + 1)]


def _owners(changes: ChangeSet) -> dict[str, list[MovableChange]]:
    """Return the changes that each commit's and each turn's id stands for."""
    owners = defaultdict(list)
    for change in changes:
        turns = change.turns[:1] or change.source.turns[:1] * (change.source.role == "revert")
        for owner in {change.source.id, *turns} - {""}:
            owners[owner].append(change)
    return dict(owners)


def _commit_named(changes: ChangeSet, name: str) -> str:
    found = [s.id for s in changes.sources if s.is_commit and len(name) >= 4 and s.id.startswith(name)]
    if len(found) != 1:
        raise PlanRefused(
            f"The plan names `{one_line(name, 60)}`, which is no change, turn or commit of this work. "
            "Nothing was changed. `oxide tidy --dry-run --json`, with the same --base, lists the ids."
        )
    return found[0]


def _require_once(earlier: int, number: int, name: str) -> None:
    if earlier != number:
        raise PlanRefused(
            f"The plan has `{one_line(name, 60)}` in both commit {earlier + 1} and commit {number + 1}. "
            "Nothing was changed. Name each change once."
        )
