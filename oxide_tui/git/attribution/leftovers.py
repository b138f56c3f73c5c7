"""Finding the AI's work in changes that no uncommitted turn accounts for.

Such leftovers remain when the user commits a part of a turn, renames its file, resets its commit or carries
it to another branch, and when a file was kept out or a turn was pruned. Lines are found as blame finds them.
"""

import math
import stat
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from oxide_tui.git.attribution.line_attributor import AttributedWrite, LineAttributor
from oxide_tui.git.attribution.line_history import join_lines, split_lines
from oxide_tui.git.attribution.lines import HashedText, is_text
from oxide_tui.git.attribution.uncommitted import changed_in_head
from oxide_tui.git.plumbing import diffs, status
from oxide_tui.git.plumbing.convert import as_entry, content_of, disk_mode, git_mode, to_entries
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree, Sides
from oxide_tui.git.storage.store import BlobStore
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, FileWrite, GitEntry, HeadState, file_only, parents
from oxide_tui.git.worktree import Worktree

_MOST_WRITES = 50  # of one file, that are searched for the lines which they removed


class Leftover(Struct, frozen=True):
    """What one turn has left in a file."""

    written: AttributedWrite
    entry: GitEntry | None  # the user's version, with this and the earlier leftovers


class SplitChange(Struct, frozen=True):
    """A file's change, as the user's version and the leftovers that lead from there to the whole."""

    users: GitEntry | None
    leftovers: list[Leftover]  # oldest first


class _AttributedLine(Struct, frozen=True):
    sign: str  # "+", "-" or " "
    text: bytes
    writer: AttributedWrite | None = None


class _RemovalsAndSpacing:
    """What some writes did to lines, besides adding them. That takes snapshots, which are read on demand."""

    def __init__(self, store: BlobStore, writes: Sequence[AttributedWrite]) -> None:
        self._store, self._writes = store, writes

    @cached_property
    def removers(self) -> dict[tuple[int, ...], AttributedWrite]:
        """The write that removed each line, by the checksums of that line and its two neighbours."""
        found = {}
        for each, before, after in self._versions():
            old = HashedText(before)
            for run, _ in HashedText(after).changes_since(old):
                for at in run:
                    found[tuple(old.sums[at : at + 3])] = each
        return found

    def respacer(self, was: bytes, now: bytes) -> AttributedWrite | None:
        """Return the write that changed a line's spacing in this way."""
        was, now = (line.replace(b"\r\n", b"\n") for line in (was, now))
        return next((each for each, gone, come in self._exact if was in gone and now in come), None)

    @cached_property
    def _exact(self) -> list[tuple[AttributedWrite, Counter[bytes], Counter[bytes]]]:
        found = []
        for each, before, after in self._versions():
            old, new = (Counter(split_lines(side.replace(b"\r\n", b"\n"))) for side in (before, after))
            found.append((each, old - new, new - old))
        return found

    def _versions(self) -> Iterator[tuple[AttributedWrite, bytes, bytes]]:
        for each in sorted(self._writes, key=lambda each: each.write.time):
            before, after = file_only(each.write.before), file_only(each.write.after)
            if before and after and self._store.has(before.blob, after.blob):
                yield each, self._store.get(before.blob), self._store.get(after.blob)


