"""Making diffs. git makes them all, in our store or in the repository, since it does not hold the GIL."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from oxide_tui.errors import Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import status
from oxide_tui.git.plumbing.convert import as_state, git_mode, to_entries, with_copies
from oxide_tui.git.plumbing.merging import MergeConflict, merge
from oxide_tui.git.plumbing.tracked import LARGE_FILE
from oxide_tui.git.plumbing.trees import LINK, SUBMODULE, Tree
from oxide_tui.git.program.runner import Git, fields
from oxide_tui.git.types.patch import Diff, FileDiff, Hunk, OfCommit, OfEdit, OfSession, OfTurn, Target
from oxide_tui.git.types.records import Entry, State, Write, coalesce, file_only
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import visible_name

Pairs = Mapping[str, tuple[State | None, State | None]]
MOST_UNCOMMITTED = 2000
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)")
_CONFIG = "-c", "diff.suppressBlankEmpty=false", "-c", "core.bigFileThreshold=50m"
_OPTIONS = "-r", "-z", "--raw", "-p", "-M", "--no-commit-id", "--no-textconv", "--no-ext-diff", "--no-color"


def of_target(worktree: Worktree, target: Target, context: int) -> Diff:
    if isinstance(target, OfCommit):
        whole = "--root", "--diff-merges=first-parent", "--end-of-options", target.commit, "--"
        return Diff(tuple(_run(worktree.git, context, *whole)))
    if isinstance(target, OfSession):
        operations = [op for op in worktree.journal.of_session(target.session) if not op.pruned]
        own = {op.id for op in operations}
        since = min((op.time for op in operations), default=0)
        reverts = [
            op
            for op in worktree.journal.of_kinds(["revert"], since)
            if op.state == "done" and own & set(op.targets)
        ]
        writes = sorted(
            (write for op in (*operations, *reverts) for write in op.writes), key=lambda write: write.time
        )
        return of_writes(worktree, writes, context)
    if not isinstance(target, OfEdit | OfTurn):
        return _uncommitted(worktree, target.mine, context)
    op = worktree.journal.get(target.turn)
    if op is None:
        return Diff(note="This turn changed nothing in the end.")
    if op.commit and (op.pruned or op.kind == "squash"):
        return of_target(worktree, OfCommit(op.commit), context)
    if op.pruned:
        raise Refused(f"The snapshots of turn {op.id} have been pruned, so its diff is gone.")
    return of_writes(
        worktree, op.writes[target.start : target.stop] if isinstance(target, OfEdit) else op.writes, context
    )


def net_changes(worktree: Worktree, writes: Iterable[Write]) -> dict[str, tuple[State | None, State | None]]:
    """Each file without and with these writes. What the user did between them is on both sides."""
    pairs: dict[str, tuple[State | None, State | None]] = {}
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


def of_writes(worktree: Worktree, writes: Iterable[Write], context: int = 3) -> Diff:
    writes = list(writes)
    moves = [
        FileDiff(w.moved_to, "renamed", w.path, note=f"Moved from {visible_name(w.path)}")
        for w in writes
        if w.moved_to
    ]
    return Diff((*of_states(worktree, net_changes(worktree, writes), context).files, *moves))


def of_entries(
    worktree: Worktree, pairs: Mapping[str, tuple[Entry | None, Entry | None]], context: int = 3
) -> Diff:
    states = [
        as_state(entry)
        for entry in with_copies(worktree, [entry for pair in pairs.values() for entry in pair])
    ]
    return of_states(
        worktree, dict(zip(pairs, zip(states[::2], states[1::2], strict=True), strict=True)), context
    )


def of_states(worktree: Worktree, pairs: Pairs, context: int = 3) -> Diff:
    if not pairs:
        return Diff()
    # Numbers stand for the paths, since pygit2 cannot put every name that git allows into a tree.
    paths = sorted(pairs)
    old, new = (
        worktree.store.tree(
            {f"{n:08}": (git_mode(s), s.blob) for n, p in enumerate(paths) if (s := pairs[p][side])}
        )
        for side in (0, 1)
    )
    return Diff(tuple(_run(worktree.store.git(), context, old, new, names=paths)))


def _uncommitted(worktree: Worktree, mine: bool, context: int) -> Diff:
    if not worktree.has_repository:
        pending = sorted(
            (w for op in worktree.journal.pending() for w in op.writes), key=lambda write: write.time
        )
        return of_writes(worktree, [] if mine else pending, context)
    changed = [
        file.path for file in sorted(status.changed_files(worktree), key=lambda f: f.status == "untracked")
    ]
    head, paths = worktree.head(), changed[:MOST_UNCOMMITTED]
    in_head = Tree(worktree, head.commit).files(paths)
    large = {path for path in paths if (found := worktree.disk.status(path)) and found.st_size > LARGE_FILE}
    states = worktree.disk.read_all(path for path in paths if path not in large)
    if mine:
        for path, writes in uncommitted.by_path(uncommitted.pending(worktree, head)).items():
            if path in states:
                states[path] = uncommitted.peel(worktree, writes, states[path]).state
    entries = to_entries(worktree, list(states.items()), in_head)
    pairs = {
        path: (in_head[path], entry)
        for path, entry in zip(states, entries, strict=True)
        if entry != in_head[path]
    }
    skipped = [
        FileDiff(p, "modified" if in_head[p] else "added", p, note="Over 10 MB, so not shown")
        for p in sorted(large)
    ]
    note = (
        f"Only {MOST_UNCOMMITTED:,} of {len(changed):,} changed files are shown."
        if changed[MOST_UNCOMMITTED:]
        else ""
    )
    return Diff((*of_entries(worktree, pairs, context).files, *skipped), note)


def _run(git: Git, context: int, *arguments: str, names: list[str] | None = None) -> Iterator[FileDiff]:
    output = git.run(*_CONFIG, "diff-tree", *_OPTIONS, f"-U{min(context, 1_000_000)}", *arguments).output
    listing, _, patch = output.partition(b"\0\0")
    items = iter(fields(listing + b"\0") if listing else [])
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
