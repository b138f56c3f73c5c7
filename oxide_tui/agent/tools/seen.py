"""Which content of each file the model knows, so that it never writes over a change that it has not seen."""

from collections.abc import Iterable, Mapping

from oxide_tui.agent.digests import digest_of_file
from oxide_tui.agent.events import FileSeen
from oxide_tui.agent.protocol import Host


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
        digests = {name: digest_of_file(self._host.workspace / name) for name in names}
        return {name: digest for name, digest in digests.items() if digest}

    def fresh(self) -> list[str]:
        """The files that are as the model knows them. Blocks."""
        return [
            name for name, digest in self.on_disk(self._digests).items() if not self.is_stale(name, digest)
        ]
