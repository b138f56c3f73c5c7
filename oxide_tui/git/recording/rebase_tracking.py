"""Finding each turn's place in the history of HEAD, and rewriting its record to fit."""

from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from oxide_tui.git.recording.commit_copies import CommitCopyFinder, CommitMetadata
from oxide_tui.git.types.operations import Operation, OperationPlacement
from oxide_tui.git.types.records import GitChange, HeadMove, HeadState, IndexChange, NewCommit
from oxide_tui.git.worktree import Worktree

_NEWEST_TURNS = 300


class PlacementSearch:
    def __init__(self, worktree: Worktree, head: HeadState) -> None:
        assert head.commit
        self.is_missing = False  # whether the newest commit that was made on this branch is nowhere on it
        self._journal, self._ref = worktree.journal, head.ref
        self._operations = self._journal.with_commits(_NEWEST_TURNS)
        ours = {id for op in self._operations for place in _places(op) for id in _ids(place)}
        self._copies = CommitCopyFinder(worktree, head.commit, ours)
        self._changed: dict[str, Operation] = {}
        standing = [op for op in self._operations if op.stands]
        # A commit is one turn's. What a turn's own rebase made goes back with that turn's undo.
        self._taken = {id for op in standing for id in _ids(op.place)}
        self._taken |= {id for op in standing for change in op.git_changes for id in change.brought}

    def moved(self) -> list[Operation]:
        """Return the updated records of the operations whose place has changed."""
        here: list[str] = []
        squashed: set[str] = set()
        for op in self._operations:
            op = self._record(op.id) if op.id in self._changed else op
            place = None if op.id in squashed else self._place_of(op)
            if place and (place != op.place or not op.stands):
                self._move(op, place)
            if place and op.kind in ("squash", "tidy"):
                squashed.update(op.targets)
            if place and place.branch == self._ref:
                here.append(op.id)
            elif op.branch == self._ref and op.stands and not here:
                self.is_missing = True
        if self._changed:
            self._order(map(self._record, here))
        return list(self._changed.values())

    def _place_of(self, op: Operation) -> OperationPlacement | None:
        places = _places(op)
        if not op.stands and op.branch == self._ref:
            return None
        present = [place for place in reversed(places) if self._copies.present.issuperset(_ids(place))]
        # A turn that is undone on one branch still stands on another where it has been.
        known = next((place for place in present if place.branch == self._ref), None)
        if known or not op.stands:
            return known
        if op.place in present:
            return op.place
        return next(filter(None, (self._copy_of(op, place) for place in places)), None)

    def _copy_of(self, op: Operation, place: OperationPlacement) -> OperationPlacement | None:
        changes, taken = [], self._taken - {*_ids(op.place)}
        for change in place.git_changes:
            found = (
                self._copy_of_change(op, change, taken) if change.commits and not change.uncertain else change
            )
            if found is None:
                return None
            changes.append(found)
            taken.update(made.commit for made in found.commits)
        self._taken |= taken
        return OperationPlacement(self._ref, op.position, tuple(changes))

    def _copy_of_change(self, op: Operation, change: GitChange, taken: set[str]) -> GitChange | None:
        copies = self._copies
        found: list[tuple[NewCommit, CommitMetadata]] = []
        for made in reversed(change.commits):
            if made.role != "dirty":
                fits = (new for new in copies.of(made.commit) if new.id not in taken)
                new = next((new for new in fits if self._may_be(op, made.commit, new)), None)
                if new is None:
                    return None
                found.insert(0, (made, new))
            elif (under := copies.history.get(found[0][1].parent or "")) and self._is_dirty(
                made.commit, under
            ):
                found.insert(0, (made, under))
        names = {made.commit: new.id for made, new in found}
        copy = replace(
            change,
            commits=tuple(replace(made, commit=new.id) for made, new in found),
            handovers=tuple(
                replace(each, after=names.get(each.after, each.after)) for each in change.handovers
            ),
        )
        return self._with_move(change, copy, [new for _, new in found])

    def _may_be(self, op: Operation, old: str, new: CommitMetadata) -> bool:
        """Return whether `new` may really derive from `old`: by its parents, its author or its trailer.

        The same change is not enough, since somebody may make it by hand, upstream or on another branch.
        """
        was = self._copies.ours[old]
        replaces = op.branch == self._ref and new.parents == was.parents
        return replaces or new.author == was.author or f"Oxide-Turn: {op.id}" in new.message

    def _is_dirty(self, old: str, new: CommitMetadata) -> bool:
        """Return whether `new` is a copy of the dirty commit `old`.

        One that the user has reworded, or that upstream has too, is a commit like any other.
        """
        was = self._copies.ours.get(old)
        is_named_alike = was and (was.author, was.message) == (new.author, new.message)
        return bool(is_named_alike) and self._copies.is_copy(old, new.id)

    def _with_move(self, change: GitChange, copy: GitChange, commits: list[CommitMetadata]) -> GitChange:
        """Return `copy` with its move of HEAD rewritten for the new commits.

        Where undo could not take just these commits off, the old move stays, and so undo is refused.
        """
        move, first = change.head, self._copies.ours.get(change.commits[0].commit)
        is_run = all(above.parent == below.id for below, above in pairwise(commits))
        if not (move and first and is_run and move.after.commit == change.commits[-1].commit):
            return copy
        base, after = commits[0].parent, HeadState(self._ref, commits[-1].id)
        if base == first.parent and move.after.ref == self._ref:
            branches = (
                replace(each, after=after.commit) if each.name == self._ref else each
                for each in change.branches
            )
            return replace(copy, head=HeadMove(move.before, after), branches=tuple(branches))
        if move.before.commit != first.parent or change.brought:
            return copy
        if len(commits) < len(change.commits):
            files = self._copies.changes.get(commits[-1].id, {}).items()
            # The copies of these blobs are in memory only.
            sides = ((path, [each and replace(each, copy="") for each in pair]) for path, pair in files)
            copy = replace(copy, index=tuple(IndexChange(path, *pair) for path, pair in sides))
        return replace(copy, head=HeadMove(HeadState(self._ref, base), after), branches=())

    def _move(self, op: Operation, place: OperationPlacement) -> None:
        earlier = tuple(each for each in _places(op) if each.git_changes != place.git_changes)
        moved = replace(op, branch=place.branch, position=place.position, git_changes=place.git_changes)
        moved = replace(moved, earlier=earlier, state="retired" if op.state == "retired" else "done")
        for old, new in zip(_own(op.place), _own(place), strict=True):
            moved = moved.changing(
                (at for at, w in enumerate(op.writes) if w.committed_in == old), committed_in=new
            )
        self._changed[op.id] = moved
        for passed in (each for change in place.git_changes for each in change.handovers):
            held = self._record(passed.operation).changing(passed.writes, committed_in=passed.after)
            # A turn that only joined this one's commit goes along with it.
            joined = held.branch == op.branch and not held.commits
            self._changed[held.id] = replace(held, branch=place.branch) if joined else held

    def _order(self, operations: Iterable[Operation]) -> None:
        """Reorder the undo stack to match the order of the commits."""
        depth = {id: at for at, id in enumerate(self._copies.history)}
        listed = [op for op in operations if op.commits[-1].commit in depth]
        top, below = max(self._journal.top(), *(op.position for op in self._changed.values())), 0
        for op in sorted(listed, key=lambda op: -depth[op.commits[-1].commit]):
            if op.position <= below:
                top += 1
                op = self._changed[op.id] = replace(op, position=top)
            below = op.position

    def _record(self, id: str) -> Operation:
        return self._changed.get(id) or self._journal[id]


def _places(op: Operation) -> list[OperationPlacement]:
    return [*op.earlier, op.place]


def _ids(place: OperationPlacement) -> list[str]:
    return [made.commit for made in place.commits]


def _own(place: OperationPlacement) -> list[str]:
    return [made.commit for made in place.commits if made.role != "dirty"]
