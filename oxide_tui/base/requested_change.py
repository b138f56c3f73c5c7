"""What a file tool asks to have done to one file."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FileChangeRequest:
    path: Path  # absolute and resolved
    content: bytes | None  # None deletes it
    expected: bytes | None  # what it must hold now; None: it must be absent
    moved_from: Path | None = None  # the file whose permissions it takes
