"""Cutting a chain of versions into changes, and working out which change needs which.

A change is a hunk, or a file's creation, removal, renaming or change of mode. A file that has no lines, such
as a binary, is replaced whole. Nothing here reads a repository.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field

from oxide_tui.git.attribution.line_history import LineHistory
from oxide_tui.git.types.records import GitEntry, Role, parents

ChangeKind = Literal["lines", "create", "delete", "replace", "rename", "mode", "empty commit"]
_CONTEXT_LINES = 3
# No id can be taken for a commit's, which is hexadecimal, or for a turn's, which is shorter.
_ID_LETTERS = str.maketrans("0123456789abcdef", "ghjkmnpqrstvwxyz")


class WorkSource(Struct, eq=False):
    """A commit, an uncommitted turn, or what the user has edited by hand between turns."""

    id: str  # the commit's or the turn's; empty for a hand edit
    files: dict[str, GitEntry | None]  # as it leaves them
    role: Role | Literal["user"] = "user"
    turns: tuple[str, ...] = ()  # the operations whose work it is known to hold
    renames: dict[str, str] = field(default_factory=dict)  # each old name with the new one
    is_commit: bool = False
    message: str = ""
    author: tuple[str, str, str] | None = None  # name, address and date
    other_names: tuple[tuple[str, str], ...] = ()  # as in `NewCommit`
    is_arranged: bool = False  # a tidy or a squash made it, so it is a commit of its own on purpose


class TrackedFile(Struct, eq=False):
    """One file, through its renames, from the base or its creation up to its removal."""

    first_path: str
    first_entry: GitEntry | None  # None where the base does not have it
    entry: GitEntry | None  # as the newest change leaves it
    lines: LineHistory | None = None  # of the content that it has now, once a change has touched that
    changes: "list[MovableChange]" = field(default_factory=list)
    adders: "dict[int, MovableChange]" = field(default_factory=dict)  # of each of `lines` that a change added
    content_from: "MovableChange | None" = None  # the creation or replacement that its hunks apply to


class MovableChange(Struct, eq=False):
    kind: ChangeKind
    source: WorkSource
    file: TrackedFile
    path: str  # the file's name once the change is made
    id: str = ""
    entry: GitEntry | None = None  # the file as the whole source leaves it
    old_path: str = ""  # of a rename
    old_entry: GitEntry | None = None
    lines: LineHistory | None = None
    removed: Sequence[int] = ()  # numbers in `lines`
    added: Sequence[int] = ()
    start: int = 0  # the place of its first line in the file, counted from 0
    above: Sequence[int] = ()  # the lines around it
    below: Sequence[int] = ()
    adders: "Mapping[int, MovableChange]" = field(default_factory=dict)
    needs: "list[MovableChange]" = field(default_factory=list)  # besides those that `needed_lines` names
    turns: tuple[str, ...] = ()  # that wrote it, with the main one first
    by_hand: bool = True  # some of it is a person's

    @property
    def size(self) -> int:
        """How many lines it removes and adds."""
        return len(self.removed) + len(self.added)

    @property
    def can_split(self) -> bool:
        return self.kind in ("lines", "create") and self.size > 1

    def texts(self, numbers: Sequence[int]) -> list[bytes]:
        return [self.lines.texts[line] for line in numbers] if self.lines else []

    def position_of(self, added_line: int) -> int:
        """Return where a line that it adds comes among its removed and added lines."""
        return len(self.removed) + added_line - self.added[0]

    def surrounding_lines(self) -> Sequence[int]:
        """Return the two lines that it was inserted between, if a single commit or turn wrote both."""
        if self.removed or not (self.above and self.below):
            return ()
        upper, lower = self.adders.get(self.above[-1]), self.adders.get(self.below[0])
        return (self.above[-1], self.below[0]) if upper and lower and upper.source is lower.source else ()

    def needed_lines(self) -> list[int]:
        """Return the lines of earlier changes that it removes, or that it lies in the middle of."""
        return [line for line in (*self.removed, *self.surrounding_lines()) if line in self.adders]

    def all_needs(self) -> "list[MovableChange]":
        """Return every change that must be in the same commit as this one, or in an earlier commit."""
        return list(dict.fromkeys((*self.needs, *(self.adders[line] for line in self.needed_lines()))))


class ChangeSet:
    """The changes that lead from a base through some sources, oldest first.

    `base` has every path that a source names. `texts` has the content of each blob that is to be cut into
    lines, by id; any other file is replaced whole.
    """

    def __init__(
        self, base: Mapping[str, GitEntry | None], sources: Sequence[WorkSource], texts: Mapping[str, bytes]
    ) -> None:
        self.base, self.sources, self.texts = base, sources, texts
        self.by_id: dict[str, MovableChange] = {}
        self.by_source: dict[WorkSource, list[MovableChange]] = {source: [] for source in sources}
        self._files = {path: TrackedFile(path, entry, entry) for path, entry in base.items() if entry}
        self._departures: dict[
            str, MovableChange
        ] = {}  # the change that last took a file away from each path
        self._departures_under: dict[str, list[MovableChange]] = defaultdict(list)
        for source in sources:
            self._read(source)

    def __iter__(self) -> Iterator[MovableChange]:
        return iter(self.by_id.values())

    def last_entry(self, path: str) -> GitEntry | None:
        """Return a file as all the changes together leave it."""
        return file.entry if (file := self._files.get(path)) else None

    def _read(self, source: WorkSource) -> None:
        renames = {old: new for old, new in source.renames.items() if old in self._files}
        arrivals = []
        # Files leave first, since another may take the name, or need it for a folder.
        for path in sorted(path for path, entry in source.files.items() if not entry and path in self._files):
            file = self._files.pop(path)
            if path in renames:
                change = self._add(MovableChange("rename", source, file, renames[path], old_path=path))
                change.needs += [each for each in file.changes[:-1] if each.kind in ("create", "rename")][-1:]
                arrivals.append(change)
            else:
                change = self._replace_content("delete", source, file, path)
            self._departures[path] = change
            for folder in parents(path):
                self._departures_under[folder].append(change)
        self._files |= {change.path: change.file for change in arrivals}
        for path, entry in sorted(source.files.items()):
            if entry and path in self._files:
                self._edit(source, self._files[path], path, entry)
            elif entry:
                self._files[path] = TrackedFile(path, None, None)
                arrivals.append(self._replace_content("create", source, self._files[path], path))
        for change in arrivals:
            in_the_way = [self._departures.get(path) for path in (change.path, *parents(change.path))]
            in_the_way += self._departures_under.get(change.path, ())
            change.needs += [each for each in in_the_way if each and each is not change]
        if source.is_commit and not self.by_source[source]:
            self._add(MovableChange("empty commit", source, TrackedFile("", None, None), ""))

    def _edit(self, source: WorkSource, file: TrackedFile, path: str, entry: GitEntry) -> None:
        old = file.entry
        assert old
        is_text = old.oid in self.texts and entry.oid in self.texts
        if not (_is_regular(old) and _is_regular(entry) and (is_text or old.oid == entry.oid)):
            if old != entry:
                self._replace_content("replace", source, file, path)
            return
        needs = [file.content_from] if file.content_from else []
        if old.mode != entry.mode:
            earlier = [each for each in file.changes if each.kind == "mode"][-1:]
            self._add(MovableChange("mode", source, file, path, needs=needs + earlier))
        if old.oid != entry.oid:
            if not file.lines:
                file.lines = LineHistory(self.texts[old.oid])
            lines, before = file.lines, file.lines.current
            for edit in lines.advance(self.texts[entry.oid]):
                start, end = edit.new_start, edit.old_start + len(edit.removed)
                change = MovableChange(
                    "lines", source, file, path, lines=lines, adders=file.adders, needs=needs[:]
                )
                change.removed, change.added, change.start = edit.removed, edit.added, start
                change.above = lines.current[max(start - _CONTEXT_LINES, 0) : start]
                change.below = before[end : end + _CONTEXT_LINES]
                file.adders.update(dict.fromkeys(edit.added, self._add(change)))
        file.entry = entry

    def _replace_content(
        self, kind: ChangeKind, source: WorkSource, file: TrackedFile, path: str
    ) -> MovableChange:
        """Add a change that does away with the file's content so far, and so needs all that made it."""
        change, entry = MovableChange(kind, source, file, path, needs=file.changes[:]), source.files[path]
        if kind == "delete" and file.entry and _is_regular(file.entry) and file.entry.oid in self.texts:
            change.lines = file.lines or LineHistory(self.texts[file.entry.oid])
            change.removed, change.adders = change.lines.current, file.adders
        file.lines, file.adders, file.content_from = None, {}, change
        if entry and _is_regular(entry) and entry.oid in self.texts:
            file.lines = change.lines = LineHistory(self.texts[entry.oid])
            change.added = range(len(file.lines.current))
            file.adders = dict.fromkeys(change.added, change)
        self._add(change)
        file.entry = entry
        return change

    def _add(self, change: MovableChange) -> MovableChange:
        source = change.source
        change.entry, change.old_entry = source.files.get(change.path), change.file.entry
        # An id comes from what the change does, so it stays the same when other work is added.
        what = change.entry.oid if change.entry and change.kind in ("create", "replace") else ""
        name = os.fsencode(f"{source.id} {change.kind} {change.path} {what}")
        texts = (*change.texts(change.removed), b"\0", *change.texts(change.added))
        digest = hashlib.blake2b(name + b"".join(texts if change.kind == "lines" else ()), digest_size=4)
        while (id := digest.hexdigest().translate(_ID_LETTERS)) in self.by_id:
            digest.update(b"%d" % change.start)
        change.id, self.by_id[id] = id, change
        self.by_source[source].append(change)
        change.file.changes.append(change)
        return change


def _is_regular(entry: GitEntry) -> bool:
    return entry.mode.startswith("100")
