"""Converting between a file's bytes on disk and its git blob, with the user's filters and line ends."""

import hashlib
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.git.plumbing import filters
from oxide_tui.git.plumbing.filters import Version
from oxide_tui.git.plumbing.trees import LINK, SUBMODULE, TREE, Entries, Sides, read_objects
from oxide_tui.git.program.runner import as_lines
from oxide_tui.git.storage.disk import SYMLINK, UMASK
from oxide_tui.git.types.records import FileState, GitEntry, IndexChange, file_only
from oxide_tui.git.worktree import Worktree

# With any of these, such as a lone CR, git may take a file for binary, and so has to be asked.
_NOT_TEXT = bytes({*range(32), 127} - {*b"\t\n"})
_WORTH_A_PACK = 100  # objects, as git itself reckons; one pack is far quicker to write than as many files


def blob_id(worktree: Worktree, content: bytes) -> str:
    digest = hashlib.new(worktree.location.hash_name, b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()


def to_entries(
    worktree: Worktree, states: Sequence[tuple[str, FileState | None]], tracked: Entries
) -> list[GitEntry | None]:
    """Return the entry that `git add` makes of each state. `tracked` holds the paths' present entries."""
    files = {(path, state.blob) for path, state in states if state and stat.S_ISREG(state.mode)}
    kinds = filters.conversions(worktree, (path for path, _ in files))
    cleaned = _without_crlf(worktree, {each for each in files if kinds.get(each[0]) == "line ends"}, tracked)
    cleaned |= filters.cleaned(
        worktree, {each for each in files if kinds.get(each[0]) in ("filter", "script")}
    )
    entries: list[GitEntry | None] = []
    for path, state in states:
        if state and (path, state.blob) in cleaned and stat.S_ISREG(state.mode):
            state = replace(state, blob=cleaned[path, state.blob])
        entry = as_entry(worktree, file_only(state))
        if entry and entry.mode != LINK and not worktree.git_switch("core.filemode", True):
            entry = replace(
                entry, mode="100755" if (old := tracked.get(path)) and old.mode == "100755" else "100644"
            )
        entries.append(entry)
    return entries


def _without_crlf(worktree: Worktree, versions: Iterable[Version], tracked: Entries) -> dict[Version, str]:
    """Return the blob that `git add` makes of each of these text files that has CRLF."""
    plain, doubtful = {}, set()
    for path, blob in versions:
        if b"\r\n" in (content := worktree.store.get(blob)):
            content = content.replace(b"\r\n", b"\n")
            if len(content.translate(None, _NOT_TEXT)) == len(content):
                plain[path, blob] = worktree.store.put(content)
            else:
                doubtful.add((path, blob))
    # Like `git add`, leave CRLF alone in a file that was committed with it.
    known = set(plain.values())
    earlier = {
        p: entry for p, _ in (*plain, *doubtful) if (entry := tracked.get(p)) and entry.oid not in known
    }
    as_committed = {
        path
        for path, entry in with_copies_by_path(worktree, earlier).items()
        if entry and b"\r\n" in content_of(worktree, entry)
    }
    found = plain | filters.cleaned(worktree, doubtful)
    return {version: blob for version, blob in found.items() if version[0] not in as_committed}


def to_entry_pairs(
    worktree: Worktree, changes: Iterable[tuple[str, FileState | None, FileState | None]], tracked: Entries
) -> list[Sides]:
    """Apply `to_entries` to both sides of each path's change."""
    entries = to_entries(worktree, [(path, state) for path, *sides in changes for state in sides], tracked)
    return list(zip(entries[::2], entries[1::2], strict=True))


def against_head(
    worktree: Worktree, states: Mapping[str, FileState | None], in_head: Entries
) -> dict[str, Sides]:
    """Return HEAD's entry and the new entry of each file that would differ from HEAD after `git add`."""
    entries = zip(states, to_entries(worktree, list(states.items()), in_head), strict=True)
    return {path: (in_head[path], entry) for path, entry in entries if entry != in_head[path]}


def to_states(worktree: Worktree, entries: Sequence[tuple[str, GitEntry | None]]) -> list[FileState | None]:
    """Return the state that a checkout would make of each entry."""
    copies = list(
        zip((path for path, _ in entries), with_copies(worktree, [e for _, e in entries]), strict=True)
    )
    files = {(path, entry.oid) for path, entry in copies if entry and entry.copy and entry.mode != LINK}
    kinds = filters.conversions(worktree, (path for path, _ in files))
    with _alternate_objects(worktree, [entry for path, entry in entries if path in kinds]) as objects:
        blobs = filters.checked_out(worktree, [each for each in files if each[0] in kinds], objects)
    return [
        as_state(entry and replace(entry, copy=blobs.get((path, entry.oid), entry.copy)))
        for path, entry in copies
    ]


@contextmanager
def _alternate_objects(worktree: Worktree, entries: Sequence[GitEntry | None]) -> Iterator[dict[str, str]]:
    """Yield the variable that lets git read blobs which only our store has. The repository is not changed."""
    if not any(entry and entry.copy for entry in entries):
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="oxide-") as folder:
        put_in_repository(worktree, entries, {"GIT_OBJECT_DIRECTORY": folder})
        yield {"GIT_ALTERNATE_OBJECT_DIRECTORIES": folder}


