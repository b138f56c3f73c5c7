"""Proposing commits with no model, from which lines each turn wrote and which it reworked."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile

from msgspec import Struct, field

from oxide_tui.base.text import visible_name
from oxide_tui.git.attribution.subjects import defined_names, is_test_or_doc
from oxide_tui.git.rewriting.changes import ChangeSet, MovableChange, TrackedFile, WorkSource
from oxide_tui.git.rewriting.patches import describe
from oxide_tui.git.types.views import PlanRefused

# Touching one line of earlier work explains this many changed lines as a rework of it.
_LINES_PER_TOUCH = 5
_SMALL_FIX = 6  # at most so many new lines of the user's, in one file, go into an AI commit
_LAYOUT = b" \t\r\n'\"(),;\\"  # what a formatter adds, drops or exchanges
_WORD = re.compile(rb"\w")


class ChangeGroup(Struct, eq=False):
    """The changes of one proposed commit."""

    origin: WorkSource  # the work that began it
    number: int
    is_open: bool  # later work may fold into it
    changes: list[MovableChange] = field(default_factory=list)


class GroupingRules(Struct, frozen=True):
    wants: Callable[[str], bool]  # whether a turn's work is regrouped, and committed if it is not yet
    # The user's lines never share a commit with the AI's. They go first, in a commit of their own.
    keeps_users_apart: bool = False
    also_commits: Callable[[MovableChange], bool] = lambda _: (
        False
    )  # hand edits to commit though nothing needs them
    may_commit_users: bool = True  # whether hand edits that a turn builds on are committed with it


def propose(changes: ChangeSet, rules: GroupingRules) -> list[ChangeGroup]:
    """Group the committed changes, the wanted turns' and the hand edits that belong with those."""
    grouper = _CommitGrouper(changes, rules)
    for source, held in changes.by_source.items():
        grouper.add(source, held)
    _leave_out_overwritten(changes, grouper.groups)
    return [group for group in grouper.groups if group.changes]


def _leave_out_overwritten(changes: ChangeSet, groups: Sequence[ChangeGroup]) -> None:
    """Take out the uncommitted changes of which the user's own uncommitted edits have left nothing."""
    placed = {change for group in groups for change in group.changes}
    by_hand = [change for change in changes if not change.source.id and change not in placed]
    if not by_hand:
        return
    gone = {(change.lines, line) for change in by_hand for line in change.removed}
    replaced = {each for change in by_hand if change.kind in ("delete", "replace") for each in change.needs}
    needed: set[MovableChange] = set()
    for change in reversed([change for change in changes if change in placed]):
        is_gone = bool(change.added) and all((change.lines, line) in gone for line in change.added)
        if (is_gone or change in replaced) and not change.source.is_commit and change not in needed:
            placed.remove(change)
            gone.update((change.lines, line) for line in change.removed)
        else:
            needed.update(change.all_needs())
    for group in groups:
        group.changes = [change for change in group.changes if change in placed or change in needed]


def new_names(change: MovableChange) -> list[str]:
    """Return the functions and types that a change defines, outside tests and documents."""
    if is_test_or_doc(change.path):
        return []
    added, removed = (
        b"".join(change.texts(s)).decode(errors="replace") for s in (change.added, change.removed)
    )
    return [name for name in defined_names(added) if name not in defined_names(removed)]


