"""Asking a worktree's record whether a turn removed, replaced or broke its repository."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from oxide_tui.errors import OxideError
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.recording import labels
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.operations import AtomicChange
from oxide_tui.git.types.records import EFFECT_IN_PROGRESS
from oxide_tui.git.types.snapshot import BASELINE, BASELINE_FILES, ScannedFiles, Snapshot


def is_being_replaced(root: Path, made: float) -> bool:
    """Whether a repository made at this time is the work of an open command or an unfinished step."""
    with _record_of(root) as storage:
        spans = storage.open_work().open_commands
        return _is_step_under_way(storage) or labels.may_have_changed_git(spans, made or time.time())
    return False


def awaits_undo(root: Path, around: Path | None) -> bool:
    """Whether a turn has removed the repository at `root`.

    Once there has been a later step in the repository `around` it, the folder is a part of that.
    """
    with _record_of(root) as storage:
        baseline = storage.journal.note(BASELINE, Snapshot)
        if baseline and baseline.own_git_folders and storage.open_work().open_commands:
            removed = max(span.opened for span in storage.open_work().open_commands)
        else:
            operations = (op for op in storage.journal.mentioning("is_own") if op.kind == "turn")
            removed = max((op.time for op in operations if op.state in ("running", "done")), default=0)
        return _is_step_under_way(storage) or (
            removed > 0 and not (around and _has_step_since(around, removed))
        )
    return False


def refused_after_turn(workspace: Path, root: Path) -> RepositoryLocation | None:
    """Locate a repository from its files, where a turn may have made it bare or its config unreadable."""
    with _record_of(root) as storage:
        baseline = storage.journal.note(BASELINE, Snapshot)
        if not (baseline and baseline.own_git_folders):
            return None
        is_same = all(
            git_folders.id_of(root / p) == baseline.git_folders.get(p) for p in baseline.own_git_folders
        )
        made_bare = (
            op for op in storage.journal.mentioning("core.bare") if op.kind == "turn" and not op.is_undone
        )
        if is_same and (storage.open_work().open_commands or any(made_bare)):
            own = git_folders.pointed_to(root / ".git") or root / ".git"
            common = git_folders.named_in(own / "commondir", own) or own
            hash_name = "sha256" if len(baseline.head or "") == 64 else "sha1"
            return RepositoryLocation(workspace, root, own, common, hash_name, is_refused=True)
    return None


def has_work_to_undo(root: Path) -> bool:
    """Whether the record of a folder that is gone may hold its removal."""
    with _record_of(root) as storage:
        newest = storage.journal.above(storage.journal.top() - 1)
        baseline = storage.journal.note(BASELINE, Snapshot)
        files = storage.journal.note(BASELINE_FILES, ScannedFiles) or ScannedFiles()
        is_logged = newest and baseline and not baseline.ref and not any(files.entries.values())
        return bool(is_logged or storage.open_work().open_commands) or _is_step_under_way(storage)
    return False


def _has_step_since(root: Path, moment: float) -> bool:
    with _record_of(root) as storage:
        return any(op.time > moment for op in storage.journal.above(storage.journal.top() - 1))
    return False


def _is_step_under_way(storage: WorktreeStorage) -> bool:
    effect = storage.journal.note(EFFECT_IN_PROGRESS, AtomicChange)
    return bool(effect and effect.git.replaces_repository)


@contextmanager
def _record_of(root: Path) -> Iterator[WorktreeStorage]:
    """A damaged record ends the block. It is reported where it is needed."""
    storage = WorktreeStorage(root)
    with closing(storage.journal), suppress(OxideError):
        yield storage
