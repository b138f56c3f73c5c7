"""Making diffs. git makes them all, in our store or in the repository, since it does not hold the GIL."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from oxide_tui.base.text import some, visible_name
from oxide_tui.git.plumbing.convert import as_state, git_mode, with_copies
from oxide_tui.git.plumbing.merging import MergeConflict, merge
from oxide_tui.git.plumbing.trees import LINK, SUBMODULE, Sides
from oxide_tui.git.program.runner import GitRunner, nul_fields
from oxide_tui.git.storage.comparing import as_trees
from oxide_tui.git.types.patch import Diff, FileDiff, Hunk
from oxide_tui.git.types.records import FileState, FileWrite, GitEntry, coalesce, file_only, outermost_ignored
from oxide_tui.git.worktree import Worktree

Pairs = Mapping[str, tuple[FileState | None, FileState | None]]
_UNSHOWN = "Ignored or large, so not shown"
_OUTSIDE = "Outside the worktree, so not shown"
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)")
_CONFIG = "-c", "diff.suppressBlankEmpty=false", "-c", "core.bigFileThreshold=50m"
_OPTIONS = "-r", "-z", "--raw", "-p", "-M", "--no-commit-id", "--no-textconv", "--no-ext-diff", "--no-color"


def of_commit(worktree: Worktree, commit: str, context: int) -> Diff:
    whole = "--root", "--diff-merges=first-parent", "--end-of-options", commit, "--"
    return Diff(tuple(_run(worktree.git, context, *whole)))


def of_commits(worktree: Worktree, old: str, new: str, context: int) -> Diff:
    return Diff(tuple(_run(worktree.git, context, old, new, "--")))


def net_changes(
    worktree: Worktree, writes: Iterable[FileWrite]
) -> dict[str, tuple[FileState | None, FileState | None]]:
    """Return each file's state without and with these writes.

    The user's edits between them are on both sides.
    """
    pairs: dict[str, tuple[FileState | None, FileState | None]] = {}
    for write in coalesce(writes):
        if write.is_file:
            before, after = file_only(write.before), file_only(write.after)
            if write.path in pairs:
                first, last = pairs[write.path]
                try:
                    before = merge(worktree, last, before, first)
                except MergeConflict:
                    before = first
            pairs[write.path] = before, after
    return {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}


def writes_to_show(writes: Sequence[FileWrite]) -> Sequence[FileWrite]:
    """Return the writes that a diff should show.

    Uncertain ones are left out once the turn is committed, since they would pass for a part of the commit.
    """
    own = [write for write in writes if not write.uncertain]
    return own if any(write.committed_in for write in own) else writes


def of_writes(worktree: Worktree, recorded: Sequence[FileWrite], context: int = 3) -> Diff:
    writes = writes_to_show(recorded)
    doubted = sorted({write.path for write in recorded if write.uncertain and write.is_file})
    is_partial = doubted and len(writes) < len(recorded)
    note = f"Not shown, since you may have made them: changes to {some(doubted)}." if is_partial else ""
    moves = [
        FileDiff(w.moved_to, "renamed", w.path, note=f"Moved from {visible_name(w.path)}")
        for w in writes
        if w.moved_to
    ]
    unshown = [
        FileDiff(
            w.path,
            "modified" if w.before and w.after else "added" if w.after else "deleted",
            w.path,
            note=_OUTSIDE if w.path.startswith("/") else _UNSHOWN,
        )
        for w in outermost_ignored(writes)
    ]
    files = (*of_states(worktree, net_changes(worktree, writes), context).files, *moves, *unshown)
    marked = set() if is_partial else set(doubted)
    return Diff(
        tuple(replace(f, uncertain=True) if {f.path, f.old_path} & marked else f for f in files), note
    )


def of_entries(
    worktree: Worktree, pairs: Mapping[str, tuple[GitEntry | None, GitEntry | None]], context: int = 3
) -> Diff:
    sides = map(as_state, with_copies(worktree, [entry for pair in pairs.values() for entry in pair]))
    return of_states(worktree, {path: (next(sides), next(sides)) for path in pairs}, context)


def renames(worktree: Worktree, pairs: Mapping[str, Sides]) -> dict[str, str]:
    """Map old to new names of the files that git would take to be renamed."""
    gone = {path: (old, new) for path, (old, new) in pairs.items() if old and not new}
    come = {path: (old, new) for path, (old, new) in pairs.items() if new and not old}
    files = of_entries(worktree, gone | come, 0).files if gone and come else ()
    return {file.old_path: file.path for file in files if file.status == "renamed"}


def of_states(worktree: Worktree, pairs: Pairs, context: int = 3) -> Diff:
    if not pairs:
        return Diff()
    paths = sorted(pairs)  # numbers stand for them, so that the trees are flat
    sides = [
        {f"{n:08}": (git_mode(s), s.blob) for n, p in enumerate(paths) if (s := pairs[p][side])}
        for side in (0, 1)
    ]
    with as_trees(worktree.store, *sides) as (git, old, new):
        return Diff(tuple(_run(git, context, old, new, names=paths)))


def _run(git: GitRunner, context: int, *arguments: str, names: list[str] | None = None) -> Iterator[FileDiff]:
    output = git.run(*_CONFIG, "diff-tree", *_OPTIONS, f"-U{min(context, 1_000_000)}", *arguments).output
    listing, _, patch = output.partition(b"\0\0")
    items = iter(nul_fields(listing + b"\0") if listing else [])
    sections = iter((b"\n" + patch).split(b"\ndiff --git ")[1:])
    for record in items:
        old_mode, new_mode, _, _, letter = record[1:].split()
        old_path = next(items)
        path = next(items) if letter[0] == "R" else old_path
        if names:
            old_path, path = names[int(old_path)], names[int(path)]
        # git shows a change of type as a removal and an addition.
        text = b"\n".join(next(sections, b"") for _ in range(2 if letter == "T" else 1)).decode(
            errors="replace"
        )
        yield _file_diff(path, old_path, old_mode, new_mode, text)


def _file_diff(path: str, old_path: str, old_mode: str, new_mode: str, text: str) -> FileDiff:
    header, *pieces = text.split("\n@@ ")
    hunks = tuple(_hunk(f"@@ {piece}") for piece in pieces)
    added, removed = (sum(line[0] == sign for hunk in hunks for line in hunk.lines) for sign in "+-")
    diff = FileDiff(path, "modified", old_path, added, removed, hunks)
    notes = ["Binary file"] if "\nBinary files " in header else []
    if not int(old_mode) or not int(new_mode):
        diff = replace(diff, status="deleted" if int(old_mode) else "added")
        notes += [] if notes or hunks else ["Empty file"]
    elif old_mode != new_mode:
        notes.append(f"Mode changed from {old_mode} to {new_mode}")
    if path != old_path:
        diff = replace(diff, status="renamed")
        notes.insert(0, f"Renamed from {visible_name(old_path)}")
    notes += [
        name
        for mode, name in ((LINK, "Symbolic link"), (SUBMODULE, "Submodule"))
        if mode in (old_mode, new_mode)
    ]
    return replace(diff, note=" · ".join(notes))


def _hunk(text: str) -> Hunk:
    header, *lines = text.split("\n")
    found = _HUNK.match(header)
    assert found
    old_start, old_count, new_start, new_count = (int(number or 1) for number in found.groups()[:4])
    # The counts say where it ends: after a change of type, the next file's header follows.
    end, left = 0, old_count + new_count
    while end < len(lines) and (left > 0 or lines[end].startswith("\\")):
        left -= 2 if lines[end][0] == " " else lines[end][0] != "\\"
        end += 1
    return Hunk(old_start, old_count, new_start, new_count, found[5], tuple(lines[:end]))
