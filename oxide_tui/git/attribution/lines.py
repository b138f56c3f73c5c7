"""Sketches: the lines that a write added and a few around them, as checksums that outlive its snapshots."""

import re
import struct
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress

from oxide_tui.errors import OxideError
from oxide_tui.git.repository import RepositoryRecord
from oxide_tui.git.storage.comparing import changed_spans
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.storage.store import BlobStore, StoreDamaged
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileWrite, file_only

START, END, GAP = 1, 2, 3  # in place of checksums: a file's two ends, and lines that are left out
_MOVED_OVER = 4  # starts the sketch of a write that moved another file over its own
_CONTEXT = 8
_MOST_SOURCES = 20
_LARGEST_TEXT = 10_000_000
SPACING = b" \t\r\f\v"
WORD = re.compile(rb"[\w\x80-\xff]")  # a line with none of these says too little to be known by
_WITHOUT_SPACING = "w "  # starts a sketch's key. Those stored without it have checksums of the exact lines.


class HashedText:
    """A version of a file, with a checksum for each line that ignores its spacing.

    `START` comes first, so that lines count from 1.
    """

    def __init__(self, content: bytes) -> None:
        content = content.removeprefix(BOM_UTF8)
        content = content.replace(b"\r\n", b"\n") if b"\r" in content else content
        self.lines = content.removesuffix(b"\n").split(b"\n") if content else []
        self._bare = (b"\n".join(self.lines) + b"\n" * bool(content)).translate(None, SPACING)
        self.sums = [START, *map(zlib.crc32, self._bare.split(b"\n")[:-1]), END]

    def changes_since(self, old: "HashedText") -> list[tuple[range, range]]:
        """Return the runs of lines that differ in more than spacing, on both sides, counted from 0."""
        return [] if old._bare == self._bare else changed_spans(old._bare, self._bare)

    @cached_property
    def by_exact_sum(self) -> dict[int, int]:
        return dict(zip(map(zlib.crc32, self.lines), self.sums[1:], strict=False))


class LineFingerprints:
    def __init__(self, packed: bytes, *, is_exact: bool = False) -> None:
        size = len(packed) // 5
        self.sums: Sequence[int] = struct.unpack_from(f"<{size}I", packed)
        self.is_added = packed[4 * size :]
        self._is_exact = is_exact
        self._fitted: tuple[HashedText, LineFingerprints] | None = None

    def fitted_to(self, text: HashedText) -> "LineFingerprints":
        """Return it with checksums that compare with those of `text`. Only an exact sketch changes."""
        if not self._is_exact:
            return self
        if not self._fitted or self._fitted[0] is not text:
            fitted = LineFingerprints(b"")
            fitted.sums = [text.by_exact_sum.get(each, each) for each in self.sums]
            fitted.is_added, self._fitted = self.is_added, (text, fitted)
        return self._fitted[1]

    @property
    def is_moved_over(self) -> bool:
        return _MOVED_OVER in self.sums[:1]

    @cached_property
    def added(self) -> frozenset[int]:
        return frozenset(compress(self.sums, self.is_added))


def sketches(
    repository: RepositoryRecord, storage: WorktreeStorage, writes: Sequence[tuple[Operation, FileWrite]]
) -> list[LineFingerprints]:
    """Return the sketch of each write, making and storing any that is missing.

    A sketch is empty for a removal, a file that is not text, or one whose snapshot is lost.
    """
    keys, new = _keys(writes), {}
    known = repository.sketches(keys)
    for key, (op, write) in zip(keys, writes, strict=True):
        if key not in known:
            with suppress(StoreDamaged):
                known[key] = new[key] = _make_sketch(storage.store, op, write)
    with suppress(OxideError):  # looking works on a full disk too
        repository.keep_sketches(new)
    exact = repository.sketches([key.removeprefix(_WITHOUT_SPACING) for key in keys if key not in known])
    return [
        LineFingerprints(known[key])
        if key in known
        else LineFingerprints(exact.get(key.removeprefix(_WITHOUT_SPACING), b""), is_exact=True)
        for key in keys
    ]


def store_sketches(repository: RepositoryRecord, storage: WorktreeStorage, turns: Iterable[str]) -> None:
    """Store the sketches of these turns while they still have their snapshots."""
    kept = (op for op in storage.journal.many(turns) if op.stands or op.commits)
    sketches(repository, storage, [(op, w) for op in kept for w in op.writes if is_work(op, w)])


def is_work(op: Operation, write: FileWrite) -> bool:
    """Return whether an agent made this change to a file, or may have."""
    return op.kind == "turn" and write.is_file and not write.moved


def _keys(writes: Sequence[tuple[Operation, FileWrite]]) -> list[str]:
    """Return the key of each write's sketch.

    It is the two blobs, or for a new file the turn and the blob, since the turn may have renamed it.
    """
    parts = (w.blobs() if file_only(w.before) else (op.id, *w.blobs()) for op, w in writes)
    return [_WITHOUT_SPACING + " ".join(each) for each in parts]


def _make_sketch(store: BlobStore, op: Operation, write: FileWrite) -> bytes:
    if not (after := file_only(write.after)):
        return b""
    content = store.get(after.blob)
    if not is_text(content):
        return b""
    text = HashedText(content)
    sums, start = text.sums, []
    added, shown = set(range(1, len(sums) - 1)), set(range(len(sums)))
    if before := file_only(write.before):
        earlier = HashedText(store.get(before.blob))
        added = {at + 1 for _, new in text.changes_since(earlier) for at in new}
        shown = {near for at in added for near in range(at - _CONTEXT, at + _CONTEXT + 1)}
        # A line that was only respaced is kept as one that was there before.
        unchanged = set(earlier.lines)
        shown.update(at for at, line in enumerate(text.lines, 1) if line not in unchanged)
    if 2 * len(added) >= len(text.lines) > 0:
        # Lines that only came from a removed file, as in a rename, are not the turn's.
        removed = {each for w in _likely_sources(op, write) for each in _sums(store, w.blobs()[0])}
        if 2 * len(moved := {at for at in added if sums[at] in removed}) >= len(text.lines):
            added, start = added - moved, [_MOVED_OVER] if before else []
    kept = [at for at in range(len(sums)) if at in shown or at - 1 in shown]
    values = [*start, *(sums[at] if at in shown else GAP for at in kept)]
    return struct.pack(f"<{len(values)}I", *values) + bytes(len(start)) + bytes(at in added for at in kept)


def former_names(op: Operation, write: FileWrite, sketch: LineFingerprints) -> list[str]:
    """Return the files that a turn may have renamed to the one that it wrote."""
    # A new file's two ends are never among its added lines.
    has_older_lines = not file_only(write.before) and sketch.is_added.count(0) > 2
    return (
        [each.path for each in _likely_sources(op, write)] if has_older_lines or sketch.is_moved_over else []
    )


def _likely_sources(op: Operation, created: FileWrite) -> list[FileWrite]:
    name = created.path.rpartition("/")[2]
    removals = [write for write in op.writes if write.is_file and not write.after]
    return sorted(removals, key=lambda w: (w.blobs() != created.blobs(), w.path.rpartition("/")[2] != name))[
        :_MOST_SOURCES
    ]


def _sums(store: BlobStore, blob: str) -> list[int]:
    content = store.get(blob)
    return HashedText(content).sums if is_text(content) else []


def is_text(content: bytes) -> bool:
    return len(content) < _LARGEST_TEXT and b"\0" not in content[:8000]
