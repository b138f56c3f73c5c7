"""Conflict markers: writing them into a task's files, and finding them so that none is committed."""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from oxide_tui.git.plumbing.convert import as_entry, content_of, disk_mode
from oxide_tui.git.plumbing.trees import LINK, SUBMODULE
from oxide_tui.git.types.records import FileState, GitEntry
from oxide_tui.git.worktree import Worktree

_MARKER = re.compile(rb"^(?:\xef\xbb\xbf)?([<|=>])\1{6}(?: |\r?$)", re.MULTILINE)
_SIDE = rb"(?:(?!<{7}|\|{7}|={7}\r?$|>{7}).*\n)*+"
_CONFLICT = re.compile(
    rb"^(?P<bom>\xef\xbb\xbf)?<{7}(?P<label>.*)\n(?P<ours>%b)(?:\|{7}.*\n%b)?={7}\r?\n(?P<theirs>%b)>{7}.*\n?"
    % (_SIDE, _SIDE, _SIDE),
    re.MULTILINE,
)
TASK_LABEL = "task "  # and its name: how a sync labels the task's side
_MOST_CONFLICTS = 127  # `git merge-file` exits with their number, and with more for an error


def _is_file(entry: GitEntry | None) -> bool:
    return bool(entry and entry.mode not in (LINK, SUBMODULE))


def merge_with_markers(
    worktree: Worktree,
    base: GitEntry | None,
    ours: GitEntry | None,
    theirs: GitEntry | None,
    labels: Sequence[str],
) -> GitEntry | None:
    """Merge two versions into one file with conflict markers. Returns None for a binary or removed file."""
    if not (ours and _is_file(ours) and _is_file(theirs)):
        return None
    with tempfile.TemporaryDirectory(prefix="oxide-") as folder:
        files = [Path(folder, name) for name in "abc"]
        for file, entry in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(content_of(worktree, entry) if entry and _is_file(entry) else b"")
        names = "-L", labels[0], "-L", "before", "-L", labels[1]
        done = worktree.git.run("merge-file", "-p", *names, *map(str, files), ok=None)
    if not 0 <= done.status <= _MOST_CONFLICTS:
        return None
    return as_entry(worktree, FileState(disk_mode(ours), worktree.store.put(done.output)))


def count_underlines(worktree: Worktree, entry: GitEntry) -> int:
    """Count the rows of `=` in a file that are not part of a conflict's markers."""
    found = Counter(_MARKER.findall(_text(worktree, entry)))
    return found[b"="] - found[b"<"]


def has_new_markers(
    worktree: Worktree,
    path: str,
    entry: GitEntry | None,
    earlier: Sequence[GitEntry | None],
    marked: Mapping[str, int],
    others: Sequence[GitEntry | None] = (),
) -> bool:
    """Return whether `entry` has conflict markers that none of the `earlier` versions has.

    A row of `=` alone underlines a heading, unless a `marked` file has more of them than it had.
    A real conflict is between lines of the `earlier` or the `others` versions. Any other is an example,
    as in a document or a test.
    """
    if not _MARKER.search(text := _text(worktree, entry)):
        return False
    texts = [_text(worktree, version) for version in (*earlier, *others)]
    lines = {line.strip() for each in texts for line in _CONFLICT.sub(b"", each).split(b"\n")}

    def unless_example(conflict: re.Match[bytes]) -> bytes:
        sides = (
            {line.strip() for line in conflict[side].split(b"\n")} - {b""} for side in ("ours", "theirs")
        )
        is_real = (path in marked and _is_of_sync(conflict)) or any(side and side <= lines for side in sides)
        return conflict[0] if is_real else b""

    def count(content: bytes) -> Counter[bytes]:
        return Counter(_MARKER.findall(_CONFLICT.sub(unless_example, content)))

    known = Counter({b"=": marked.get(path, sys.maxsize)})
    for each in texts[: len(earlier)]:
        known |= count(each)
    if not (extra := count(text) - known) or path in marked:
        return bool(extra)
    # git's own way to say that a file has such lines on purpose.
    size = worktree.git.text("check-attr", "conflict-marker-size", "--", path).rpartition(" ")[2]
    return not size.isdecimal() or size == "7"


def left_by_syncs(worktree: Worktree) -> dict[str, int]:
    """Return the files of a task that a sync has put markers in, as `has_new_markers` takes them."""
    syncs = (op for op in worktree.journal.of_kinds(["sync"]) if op.stands)
    return {path: rules for op in syncs if op.basis for path, rules in op.basis.conflicts.items()}


def tasks_side(worktree: Worktree, entry: GitEntry) -> GitEntry | None:
    """Return `entry` with each conflict of a sync replaced by the task's own lines."""

    def own_lines(conflict: re.Match[bytes]) -> bytes:
        return (conflict["bom"] or b"") + conflict["ours"] if _is_of_sync(conflict) else conflict[0]

    content = _CONFLICT.sub(own_lines, content_of(worktree, entry))
    return as_entry(worktree, FileState(disk_mode(entry), worktree.store.put(content)))


def _is_of_sync(conflict: re.Match[bytes]) -> bool:
    return conflict["label"].startswith(f" {TASK_LABEL}".encode())


def _text(worktree: Worktree, entry: GitEntry | None) -> bytes:
    content = content_of(worktree, entry) if entry and _is_file(entry) else b""
    return b"" if b"\0" in content[:8000] else content