class _CommitGrouper:
    def __init__(self, changes: ChangeSet, rules: GroupingRules) -> None:
        self.groups: list[ChangeGroup] = []
        self._rules = rules
        self._home: dict[MovableChange, ChangeGroup] = {}
        self._of_turn: dict[str, ChangeGroup] = {}
        self._new_names = cache(new_names)
        # For each file, the change that last removed each text, and the change that had added it.
        self._removals: dict[TrackedFile, dict[bytes, tuple[MovableChange, MovableChange | None]]] = (
            defaultdict(dict)
        )
        self._restored: dict[
            tuple[TrackedFile, int], MovableChange | None
        ] = {}  # lines that came back: first adder

    def add(self, source: WorkSource, held: Sequence[MovableChange]) -> None:
        touched = {change: self._touched(change) for change in held}
        if source.is_commit and source.role != "dirty":
            self._add_commit(source, held, touched)
        elif source.id and not source.is_commit:
            if self._rules.wants(source.id):
                self._add_work(source, held, touched)
        else:
            self._add_users(source, held, touched)
        for change in held:
            self._note_removals(change)

    # Deciding

    def _add_commit(self, source: WorkSource, held: Sequence[MovableChange], touched: "_Touched") -> None:
        turns = {turn for change in held for turn in change.turns}
        if source.role == "revert":
            is_ours = all(map(self._rules.wants, source.turns))
        else:
            is_ours = bool(turns) and all(map(self._rules.wants, turns))
            is_ours &= source.role in ("ai", "agent") or (source.role == "shared" and source.is_arranged)
        if is_ours and not source.is_arranged:
            self._add_work(source, held, touched)
        else:
            self._start(source, held, is_open=is_ours)

    def _add_work(self, source: WorkSource, held: Sequence[MovableChange], touched: "_Touched") -> None:
        """Fold a turn's changes into the commits that they rework, or else make them a commit."""
        users = self._unplaced_needs(held)
        if self._rules.keeps_users_apart or sum(_surviving(each, held) for each in users) > _SMALL_FIX:
            self._start(WorkSource("", {}), users, is_open=False)
            users = []
        targets = None if users else self._targets(source, held, touched)
        if targets is None:
            self._start(source, [*users, *held], is_open=source.role != "revert")
            return
        for change, group in targets.items():
            self._put([change], group)
        self._start(source, [change for change in held if change not in targets], is_open=True)

    def _targets(
        self, source: WorkSource, held: Sequence[MovableChange], touched: "_Touched"
    ) -> dict[MovableChange, ChangeGroup] | None:
        """Return the earlier commit for each change that folds, or None if the work stands alone."""
        formatting = _formatting(held)
        weights: Counter[ChangeGroup] = Counter()
        targets: dict[MovableChange, ChangeGroup] = {}
        for change in held:
            groups = [self._home[each] for each in touched[change] if each in self._home]
            if not groups and change in formatting:
                groups = [self._home[each] for each in change.file.changes if each in self._home][-1:]
            if groups:
                targets[change] = max(groups, key=_order)
                explained = change.size if change in formatting else _LINES_PER_TOUCH * len(groups)
                weights[targets[change]] += min(change.size, explained) or 1
        if len(formatting) == len(held):
            main = None  # what it does to files that no other work touched stays a commit of its own
        elif 2 * weights.total() >= sum(change.size or 1 for change in held):
            main = weights.most_common(1)[0][0]
        elif not (main := self._continued(source, held)):
            return None
        for change in held:
            if group := targets.get(change, main):
                targets[change] = group
        # A change may need another of the same source, as an edit needs the rename that it comes with.
        while moves := [
            (change, later)
            for change, group in targets.items()
            for needed in change.all_needs()
            if (later := targets.get(needed) or self._home.get(needed)) and later.number > group.number
        ]:
            targets |= dict(moves)
        return targets if all(group.is_open for group in targets.values()) else None

    def _continued(self, source: WorkSource, held: Sequence[MovableChange]) -> ChangeGroup | None:
        """Return the commit with the rest of the same turn, or whose new names this tests or documents."""
        if source.role == "ai" and len(source.turns) == 1 and source.turns[0] in self._of_turn:
            return self._of_turn[source.turns[0]]
        if not all(is_test_or_doc(change.path) for change in held):
            return None
        text = b"".join(text for change in held for text in change.texts(change.added))
        words = set(re.findall(r"\w+", text.decode(errors="replace")))
        for group in reversed(self.groups):
            if any(not words.isdisjoint(self._new_names(change)) for change in group.changes):
                return group
        return None

    def _add_users(self, source: WorkSource, held: Sequence[MovableChange], touched: "_Touched") -> None:
        """Fold the user's small fixes of AI lines. The rest stays as it is, committed or not."""
        by_file: dict[TrackedFile, list[MovableChange]] = defaultdict(list)
        for change in held:
            by_file[change.file].append(change)
        for changes in by_file.values():
            for change in self._fixes(changes, touched):
                groups = [self._home[each] for each in (*touched[change], *change.all_needs())]
                if (group := max(groups, key=_order)).is_open:
                    self._put([change], group)
        rest = [c for c in held if c not in self._home and (source.is_commit or self._rules.also_commits(c))]
        self._start(source, [*self._unplaced_needs(rest), *rest], is_open=False)

    def _fixes(self, changes: Sequence[MovableChange], touched: "_Touched") -> list[MovableChange]:
        """Return those of the user's changes in one file that only mend, format or take back AI lines."""
        of_ai = [
            change
            for change in changes
            if (change.needed_lines() if change.removed else change.added and self._takes_back(change))
            and all(each in self._home for each in (*touched[change], *change.all_needs()))
        ]
        # An uncommitted line that the user has taken out again is never committed.
        withdrawn = [
            change
            for change in of_ai
            if self._takes_back(change) and not any(each.source.is_commit for each in touched[change])
        ]
        if self._rules.keeps_users_apart:
            return withdrawn
        formatting = _formatting(changes)
        small = [c for c in of_ai if c not in formatting and c.size <= 2 * len(c.needed_lines()) + 2]
        is_small = sum(max(len(change.added), len(change.removed)) for change in small) <= _SMALL_FIX
        return [c for c in of_ai if c in withdrawn or c in formatting or (is_small and c in small)]

    # Facts

    def _touched(self, change: MovableChange) -> list[MovableChange]:
        """Return an earlier change for each line of its own that this one removes, brings back or splits."""
        if change.kind in ("create", "replace", "rename"):
            earlier = [each for each in change.needs if each.source is not change.source]
            return earlier[-1:] * (change.size or 1)
        lines = (*change.removed, *change.surrounding_lines()[:1])
        found = [self._restored.get((change.file, line), change.adders.get(line)) for line in lines]
        if removals := self._removals.get(change.file):
            found += [removals[text][0] for text in change.texts(change.added) if text in removals]
        if not change.size:
            found += change.needs[-1:]
        return [each for each in found if each]

    def _takes_back(self, change: MovableChange) -> bool:
        """Whether all that it adds had been removed by earlier work, and all that it removes added."""
        removals = self._removals[change.file]
        is_back = all(text in removals or not _WORD.search(text) for text in change.texts(change.added))
        has_words = any(map(_WORD.search, change.texts(change.added)))
        return (
            is_back and bool(change.removed or has_words) and all(n in change.adders for n in change.removed)
        )

    def _note_removals(self, change: MovableChange) -> None:
        if change.kind != "lines":
            return
        removals = self._removals[change.file]
        for line, text in zip(change.added, change.texts(change.added), strict=True):
            if text in removals:
                self._restored[change.file, line] = removals.pop(text)[1]
        for line, text in zip(change.removed, change.texts(change.removed), strict=True):
            if _WORD.search(text):
                removals[text] = change, self._restored.get((change.file, line), change.adders.get(line))

    def _unplaced_needs(self, held: Sequence[MovableChange]) -> list[MovableChange]:
        """Return the hand edits that these changes cannot do without."""
        waiting, found = list(held), dict.fromkeys(held)
        for change in waiting:
            for needed in (*change.all_needs(), *_renames_by_hand(change)):
                if needed not in self._home and needed not in found:
                    if needed.source.id:
                        raise PlanRefused(
                            f"That work cannot be committed alone: {describe(change)} builds on "
                            f"{describe(needed)}, which is another session's. Nothing was changed. "
                            "Commit that session first, or both with a plain `oxide tidy`."
                        )
                    if not self._rules.may_commit_users:
                        raise PlanRefused(
                            f"The AI's lines overlap your uncommitted ones in {visible_name(change.path)}, "
                            "and `commit.dirty` is off. Commit by hand, or set it to `touched`."
                        )
                    found[needed] = None
                    waiting.append(needed)
        return waiting[len(held) :]

    # Placing

    def _start(self, source: WorkSource, changes: Sequence[MovableChange], *, is_open: bool) -> None:
        if changes:
            self.groups.append(ChangeGroup(source, len(self.groups), is_open))
            self._put(changes, self.groups[-1])
            if source.role == "ai" and len(source.turns) == 1:
                self._of_turn[source.turns[0]] = self.groups[-1]

    def _put(self, changes: Iterable[MovableChange], group: ChangeGroup) -> None:
        for change in changes:
            group.changes.append(change)
            self._home[change] = group