def as_state(entry: GitEntry | None) -> FileState | None:
    """Convert an entry that has a copy in our store to a state, byte for byte."""
    return FileState(disk_mode(entry), entry.copy) if entry and entry.copy else None


def as_entry(worktree: Worktree, state: FileState | None) -> GitEntry | None:
    """Convert a state to an entry, byte for byte. This is the reverse of `as_state`."""
    if state is None:
        return None
    oid = state.blob
    if worktree.location.hash_name == "sha1":
        worktree.store.require([oid])
    else:
        oid = blob_id(worktree, worktree.store.get(oid))
    return GitEntry(f"{git_mode(state):o}", oid, copy=state.blob)


def git_mode(state: FileState) -> int:
    return 0o120000 if stat.S_ISLNK(state.mode) else 0o100755 if state.mode & stat.S_IXUSR else 0o100644


def disk_mode(entry: GitEntry) -> int:
    if entry.mode == LINK:
        return SYMLINK
    return stat.S_IFREG | ((0o777 if entry.mode == "100755" else 0o666) & ~UMASK)


def content_of(worktree: Worktree, entry: GitEntry) -> bytes:
    return worktree.store.get(entry.copy) if entry.copy else read_objects(worktree, [entry.oid])[entry.oid]


def with_copies(worktree: Worktree, entries: Sequence[GitEntry | None]) -> list[GitEntry | None]:
    """Return the entries with their blobs copied to our store, where the user's `git gc` cannot take them."""
    lacking = {
        e.oid for e in entries if e and not e.copy and e.mode not in (TREE, SUBMODULE) and e.flag != "intent"
    }
    # Both use the same ids for the same bytes, unless the repository is SHA-256.
    copies = {oid: oid for oid in lacking if worktree.store.has(oid)}
    for oid, content in read_objects(worktree, lacking - copies.keys()).items():
        copies[oid] = worktree.store.put(content)
    return [
        replace(e, copy=copies[e.oid]) if e and e.oid in copies and e.flag != "intent" else e for e in entries
    ]


def with_copies_by_path(
    worktree: Worktree, entries: Mapping[str, GitEntry | None]
) -> dict[str, GitEntry | None]:
    return dict(zip(entries, with_copies(worktree, list(entries.values())), strict=True))


def with_copies_of_sides(worktree: Worktree, changes: Sequence[IndexChange]) -> tuple[IndexChange, ...]:
    sides = iter(
        with_copies(worktree, [entry for change in changes for entry in (change.before, change.after)])
    )
    return tuple(IndexChange(change.path, next(sides), next(sides)) for change in changes)


def put_in_repository(
    worktree: Worktree, entries: Iterable[GitEntry | None], env: Mapping[str, str] | None = None
) -> None:
    """Write the entries' blobs from our store into the repository."""
    copies = {entry.copy for entry in entries if entry and entry.copy}
    written: set[str] = set() if env else worktree.once_per_job(put_in_repository, set)
    if not (copies := copies - written):
        return
    if len(copies) >= _WORTH_A_PACK and not env:
        blobs = (b"blob\ndata %d\n%s\n" % (len(each), each) for each in map(worktree.store.get, copies))
        worktree.git.run("fast-import", "--quiet", "--depth=0", input=b"".join(blobs))
        written |= copies
        return
    with tempfile.TemporaryDirectory(dir=None if env else worktree.folder) as folder:
        for copy in copies:
            Path(folder, copy).write_bytes(worktree.store.get(copy))
        names = as_lines(f"{folder}/{copy}" for copy in copies)
        worktree.git.run("hash-object", "-w", "--no-filters", "--stdin-paths", input=names, env=env)
