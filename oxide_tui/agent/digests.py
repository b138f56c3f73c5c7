"""Fingerprints of files, which tell whether one has changed since the model saw it."""

import hashlib
from pathlib import Path

from oxide_tui.agent.limits import MAX_FILE_BYTES


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    """Empty where the file tools could not read it. Blocks."""
    try:
        readable = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        return digest_of(path.read_bytes()) if readable else ""
    except OSError:
        return ""
