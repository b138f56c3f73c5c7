"""What a file tool asks to have done to one file."""

from pathlib import Path

from msgspec import Struct


class FileChangeRequest(Struct, frozen=True):
    path: Path  # absolute and resolved
    content: bytes | None  # None deletes it
    expected: bytes | None  # what it must hold now; None: it must be absent
    moved_from: Path | None = None  # the file whose permissions it takes
