"""Tracks which content of each file the model knows, so that it never writes over what it has not seen."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from oxide_tui.agent.events import FileSeen
from oxide_tui.agent.output_limits import MAX_FILE_BYTES


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def changed_files(workspace: Path, seen: Iterable[FileSeen]) -> dict[str, str]:
    """Return the new digest of each file that changed since it was seen; "" if unreadable. Blocks."""
    changed = {}
    for file in seen:
        path, digest = workspace / file.path, ""
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
                digest = digest_of(path.read_bytes())
        if digest != file.digest:
            changed[file.path] = digest
    return changed


class SeenFiles(dict[str, FileSeen]):
    """The files that the model has seen, by their path from the workspace, with symlinks resolved."""

    def __init__(self, emit: Callable[[FileSeen], None], files: Mapping[str, FileSeen]) -> None:
        super().__init__(files)
        self._emit = emit

    def note(self, name: str, digest: str, unread_from: int = 0) -> None:
        self[name] = FileSeen(name, digest, unread_from)
        self._emit(self[name])

    def note_own_change(self, name: str, digest: str) -> None:
        """Record the model's own change to a file. That does not show it the rest, and may move its lines."""
        if digest and name in self:
            self.note(name, digest, unread_from=min(self[name].unread_from, 1))
