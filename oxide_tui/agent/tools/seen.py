"""Which content of each file the model knows, so that it never writes over a change that it has not seen."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from oxide_tui.agent.events import FileSeen
from oxide_tui.agent.limits import MAX_FILE_BYTES
from oxide_tui.agent.protocol import Host


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Seen:
    """Files are named from the workspace, with symlinks resolved."""

    def __init__(self, host: Host, digests: Mapping[str, str]) -> None:
        self._host = host
        self._digests = dict(digests)

    def __contains__(self, name: str) -> bool:
        return name in self._digests

    def is_stale(self, name: str, digest: str) -> bool:
        return self._digests.get(name, digest) != digest

    def note(self, name: str, digest: str) -> None:
        self._digests[name] = digest
        self._host.emit(FileSeen(name, digest))

    def on_disk(self, names: Iterable[str]) -> dict[str, str]:
        """The present digest of each of these that is still a readable file. Blocks."""
        digests = {name: _digest_file(self._host.workspace / name) for name in names}
        return {name: digest for name, digest in digests.items() if digest}

    def fresh(self) -> list[str]:
        """The files that are as the model knows them. Blocks."""
        return [
            name for name, digest in self.on_disk(self._digests).items() if not self.is_stale(name, digest)
        ]


def _digest_file(path: Path) -> str | None:
    try:
        readable = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        return digest_of(path.read_bytes()) if readable else None
    except OSError:
        return None
