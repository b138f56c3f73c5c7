"""The stored sessions: listing, searching, renaming, forking, exporting and deleting. Every call blocks."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.agent.events import AgentSessionOpened, Spent
from oxide_tui.base import stored_json
from oxide_tui.base.text import one_line
from oxide_tui.config.folders import folder_for, make_private, state_folder, write_private
from oxide_tui.errors import Refused
from oxide_tui.git.types.records import new_id
from oxide_tui.llm.model import TextDelta
from oxide_tui.secrets.secret_patterns import without_keys
from oxide_tui.session.events import Event, Landed, Steered, TurnEnded, TurnStarted
from oxide_tui.session.storage.export import as_markdown
from oxide_tui.session.storage.image_store import ImageStore
from oxide_tui.session.storage.transcript import FORMAT_VERSION, SessionTranscript
from oxide_tui.system import locks

TITLE_LENGTH = 80
_TEXT_EVENT_PREFIXES = tuple(
    f'{{"type":"{kind.__name__}"'.encode() for kind in (TurnStarted, Steered, TextDelta)
)
_File = TypeVar("_File")
_Found = TypeVar("_Found")


class SessionInfo(Struct, frozen=True):
    """A session's title and totals, stored beside its transcript so that listing is quick."""

    id: str
    version: int
    title: str = ""
    workspace: str = ""
    branch: str = ""
    model: str = ""
    created: float = 0.0
    updated: float = 0.0
    turns: int = 0
    commits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    cached_tokens: int = 0
    in_use: bool = False  # open in some process, this one included; never stored

    def with_event(self, event: Event) -> "SessionInfo":
        """Return a copy with the event's cost or commit added to the totals."""
        if isinstance(event, Spent):
            return replace(
                self,
                input_tokens=self.input_tokens + event.usage.input_tokens,
                output_tokens=self.output_tokens + event.usage.output_tokens,
                cost=self.cost + event.usage.cost,
                cached_tokens=self.cached_tokens + event.usage.cached_tokens,
            )
        if isinstance(event, Landed | TurnEnded) and event.outcome.commit:
            return replace(self, commits=self.commits + 1)
        return self


class SessionCatalog:
    """The sessions of one repository, with a view of all the others."""

    def __init__(self, repository: Path) -> None:
        self._folder = folder_for("repositories", repository) / "sessions"

    def new(self, workspace: Path) -> SessionInfo:
        """Return the summary of a new session. Nothing is stored until it is saved."""
        now = time.time()
        return SessionInfo(new_id(8), FORMAT_VERSION, workspace=str(workspace), created=now, updated=now)

    def list(
        self, *, everywhere: bool = False, text: str = "", offset: int = 0, limit: int | None = None
    ) -> list[SessionInfo]:
        """List sessions, newest first. `text` is looked for in titles, prompts and replies, in any case."""
        files = iter(self._newest_first(everywhere))
        if text:
            files = _read_existing(
                lambda file: file if _mentions(Path(file), text.casefold()) else None, files
            )
        page = islice(files, offset, None if limit is None else offset + limit)
        return [*_read_existing(_info, map(Path, page))]

    def to_continue(self, root: Path) -> str:
        """Return the id of the newest session of the worktree at `root`, or else of the repository."""
        files = [Path(file) for file in self._newest_first(False)]
        if not files:
            raise Refused("There is no session to continue in this repository. Start without --continue.")
        here = (info.id for info in _read_existing(_info, files) if _worktree_of(info) == root)
        return next(here, files[0].stem)

    def get(self, session: str) -> SessionInfo:
        """Return the session with this id, or whose id starts so."""
        return _info(self.file_of(session))

    def belongs_here(self, session: str) -> bool:
        return self.file_of(session).parent == self._folder

    def resumable(self, session: str) -> SessionInfo:
        """Return a session to resume. Refuses one that is another repository's, or open elsewhere."""
        info = self.get(session)
        if not self.belongs_here(info.id):
            raise Refused(f"Session {info.id} belongs to {info.workspace}. Start oxide there to resume it.")
        lock_session(self.file_of(info.id)).release()
        return replace(info, in_use=False)

    def transcript(self, session: str) -> SessionTranscript:
        return SessionTranscript(self.file_of(session))

    def preview(self, session: str, turns: int = 3) -> str:
        """Return the end of the conversation, as Markdown."""
        transcript = self.transcript(session)
        return as_markdown(transcript, transcript.turns[-turns:], diffs=False)

    def export(self, session: str) -> str:
        transcript = self.transcript(session)
        return f"# {self.get(session).title}\n\n{as_markdown(transcript, transcript.turns, diffs=True)}"

    def rename(self, session: str, title: str) -> SessionInfo:
        """Rename a session that is not open. `ChatSession.rename` is for one that is."""
        with self._claimed(session) as file:
            info = replace(_info(file), title=clean_title(title), in_use=False)
            save(file, info)
        return info

    def fork(self, session: str, turn: str | None = None) -> SessionInfo:
        """Make a new session with the conversation up to and including `turn`, by default all of it."""
        source, origin = self.transcript(session), self.get(session)
        turns = source.turns
        if turn is not None and turn not in turns:
            raise Refused(f"Session {origin.id} has no turn {turn}. `oxide sessions export` shows its turns.")
        if not turns:
            raise Refused(f"Session {origin.id} has no turn left to fork. Start a new session.")
        turns = turns[: turns.index(turn) + 1] if turn else turns
        info = self.new(Path(origin.workspace))
        copy = SessionTranscript(source.file.with_stem(info.id))
        for event in (event for each in turns for event in source.events(each)):
            # A hosted agent's own session cannot be shared between the two.
            if not isinstance(event, AgentSessionOpened):
                copy.append(event)
                info = info.with_event(event)
        copy.flush()
        title = f"{origin.title} (fork)"
        info = replace(info, title=title, branch=origin.branch, model=origin.model, turns=len(turns))
        save(copy.file, info)
        return info

    def delete(self, session: str) -> None:
        with self._claimed(session) as file:
            ImageStore(file).delete()
            for suffix in (".jsonl", ".json", ".lock"):
                file.with_suffix(suffix).unlink(missing_ok=True)

    def new_file(self, session: str) -> Path:
        return self._folder / f"{session}.jsonl"

    def file_of(self, session: str) -> Path:
        if re.fullmatch(r"\w{1,20}", session, re.ASCII):
            if self.new_file(session).exists():
                return self.new_file(session)
            found = [file for file in map(Path, self._newest_first(True)) if file.name.startswith(session)]
            if len(found) == 1:
                return found[0]
            if found:
                raise Refused(f"Several sessions start with `{session}`. Give more of the id.")
        raise Refused(f"There is no session `{one_line(session, 40)}`. `oxide sessions` lists them.")

    def _newest_first(self, everywhere: bool) -> tuple[str, ...]:
        folders = state_folder().glob("repositories/*/sessions") if everywhere else [self._folder]
        entries = (entry for folder in folders if folder.is_dir() for entry in os.scandir(folder))
        transcripts = (entry for entry in entries if entry.name.endswith(".jsonl"))
        found = _read_existing(lambda entry: (entry.stat().st_mtime_ns, entry.path), transcripts)
        return tuple(path for _, path in sorted(found, reverse=True))

    @contextmanager
    def _claimed(self, session: str) -> Iterator[Path]:
        file = self.file_of(session)
        lock = lock_session(file)
        try:
            yield file
        finally:
            lock.release()


