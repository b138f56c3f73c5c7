"""Working out each commit's files. A file is the lines that the changes placed so far leave alive."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct, field

from oxide_tui.git.attribution.line_history import LineHistory
from oxide_tui.git.attribution.subjects import FileSummary
from oxide_tui.git.rewriting.changes import ChangeSet, MovableChange, TrackedFile
from oxide_tui.git.rewriting.grouping import new_names
from oxide_tui.git.rewriting.placement import UNCOMMITTED, ChangePlacement
from oxide_tui.git.types.records import GitEntry

SaveBlob = Callable[[bytes], str]  # keeps a file's content, and returns its id
_Removals = dict[MovableChange, Sequence[int]]  # changes of one file, each with the lines that it removes
_FileVersion = tuple[str, GitEntry | None]  # a file's name and entry


class BuiltCommit(Struct):
    """The result for one commit of a plan."""

    files: dict[str, tuple[GitEntry | None, GitEntry | None]] = field(
        default_factory=dict
    )  # before and after
    changes: list[MovableChange] = field(default_factory=list)  # all that it holds a part of, oldest first
    visible: list[MovableChange] = field(default_factory=list)  # those that no other change in it takes back
    other_names: tuple[tuple[str, str], ...] = ()  # as in `NewCommit`
    cancelled: set[MovableChange] = field(default_factory=set)  # those that leave no trace in it
    contributing: list[MovableChange] = field(
        default_factory=list
    )  # the visible, and those that they rewrote

    @property
    def is_empty(self) -> bool:
        """Whether its changes cancel out."""
        return not self.visible

    @property
    def standing(self) -> list[MovableChange]:
        """Its changes, less those that cancel out."""
        return [change for change in self.changes if change not in self.cancelled]


def build(changes: ChangeSet, placement: ChangePlacement, save: SaveBlob) -> list[BuiltCommit]:
    """Build every commit of a placement that keeps the needs."""
    commits = [BuiltCommit() for _ in range(placement.commits)]
    for change in changes:
        for number in placement.numbers(change):
            if number != UNCOMMITTED:
                commits[number].changes.append(change)
    tree, versions = dict(changes.base), dict[TrackedFile, _FileVersion]()
    for number, commit in enumerate(commits):
        by_file = defaultdict(list)
        for change in commit.changes:
            by_file[change.file].append(change)
        old = {file: versions.get(file, (file.first_path, file.first_entry)) for file in by_file}
        versions |= {file: _version(file, placement, number, save) for file in by_file}
        after: dict[str, GitEntry | None] = {path: None for path, entry in old.values() if entry}
        after |= {path: entry for path, entry in map(versions.__getitem__, by_file) if entry}
        commit.files = {path: (tree[path], entry) for path, entry in after.items() if tree[path] != entry}
        tree |= after
        names = {
            (versions[change.file][0], name)
            for change in commit.changes
            if change.added
            for name in (change.path, *(old for new, old in change.source.other_names if new == change.path))
        }
        commit.other_names = tuple(sorted(pair for pair in names if pair[0] != pair[1]))
        for file, held in by_file.items():
            if any(entry and path in commit.files for path, entry in (old[file], versions[file])):
                _sort_out(commit, held, placement)
            else:
                commit.cancelled.update(change for change in held if change.kind != "empty commit")
                commit.visible += [change for change in held if change.kind == "empty commit"]
        visible, contributing = {*commit.visible}, {*commit.visible, *commit.contributing}
        commit.visible = [change for change in commit.changes if change in visible]
        commit.contributing = [change for change in commit.changes if change in contributing]
    return commits


def left_over(
    changes: ChangeSet, placement: ChangePlacement, commits: Sequence[BuiltCommit]
) -> list[MovableChange]:
    """Return the changes that end up uncommitted, wholly or in part, less those that cancel out."""
    tip = {**changes.base, **{path: new for commit in commits for path, (_, new) in commit.files.items()}}
    by_file = defaultdict(list)
    for change in changes:
        if change.path and placement.numbers(change)[-1] == UNCOMMITTED:
            by_file[change.file].append(change)
    waiting = [
        change
        for held in by_file.values()
        if any(tip[each.path] != changes.last_entry(each.path) for each in held)
        for change in _visible({change: change.removed for change in held})
    ]
    found = set(waiting)
    for change in waiting:
        needed = {each for each in change.all_needs() if placement.numbers(each)[-1] == UNCOMMITTED} - found
        found |= needed
        waiting += needed
    return [change for change in changes if change in found]


def file_summaries(commit: BuiltCommit) -> list[FileSummary]:
    """Say what a commit does to each file, for its subject."""
    names: dict[str, list[str]] = {}
    for change in commit.visible:
        names.setdefault(change.path, []).extend(new_names(change))
    renamed = {c.path: c.old_path for c in commit.visible if c.kind == "rename"}
    found = []
    for path, (old, new) in commit.files.items():
        state = "renamed" if path in renamed else "modified" if old and new else "added" if new else "deleted"
        if new or path not in renamed.values():
            found.append(FileSummary(path, state, names.get(path, ()), renamed.get(path, "")))
    return found


def _version(file: TrackedFile, placement: ChangePlacement, number: int, save: SaveBlob) -> _FileVersion:
    """Return a file as the commits up to `number` leave it."""
    made = [change for change in file.changes if placement.numbers(change)[0] <= number]
    rest = file.changes[len(made) :]
    if (
        made[-1] is file.changes[len(made) - 1]
        and not (rest and rest[0].source is made[-1].source)
        and all(placement.numbers(change)[-1] <= number for change in made if change in placement.split)
    ):
        return made[-1].path, made[-1].entry  # just as one of the sources left it
    path, entry, edits = file.first_path, file.first_entry, list[MovableChange]()
    for change in made:
        if change.kind in ("create", "replace", "delete"):
            entry, edits = change.entry, [change] if change.added else []
        elif change.kind == "rename":
            path = change.path
        elif change.kind == "mode" and entry and change.entry:
            entry = GitEntry(change.entry.mode, entry.oid)
        elif change.kind == "lines":
            edits.append(change)
    if entry and edits and (lines := edits[0].lines):
        entry = GitEntry(entry.mode, save(_content(lines, edits, placement, number)))
    return path, entry


def _content(
    lines: LineHistory, edits: Sequence[MovableChange], placement: ChangePlacement, number: int
) -> bytes:
    has_base = edits[0].kind == "lines"
    alive = set(range(lines.added_in.count(0))) if has_base else set()
    for change in edits:
        for position, at in enumerate(placement.of_lines(change)):
            if at <= number and position < len(change.removed):
                alive.discard(change.removed[position])
            elif at <= number:
                alive.add(change.added[position - len(change.removed)])
    return lines.join(filter(alive.__contains__, lines.all_lines()))


def _sort_out(commit: BuiltCommit, held: Sequence[MovableChange], placement: ChangePlacement) -> None:
    """Note which of one file's changes show in a commit, which were rewritten, and which cancel out."""
    removals = _without_reversed(held, placement) or {change: change.removed for change in held}
    visible = _visible(removals)
    found = set(visible)
    for change in reversed(removals):
        if change in found:
            found.update(change.adders[line] for line in removals[change] if line in change.adders)
            found.update(change.needs if change.kind == "replace" else ())
    went = {(change.lines, line) for change, lines in removals.items() for line in lines}
    commit.visible += visible
    commit.contributing += found.intersection(removals)
    commit.cancelled.update(
        change
        for change in set(held) - found
        if change not in removals or all((change.lines, line) in went for line in change.added)
    )


