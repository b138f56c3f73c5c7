"""Comparing two snapshots of a worktree, to find the changes that the log has yet to take."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.plumbing.convert import disk_mode, git_mode
from oxide_tui.git.plumbing.trees import SUBMODULE, Sides
from oxide_tui.git.recording import baseline, scanning
from oxide_tui.git.storage import large_files
from oxide_tui.git.types.records import (
    FileState,
    FileWrite,
    GitEntry,
    differs,
    is_under,
    outermost_ignored,
    parents,
)
from oxide_tui.git.types.snapshot import ScannedFile, ScannedFiles, Snapshot, state_of
from oxide_tui.git.worktree import Worktree


class SnapshotDifference(Struct):
    writes: list[FileWrite]
    notes: list[str]  # what undo will not be able to do about them


def between(
    worktree: Worktree,
    before: Snapshot,
    after: Snapshot,
    in_history: Mapping[str, Sides],
    pinned: Collection[int] = (),
    git_folders: Collection[str] = (),
) -> SnapshotDifference:
    """Compare the files of two snapshots. `in_history` are those that differ between their commits.

    `git_folders` are left out, since their changes are recorded as git's. `before` is changed on the way.
    """
    old, new = before.files, after.files
    moves, at_first = _moves(old, new, pinned), set(old.git_folders)
    replaced = [path for path in old.entries if _is_under_any(path, {*moves.values()} - moves.keys())]
    cleared = baseline.states_in(worktree, before, dict.fromkeys([*replaced, *{*moves.values()} - {*moves}]))
    cleared_away = [_write(worktree, path, state, None, old, new) for path, state in cleared.items() if state]
    old.entries |= dict.fromkeys(cleared)
    for source, destination in moves.items():
        baseline.move(old, source, destination)
        at_first = {destination + p[len(source) :] if is_under(p, source) else p for p in at_first}

    suspects = {
        path for path, entry in new.entries.items() if not _is_same(old.entries.get(path, ...), entry)
    }
    suspects |= {*(old.entries.keys() - new.entries.keys()), *(old.crlf ^ new.crlf), *in_history}
    suspects -= {
        path for path, (_, entry) in in_history.items() if _was_only_committed(path, entry, old, new)
    }
    suspects |= {folder for path in suspects if path[0] != "/" for folder in parents(path)}
    suspects -= set(old.own_records)  # the removal of such a folder is in its own record
    suspects.difference_update(git_folders)
    now = _states_now(worktree, [path for path in suspects if old.covers(path)], old, after)
    then = baseline.states_in(worktree, before, now)
    # Only a folder that was scanned has a known mode. One that git or a file tool implies has the usual one.
    scanned = {path for path in now if (entry := old.entries.get(path)) and entry.is_folder and entry.inode}
    changed = [
        path
        for path in sorted(now)
        if (
            then[path] != now[path] if path in scanned else has_changed(worktree, path, then[path], now[path])
        )
    ]
    writes = _with_output_folders([_write(worktree, p, then[p], now[p], old, new) for p in changed], moves)

    involved = {*moves, *moves.values()}
    first, last = ([w for w in writes if _is_under_any(w.path, involved) == is_in] for is_in in (False, True))
    renames = [FileWrite(source, moved_to=destination) for source, destination in moves.items()]
    writes = [*_in_order([*cleared_away, *first]), *renames, *_in_order(last)]
    respelled = ((was, new.spellings.get(path, was)) for path, was in old.spellings.items())
    writes += [FileWrite(was, moved_to=now) for was, now in respelled if was != now]
    return SnapshotDifference(writes, _notes(writes, old, new, {*at_first, *git_folders}))


def brought_by_git(changes: Mapping[str, Sides]) -> list[FileWrite]:
    """Describe the user's checkout or pull by git's own blobs, without copying any."""

    def state(entry: GitEntry | None) -> FileState | None:
        return FileState(disk_mode(entry), entry.oid) if entry else None

    return [
        FileWrite(path, state(old), state(new), moved=True, only_in_git=True)
        for path, (old, new) in changes.items()
        if not any(entry and entry.mode == SUBMODULE for entry in (old, new))
    ]


def _is_under_any(path: str, folders: Collection[str]) -> bool:
    return bool(folders) and any(each in folders for each in (path, *parents(path)))


def _is_same(old: object, new: ScannedFile | None) -> bool:
    if isinstance(old, ScannedFile) and new:
        return (old.mode, old.blob) == (new.mode, new.blob)
    return old is new


def _was_only_committed(path: str, committed: GitEntry | None, old: ScannedFiles, new: ScannedFiles) -> bool:
    """Whether a file has become clean by being committed as it was, which spares reading it again."""
    was, is_plain = state_of(old.entries.get(path)), path not in new.entries and path not in new.crlf
    return bool(
        was and committed and is_plain and (committed.mode, committed.oid) == (f"{git_mode(was):o}", was.blob)
    )


def _states_now(worktree: Worktree, paths: list[str], old: ScannedFiles, after: Snapshot) -> baseline.States:
    """Read from the disk those that the scan passed over, because they are clean or out of its reach."""
    states: baseline.States = {}
    new = after.files
    for path in paths:
        with suppress(OSError):
            if path in new.entries:
                entry = new.entries[path]
            elif not (found := worktree.disk.status(path)):
                entry = None
            elif (was := old.entries.get(path)) and not new.covers(path):
                entry = scanning.scan_file(worktree, path, found, was, ignored=was.ignored)
            else:
                entry = scanning.scan_file(worktree, path, found, None, ignored=False, largest=found.st_size)
            states[path] = state_of(entry)
            # It was saved after git had called it clean. Unless the baseline has it too, the log gets a gap.
            if entry and not entry.is_folder and entry.changed > after.time * 1e9 and new.covers(path):
                new.entries[path] = entry
    return states


def has_changed(worktree: Worktree, path: str, old: FileState | None, new: FileState | None) -> bool:
    if (
        old
        and new
        and old.blob
        and new.blob
        and large_files.is_large_file_id(old.blob) != large_files.is_large_file_id(new.blob)
    ):
        with suppress(OSError):  # one side is known only by its size and time
            return not worktree.disk.is_as(path, old)
    return differs(old, new) and not large_files.same_state(old, new)


def with_large_side(write: FileWrite) -> FileWrite:
    """Mark a change as ignored if either side is a large file, which is never merged or shown."""
    is_large = any(
        state and large_files.is_large_file_id(state.blob) for state in (write.before, write.after)
    )
    return replace(write, ignored=True) if is_large else write


def _write(
    worktree: Worktree,
    path: str,
    before: FileState | None,
    after: FileState | None,
    old: ScannedFiles,
    new: ScannedFiles,
) -> FileWrite:
    entry = old.entries.get(path) if before else new.entries.get(path)
    by_rule = path[0] == "/" or bool(entry and entry.ignored)
    if not by_rule and not with_large_side(FileWrite(path, before, after)).ignored:
        return FileWrite(path, before, after)
    write = FileWrite(path, before, after, ignored=True)
    if before:
        return replace(write, new=not (write.is_folder_mode or _is_kept(worktree, path, before, old)))
    # Undo removes a new large file, or an outside one that the command named, if redo could bring it back.
    was_named = path[0] == "/" and any(old.entries.get(each, ...) is None for each in (path, *parents(path)))
    return replace(write, new=(by_rule and not was_named) or not _is_kept(worktree, path, after, new))


def _is_kept(worktree: Worktree, path: str, state: FileState | None, files: ScannedFiles) -> bool:
    if state and state.is_folder and path in files.unlisted:
        return any(each.startswith(f"{path}/") for each in files.entries)
    return (
        state is None
        or not large_files.is_large_file_id(state.blob)
        or worktree.store.large_files.has(state.blob)
    )


def _with_output_folders(writes: list[FileWrite], moves: Mapping[str, str]) -> list[FileWrite]:
    """Count a new folder that holds only ignored output as part of that output."""
    output = {folder for write in writes if write.new and write.after for folder in parents(write.path)}
    work = (*moves.values(), *(w.path for w in writes if w.is_file or (w.ignored and not w.new)))
    output -= {folder for path in work for folder in parents(path)}
    return [replace(w, ignored=True, new=True) if w.path in output and not w.before else w for w in writes]


def _in_order(writes: list[FileWrite]) -> list[FileWrite]:
    """Put what was there first, from the inside out, and then what is new, from the outside in."""
    by_place = sorted(writes, key=lambda write: write.path.split("/"))
    of_ignored = [write for write in reversed(by_place) if write.ignored and write.before]
    return of_ignored + [write for write in by_place if not (write.ignored and write.before)]


def _moves(old: ScannedFiles, new: ScannedFiles, pinned: Collection[int]) -> dict[str, str]:
    """Find the ignored and large files that were renamed, in an order in which they could have been."""

    def identity(entry: ScannedFile | None) -> tuple[int, ...] | None:
        if not (entry and entry.inode):
            return None
        # A removed file's inode goes to the next new file, unless it is pinned.
        return (entry.inode,) if entry.inode in pinned else (entry.inode, entry.size, entry.modified)

    def inode(entry: ScannedFile | None) -> int:
        return entry.inode if entry else 0

    gone = {
        path: identity(entry)
        for path, entry in old.entries.items()
        if entry
        and (entry.ignored or large_files.is_large_file_id(entry.blob))
        and entry.inode != inode(new.entries.get(path))
    }
    arrivals = {
        identity(entry): path
        for path, entry in (new.entries.items() if gone else ())
        if entry and entry.inode != inode(old.entries.get(path))
    }
    found: dict[str, str] = {}
    for path in sorted(gone):
        has_left = path in new.entries or new.covers(path)
        if gone[path] and gone[path] in arrivals and has_left and found.keys().isdisjoint(parents(path)):
            found[path] = arrivals[gone[path]]
    try:
        order = TopologicalSorter(
            {source: [destination] for source, destination in found.items()}
        ).static_order()
        return {source: found[source] for source in order if source in found}
    except CycleError:
        return {}  # names that were swapped, which their copies can take back


def _notes(writes: list[FileWrite], old: ScannedFiles, new: ScannedFiles, git_folders: set[str]) -> list[str]:
    unkept = [replace(write, new=False) for write in writes if write.new and write.before]
    lost = [write.path for write in outermost_ignored(unkept)]
    made = (w.path for w in writes if w.new and w.after and w.after.blob and not w.before)
    unrecorded = [path for path in made if (entry := new.entries.get(path)) and not entry.ignored]
    unrecorded += [path for path in new.git_folders if path not in git_folders and old.covers(path)]
    removed = (write.path for write in writes if write.ignored and not write.new and not write.after)
    partly = sorted({each for path in removed for each in (path, *parents(path)) if each in old.unlisted})
    texts = (
        (lost, "Changed or removed with no copy kept, so it cannot come back: {}."),
        (unrecorded, "Not recorded, so undo will leave it as it is: {}."),
        (partly, "Not all that was removed from {} may come back: it is past `store.max_ignored_files`."),
    )
    return [text.format(some(paths)) for paths, text in texts if paths]
