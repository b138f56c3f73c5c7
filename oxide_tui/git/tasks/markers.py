"""Conflict markers: writing them into a task's files, and finding them so that none is landed."""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from oxide_tui.git.plumbing.convert import as_entry, content_of, disk_mode
from oxide_tui.git.plumbing.trees import LINK, SUBMODULE
from oxide_tui.git.types.records import Entry, State
from oxide_tui.git.worktree import Worktree

_MARKER = re.compile(rb"^(?:\xef\xbb\xbf)?([<|=>])\1{6}(?: |\r?$)", re.MULTILINE)
_MOST_CONFLICTS = 127  # `git merge-file` exits with their number, and with more for an error


def _is_file(entry: Entry | None) -> bool:
    return bool(entry and entry.mode not in (LINK, SUBMODULE))


def written(
    worktree: Worktree, base: Entry | None, ours: Entry | None, theirs: Entry | None, labels: Sequence[str]
) -> Entry | None:
    """Both versions in one file. None where that cannot be, as for a picture or a removed file."""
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
    return as_entry(worktree, State(disk_mode(ours), worktree.store.put(done.output)))


def rules_in(worktree: Worktree, entry: Entry) -> int:
    """How many rows of `=` in a file with markers are none of those."""
    found = _found_in(worktree, entry)
    return found[b"="] - found[b"<"]


def are_new(
    worktree: Worktree,
    path: str,
    entry: Entry | None,
    earlier: Sequence[Entry | None],
    marked: Mapping[str, int],
) -> bool:
    """Whether `entry` has markers that none of the `earlier` versions has.

    A row of `=` alone underlines a heading, unless a `marked` file has more of them than it had.
    """
    found, known = _found_in(worktree, entry), Counter({b"=": marked.get(path, sys.maxsize)})
    for version in earlier if found - known else ():
        known |= _found_in(worktree, version)
    if not found - known or path in marked:
        return bool(found - known)
    # git's own way to say that a file has such lines on purpose.
    size = worktree.git.text("check-attr", "conflict-marker-size", "--", path).rpartition(" ")[2]
    return not size.isdecimal() or size == "7"


def _found_in(worktree: Worktree, entry: Entry | None) -> Counter[bytes]:
    content = content_of(worktree, entry) if entry and _is_file(entry) else b""
    return Counter(_MARKER.findall(b"" if b"\0" in content[:8000] else content))
