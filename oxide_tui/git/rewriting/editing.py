"""Editing a proposal one move at a time, as the tidy screen does."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from oxide_tui.git.attribution.message import with_subject
from oxide_tui.git.attribution.subjects import subject_for
from oxide_tui.git.rewriting.building import file_summaries, left_over
from oxide_tui.git.rewriting.changes import MovableChange
from oxide_tui.git.rewriting.placement import UNCOMMITTED, ChangePlacement, part_name, place
from oxide_tui.git.rewriting.tidy import TidyProposal
from oxide_tui.git.types.rewrites import CommitOutline

# Changes, each with the positions of the lines that are meant. A change with no lines has the position 0.
ChangeSelection = Mapping[MovableChange, Sequence[int]]


class PlanEditor:
    """A plan that can always be built. Each move raises `ImpossibleOrder` where it would break a need.

    A commit that loses its last change goes. So each move returns where the moved changes are afterwards.
    """

    def __init__(self, proposal: TidyProposal) -> None:
        self.work, self._style = proposal.work, proposal.style
        self.messages = [outline.message for outline in proposal.outlines]
        self._placement = place(self.work.changes, [outline.changes for outline in proposal.outlines])
        self._earlier: list[tuple[list[str], ChangePlacement]] = []
        self._rebuild()

    @property
    def is_edited(self) -> bool:
        return bool(self._earlier)

    def outlines(self) -> list[CommitOutline]:
        return [
            CommitOutline(message, tuple(part_name(*each) for each in self.committed_in(number).items()))
            for number, message in enumerate(self.messages)
        ]

    def committed_in(self, number: int) -> ChangeSelection:
        """Return what a commit holds, oldest first. `UNCOMMITTED` holds what is left over."""
        return self._held.get(number, {})

    def move(self, selection: ChangeSelection, number: int) -> int:
        """Put changes in another commit, or with `UNCOMMITTED` in none."""
        return self._adopt(self.messages, self._moved(self._placement, selection, number), number)

    def split(self, selection: ChangeSelection, number: int) -> int:
        """Make changes a new commit at the place `number`, named from their prompt or their files."""
        shifted = self._renumbered(lambda at: at + (at >= number), len(self.messages) + 1)
        messages = [*self.messages[:number], "", *self.messages[number:]]
        number = self._adopt(messages, self._moved(shifted, selection, number), number)
        commit = self.built[number]
        files, turns = file_summaries(commit), self.work.turns_of(commit.contributing)
        subject = subject_for(turns, files, self._style)
        is_taken = any(message.partition("\n")[0] == subject for message in self.messages)
        self.messages[number] = subject_for((), files, self._style) if is_taken else subject
        return number

    def swap(self, first: int, second: int) -> int:
        messages, places = list(self.messages), {first: second, second: first}
        messages[first], messages[second] = messages[second], messages[first]
        return self._adopt(messages, self._renumbered(lambda at: places.get(at, at), len(messages)), second)

    def reword(self, number: int, subject: str) -> None:
        messages = list(self.messages)
        messages[number] = with_subject(messages[number], subject).strip()
        self._adopt(messages, self._placement, number)

    def take_back(self) -> None:
        """Undo the last move."""
        if self._earlier:
            self.messages, self._placement = self._earlier.pop()
            self._rebuild()

    def _adopt(self, messages: Sequence[str], placement: ChangePlacement, number: int) -> int:
        placement.require_possible()
        used = sorted(
            {at for change in self.work.changes for at in placement.numbers(change)} - {UNCOMMITTED}
        )
        places = {old: new for new, old in enumerate(used)}
        self._earlier.append((self.messages, self._placement))
        self.messages, self._placement = [messages[at] for at in used], placement
        self._placement = self._renumbered(places.__getitem__, len(used))
        self._rebuild()
        return places.get(number, UNCOMMITTED)

    def _renumbered(self, new: Callable[[int], int], commits: int) -> ChangePlacement:
        def number(at: int) -> int:
            return at if at == UNCOMMITTED else new(at)

        placement = ChangePlacement(commits)
        placement.whole = {change: number(at) for change, at in self._placement.whole.items()}
        placement.split = {change: list(map(number, each)) for change, each in self._placement.split.items()}
        return placement

    @staticmethod
    def _moved(start: ChangePlacement, selection: ChangeSelection, number: int) -> ChangePlacement:
        placement = ChangePlacement(start.commits)
        placement.whole, placement.split = dict(start.whole), dict(start.split)
        for change, positions in selection.items():
            placement.put(change, number, positions)
        return placement

    def _rebuild(self) -> None:
        changes, placement = self.work.changes, self._placement
        self.built = self.work.build(placement)
        left = set(left_over(changes, placement, self.built))
        self._held: dict[int, dict[MovableChange, list[int]]] = defaultdict(dict)
        for change in changes:
            for position, number in enumerate(placement.of_lines(change) or placement.numbers(change)):
                if number != UNCOMMITTED or change in left:
                    self._held[number].setdefault(change, []).append(position)