def _without_reversed(held: Sequence[MovableChange], placement: ChangePlacement) -> _Removals:
    """Leave out each pair of a hunk and its exact reverse.

    The lines that the reverse brings back count as the ones that they were, for any change that removes them.
    """
    removals: _Removals = {}
    originals: dict[tuple[LineHistory | None, int], int] = {}
    by_result: dict[object, MovableChange] = {}
    for change in held:
        lines = change.lines
        removed, above = (
            [originals.get((lines, n), n) for n in part] for part in (change.removed, change.above)
        )
        removals[change] = removed
        if change.kind != "lines" or change in placement.split or not held[1:]:
            continue
        # A hunk that only removes is known by the line above it.
        if earlier := by_result.pop(
            (lines, *(removed or above[-1:]), bool(removed), *change.texts(change.added)), None
        ):
            originals.update(zip(((lines, n) for n in change.added), removals.pop(earlier), strict=True))
            del removals[change]
        else:
            added = change.added
            by_result[lines, *(added or above[-1:]), bool(added), *change.texts(change.removed)] = change
    return removals


def _visible(removals: _Removals) -> Sequence[MovableChange]:
    """Return those of one file's changes in a commit that show in the commit's diff."""
    held = list(removals)
    if all(change.source is held[0].source for change in held):
        return held
    came = {(change.lines, line) for change in held for line in change.added}
    went = {(change.lines, line) for change in held for line in removals[change]}
    added = {c: c.texts([line for line in c.added if (c.lines, line) not in went]) for c in held}
    removed = {c: c.texts([line for line in removals[c] if (c.lines, line) not in came]) for c in held}
    # A line may also come back in a larger change, as another line with the same text.
    balance = Counter(text for texts in added.values() for text in texts)
    balance.subtract(text for texts in removed.values() for text in texts)
    return [
        change
        for change in held
        if change.kind != "lines"
        or any(balance[text] > 0 for text in added[change])
        or any(balance[text] < 0 for text in removed[change])
    ] or held
