"""Recording a turn that runs in this process: each write before it is made, and each command as a span."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.requested_change import FileChangeRequest
from oxide_tui.base.text import some
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import index, trust
from oxide_tui.git.plumbing.untracked import LitterMatcher
from oxide_tui.git.recording import baseline, labelling, open_work, turns, unkept
from oxide_tui.git.storage import large_files
from oxide_tui.git.storage.disk import UMASK
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import FileState, FileWrite, new_id, outermost_ignored, parents
from oxide_tui.git.types.snapshot import ScannedFiles
from oxide_tui.git.types.spans import Span
from oxide_tui.git.types.views import RecordedEdit, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.system.locks import FileLock

_COMMAND_PATIENCE = 120
_MOST_PINNED = 100  # macOS lets a process open 256 files


class SpanRequest(Struct, frozen=True):
    """What `RunningTurn.watch` was told of the work inside its block."""

    sandboxed: bool = False
    background: bool = False
    command: str | None = None
    folder: Path | None = None
    since: float | None = None
    idle: tuple[float, float] | None = None
    owns_its_time: bool = False


class TurnRecorder:
    """Every method but `claim_commands`, `stop_watching` and `release` runs under the write lock."""

    def __init__(self, worktree: Worktree, prompt: str, model: str, session: str, agent: str) -> None:
        self._worktree = worktree
        self.id = new_id()
        head = worktree.head()
        uncommitted.save_hand_committed(worktree, head)
        self._alive = worktree.storage.try_lock(self.id)
        self._header = replace(turns.new_turn(worktree, self.id, head, prompt, model, session), agent=agent)
        self._is_stored = False
        self._commands: FileLock | None = None
        self._spans: dict[str, ExitStack] = {}  # the open ones, each with the files that it has pinned
        self._may_owe = False  # whether the journal may hold a span or a write that nobody will finish
        self._shown = 0  # how many of the turn's writes its caller has been told of

    def checkpoint_at_prompt(self) -> None:
        """Log the user's edits so far as coming before this turn. A watcher has done that already."""
        worktree = self._worktree
        if not self._is_stored and not worktree.storage.is_locked("watcher"):
            with suppress(OSError, OxideError):  # a command tries again, and then says why it cannot
                open_work.catch_up(worktree, always=True)
            self._header = replace(self._header, log_start=worktree.journal.last_sequence())

    def write(self, changes: Sequence[FileChangeRequest]) -> RecordedEdit | None:
        """Make all of the changes, or none."""
        writes = [write for change in changes if (write := self._checked(change))]
        if not writes:
            return None
        self._finish_what_is_owed()
        open_work.log_files(self._worktree, {write.path: write.before for write in writes})
        notes = self._worktree.disk.link_notes(write.path for write in writes if write.after)
        self._make(writes)
        return self._news(notes)

    def claim_commands(self, waited: float) -> bool:
        """Take the worktree's turn for commands, since two at once could not be told apart."""
        self._commands = self._commands or self._worktree.storage.try_lock("commands")
        if self._commands is None and waited > _COMMAND_PATIENCE:
            raise Refused("Another oxide is running a command in this worktree. Try again when it is done.")
        return self._commands is not None

    def open_span(self, id: str, request: SpanRequest) -> tuple[tuple[Path, ...], tuple[str, ...]]:
        """Keep all that the work could destroy. Return the git folders, and warnings."""
        worktree = self._worktree
        self._finish_what_is_owed()
        span = self._new_span(id, request)
        with open_work.editing(worktree) as work:
            outer = [each for each in work.open_spans if each.id in self._spans]
            if request.since or request.idle:  # it tells of the past, which an outer span has covered
                span.after = min((each.after for each in outer), default=worktree.journal.last_sequence())
                for each in outer:
                    each.idle += [request.idle] if request.idle else []
                span.idle = list(outer[0].idle) if outer else []
            else:
                open_work.scan(worktree, work, span.endangered)
                span.after, span.opened = worktree.journal.last_sequence(), time.time()
            span.began = None if request.background else span.opened
            span.known_until = span.opened if self._header.agent and not outer else None
            snapshot, self._spans[id] = baseline.load(worktree), ExitStack()
            files = snapshot.files if snapshot else ScannedFiles()
            span.pinned = [] if outer else self._pin(files, self._spans[id])
            self._append([])
            work.spans.append(span)
        own = worktree.root / ".git", worktree.location.git_folder, worktree.location.common_folder
        folders = [*own, *(worktree.root / path for path in files.git_folders if path[0] != "/")]
        warnings = () if outer else _unkept_warning(worktree, files)
        return tuple(dict.fromkeys(folder for folder in folders if folder and folder.exists())), warnings

    def unkept_reason(self, command: str, folder: Path | None) -> str:
        """Say what a command plainly destroys that has no copy. Its span must be open."""
        from oxide_tui.calls.command_effects import effects_of  # it loads the grammar of bash

        effects = effects_of(command, str(folder or self._worktree.location.workspace))
        return unkept.unkept_reason(self._worktree, effects.destroyed)

    def close_span(self, id: str) -> RecordedEdit | None:
        if id not in self._spans:
            self.stop_watching(id)
            return None
        try:
            with open_work.editing(self._worktree) as work:
                for span in (span for span in work.open_spans if span.id == id):
                    span.outcome, span.ended = "finished", time.time()
                hosted = [each for each in work.open_spans if each.known_until and each.id in self._spans]
                for span in hosted:
                    span.known_until = time.time()
                notes = open_work.scan(self._worktree, work).notes
                for span in hosted if work.git_changes else ():
                    labelling.relabel(self._worktree, work, span.after)
            self._spans.pop(id).close()
            return self._news(notes)
        finally:
            self.stop_watching(id)

    def stop_watching(self, id: str) -> None:
        """Let go of a span. If it is not closed by now, it waits in the journal."""
        if pins := self._spans.pop(id, None):
            pins.close()
            self._may_owe = True
        if not self._spans and (commands := self._commands):
            self._commands = None
            commands.release()

    def finish(self, reply: str = "", earlier_prompt: str = "") -> TurnInfo:
        worktree = self._worktree
        if self._spans or self._may_owe:
            finish_cut_off(worktree, self.id)
        if not self._is_stored:
            self.release()
            return turns.info(replace(self._header, state="dropped"))
        if (reply or earlier_prompt) and (header := worktree.journal.header(self.id)):
            worktree.journal.append(self.id, [], turns.with_words(header, reply, earlier_prompt))
        turn, litter = turns.conclude(worktree, self.id), LitterMatcher(worktree)
        made = (
            outermost_ignored(replace(w, new=False) for w in turn.writes if w.new) if not turn.files else []
        )
        new = [w.path for w in made if not w.before and w.path not in litter and not litter.is_folder(w.path)]
        if new:
            turn = replace(
                turn, notes=(*turn.notes, f"New ignored files are left where they are: {some(new)}.")
            )
        self.release()
        return turns.info(turn)

    def release(self) -> None:
        """Give the turn up. If it is still running in the journal, it is taken up as a killed one is."""
        for id in ("", *self._spans):
            self.stop_watching(id)
        if alive := self._alive:
            self._alive = None
            self._worktree.storage.discard_lock(alive)

    def _new_span(self, id: str, request: SpanRequest) -> Span:
        span = Span(id, self.id, "program", request.since or time.time(), sandboxed=request.sandboxed)
        if request.background or request.command is None:
            return replace(span, kind="background") if request.background else span
        folder = str(request.folder or self._worktree.location.workspace)
        span = span if request.owns_its_time else replace(span, kind="command")
        span = open_work.with_command(self._worktree, span, request.command, folder, self._header.time)
        # The sandbox keeps it from all that is outside.
        return replace(span, endangered=[p for p in span.endangered if p[:1] != "/" or not request.sandboxed])

    def _pin(self, files: ScannedFiles, pins: ExitStack) -> list[int]:
        """Hold the outermost ignored paths open, so that their inodes tell them even when they are changed.

        A file system gives a removed file's inode to the next new file, but not while it is open.
        """
        data = {
            path
            for path, each in files.entries.items()
            if each and (each.ignored or large_files.is_large_file_id(each.blob))
        }
        inodes = []
        for path in islice((path for path in data if data.isdisjoint(parents(path))), _MOST_PINNED):
            with suppress(OSError):
                handle = os.open(self._worktree.root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                pins.callback(os.close, handle)
                inodes.append(os.fstat(handle).st_ino)
        return inodes

    def _finish_what_is_owed(self) -> None:
        if self._may_owe and not self._spans:
            finish_cut_off(self._worktree, self.id)
            self._may_owe = False

    def _news(self, notes: Sequence[str]) -> RecordedEdit:
        """Describe the turn's changes since its caller was last told."""
        journal, notes = self._worktree.journal, list(notes)
        start, self._shown = self._shown, max(self._shown, journal.write_count(self.id))
        writes = journal.writes(self.id, start, self._shown)
        paths = tuple(dict.fromkeys(write.path for write in writes if write.is_file and not write.uncertain))
        if kept := [write.path for write in outermost_ignored(writes)]:
            notes.append(f"Ignored or large, so kept for undo and never committed: {some(kept)}.")
        moves = [write for write in writes if write.moved_to][:3]
        notes += [f"Moved {w.path} to {w.moved_to}. It is not committed; undo moves it back." for w in moves]
        if uncertain := [*dict.fromkeys(write.path for write in writes if write.is_file and write.uncertain)]:
            notes.append(
                f"You may have made these changes, so they do not count as the AI's: {some(uncertain)}."
            )
        return RecordedEdit(
            OfEdit(self.id, start if paths or not uncertain else self._shown, self._shown),
            paths,
            tuple(notes),
        )

    def _checked(self, change: FileChangeRequest) -> FileWrite | None:
        worktree = self._worktree
        path = worktree.disk.spelling.of(change.path.relative_to(worktree.root).as_posix())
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
            return FileWrite(path, before)
        mode = before.mode if before else stat.S_IFREG | (0o666 & ~UMASK)
        mode = change.moved_from.stat().st_mode if change.moved_from else mode
        return FileWrite(path, before, FileState(mode, worktree.store.put(change.content)))

    def _make(self, writes: Sequence[FileWrite]) -> range:
        """Each is journaled just before it is made, so that a kill leaves at most one in doubt."""
        journal, disk = self._worktree.journal, self._worktree.disk
        folder = FileState(stat.S_IFDIR | (0o777 & ~UMASK))
        journaled: dict[int, FileWrite] = {}
        unmade = None
        try:
            for write in writes:
                now = time.time()
                batch = [FileWrite(each, None, folder, now) for each in self._missing(write.path)]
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

    def _append(self, writes: list[FileWrite]) -> range:
        worktree, is_first = self._worktree, not self._is_stored
        if not writes and not is_first:
            return range(0)
        notes = trust.begin(worktree, self.id) if is_first else {}
        if worktree.has_repository:
            # What the turn's end will need of the index is read while the model thinks.
            index.read_ahead(worktree, [write.path for write in writes if write.is_file])
            if is_first and worktree.settings.commit.auto:
                index.has_unmerged(worktree)
        numbers = worktree.journal.append(self.id, writes, self._header if is_first else None, notes)
        self._is_stored = True
        return numbers


def finish_cut_off(worktree: Worktree, id: str) -> None:
    """Settle what a turn left half done, when it was killed or could not write to the store."""
    journal, turn = worktree.journal, worktree.journal.get(id)
    last = turn.writes[-1] if turn and turn.writes else None
    if (
        turn
        and last
        and last.sequence == journal.last_sequence()
        and not (last.inferred or last.committed_in)
    ):
        worktree.disk.discard_draft(last.path)
        if worktree.disk.read(last.path) == last.before:
            journal.retract(id, len(turn.writes) - 1)  # journaled, but never made
    with open_work.editing(worktree) as work:
        if spans := [span for span in work.open_spans if span.turn == id]:
            for span in spans:  # nobody saw them end, so any of it may have come afterwards
                span.kind, span.began, span.ended = "command", None, time.time()
            open_work.scan(worktree, work)


def _unkept_warning(worktree: Worktree, files: ScannedFiles) -> tuple[str, ...]:
    unkept = [
        path
        for path, each in files.entries.items()
        if each
        and not each.ignored
        and large_files.is_large_file_id(each.blob)
        and not worktree.store.large_files.has(each.blob)
    ]
    if not unkept or not worktree.settings.store.ignored:
        return ()
    return (
        f"There is no copy of {some(unkept)}, so what this command does there cannot be undone. "
        "Raise `store.max_megabytes`, or make the files readable.",
    )
