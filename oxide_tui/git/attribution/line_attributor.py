"""Finding which turn wrote the new lines of a commit or a working file, from every worktree's journal."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.attribution import lines
from oxide_tui.git.attribution.line_matching import place, required_checksums
from oxide_tui.git.attribution.lines import HashedText, LineFingerprints
from oxide_tui.git.plumbing.trees import LoggedCommit, read_objects
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import BY_HAND, CANCELLED, FileWrite
from oxide_tui.git.worktree import Worktree

_CLOCK_SKEW = 86400
_GONE_FILES_SEARCHED = 200
_VERSIONS_AT_ONCE = 100


class AttributedWrite(Struct, frozen=True):
    turn: Operation
    write: FileWrite
    sketch: LineFingerprints
    is_moved: bool = False  # its lines came from another file, by a move that git does not follow


Writers = dict[int, AttributedWrite]  # by the number of the line


class NewLines(Struct, frozen=True):
    """Lines that a commit brought to a file."""

    commit: LoggedCommit
    path: str
    former: str  # the file's name in the parent; empty where it is new
    sums: Mapping[int, int]  # each line's checksum, by its number in that commit
    text: HashedText  # a version that has those lines


class LineAttributor:
    """Finds which turn wrote a line, in the history that ends at `tip`.

    It is valid for one job. The `shown` turns count even where they are undone.
    """

    def __init__(self, worktree: Worktree, tip: str | None, shown: Sequence[str] = ()) -> None:
        self._worktree, self._tip, self._shown = worktree, tip, shown
        self._written: dict[str, list[AttributedWrite]] = {}
        self._turns: dict[str, Operation] = {}
        self._makers: dict[str, Operation] = {}

    def knows(self, turns: Iterable[str]) -> bool:
        return any(id in self._turns or each.journal.header(id) for id in turns for each in self._storages)

    def role(self, commit: str) -> str:
        """Return the role of a commit that `of_commits` was given, or "" if no journal records it."""
        maker = self._makers.get(commit)
        return next(made.role for made in maker.commits if made.commit == commit) if maker else ""

    @cached_property
    def began(self) -> int | None:
        """A moment before any commit that can hold a turn's lines."""
        times = [time for each in self._storages if (time := each.journal.first_time())]
        return int(min(times)) - _CLOCK_SKEW if times else None

    def paths(self) -> set[str]:
        return {path for each in self._storages for path in each.journal.written_paths()}

    def of_commits(self, groups: Sequence[NewLines]) -> list[Writers]:
        in_files = cache(self._in_files)
        possible = [in_files(new.path, new.former) for new in groups]
        self._makers |= {made.commit: op for op in self._turns.values() for made in op.commits}
        unknown = [new.commit.id for new in groups if new.commit.id not in self._makers]
        for storage in self._storages:
            self._makers |= storage.journal.makers(unknown)
        for at, new in enumerate(groups):
            made = self._makers[new.commit.id].commits if new.commit.id in self._makers else ()
            pairs = (pair for each in made if each.commit == new.commit.id for pair in each.other_names)
            if names := [name for path, name in pairs if path == new.path]:
                moved = (each for each in in_files(*names) if each.write.path not in (new.path, new.former))
                possible[at] = [*(replace(each, is_moved=True) for each in moved), *possible[at]]
        found: list[Writers] = []
        for start in range(0, len(groups), _VERSIONS_AT_ONCE):
            part = slice(start, start + _VERSIONS_AT_ONCE)
            found += self._of_some(groups[part], possible[part])
        return found

    def _of_some(
        self, groups: Sequence[NewLines], possible: Sequence[list[AttributedWrite]]
    ) -> list[Writers]:
        chosen = [self._candidates(new, written) for new, written in zip(groups, possible, strict=True)]
        names = [
            # A commit of one turn's work alone needs no search.
            _name(new) if len({each.turn.id for each in written}) > (self.role(new.commit.id) == "ai") else ""
            for new, written in zip(groups, chosen, strict=True)
        ]
        versions = read_objects(self._worktree, filter(None, names), missing_ok=True)
        found = []
        for new, written, name in zip(groups, chosen, names, strict=True):
            writers = self._in_version(new, written, HashedText(versions[name])) if name in versions else {}
            if self.role(new.commit.id) == "ai":
                writers = _in_own_commit(new, written) | writers
            found.append({line: each for line, each in writers.items() if line in new.sums})
        return found

    def _in_version(self, new: NewLines, written: list[AttributedWrite], text: HashedText) -> Writers:
        needed = required_checksums(text, new.sums)
        return self._placed((w for w in written if not needed.isdisjoint(w.sketch.sums)), text, new.commit.id)

    def of_uncommitted(self, path: str, former: str, text: HashedText, until: float) -> Writers:
        written = self._in_files(path, former) + ([] if former else self._renamed(path, text, set(text.sums)))
        made = [each for each in _fitted(written, text) if each.write.time <= until and self._stands(each)]
        writers = self._placed(made, text, None)
        if any(each.write.committed_in not in ("", BY_HAND) for each in made):
            # The same line, committed on another branch, is not the one that waits here.
            writers |= self._placed((each for each in made if not each.write.committed_in), text, None)
        return writers

    def unspent(self, path: str) -> list[AttributedWrite]:
        """Return the certain writes to a file that stand, and that no commit of ours in the history holds."""
        written = (each for each in self.written_to(path) if self._stands(each) and not each.write.uncertain)
        return [each for each in written if not self._is_spent(each, None)]

    def _stands(self, written: AttributedWrite, message: str = "") -> bool:
        """Return whether a write still counts for attribution.

        An undone turn still counts in a commit that names it, and in the uncertain changes that undo left.
        """
        turn = written.turn
        return not turn.is_undone or written.write.uncertain or turn.id in self._shown or turn.id in message

    def _candidates(self, new: NewLines, written: list[AttributedWrite]) -> list[AttributedWrite]:
        commit, role, sums = new.commit, self.role(new.commit.id), set(new.sums.values())
        maker = self._makers.get(commit.id)
        if maker and role == "ai":
            turns = {turn for made in maker.commits if made.commit == commit.id for turn in made.turns}
            own = (
                w for w in written if w.is_moved or w.turn.id in turns or w.write.committed_in == commit.id
            )
            return _fitted((each for each in own if not each.write.uncertain), new.text)
        if role == "dirty":  # it may hold what is left of a turn that was committed in part
            written = [
                w for w in written if w.write.committed_in in ("", BY_HAND) or w.write.left_out or w.is_moved
            ]
        if not new.former and self.began and commit.time > self.began:
            written = written + self._renamed(new.path, new.text, sums)
        # A command's writes are journaled after the commits that it makes.
        agent = maker.id if maker and role == "agent" else None
        return [
            each
            for each in _fitted(written, new.text)
            if (
                each.turn.id == agent or (int(each.write.time) <= commit.time and each.turn.head != commit.id)
            )
            and self._stands(each, commit.message)
            and not each.sketch.added.isdisjoint(sums)
        ]

    def _placed(self, written: Iterable[AttributedWrite], text: HashedText, commit: str | None) -> Writers:
        unspent = (each for each in written if not self._is_spent(each, commit))
        ordered = sorted(unspent, key=lambda each: each.write.time)
        return {line: ordered[at] for line, at in place([each.sketch for each in ordered], text).items()}

    def _is_spent(self, written: AttributedWrite, commit: str | None) -> bool:
        """Return whether an earlier commit already brought in a write's lines.

        Any of them that are new again were then typed again, unless a revert brought them back.
        """
        holder = written.write.committed_in
        if holder in ("", BY_HAND, commit) or written.write.left_out or written.is_moved:
            return False
        if self.role(commit or "") == "ai":
            return False
        if holder != CANCELLED and self._depths.get(holder, -1) <= self._depths.get(commit or "", -1):
            return False
        reverts = (op for op in self._turns.values() if op.kind == "revert" and op.stands)
        return not any(
            write.path == written.write.path and write.sequence > written.write.sequence
            for op in reverts
            for write in op.writes
        )

    @cached_property
    def _depths(self) -> dict[str, int]:
        since = f"--max-age={self.began or 0}"
        commits = self._worktree.git.text("rev-list", "--topo-order", since, self._tip) if self._tip else ""
        return {commit: depth for depth, commit in enumerate(commits.split())}

    def _in_files(self, *paths: str) -> list[AttributedWrite]:
        """Return the writes to these files, including those under names that turns renamed them from."""
        names, moved, found = [path for path in dict.fromkeys(paths) if path], set[str](), []
        for name in names:
            for each in self.written_to(name):
                found.append(replace(each, is_moved=True) if name in moved else each)
                former = [
                    old for old in lines.former_names(each.turn, each.write, each.sketch) if old not in names
                ]
                names += former
                moved.update(former if each.sketch.is_moved_over or name in moved else ())
        return found

    def _renamed(self, path: str, text: HashedText, sums: set[int]) -> list[AttributedWrite]:
        """Return the writes to a file that is gone, if their lines are most of those in `path`."""
        for name in self._vanished:
            written = _fitted(self.written_to(name), text) if name != path else []
            added = set[int]().union(*(each.sketch.added for each in written))
            if 2 * len(added & sums) > max(len(added), len(sums) - 2):
                return written
        return []

    @cached_property
    def _vanished(self) -> list[str]:
        written = (path for each in self._storages for path in each.journal.written_paths())
        gone = (path for path in written if not os.path.lexists(f"{self._worktree.root}/{path}"))
        return list(islice(gone, _GONE_FILES_SEARCHED))

    def written_to(self, path: str) -> list[AttributedWrite]:
        if path not in self._written:
            self._written[path] = [each for storage in self._storages for each in self._read(storage, path)]
        return self._written[path]

    def _read(self, storage: WorktreeStorage, path: str) -> list[AttributedWrite]:
        changes, turns = storage.journal.changes(path=path), self._turns
        turns |= {op.id: op for op in storage.journal.many({id for id, _ in changes if id} - turns.keys())}
        writes = [
            (turns[id], write) for id, write in changes if id in turns and lines.is_work(turns[id], write)
        ]
        sketches = lines.sketches(self._worktree.repository, storage, writes)
        return [
            AttributedWrite(op, write, sketch) for (op, write), sketch in zip(writes, sketches, strict=True)
        ]

    @cached_property
    def _storages(self) -> list[WorktreeStorage]:
        return self._worktree.repository.readable_storages(self._worktree.storage)


def _fitted(written: Iterable[AttributedWrite], text: HashedText) -> list[AttributedWrite]:
    return [
        each if (sketch := each.sketch.fitted_to(text)) is each.sketch else replace(each, sketch=sketch)
        for each in written
    ]


def _name(new: NewLines) -> str:
    """Return the file's name for `git cat-file`, or "" if it has a line break, which that cannot take."""
    return "" if "\n" in new.path else f"{new.commit.id}:{new.path}"


def _in_own_commit(new: NewLines, written: Sequence[AttributedWrite]) -> Writers:
    """Attribute the new lines of an AI commit to its writes.

    Such a commit holds the AI's work alone, though git may count a line as new that a write only had as
    context.
    """
    if not (
        written := sorted((each for each in written if each.write.after), key=lambda each: each.write.time)
    ):
        return {}
    added = {checksum: each for each in written for checksum in each.sketch.added}
    beside = {checksum for each in written for checksum in each.sketch.sums} - added.keys()
    return {line: added.get(each, written[-1]) for line, each in new.sums.items() if each not in beside}
