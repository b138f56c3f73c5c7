"""One file's unread changes: its lines, and what became of the file as a whole."""

import os
import stat
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from msgspec import Struct

from oxide_tui.base.text import visible_name
from oxide_tui.git.attribution import lines
from oxide_tui.git.attribution.line_matching import place
from oxide_tui.git.plumbing.convert import git_mode
from oxide_tui.git.review.agent_writes import AgentWrite
from oxide_tui.git.review.unread_lines import MarkNames, ReplayedFile, ReviewLine
from oxide_tui.git.storage import large_files
from oxide_tui.git.storage.store import BlobStore, StoreDamaged
from oxide_tui.git.types.records import FileState
from oxide_tui.git.worktree import Worktree


class RejectedLines(Struct, frozen=True):
    time: float
    marks: set[str]


class WholeFileChange(Struct, frozen=True):
    """The net change of one aspect of a file, by one or more unread writes."""

    first: AgentWrite
    last: AgentWrite
    marks: tuple[str, ...]


class FileChanges(Struct, frozen=True):
    path: str
    now: FileState | None
    rows: list[ReviewLine]
    existence: WholeFileChange | None = None
    name: WholeFileChange | None = None
    mode: WholeFileChange | None = None
    content: WholeFileChange | None = None  # of a link, or a binary or large file
    remark: str = ""  # why lines cannot show that content


def changes_of(
    worktree: Worktree,
    path: str,
    chain: Sequence[AgentWrite],
    read: Collection[str],
    rejections: Sequence[RejectedLines],
    first_version: bytes | None = None,
) -> FileChanges:
    """Compare a working file with its writes. With `first_version`, others' changes since are shown too."""
    found = worktree.disk.look(path)
    now = found if found and not found.is_folder else None
    text_of = lru_cache(8)(_text_of)

    def aspect(
        name: str, value: object, sides: Callable[[AgentWrite], tuple[object, object] | None]
    ) -> WholeFileChange | None:
        return _net_change(chain, read, name, value, sides)

    def opaque_sides(write: AgentWrite) -> tuple[object, object] | None:
        store, sides = write.storage.store, (write.before, write.after)
        try:
            is_text = all(text_of(store, side) is not None for side in sides)
        except StoreDamaged:
            is_text = content is not None
        return None if is_text or not all(sides) else (_identity(write.before), _identity(write.after))

    existence = aspect("exists", bool(now), lambda write: (bool(write.before), bool(write.after)))
    if not (now or existence):
        return FileChanges(path, None, [])
    content = text_of(worktree.store, now)
    rows = []
    if content is not None:
        replayed, lost = _replay(chain, read, rejections, text_of, first_version)
        replayed.pass_gap(content)
        if lost:
            _credit_pruned(worktree, replayed, lost, lines.HashedText(content), read)
        rows = replayed.rows(with_users=first_version is not None)
    if not now:
        return FileChanges(path, None, rows, existence)
    return FileChanges(
        path,
        now,
        rows,
        existence,
        None if existence else aspect("name", path, lambda write: (write.old_path, write.write.path)),
        None if existence else aspect("mode", git_mode(now), _modes),
        aspect("content", _identity(now), opaque_sides),
        "" if content is not None else _why_no_lines(worktree.store, now),
    )


def _net_change(
    chain: Sequence[AgentWrite],
    read: Collection[str],
    name: str,
    now: object,
    sides: Callable[[AgentWrite], tuple[object, object] | None],
) -> WholeFileChange | None:
    """Walk back from how the aspect is now, through the unread writes that led there."""
    value, writes = now, []
    for write in reversed(chain):
        if (pair := sides(write)) and pair[0] != pair[1] == value and (write.is_here or name == "content"):
            if write.key + name in read:
                break
            value = pair[0]
            writes.append(write)
    marks = tuple(write.key + name for write in writes)
    return WholeFileChange(writes[-1], writes[0], marks) if value != now else None


def _replay(
    chain: Sequence[AgentWrite],
    read: Collection[str],
    rejections: Sequence[RejectedLines],
    text_of: Callable[[BlobStore, FileState | None], bytes | None],
    first_version: bytes | None,
) -> tuple[ReplayedFile, list[AgentWrite]]:
    """Replay the writes and the rejections among them. Also returns the writes whose snapshots are lost."""
    replayed, lost = None if first_version is None else ReplayedFile(first_version, read), []
    waiting = sorted(rejections, key=lambda each: each.time)
    for write in chain:
        try:
            before, after = (text_of(write.storage.store, s) or b"" for s in (write.before, write.after))
        except StoreDamaged:
            lost += [write] if write.after else []
            continue
        replayed = replayed or ReplayedFile(before, read)
        while waiting and waiting[0].time < write.write.time:
            replayed.reject(waiting.pop(0).marks)
        replayed.apply(write, before, after)
    replayed = replayed or ReplayedFile(b"", read)
    for rejection in waiting:
        replayed.reject(rejection.marks)
    return replayed, lost


def _credit_pruned(
    worktree: Worktree,
    replayed: ReplayedFile,
    lost: Sequence[AgentWrite],
    text: lines.HashedText,
    read: Collection[str],
) -> None:
    """Find the lines that writes added by the checksums that blame keeps. What they removed is not known."""
    sketches = [lines.sketches(worktree.repository, w.storage, [(w.turn, w.write)])[0] for w in lost]
    names = [MarkNames(write) for write in lost]
    for line, at in sorted(place([sketch.fitted_to(text) for sketch in sketches], text).items()):
        content, write = text.lines[line - 1], lost[at]
        mark = names[at].next("+", content)
        # Two diffs may disagree on which blank line is the new one.
        if content.strip() or not any(each.startswith(write.key) for each in read):
            replayed.credit(line - 1, write, mark)


def _text_of(store: BlobStore, state: FileState | None) -> bytes | None:
    """Return a version's lines, which are none where there is no file. None where it is not text."""
    if state is None:
        return b""
    if stat.S_ISLNK(state.mode) or large_files.is_large_file_id(state.blob):
        return None
    content = store.get(state.blob)
    return content if lines.is_text(content) else None


def _identity(state: FileState | None) -> object:
    return state and (stat.S_ISLNK(state.mode), state.blob)


def _modes(write: AgentWrite) -> tuple[int, int] | None:
    if write.before and write.after and stat.S_ISREG(write.before.mode) and stat.S_ISREG(write.after.mode):
        return git_mode(write.before), git_mode(write.after)
    return None


def _why_no_lines(store: BlobStore, state: FileState) -> str:
    if stat.S_ISLNK(state.mode):
        return f"Symbolic link to {visible_name(os.fsdecode(store.get(state.blob)))}"
    return "Binary or large file"
