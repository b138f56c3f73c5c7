"""Journaling a running turn: each write before it is made, and each command by its before and after."""

import os
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.change import Change
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import index, trust
from oxide_tui.git.recording import brackets, snapshot, turns, uncopied
from oxide_tui.git.storage.disk import UMASK
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import State, Write, new_id, parents
from oxide_tui.git.types.snapshot import Snapshot, snapshot_note
from oxide_tui.git.types.views import Edit, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.locks import Lock
from oxide_tui.text import some

_COMMAND_PATIENCE = 120
_UNATTENDED = "Changed while a background command ran, perhaps by you, so not counted as the AI's"
_BETWEEN_CALLS = "Changed while no tool call ran, so left as your work"
_OVER_LIMIT = (
    "There are more untracked files here than one snapshot copies (20,000 files or 500 MB). "
    "What this command does to the rest cannot be undone. Ignore or commit some of them to be safe."
)


class _Watcher(Struct, frozen=True):
    key: object
    sandboxed: bool
    background: bool


class Recorder:
    """Every method but `claim_commands`, `stop_watching` and `release` runs under the write lock."""

    def __init__(self, worktree: Worktree, prompt: str, model: str, session: str, agent: str) -> None:
        self._worktree = worktree
        self.id = new_id()
        head = worktree.head()
        uncommitted.note_absorbed(worktree, head)
        self._alive = worktree.storage.try_lock(self.id)
        self._header = replace(turns.new_turn(worktree, self.id, head, prompt, model, session), agent=agent)
        self._is_stored = False
        self._commands: Lock | None = None
        self._watchers: list[_Watcher] = []
        self._snapshot: Snapshot | None = None
        self._pins = ExitStack()
        self._may_owe = False  # whether the journal may hold a command's snapshot that nobody compares with
        self._new_ignored: list[str] = []

    def write(self, changes: Sequence[Change]) -> Edit | None:
        """All of them, or none."""
        writes = [write for change in changes if (write := self._checked(change))]
        if not writes:
            return None
        # What a running program has done so far comes first, or the journal would be out of order.
        self._pay_what_is_owed()
        so_far = self._record_changes(self._snapshot, self._watchers) if self._snapshot else None
        paths = [write.path for write in writes]
        notes = self._worktree.disk.link_notes(write.path for write in writes if write.after)
        numbers = self._make(writes)
        so_far = so_far or Edit(OfEdit(self.id, numbers.start, numbers.start), ())
        changed = tuple(dict.fromkeys((*so_far.paths, *paths)))
        return Edit(replace(so_far.target, stop=numbers.stop), changed, (*so_far.notes, *notes))

    def claim_commands(self, waited: float) -> bool:
        """Two commands at once could not be told apart, so processes take turns."""
        self._commands = self._commands or self._worktree.storage.try_lock("commands")
        if self._commands is None and waited > _COMMAND_PATIENCE:
            raise Refused("Another oxide is running a command in this worktree. Try again when it is done.")
        return self._commands is not None

    def open_watch(
        self, watcher: object, sandboxed: bool, background: bool
    ) -> tuple[tuple[Path, ...], tuple[str, ...]]:
        """Returns the git folders, and warnings."""
        worktree, outermost = self._worktree, self._snapshot is None
        joining, warnings = _Watcher(watcher, sandboxed, background), tuple[str, ...]()
        if self._snapshot and not background and _unattended(self._watchers):
            # What changed up to here is not the new command's.
            so_far = [*self._watchers, replace(joining, background=True)]
            warnings = self._record_changes(self._snapshot, so_far).notes
        if (taken := self._snapshot) is None:
            self._pay_what_is_owed()
            taken = snapshot.take(worktree, worktree.journal.written_files(self.id), sandboxed=sandboxed)
            self._append([], taken)
            self._compare_with(taken)
        self._watchers.append(joining)
        own = worktree.root / ".git", worktree.location.git_folder, worktree.location.common_folder
        folders = [*own, *(worktree.root / path for path in taken.git_folders)]
        warnings += (_OVER_LIMIT,) if outermost and taken.over_limit else ()
        return tuple(dict.fromkeys(folder for folder in folders if folder and folder.exists())), warnings

    def close_watch(self, watcher: object, doubt: Callable[[Path], bool] | None = None) -> Edit | None:
        watching = self._watchers
        before = self._snapshot if any(each.key is watcher for each in watching) else None
        self._watchers = [each for each in watching if each.key is not watcher]
        try:
            return self._record_changes(before, watching, doubt) if before else None
        finally:
            self.stop_watching(watcher)

    def stop_watching(self, watcher: object) -> None:
        """If the command's changes are not recorded by now, its snapshot waits in the journal."""
        self._watchers = [each for each in self._watchers if each.key is not watcher]
        if not self._watchers:
            self._may_owe |= self._snapshot is not None
            self._compare_with(None)
            if commands := self._commands:
                self._commands = None
                commands.release()

    def finish(self) -> TurnInfo:
        worktree = self._worktree
        if self._snapshot or self._may_owe:
            brackets.close_late(worktree, self.id)
        turn = (
            turns.conclude(worktree, self.id) if self._is_stored else replace(self._header, state="dropped")
        )
        if self._new_ignored and not turn.files:
            note = f"New ignored files are left where they are: {some(self._new_ignored)}."
            turn = replace(turn, notes=(*turn.notes, note))
        self.release()
        return turns.info(turn)

    def release(self) -> None:
        """From here on, a turn that is still running in the journal is taken up as a killed one is."""
        self._watchers = []
        self.stop_watching(None)
        if alive := self._alive:
            self._alive = None
            self._worktree.storage.discard_lock(alive)

    def _pay_what_is_owed(self) -> None:
        if self._may_owe and not self._snapshot:
            brackets.close_late(self._worktree, self.id)
            self._may_owe = False

    def _compare_with(self, taken: Snapshot | None) -> None:
        self._pins.close()
        self._snapshot = taken
        if taken:
            self._pins = uncopied.pin(self._worktree, taken)

    def _record_changes(
        self, before: Snapshot, watching: Sequence[_Watcher], doubt: Callable[[Path], bool] | None = None
    ) -> Edit:
        """`watching` is what has been running since `before`."""
        sandboxed, uncertain = all(each.sandboxed for each in watching), _unattended(watching)
        closed = brackets.close(
            self._worktree,
            self.id,
            before,
            sandboxed=sandboxed,
            reopen=bool(self._watchers),
            uncertain=uncertain,
            doubt=doubt,
        )
        self._compare_with(closed.after if self._watchers else None)
        self._new_ignored += closed.new_ignored
        edit = closed.edit
        if closed.uncertain:
            note = f"{_UNATTENDED if uncertain else _BETWEEN_CALLS}: {some(closed.uncertain)}."
            edit = replace(edit, notes=(*edit.notes, note))
        return replace(edit, target=replace(edit.target, start=edit.target.stop)) if uncertain else edit

    def _checked(self, change: Change) -> Write | None:
        worktree = self._worktree
        path = change.path.relative_to(worktree.root).as_posix()
        before = worktree.disk.read(path)
        if before and not stat.S_ISREG(before.mode):
            raise OxideError(f"{path} is not a regular file.")
        if (before and worktree.store.get(before.blob)) != change.expected:
            raise Refused(f"{path} has changed since it was read. Read it again.")
        if before and not os.access(change.path, os.W_OK):
            raise OxideError(f"{path} is read-only. Ask the user whether it may be changed.")
        if change.content == change.expected:
            return None
        if change.content is None:
            return Write(path, before)
        mode = before.mode if before else stat.S_IFREG | (0o666 & ~UMASK)
        mode = change.moved_from.stat().st_mode if change.moved_from else mode
        return Write(path, before, State(mode, worktree.store.put(change.content)))

    def _make(self, writes: Sequence[Write]) -> range:
        """Each is journaled just before it is made, so that a kill leaves at most one in doubt."""
        journal, disk = self._worktree.journal, self._worktree.disk
        folder = State(stat.S_IFDIR | (0o777 & ~UMASK))
        journaled: dict[int, Write] = {}
        unmade = None
        try:
            for write in writes:
                now = time.time()
                batch = [Write(each, None, folder, now) for each in self._missing(write.path)]
                batch.append(unmade := replace(write, time=now))
                journaled |= zip(self._append(batch), batch, strict=True)
                disk.write(write.path, write.after)
                unmade = None
        except (OSError, OxideError):
            self._may_owe |= bool(journaled)
            for number, write in reversed(journaled.items()):
                if write is not unmade:
                    disk.write(write.path, write.before)
                journal.retract(self.id, number)
            raise
        return range(min(journaled), max(journaled) + 1)

    def _missing(self, path: str) -> list[str]:
        missing = []
        for folder in parents(path):
            found = self._worktree.disk.status(folder)
            if found and not stat.S_ISDIR(found.st_mode):
                raise OxideError(f"{folder} is a file, so nothing can be created under it.")
            missing += [] if found else [folder]
        return missing[::-1]

    def _append(self, writes: list[Write], command: Snapshot | None = None) -> range:
        """`command` is the snapshot of a command that is about to run."""
        worktree, is_first = self._worktree, not self._is_stored
        notes = trust.begin(worktree, self.id) if is_first else {}
        notes |= {snapshot_note(self.id): command} if command else {}
        if worktree.has_repository:
            # What the turn's end will need of the index is read while the model thinks.
            index.read_ahead(worktree, [write.path for write in writes if write.is_file])
            if is_first and worktree.settings.commit.auto:
                index.has_unmerged(worktree)
        numbers = worktree.journal.append(self.id, writes, self._header if is_first else None, notes)
        self._is_stored = True
        return numbers


def _unattended(watching: Sequence[_Watcher]) -> bool:
    """With no call at work but those in the background, a change is as likely the user's."""
    return all(each.background for each in watching)
