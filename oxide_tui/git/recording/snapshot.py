"""The worktree around a command: all that git could not give back, and afterwards what changed."""

import os
import stat
import time
from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.plumbing import index, status, tracked, trees, untracked
from oxide_tui.git.plumbing.convert import as_state, copied, to_states
from oxide_tui.git.plumbing.trees import SUBMODULE, TREE, Tree
from oxide_tui.git.plumbing.untracked import identity
from oxide_tui.git.program.runner import in_background
from oxide_tui.git.recording import git_actions, keeping, uncopied
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.types.records import FOLDER, Entry, State, Write, differs, parents
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree

MOST_FILES = 20_000
MOST_BYTES = 500 * 1024 * 1024
_COARSEST_CLOCK = 2  # seconds, of a file system


class Difference(Struct, frozen=True):
    writes: list[Write]
    lost: list[str]  # changed or removed, and never copied
    unrecorded: list[str]  # made or changed, and left as it is by undo


def take(
    worktree: Worktree,
    always: Collection[str] = (),
    earlier: Snapshot | None = None,
    *,
    sandboxed: bool,
    reopen: bool = False,
) -> Snapshot:
    """`always` is copied even if ignored or large. `earlier` is the snapshot from before the command.

    One that a command follows (the first, or with `reopen`) holds large files until `brackets.close`.
    """
    head = worktree.head()
    snapshot = Snapshot(head.commit, time.time(), worktree.journal.top(), ref=head.ref)
    noted = (
        None
        if sandboxed or not head.ref
        else in_background(lambda: git_actions.note_refs(worktree, snapshot))
    )
    tops = in_background(lambda: untracked.tops(worktree))
    changes = in_background(lambda: status.tracked_changes(worktree, submodules=True))
    doubtful, dirty = tracked.doubtful(worktree), changes.result()
    snapshot.crlf, snapshot.filtered = set(doubtful.crlf), set(doubtful.filtered)
    staged = [path for path, each in dirty.items() if each.staged or each.unmerged or each.status == "added"]
    snapshot.staged = copied(worktree, {p: e for p, e in index.read(worktree, staged).items() if p in dirty})

    dirty = {path: each for path, each in dirty.items() if not each.is_submodule}
    listed = {path: worktree.disk.status(path) for path in (*always, *dirty, *doubtful.to_copy)}
    # git hides what is inside a folder that has taken a tracked file's name.
    hiding = [path for path in dirty if (found := listed[path]) and stat.S_ISDIR(found.st_mode)]
    is_moved = uncopied.recogniser(earlier) if earlier else lambda _: False
    walk = untracked.walk(worktree, [*tops.result(), *hiding, *doubtful.submodules], is_moved)
    snapshot.git_folders, snapshot.over_limit = walk.git_folders, walk.cut_short
    for path, found in list(listed.items()):
        if found and is_moved(found):  # uncopied data that took a tracked file's name
            walk.pass_over(path, found, keep=True)
            del listed[path]
    assured = {*listed, *(earlier.states if earlier else ())}
    for path, found in walk.found.items():
        # A large file that the command made is copied, so that undo can remove it and lose nothing.
        is_new = earlier is not None and not earlier.passes_over(path)
        if found.st_size > LARGE_FILE and path not in listed and not is_new:
            walk.pass_over(path, found, keep=True)
        else:
            listed.setdefault(path, found)
    snapshot.uncopied = {path: seen for path, seen in walk.passed.items() if path not in always}
    snapshot.uncopied_folders = walk.passed_folders
    snapshot.partly_seen = walk.partly_seen
    _leave_out_what_does_not_fit(snapshot, listed, assured, walk.found.keys() - {*always, *dirty})
    with worktree.disk.copying(listed):
        _copy(worktree, snapshot, listed)
    data = {path: found for path, found in walk.keepable.items() if path not in always}
    if earlier:
        since = earlier.time - _COARSEST_CLOCK
        snapshot.touched = {path for path, found in data.items() if found.st_ctime >= since}
    if noted:
        noted.result()
    if reopen or not earlier:
        keeping.keep(worktree, snapshot, data)
    return snapshot


def _leave_out_what_does_not_fit(
    snapshot: Snapshot, listed: dict[str, os.stat_result | None], assured: set[str], untracked: set[str]
) -> None:
    """Only untracked files count, and those that were copied before never take the room of new ones."""
    files, size = 0, 0
    for path, found in list(listed.items()):
        if not found or stat.S_ISDIR(found.st_mode) or path not in untracked:
            continue
        if path in assured and found.st_size <= MOST_BYTES:
            continue
        if files < MOST_FILES and size + found.st_size <= MOST_BYTES:
            files, size = files + 1, size + found.st_size
        else:
            snapshot.uncopied[path], snapshot.over_limit = identity(found), True
            snapshot.past_limit.add(path)
            del listed[path]


