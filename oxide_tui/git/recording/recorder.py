"""Journaling a running turn: each write before it is made, and each command by its before and after."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import index, trust
from oxide_tui.git.recording import snapshot, turns, uncopied
from oxide_tui.git.recording.snapshot import Snapshot
from oxide_tui.git.storage.disk import UMASK
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import Landing, Operation, State, Write, coalesce, new_id, parents
from oxide_tui.git.types.views import Edit, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some

if TYPE_CHECKING:
    from filelock import BaseFileLock

_COMMAND_PATIENCE = 120
_OVER_LIMIT = (
    "There is more uncommitted and untracked work here than one snapshot copies (20,000 files or 500 MB). "
    "What this command does to the rest cannot be undone. Ignore or commit some of it to be safe."
)


class Recorder:
    """Every method but `claim_commands` runs under the worktree's write lock."""

    def __init__(self, worktree: Worktree, prompt: str, model: str, session: str) -> None:
        self._worktree = worktree
        self.id = new_id()
        head = worktree.head()
        uncommitted.note_absorbed(worktree, head)
        self._alive = worktree.try_lock(self.id)
        self._position = worktree.journal.top()
        self._unsaved = Operation(
            self.id,
            "turn",
            "running",
            0,
            time.time(),
            head.ref,
            head.commit,
            worktree.location.prefix,
            session,
            prompt,
            model,
        )
        self._commands: BaseFileLock | None = None
        self._watchers: list[object] = []
        self._snapshot: Snapshot | None = None
        self._pins = ExitStack()
        self._sandboxed = True

    def write(self, file: Path, content: bytes, expected: bytes | None) -> Edit | None:
        worktree, path = self._worktree, file.relative_to(self._worktree.root).as_posix()
        before = worktree.disk.read(path)
        if before and not stat.S_ISREG(before.mode):
            raise OxideError(f"{path} is not a regular file.")
        if (before and worktree.store.get(before.blob)) != expected:
            raise Refused(f"{path} has changed since it was read. Read it again.")
        if before and not os.access(file, os.W_OK):
            raise OxideError(f"{path} is read-only. Ask the user whether it may be changed.")
        if content == expected:
            return None
        after = State(before.mode if before else stat.S_IFREG | (0o666 & ~UMASK), worktree.store.put(content))
        start = len(self._load().writes)
        # What a running program has done so far comes first, or the journal would be out of order.
        so_far = (
            self._record_changes(self._snapshot)
            if self._snapshot
            else Edit(OfEdit(self.id, start, start), ())
        )
        now, earlier = time.time(), self._load()
        writes = [
            Write(folder, None, State(stat.S_IFDIR | (0o777 & ~UMASK)), now) for folder in self._missing(path)
        ]
        writes.append(Write(path, before, after, now))
        self._save(replace(earlier, writes=(*earlier.writes, *writes)))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            worktree.disk.write(path, after)
        except OSError:
            self._save(replace(earlier, writes=(*earlier.writes, *writes[:-1])))
            raise
        paths = tuple(dict.fromkeys((*so_far.paths, path)))
        return Edit(OfEdit(self.id, start, len(earlier.writes) + len(writes)), paths, so_far.notes)

    def claim_commands(self, waited: float) -> bool:
        """Two commands at once could not be told apart, so processes take turns."""
        self._commands = self._commands or self._worktree.try_lock("commands")
        if self._commands is None and waited > _COMMAND_PATIENCE:
            raise Refused("Another oxide is running a command in this worktree. Try again when it is done.")
        return self._commands is not None

    def open_watch(self, watcher: object, sandboxed: bool) -> tuple[tuple[Path, ...], tuple[str, ...]]:
        """Returns the git folders, and warnings."""
        worktree, outermost = self._worktree, self._snapshot is None
        if (taken := self._snapshot) is None:
            turn = self._load()
            taken = snapshot.take(worktree, written_files(turn))
            self._save(turn, taken)
            self._compare_with(taken)
            self._sandboxed = sandboxed
        self._watchers.append(watcher)
        own = worktree.root / ".git", worktree.location.git_folder, worktree.location.common_folder
        folders = [*own, *(worktree.root / path for path in taken.git_folders)]
        warnings = (_OVER_LIMIT,) if outermost and taken.over_limit else ()
        return tuple(dict.fromkeys(folder for folder in folders if folder and folder.exists())), warnings

    def close_watch(self, watcher: object) -> Edit | None:
        before = self._snapshot if any(each is watcher for each in self._watchers) else None
        self._watchers = [each for each in self._watchers if each is not watcher]
        try:
            return self._record_changes(before) if before else None
        finally:
            if not self._watchers:
                self._end_commands()

    def finish(self) -> TurnInfo:
        try:
            self._end_commands()
            stored = self._worktree.journal.get(self.id)
            return turns.info(
                conclude(self._worktree, stored) if stored else replace(self._unsaved, state="dropped")
            )
        finally:
            if self._alive:
                self._worktree.discard_lock(self._alive)

    def _compare_with(self, taken: Snapshot | None) -> None:
        self._pins.close()
        self._snapshot = taken
        if taken:
            self._pins = uncopied.pin(self._worktree, taken)

    def _end_commands(self) -> None:
        self._compare_with(None)
        if self._commands:
            self._commands.release()
            self._commands = None

    def _record_changes(self, before: Snapshot) -> Edit:
        worktree, earlier = self._worktree, self._load()
        after = snapshot.take(worktree, written_files(earlier), before)
        difference = snapshot.compare(worktree, before, after, sandboxed=self._sandboxed)
        others = [op for op in worktree.journal.after(self._position) if op.kind != "squash"]
        writes = without_journaled(difference.writes, others, before.time)
        lost = [path for path in difference.lost if path not in written_files(earlier)]
        notes = (
            [f"Changed or removed with no copy kept, so it cannot come back: {some(lost)}."] if lost else []
        )
        if left := difference.unrecorded:
            notes.append(f"Not recorded, so undo will leave it as it is: {some(left)}.")
        turn = replace(
            earlier, writes=(*earlier.writes, *writes), notes=tuple(dict.fromkeys((*earlier.notes, *notes)))
        )
        if self._sandboxed:
            pass  # .git was read-only, so any change there is the user's
        elif after.head == before.head:
            if staged := snapshot.index_changes(worktree, before, after):
                turn = replace(turn, landings=(*turn.landings, Landing(index=tuple(staged))))
        elif not any(
            landing.head and landing.head.after.commit == after.head
            for op in others
            for landing in op.landings
        ):
            notes.append(
                "HEAD moved during this turn, by a commit, reset or checkout that undo does not take back."
            )
            turn = replace(turn, notes=(*turn.notes, notes[-1]), hindrance=notes[-1])
        self._compare_with(after if self._watchers else None)
        self._save(turn, self._snapshot)
        paths = tuple(dict.fromkeys(write.path for write in writes if write.is_file))
        moves = [
            f"Moved {w.path} to {w.moved_to}. It is not committed; undo moves it back."
            for w in writes
            if w.moved_to
        ]
        return Edit(OfEdit(self.id, len(earlier.writes), len(turn.writes)), paths, (*notes, *moves[:3]))

    def _missing(self, path: str) -> list[str]:
        missing = []
        for folder in parents(path):
            found = self._worktree.disk.status(folder)
            if found and not stat.S_ISDIR(found.st_mode):
                raise OxideError(f"{folder} is a file, so nothing can be created under it.")
            missing += [] if found else [folder]
        return missing[::-1]

    def _ask_ahead(self, files: set[str]) -> None:
        """What the turn's end will need of the index."""
        if files:
            index.read_ahead(self._worktree, files)
        if self._worktree.settings.commit.auto:
            index.has_unmerged(self._worktree)

    def _load(self) -> Operation:
        # Never from memory: a commit in the middle of the turn changes the stored record.
        return self._worktree.journal.get(self.id) or self._unsaved

    def _save(self, turn: Operation, command: Snapshot | None = None) -> None:
        """`command` is the snapshot of a command that is running."""
        is_first = self._worktree.journal.get(self.id) is None
        if is_first and self._worktree.has_repository:
            self._ask_ahead(written_files(turn))
        notes = trust.begin(self._worktree, self.id) if is_first else {}
        if command or not self._watchers:
            notes[snapshot_note(self.id)] = command
        self._worktree.journal.save(turn, notes=notes)


