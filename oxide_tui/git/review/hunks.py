"""Cutting a file's unread changes into hunks, each of one turn."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal

from msgspec.structs import replace

from oxide_tui.base.text import visible_name
from oxide_tui.git.plumbing.convert import git_mode
from oxide_tui.git.review.agent_writes import AgentWrite
from oxide_tui.git.review.files import FileChanges, WholeFileChange
from oxide_tui.git.review.unread_lines import ReviewLine
from oxide_tui.git.types.patch import Hunk
from oxide_tui.git.types.review import NO_LINES, ReviewFile, ReviewHunk

_NEAR = 6  # changes with no more lines than this between them are one hunk, whatever context is shown
_ID_LENGTH = 8
_NO_NEWLINE = "\\ No newline at end of file"


def review_file(changes: FileChanges, context: int) -> ReviewFile | None:
    """Return the file as a review shows it, or None where nothing in it is unread."""
    path, existence = changes.path, changes.existence
    if not (
        existence or changes.name or changes.mode or changes.content or any(r.mark for r in changes.rows)
    ):
        return None
    hunks = list(_line_hunks(changes, context))
    status: Literal["added", "modified", "deleted", "renamed"] = "renamed" if changes.name else "modified"
    if existence:
        status = "added" if changes.now else "deleted"
        note = _made(changes) if changes.now else "Removed file"
        marks = existence.marks + (changes.content.marks if changes.content else ())
        if own := [at for at, hunk in enumerate(hunks) if hunk.turn]:
            for at in own:
                hunks[at] = replace(hunks[at], file_marks=marks, note=note if at == own[0] else "")
        else:
            hunks.insert(0, _whole_file(path, replace(existence, marks=marks), note))
    else:
        hunks[:0] = _other_aspects(changes)
    return ReviewFile(path, status, changes.name.first.old_path if changes.name else path, tuple(hunks))


def _made(changes: FileChanges) -> str:
    assert changes.now
    if changes.remark:
        return f"New file: {changes.remark[0].lower()}{changes.remark[1:]}"
    kind = "empty " * (not changes.rows) + "executable " * bool(changes.now.mode & stat.S_IXUSR)
    return f"New {kind}file"


def _other_aspects(changes: FileChanges) -> Iterator[ReviewHunk]:
    path = changes.path
    if changes.name:
        yield _whole_file(path, changes.name, f"Renamed from {visible_name(changes.name.first.old_path)}")
    if changes.mode and (old := changes.mode.first.before) and changes.now:
        yield _whole_file(
            path, changes.mode, f"Mode changed from {git_mode(old):o} to {git_mode(changes.now):o}"
        )
    if changes.content:
        yield _whole_file(path, changes.content, changes.remark or "Was a link, or a binary or large file")


def _whole_file(path: str, change: WholeFileChange, note: str) -> ReviewHunk:
    return _by(change.last, ReviewHunk(_id(change.marks), path, NO_LINES, (), change.marks, note))


def _line_hunks(changes: FileChanges, context: int) -> Iterator[ReviewHunk]:
    rows = changes.rows
    # A removed file is one hunk, whoever took out some of its lines before.
    remover = changes.existence.last if changes.existence and not changes.now else None
    groups: list[list[int]] = []
    for at, row in enumerate(rows):
        if row.sign != " ":
            last = groups[-1][-1] if groups else None
            if last is None or not (remover or (at - last <= _NEAR + 1 and _is_same(rows[last], row))):
                groups.append([])
            groups[-1].append(at)
    old_numbers = [0, *accumulate(row.sign != "+" for row in rows)]
    new_numbers = [0, *accumulate(row.sign != "-" for row in rows)]
    stop = 0
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        start, end = max(stop, group[0] - context), group[-1] + 1
        stop = min(end + context, (end + following[0] + 1) // 2 if following else len(rows))
        old, new = (_range(numbers[start], numbers[stop]) for numbers in (old_numbers, new_numbers))
        texts, marks = _shown(rows[start:stop], stop == len(rows))
        write = remover or rows[group[-1]].write
        names = [rows[at].mark for at in group] if write else [changes.path, str(group[0])]
        yield _by(write, ReviewHunk(_id(names), changes.path, Hunk(*old, *new, "", texts), marks))


def _is_same(one: ReviewLine, other: ReviewLine) -> bool:
    if one.write is other.write or not (one.write and other.write):
        return one.write is other.write
    return (
        one.write.turn.id == other.write.turn.id and one.write.write.uncertain == other.write.write.uncertain
    )


def _range(start: int, stop: int) -> tuple[int, int]:
    """As in git's header, an empty side names the line before it."""
    return start + (stop > start), stop - start


def _shown(rows: Sequence[ReviewLine], ends_file: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    texts, marks = [], []
    for row in rows:
        texts.append(row.sign + row.text.removesuffix(b"\n").decode(errors="replace"))
        marks.append(row.mark)
        if ends_file and not row.text.endswith(b"\n"):
            texts.append(_NO_NEWLINE)
            marks.append("")
    return tuple(texts), tuple(marks)


def _id(names: Sequence[str]) -> str:
    return hashlib.sha1(os.fsencode(" ".join(names))).hexdigest()[:_ID_LENGTH]


def _by(write: AgentWrite | None, hunk: ReviewHunk) -> ReviewHunk:
    if write is None:
        return hunk
    turn = write.turn
    hunk = replace(hunk, turn=turn.id, agent=turn.agent, model=turn.model)
    return replace(hunk, time=turn.time, uncertain=write.write.uncertain)