class LeftoverFinder:
    """Splits changes of the files of `head` into the user's part and the AI's. It is valid for one job."""

    def __init__(self, worktree: Worktree, head: HeadState) -> None:
        self._worktree, self._head = worktree, head
        self._record = LineAttributor(worktree, head.commit)

    def split(
        self, changes: Mapping[str, Sides], accounted: Collection[FileWrite] = ()
    ) -> dict[str, SplitChange]:
        """Return the changes that hold leftovers. The `accounted` writes are known not to be in them."""
        changes = {
            path: sides
            for path, sides in changes.items()
            if sides[0] != sides[1] and not any(entry and entry.mode == SUBMODULE for entry in sides)
        }
        if not (changes and self._record.began):
            return {}
        renamed, found = self._renames(changes), {}
        old_names = {name for name, _ in renamed.values()}
        # A removal stays with a change that needs the place, for a file or for a folder.
        present = {path for path, (_, new) in changes.items() if new}
        folders = {folder for path in present for folder in parents(path)}
        in_the_way = {
            p for p in changes.keys() - present if p in folders or not present.isdisjoint(parents(p))
        }
        for path in changes.keys() - old_names - in_the_way:
            old, new = changes[path]
            if leftover := self._whole_file(path, old, new, accounted):
                found[path] = SplitChange(old, [leftover])
            elif new and new.mode.startswith("100"):
                former, base = renamed.get(path, (path if old else "", old))
                if split := self._in_parts(path, former, base, new, accounted):
                    found[path] = split
        return found

    def _renames(self, changes: Mapping[str, Sides]) -> dict[str, tuple[str, GitEntry | None]]:
        """Return the former name and version of each new file that is a renamed one."""
        worktree = self._worktree
        new = {path: sides for path, sides in changes.items() if not sides[0]}
        tracked = (
            worktree.once_per_job(LeftoverFinder, lambda: status.tracked_changes(worktree)) if new else {}
        )
        deleted = (path for path, change in tracked.items() if change.status == "deleted")
        gone = CommitTree(worktree, self._head.commit).files(deleted)
        gone |= {path: old for path, (old, now) in changes.items() if not now}
        pairs: dict[str, Sides] = {path: (old, None) for path, old in gone.items()}
        return {path: (name, gone[name]) for name, path in diffs.renames(worktree, pairs | new).items()}

    def _whole_file(
        self, path: str, old: GitEntry | None, new: GitEntry | None, accounted: Collection[FileWrite]
    ) -> Leftover | None:
        """Find the turn that removed a file, or gave it content that has no lines to tell by."""
        store = self._worktree.store
        for each in self._newest_writes(path, accounted):
            after = file_only(each.write.after)
            if not (after and new):
                is_its_work = not (after or new)
            elif any(write.before and write.before.blob == after.blob for write in each.turn.writes):
                continue  # it only moved that content
            elif not store.has(after.blob) or _has_lines(after, store.get(after.blob)):
                return None
            else:
                is_its_work = to_entries(self._worktree, [(path, after)], {path: old}) == [new]
            return Leftover(each, new) if is_its_work and self._is_uncommitted(each) else None
        return None

    def _in_parts(
        self, path: str, former: str, old: GitEntry | None, new: GitEntry, accounted: Collection[FileWrite]
    ) -> SplitChange | None:
        worktree = self._worktree
        if former and not (self._record.written_to(path) or self._record.written_to(former)):
            return None
        before, after = (content_of(worktree, entry) if entry else b"" for entry in (old, new))
        has_lines = is_text(before) and is_text(after)
        rows = list(self._rows(path, former, before, after, accounted)) if has_lines else []
        chmod = self._mode_changer(path, new, accounted) if old and old.mode != new.mode else None
        found = filter(None, (chmod, *(row.writer for row in rows)))
        writers = {
            each.turn.id: each for each in sorted(found, key=lambda each: (each.turn.time, each.turn.id))
        }

        def version(turns: Collection[str]) -> GitEntry | None:
            """Return the file with the work of these turns alone."""
            if len(turns) == len(writers):
                return new
            texts = [r.text for r in rows if (r.sign == "-") != (not r.writer or r.writer.turn.id in turns)]
            like = old if old and chmod and chmod.turn.id not in turns else new
            blob = worktree.store.put(join_lines(texts) if has_lines else after)
            return as_entry(worktree, FileState(disk_mode(like), blob)) if texts or old else None

        ids = list(writers)
        leftovers = [Leftover(writers[id], version(ids[: at + 1])) for at, id in enumerate(ids)]
        return SplitChange(version(()), leftovers) if leftovers else None

    def _rows(
        self, path: str, former: str, before: bytes, after: bytes, accounted: Collection[FileWrite]
    ) -> Iterator[_AttributedLine]:
        """Yield a diff of the whole file, with the write behind each changed line that is a leftover."""
        old, new = HashedText(before), HashedText(after)
        old_lines, new_lines, runs = split_lines(before), split_lines(after), new.changes_since(old)
        moved = {old.sums[at + 1] for gone, _ in runs for at in gone if old.lines[at].strip()}
        adders = {
            line - 1: each
            for line, each in self._record.of_uncommitted(path, former, new, math.inf).items()
            if not (each.write.uncertain or each.write in accounted or new.sums[line] in moved)
        }
        writes = [w for name in {path, former} - {""} for w in self._newest_writes(name, accounted)]
        edits = _RemovalsAndSpacing(self._worktree.store, writes)

        def unchanged(old_start: int, lines: range) -> Iterator[_AttributedLine]:
            for old_at, at in enumerate(lines, old_start):
                was, now = old_lines[old_at], new_lines[at]
                if was != now and (writer := edits.respacer(was, now)):
                    yield from (_AttributedLine("-", was, writer), _AttributedLine("+", now, writer))
                else:
                    yield _AttributedLine(" ", now)

        old_done = done = 0
        for gone, come in runs:
            yield from unchanged(old_done, range(done, come.start))
            old_done, done = gone.stop, come.stop
            by_ai = [adders[at] for at in come if at in adders and new_lines[at].strip()]
            writers = [adders.get(at) if by_ai else None for at in come]
            for at in gone:
                # Whoever wrote all of a run's new lines has replaced its old ones.
                if come and (all(writers) or not by_ai):
                    yield _AttributedLine("-", old_lines[at], writers[0])
                else:
                    yield _AttributedLine(
                        "-", old_lines[at], edits.removers.get(tuple(old.sums[at : at + 3]))
                    )
            yield from (
                _AttributedLine("+", new_lines[at], each) for at, each in zip(come, writers, strict=True)
            )
        yield from unchanged(old_done, range(done, len(new.lines)))

    def _mode_changer(
        self, path: str, new: GitEntry, accounted: Collection[FileWrite]
    ) -> AttributedWrite | None:
        for each in self._newest_writes(path, accounted):
            before, after = file_only(each.write.before), file_only(each.write.after)
            if before and after and git_mode(before) != git_mode(after):
                return each if f"{git_mode(after):o}" == new.mode and self._is_uncommitted(each) else None
        return None

    def _newest_writes(self, path: str, accounted: Collection[FileWrite]) -> list[AttributedWrite]:
        writes = (each for each in self._record.unspent(path) if each.write not in accounted)
        return sorted(writes, key=lambda each: -each.write.time)[:_MOST_WRITES]

    def _is_uncommitted(self, written: AttributedWrite) -> bool:
        return not changed_in_head(self._worktree, written.turn, self._head, [written.write.path])


def turns_in(changes: Iterable[SplitChange]) -> list[Operation]:
    """Return the turns that have leftovers in these changes, oldest first."""
    turns = {each.written.turn.id: each.written.turn for change in changes for each in change.leftovers}
    return sorted(turns.values(), key=lambda turn: turn.time)


def _has_lines(state: FileState, content: bytes) -> bool:
    return stat.S_ISREG(state.mode) and bool(content.strip()) and is_text(content)
