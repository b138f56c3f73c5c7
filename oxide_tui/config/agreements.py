"""The commands that a repository proposed and the user agreed to run."""

from hashlib import sha256
from pathlib import Path

from oxide_tui.config.folders import folder_for, write_private


class AgreementStore:
    """Stores the user's agreements. Each holds for one text under one name, in all of the worktrees."""

    def __init__(self, repository: Path) -> None:
        self.folder = folder_for("repositories", repository) / "agreed"

    def has(self, name: str, text: str) -> bool:
        return self._file(name, text).exists()

    def add(self, name: str, text: str) -> None:
        write_private(self._file(name, text), f"{name}\n{text}\n")

    def withdraw(self, name: str, text: str) -> None:
        self._file(name, text).unlink(missing_ok=True)

    def _file(self, name: str, text: str) -> Path:
        return self.folder / sha256(ascii((name, text)).encode()).hexdigest()
