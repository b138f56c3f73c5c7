"""Hooks run outside the sandbox, so one that a turn changed waits for the user's word."""

import hashlib
import os
from pathlib import Path

from oxide_tui.git.worktree import Worktree

Fingerprints = dict[str, str]
_UNTRUSTED = "untrusted hooks"
_CONFIGURATION = (".pre-commit-config.y*ml", "prek.toml", "*lefthook*.*", ".huskyrc*", "husky.config.*")
_ALSO_RUN = (".lintstagedrc*", "lint-staged.config.*", ".config/lefthook*.*")
_FOLDERS = (".husky", ".lefthook", ".lefthook-local")
_MOST_FILES = 500


def hooks_folder(worktree: Worktree) -> Path:
    assert worktree.location.common_folder
    chosen = worktree.git_config().get("core.hookspath")
    return worktree.root / Path(chosen).expanduser() if chosen else worktree.location.common_folder / "hooks"


def _fingerprints(worktree: Worktree) -> Fingerprints:
    files = [file for pattern in (*_CONFIGURATION, *_ALSO_RUN) for file in worktree.root.glob(pattern)]
    for folder in (hooks_folder(worktree), *(worktree.root / name for name in _FOLDERS)):
        # Top level first, so that the hooks themselves are never the ones past the limit.
        files += [*folder.glob("*"), *sorted(folder.glob("*/*"))[:_MOST_FILES]]
    found = {}
    for file in files:
        if file.suffix not in (".sample", ".pyc") and file.is_file() and os.access(file, os.R_OK):
            name = file.relative_to(worktree.root) if file.is_relative_to(worktree.root) else file
            found[str(name)] = f"{os.access(file, os.X_OK)} {hashlib.sha256(file.read_bytes()).hexdigest()}"
    return found


def begin(worktree: Worktree, turn: str) -> dict[str, object]:
    """The journal note that a turn stores before it first changes anything."""
    return {f"hooks of {turn}": _fingerprints(worktree)} if worktree.has_repository else {}


def end(worktree: Worktree, turn: str) -> dict[str, object]:
    """The journal notes that a turn stores when it ends."""
    if worktree.journal.note(f"hooks of {turn}", Fingerprints) is None:
        return {}
    # Earlier ones stay on the list while they are undone, since redo would bring them back.
    earlier = worktree.journal.note(_UNTRUSTED, Fingerprints) or {}
    return {f"hooks of {turn}": None, _UNTRUSTED: (earlier | _changed(worktree)) or None}


def untrusted(worktree: Worktree) -> list[str]:
    return sorted(_changed(worktree)) if worktree.has_repository else []


def agree(worktree: Worktree) -> None:
    notes: dict[str, object] = {_UNTRUSTED: None}
    for turn in worktree.journal.running():
        notes |= begin(worktree, turn.id)
    worktree.journal.save(notes=notes)


def _changed(worktree: Worktree) -> Fingerprints:
    """Each file that is no longer as the user last had it, with that earlier fingerprint."""
    journal = worktree.journal
    trusted = journal.note(_UNTRUSTED, Fingerprints) or {}
    starts = [journal.note(f"hooks of {turn.id}", Fingerprints) for turn in journal.running()]
    if not trusted and not starts:
        return {}
    now = _fingerprints(worktree)
    for start in starts:
        if start is not None:
            trusted = {path: start.get(path, "") for path in start | now} | trusted
    return {path: earlier for path, earlier in trusted.items() if now.get(path, "") != earlier}