def snapshot_note(turn: str) -> str:
    return f"snapshot of {turn}"


def written_files(turn: Operation) -> set[str]:
    return {write.path for write in turn.writes if write.is_file}


def without_journaled(found: Sequence[Write], operations: Sequence[Operation], since: float) -> list[Write]:
    """What a command did, less the writes that this or another oxide journaled while it ran."""
    known: dict[str, list[Write]] = {}
    for write in sorted((w for op in operations for w in op.writes if w.time >= since), key=lambda w: w.time):
        known.setdefault(write.path, []).append(write)
    now, writes = time.time(), []
    for write in found:
        state = write.before
        for other in [] if write.moved_to else known.get(write.path, []):
            if state != other.before and (write.is_file or other.is_file):
                writes.append(Write(write.path, state, other.before, other.time - 1e-6))
            state = other.after
        if write.moved_to or (state != write.after and (write.is_file or write.path not in known)):
            writes.append(replace(write, before=state, time=now))
    return writes


def conclude(worktree: Worktree, turn: Operation) -> Operation:
    """Put a turn that has stopped on the undo stack, or forget it if it changed nothing."""
    notes = trust.end(worktree, turn.id) | {snapshot_note(turn.id): None}
    if not coalesce(turn.writes) and not turn.landings:
        worktree.journal.save(notes=notes, forget=[turn.id])
        return replace(turn, state="dropped")
    head = worktree.head()
    if head.ref != turn.branch and turn.branch and not turn.hindrance:
        turn = replace(turn, hindrance="The branch changed during this turn.")
    entries = index.read(worktree, written_files(turn))
    turn = replace(
        turn,
        state="done",
        position=worktree.journal.top() + 1,
        branch=head.ref,
        staged={path: entry for path, entry in entries.items() if entry},
    )
    worktree.journal.save(*turns.without_redo(worktree, head.ref), turn, notes=notes)
    return turn