def clean_title(title: str) -> str:
    if not title.strip():
        raise Refused("A session's title cannot be empty. Give it a few words.")
    return one_line(without_keys(title), TITLE_LENGTH)


def lock_session(file: Path, patience: float = 0.2) -> locks.FileLock:
    """Lock a session for writing. `patience` outlasts another process's check of whether it is in use."""
    if lock := locks.acquire(make_private(file.parent) / f"{file.stem}.lock", patience):
        return lock
    raise Refused(f"Session {file.stem} is open in another oxide. Close it there, or fork it.")


def save(file: Path, info: SessionInfo) -> None:
    write_private(file.with_suffix(".json"), stored_json.to_json(info))


def _read_existing(read: Callable[[_File], _Found | None], files: Iterable[_File]) -> Iterator[_Found]:
    """Yield what `read` finds in each file, skipping any that another oxide has just deleted."""
    for file in files:
        with suppress(FileNotFoundError):
            if found := read(file):
                yield found


def _info(file: Path) -> SessionInfo:
    try:
        info = replace(
            stored_json.from_json(file.with_suffix(".json").read_bytes(), SessionInfo), id=file.stem
        )
    except (OSError, ValueError):
        # The summary is only a convenience: the transcript still opens.
        info = SessionInfo(file.stem, FORMAT_VERSION, title="(untitled)", updated=file.stat().st_mtime)
    try:
        lock_session(file, patience=0).release()
    except Refused:
        return replace(info, in_use=True)
    except OSError:
        pass  # in a folder that cannot be written, sessions can still be read
    return info


def _worktree_of(info: SessionInfo) -> Path | None:
    folder = Path(info.workspace)
    if not (info.workspace and folder.is_dir()):
        return None
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), folder)


def _mentions(file: Path, text: str) -> bool:
    said = []
    for line in file.read_bytes().split(b"\n"):
        if line.startswith(_TEXT_EVENT_PREFIXES):
            with suppress(ValueError):  # a damaged line
                record = json.loads(line)
                said.append(str(record.get("text") or f"\n{record.get('prompt')}\n"))
    return text in "".join(said).casefold() or text in _info(file).title.casefold()