_Touched = dict[MovableChange, list[MovableChange]]


def _order(group: ChangeGroup) -> int:
    return group.number


def _renames_by_hand(change: MovableChange) -> list[MovableChange]:
    """Return the user's uncommitted renames that gave a change's file the name that it is made under."""
    if change.path == change.file.first_path:
        return []
    earlier = takewhile(lambda each: each is not change, change.file.changes)
    return [each for each in earlier if each.kind == "rename" and not each.source.id]


def _surviving(users: MovableChange, held: Sequence[MovableChange]) -> int:
    """Count the lines of a hand edit that would show beside a turn's changes."""
    replaced = {line for change in held if change.lines is users.lines for line in change.removed}
    return len({*users.added} - replaced) if users.size else _SMALL_FIX + 1


def _formatting(changes: Sequence[MovableChange]) -> set[MovableChange]:
    """Return the changes that alter only spaces and punctuation, alone or with the rest of their file."""
    by_file = defaultdict(list)
    for change in changes:
        if change.kind == "lines":
            by_file[change.file].append(change)
    candidates: Iterator[list[MovableChange]] = (
        part for whole in by_file.values() for part in (whole, *([each] for each in whole if whole[1:]))
    )
    return {change for part in candidates if _is_layout(part) for change in part}


def _is_layout(changes: Sequence[MovableChange]) -> bool:
    old = b"".join(text for change in changes for text in change.texts(change.removed))
    new = b"".join(text for change in changes for text in change.texts(change.added))
    return old.translate(None, _LAYOUT) == new.translate(None, _LAYOUT)
