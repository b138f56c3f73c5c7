"""A session's record of its events: the transcript, the running totals, and the lock on them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from oxide_tui.agent.events import Notice, Spent
from oxide_tui.base.text import count
from oxide_tui.errors import OxideError
from oxide_tui.secrets.secret_patterns import without_keys
from oxide_tui.session.events import CommitOutcome, Compacted, Event, Landed, TurnEnded, TurnStarted
from oxide_tui.session.storage.catalog import SessionCatalog, lock_session, save
from oxide_tui.session.storage.transcript import SessionTranscript
from oxide_tui.system.locks import FileLock

_KILLED = CommitOutcome("uncommitted", "oxide stopped during this turn. Any edits stay, and can be undone.")


class SessionLedger:
    """Shows each event of a session, and stores it once `open` has been called."""

    def __init__(
        self, catalog: SessionCatalog, workspace: Path, show: Callable[[Event], None], resume: str | None
    ) -> None:
        self.info = catalog.resumable(resume) if resume else catalog.new(workspace)
        self.context_used = self.context_size = 0  # in tokens; 0 until a reply has told
        self.stopped_commit: CommitOutcome | None = (
            None  # by a hook, so that the user can do something about it
        )
        self._show = show
        self._storage_failed = False
        self._damage_told = 0
        self._held_back: list[Event] = []
        file = catalog.new_file(self.info.id)
        self._lock: FileLock | None = lock_session(file) if resume else None
        self.transcript = SessionTranscript(file, without_keys)
        if self.transcript.turns:
            self._resume_after(self.transcript.turns[-1])

    def open(self) -> None:
        self._lock = self._lock or lock_session(self.transcript.file)
        while self._held_back:
            self.keep(self._held_back.pop(0))

    def keep(self, event: Event) -> None:
        """Store an event without showing it. Before the first turn, it waits for `open`."""
        if self._lock:
            self._store(lambda: self.transcript.append(event))
        else:
            self._held_back.append(event)

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def emit(self, event: Event) -> None:
        self.info = self.info.with_event(event)
        self._measure_context(event)
        self._store(lambda: self.transcript.append(event))
        if isinstance(event, TurnStarted):
            self.stopped_commit = None
            self.save()
        elif isinstance(event, Landed | TurnEnded):
            self.stopped_commit = event.outcome if event.outcome.cause in ("hook", "untrusted") else None
        self._show(event)

    def save(self, **changes: Any) -> None:
        self.info = replace(self.info, turns=len(self.transcript.turns), **changes)
        self._store(lambda: save(self.transcript.file, self.info))

    def new_damage(self) -> str:
        """Return a warning about newly found damaged lines.

        Older turns are read only when they are needed.
        """
        found = self.transcript.damaged_lines - self._damage_told
        self._damage_told += found
        return f"Skipped {count(found, 'damaged line')} of this conversation's transcript." if found else ""

    def _resume_after(self, last_turn: str) -> None:
        events = self.transcript.events(last_turn)
        for event in events:
            self._measure_context(event)
        if not any(isinstance(event, TurnEnded) for event in events):
            self._store(lambda: self.transcript.append(TurnEnded(last_turn, "killed", _KILLED)))

    def _measure_context(self, event: Event) -> None:
        if isinstance(event, Spent) and not event.sender:
            self.context_used = event.context_used or self.context_used
            self.context_size = event.context_size or self.context_size
        elif isinstance(event, Compacted):
            self.context_used = 0

    def _store(self, write: Callable[[], None]) -> None:
        try:
            if self._lock:
                write()
        except OxideError as error:
            if not self._storage_failed:
                self._storage_failed = True
                self._show(Notice(f"{error} Part of this chat may be missing after a restart.", "error"))
