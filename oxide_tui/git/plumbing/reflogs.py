"""Putting back the entries that a command took out of the reflogs, among whatever git has added since."""

import io
import re
from collections.abc import Iterable

from oxide_tui.git.types.records import FileState
from oxide_tui.git.worktree import Worktree

HEADS_LOG, BRANCH_LOGS = "logs/HEAD", "logs/refs/heads/"
_ENTRY = re.compile(rb"[0-9a-f]{40,64} [0-9a-f]{40,64} .*\n")


def is_reflog(name: str) -> bool:
    return name == HEADS_LOG or name.startswith(BRANCH_LOGS)


def entries(worktree: Worktree, state: FileState | None) -> list[bytes]:
    lines = io.BytesIO(worktree.store.get(state.blob)) if state else ()
    return list(filter(_ENTRY.fullmatch, lines))


def has_lost_entries(worktree: Worktree, old: FileState | None, new: FileState | None) -> bool:
    return not set(entries(worktree, old)) <= set(entries(worktree, new))


def commits_in(entry: bytes) -> set[str]:
    return {id.decode() for id in entry.split(b" ")[:2] if id.strip(b"0")}


def joined(worktree: Worktree, earlier: Iterable[bytes], state: FileState | None, mode: int) -> FileState:
    """Store a reflog of the `earlier` entries, followed by those that only `state` has."""
    both = dict.fromkeys((*earlier, *entries(worktree, state)))
    return FileState(mode, worktree.store.put(b"".join(both)))