def _copy(worktree: Worktree, snapshot: Snapshot, listed: dict[str, os.stat_result | None]) -> None:
    for folder in {folder for path in listed for folder in parents(path)} - listed.keys():
        if not snapshot.passes_over(folder):
            listed[folder] = worktree.disk.status(folder)
    for path, found in listed.items():
        try:
            snapshot.states[path] = found and worktree.disk.copy(path, found)
        except FileNotFoundError:
            snapshot.states[path] = None
        except PermissionError:
            snapshot.uncopied[path] = identity(found) if found else (0, 0, 0)


def compare(
    worktree: Worktree, before: Snapshot, after: Snapshot, *, sandboxed: bool, outputs: Collection[str]
) -> Difference:
    moves = uncopied.moves(before, after)
    arrived = set(moves.values())
    clean = before.crlf ^ after.crlf
    with_head = trees.changes(worktree, before.head, after.head).keys()
    # A sandboxed command cannot move HEAD, so files that came with that are the user's pull or checkout.
    paths = {*before.states, *after.states, *(clean - with_head if sandboxed else clean | with_head)}
    in_head = Tree(worktree, before.head).entries(
        {folder for path in paths | arrived for folder in (path, *parents(path))} - before.states.keys()
    )
    paths = {path for path in paths | in_head.keys() if path in before.states or not before.passes_over(path)}
    now: dict[str, State | None] = {}
    for path in paths:
        if not arrived.isdisjoint((path, *parents(path))):
            now[path] = None
        elif path in after.states:
            now[path] = after.states[path]
        elif path not in after.uncopied or not after.over_limit:
            now[path] = worktree.disk.read(path)
    then = before.states | _from_head(
        worktree, before, {path: in_head[path] for path in now if path in in_head}, now
    )
    writes = [Write(path, then[path], now[path]) for path in sorted(now) if differs(then[path], now[path])]
    of_data, lost = keeping.changes(worktree, before, after, moves, outputs)
    writes = of_data + _without_output_folders(writes, after, arrived)
    writes += [Write(old, moved_to=new) for old, new in moves.items()]
    writes += uncopied.additions(worktree, before, after, moves)
    unrecorded = [
        path
        for path in sorted({*after.past_limit, *after.git_folders} - {*before.git_folders})
        if not before.passes_over(path)
        and arrived.isdisjoint((path, *parents(path)))
        and after.uncopied_folders.isdisjoint(parents(path))
    ]
    return Difference(writes, lost, unrecorded)


def _from_head(
    worktree: Worktree, before: Snapshot, entries: dict[str, Entry | None], now: dict[str, State | None]
) -> dict[str, State | None]:
    """The earlier state of paths that were clean."""
    states: dict[str, State | None] = {}
    for path, entry in copied(worktree, entries).items():
        state = FOLDER if entry and entry.mode in (TREE, SUBMODULE) else as_state(entry)
        if entry and state and path in before.filtered:
            state = to_states(worktree, [(path, entry)])[0]
        elif state and path in before.crlf:
            state = replace(
                state, blob=worktree.store.put(worktree.store.get(state.blob).replace(b"\n", b"\r\n"))
            )
        states[path] = _with_permissions(worktree, state, now[path])
    return states


def _with_permissions(worktree: Worktree, old: State | None, new: State | None) -> State | None:
    """git knows only whether a file was executable. The rest is taken to be as it is now."""
    if not (old and new and stat.S_ISREG(old.mode) and stat.S_ISREG(new.mode)):
        return old
    if not (old.mode ^ new.mode) & stat.S_IXUSR or not worktree.git_switch("core.filemode", True):
        return replace(old, mode=new.mode)
    executable = (new.mode & 0o444) >> 2 if old.mode & stat.S_IXUSR else 0
    return replace(old, mode=(new.mode & ~0o111) | executable)


def _without_output_folders(writes: list[Write], after: Snapshot, arrived: Collection[str]) -> list[Write]:
    """A new folder that holds only ignored output is part of that output."""
    holding_output = {folder for path in after.uncopied for folder in (path, *parents(path))}
    work: Iterable[str] = (*arrived, *(write.path for write in writes if write.is_file))
    holding_work = {folder for path in work for folder in parents(path)}
    return [
        w for w in writes if w.is_file or w.before or w.path not in holding_output or w.path in holding_work
    ]
