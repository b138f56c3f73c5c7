"""The audit log of a repository: a JSON line for each commit, skip, failure, push, undo and refusal."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from oxide_tui.base import stored_json
from oxide_tui.base.text import timestamp
from oxide_tui.config.folders import folder_for, make_private, open_private
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.types.views import AuditEntry, CommitStopped
from oxide_tui.secrets.secret_patterns import mask

FORMAT_VERSION = 1
ROTATE_AT = 1024 * 1024
_MOST_FILES = 200


def _files(location: RepositoryLocation) -> tuple[Path, Path]:
    folder = folder_for("repositories", location.repository)
    return folder / "audit.1.jsonl", folder / "audit.jsonl"


def record(
    location: RepositoryLocation,
    event: str,
    turn: str = "",
    files: Sequence[str] = (),
    reason: str = "",
    commit: str = "",
) -> None:
    entry = AuditEntry(timestamp(time.time()), event, turn, tuple(files[:_MOST_FILES]), mask(reason), commit)
    older, newer = _files(location)
    # What is being logged has happened, and must not be reported as failed for want of a log line.
    with contextlib.suppress(OSError, OxideError):
        make_private(newer.parent)
        if newer.exists() and newer.stat().st_size > ROTATE_AT:
            newer.replace(older)
        with open(newer, "a", opener=open_private) as log:
            log.write(json.dumps({"version": FORMAT_VERSION, **asdict(entry)}) + "\n")


@contextlib.contextmanager
def on_error(location: RepositoryLocation, turn: str | None, files: Sequence[str] = ()) -> Iterator[None]:
    """Log what is refused, skipped or fails inside the block."""
    try:
        yield
    except OxideError as error:
        skipped = isinstance(error, CommitStopped) and error.cause in ("skipped", "untrusted")
        event = "refusal" if isinstance(error, Refused) else "skip" if skipped else "failure"
        record(location, event, turn or "", files, str(error))
        raise


def last(location: RepositoryLocation, count: int) -> list[AuditEntry]:
    """Return the last `count` entries, oldest first."""
    lines = [line for file in _files(location) if file.exists() for line in file.read_bytes().splitlines()]
    entries = []
    for line in lines[max(0, len(lines) - count) :]:
        with contextlib.suppress(ValueError):  # a line that a crash cut short
            entries.append(stored_json.from_json(line, AuditEntry))
    return entries
