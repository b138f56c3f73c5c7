"""The worktree as the log last knew it: the newest snapshot, with the changes that were logged since."""

import stat
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from oxide_tui.git.plumbing.convert import as_state, to_states, with_copies_by_path
from oxide_tui.git.plumbing.trees import SUBMODULE, TREE, CommitTree
from oxide_tui.git.storage.disk import UMASK
from oxide_tui.git.types.records import (
    FOLDER,
    GIT_STATE,
    UNNAMED_GIT_STATE,
    FileState,
    GitEntry,
    is_under,
    new_id,
)
from oxide_tui.git.types.snapshot import (
    BASELINE,
    BASELINE_FILES,
    INNER_WORKTREES,
    ScannedFile,
    ScannedFiles,
    Snapshot,
    state_of,
)
from oxide_tui.git.worktree import Worktree

States = dict[str, FileState | None]


def load(worktree: Worktree, only: Collection[str] | None = None) -> Snapshot | None:
    """Return a copy of the baseline that the caller may change, or None before the first scan.

    With `only`, it is up to date for those paths alone.
    """
    if not (snapshot := worktree.journal.note(BASELINE, Snapshot)):
        return None
    stored = _stored_files(worktree, snapshot.files_version)
    files = snapshot.files = replace(stored, entries=dict(stored.entries), unlisted=set(stored.unlisted))
    journal, since = worktree.journal, snapshot.sequence
    for write in (
        [w for _, w in journal.changes(since)] if only is None else journal.latest_changes(since, only)
    ):
        if write.moved_to:
            move(files, write.path, write.moved_to)
        elif write.path not in (GIT_STATE, UNNAMED_GIT_STATE):
            files.entries[write.path] = ScannedFile.of(write.after, write.ignored)
    return snapshot


def as_notes(worktree: Worktree, snapshot: Snapshot, earlier: Snapshot | None) -> dict[str, object]:
    """Return the journal's notes that make `snapshot` the baseline."""
    if earlier and snapshot.files == _stored_files(worktree, earlier.files_version):
        return {BASELINE: replace(snapshot, files=ScannedFiles(), files_version=earlier.files_version)}
    version = new_id(12)
    worktree.remember(BASELINE_FILES, version, lambda: snapshot.files)
    return {
        BASELINE: replace(snapshot, files=ScannedFiles(), files_version=version),
        BASELINE_FILES: snapshot.files,
        INNER_WORKTREES: [snapshot.files.own_records, snapshot.files.made_worktrees],
    }


def _stored_files(worktree: Worktree, version: str) -> ScannedFiles:
    return worktree.remember(
        BASELINE_FILES, version, lambda: worktree.journal.note(BASELINE_FILES, ScannedFiles) or ScannedFiles()
    )


def move(files: ScannedFiles, old: str, new: str) -> None:
    """Rename a file or folder in a snapshot."""
    inside = {path: entry for path, entry in files.entries.items() if is_under(path, old)}
    files.entries |= dict.fromkeys(inside)
    files.entries |= {new + path[len(old) :]: entry for path, entry in inside.items()}
    files.unlisted = {new + path[len(old) :] if is_under(path, old) else path for path in files.unlisted}


def states_in(worktree: Worktree, snapshot: Snapshot, now: Mapping[str, FileState | None]) -> States:
    """Look up how the snapshot had the paths of `now`, leaving out those that it did not cover."""
    entries = snapshot.files.entries
    listed: States = {path: state_of(entries[path]) for path in now if path in entries}
    clean = [path for path in now if path not in entries and snapshot.files.covers(path)]
    outside: States = dict.fromkeys(path for path in clean if path[0] == "/")
    return listed | outside | _as_head_had(worktree, snapshot, [p for p in clean if p[0] != "/"], now)


def _as_head_had(
    worktree: Worktree, snapshot: Snapshot, paths: Collection[str], now: Mapping[str, FileState | None]
) -> States:
    states: States = {}
    for path, entry in with_copies_by_path(
        worktree, CommitTree(worktree, snapshot.head).entries(paths)
    ).items():
        states[path] = _with_permissions(worktree, _checked_out(worktree, snapshot, path, entry), now[path])
    return states


def _checked_out(
    worktree: Worktree, snapshot: Snapshot, path: str, entry: GitEntry | None
) -> FileState | None:
    state = FOLDER if entry and entry.mode in (TREE, SUBMODULE) else as_state(entry)
    if entry and state and path in snapshot.files.filtered:
        return to_states(worktree, [(path, entry)])[0]
    if state and path in snapshot.files.crlf:
        return replace(state, blob=worktree.store.put(worktree.store.get(state.blob).replace(b"\n", b"\r\n")))
    return state


def _with_permissions(worktree: Worktree, old: FileState | None, new: FileState | None) -> FileState | None:
    """git knows only whether a file was executable. The rest is taken to be as it is now."""
    if not (old and new and stat.S_ISREG(old.mode) and stat.S_ISREG(new.mode)):
        return old
    if not (old.mode ^ new.mode) & stat.S_IXUSR or not worktree.git_switch("core.filemode", True):
        return replace(old, mode=new.mode)
    if stat.S_IMODE(new.mode) == 0o777:  # set whole, so it says nothing of what was there
        return replace(old, mode=stat.S_IFREG | (0o666 & ~UMASK))
    executable = (new.mode & 0o444) >> 2 if old.mode & stat.S_IXUSR else 0
    return replace(old, mode=(new.mode & ~0o111) | executable)


def paths_in(worktree: Worktree, snapshot: Snapshot, paths: Collection[str]) -> set[str]:
    """Pick the paths at which the snapshot has something, without reading any content."""
    entries = snapshot.files.entries
    in_head = CommitTree(worktree, snapshot.head).entries(path for path in paths if path not in entries)
    return {path for path in paths if entries.get(path) or in_head.get(path)}
