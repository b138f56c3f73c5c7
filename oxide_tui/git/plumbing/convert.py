"""Between a file's bytes on disk and its blob in the repository, with the user's filters and line ends."""

import hashlib
import stat
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from oxide_tui.git.plumbing.trees import LINK, SUBMODULE, TREE, Entries, read_objects
from oxide_tui.git.program.runner import fields, joined
from oxide_tui.git.storage.disk import SYMLINK, UMASK
from oxide_tui.git.types.records import Entry, State, file_only
from oxide_tui.git.worktree import Worktree

Conversion = Literal["line ends", "filter"]
_FILTERS = ("filter", "ident", "working-tree-encoding")
_LINE_ENDS = ("text", "eol", "crlf")


def conversions(
    worktree: Worktree, paths: Iterable[str], *, ask_index: bool = False
) -> dict[str, Conversion]:
    """The paths whose bytes git may change on the way in or out.

    The index, which is slow to load, only stands in for a `.gitattributes` that is missing on disk.
    """
    paths = list(paths)
    if not paths:
        return {}
    found: dict[str, Conversion] = (
        dict.fromkeys(paths, "line ends") if worktree.git_switch("core.autocrlf") else {}
    )
    env = {} if ask_index else {"GIT_INDEX_FILE": str(worktree.folder / "no index")}
    items = fields(
        worktree.git.run("check-attr", "-z", "--all", "--stdin", input=joined(paths), env=env).output
    )
    for path, attribute, value in zip(items[::3], items[1::3], items[2::3], strict=True):
        if value != "unset" and attribute in _FILTERS:
            found[path] = "filter"
        elif value != "unset" and attribute in _LINE_ENDS:
            found.setdefault(path, "line ends")
    return found


def blob_id(worktree: Worktree, content: bytes) -> str:
    digest = hashlib.new(worktree.location.hash_name, b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest()


def to_entries(
    worktree: Worktree, states: Sequence[tuple[str, State | None]], tracked: Entries
) -> list[Entry | None]:
    """What `git add` would make of each state. `tracked` holds the paths' present entries."""
    converted = conversions(worktree, {path for path, state in states if file_only(state)})
    return [
        _to_entry(worktree, path, state, tracked.get(path), converted.get(path))
        if state and state.blob
        else None
        for path, state in states
    ]


def _to_entry(
    worktree: Worktree, path: str, state: State, tracked: Entry | None, kind: Conversion | None
) -> Entry:
    content = worktree.store.get(state.blob)
    if stat.S_ISLNK(state.mode):
        return Entry(LINK, blob_id(worktree, content), copy=state.blob)
    mode = "100755" if state.mode & stat.S_IXUSR else "100644"
    if not worktree.git_switch("core.filemode", True):
        mode = "100755" if tracked and tracked.mode == "100755" else "100644"
    # Like `git add`, leave CRLF alone in a file that was committed with it.
    if kind == "line ends" and (
        b"\r\n" not in content or (tracked and b"\r\n" in content_of(worktree, tracked))
    ):
        kind = None
    if kind is None:
        return Entry(mode, blob_id(worktree, content), copy=state.blob)
    command = "-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", f"--path={path}"
    oid = worktree.git.text(*command, input=content)
    return Entry(mode, oid, copy=worktree.store.put(read_objects(worktree, [oid])[oid]))


def to_states(worktree: Worktree, entries: Sequence[tuple[str, Entry | None]]) -> list[State | None]:
    """What a checkout would make of each entry."""
    converted = conversions(worktree, {path for path, entry in entries if entry and entry.mode != LINK})
    copies = with_copies(worktree, [entry for _, entry in entries])
    return [
        checked_out(worktree, path, entry) if entry and entry.copy and path in converted else as_state(entry)
        for (path, _), entry in zip(entries, copies, strict=True)
    ]


def checked_out(worktree: Worktree, path: str, entry: Entry) -> State:
    content = worktree.git.run("cat-file", "--filters", f"--path={path}", entry.oid).output
    return State(disk_mode(entry), worktree.store.put(content))


def as_state(entry: Entry | None) -> State | None:
    """An entry that has its copy, byte for byte."""
    return State(disk_mode(entry), entry.copy) if entry and entry.copy else None


def as_entry(worktree: Worktree, state: State | None) -> Entry | None:
    """The reverse of `as_state`."""
    if state is None:
        return None
    mode = f"{git_mode(state):o}"
    return Entry(mode, blob_id(worktree, worktree.store.get(state.blob)), copy=state.blob)


def git_mode(state: State) -> int:
    return 0o120000 if stat.S_ISLNK(state.mode) else 0o100755 if state.mode & stat.S_IXUSR else 0o100644


def disk_mode(entry: Entry) -> int:
    if entry.mode == LINK:
        return SYMLINK
    return stat.S_IFREG | ((0o777 if entry.mode == "100755" else 0o666) & ~UMASK)


def content_of(worktree: Worktree, entry: Entry) -> bytes:
    return worktree.store.get(entry.copy) if entry.copy else read_objects(worktree, [entry.oid])[entry.oid]


def with_copies(worktree: Worktree, entries: Sequence[Entry | None]) -> list[Entry | None]:
    """The entries with their blobs copied to our store, where the user's `git gc` cannot take them."""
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


def copied(worktree: Worktree, entries: Mapping[str, Entry | None]) -> dict[str, Entry | None]:
    return dict(zip(entries, with_copies(worktree, list(entries.values())), strict=True))


def put_in_repository(worktree: Worktree, entries: Iterable[Entry | None]) -> None:
    """Write the entries' blobs from our store into the repository."""
    copies = {entry.copy for entry in entries if entry and entry.copy}
    if not copies:
        return
    with tempfile.TemporaryDirectory(dir=worktree.folder) as folder:
        for copy in copies:
            Path(folder, copy).write_bytes(worktree.store.get(copy))
        names = joined(f"{folder}/{copy}" for copy in copies).replace(b"\0", b"\n")
        worktree.git.run("hash-object", "-w", "--no-filters", "--stdin-paths", input=names)
