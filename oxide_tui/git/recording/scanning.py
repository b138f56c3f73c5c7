"""Scanning a worktree: copying all that git could not give back, and noting where git stands."""

import os
import shutil
import stat
import time
from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.calls.worktrees import holds_home
from oxide_tui.config.folders import stamp
from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing import index, kept_repositories, nested_repositories, status, tracked, untracked
from oxide_tui.git.plumbing.convert import with_copies_by_path
from oxide_tui.git.program.runner import in_background
from oxide_tui.git.recording import git_actions
from oxide_tui.git.recording.inner_worktrees import InnerWorktrees
from oxide_tui.git.storage import git_folders, large_files
from oxide_tui.git.storage.disk import LARGE_FILE, signature
from oxide_tui.git.types.records import HeadState, parents
from oxide_tui.git.types.snapshot import ScannedFile, Snapshot
from oxide_tui.git.types.spans import OpenWork
from oxide_tui.git.worktree import Worktree

# Of `store.max_megabytes`. The rest is for what turns replace.
_UNTRACKED_SHARE = 0.75
_MOST_ATTEMPTS = 8
_INDEX = ".git/index"  # recorded by its entries, and never as a file
# Codex makes these as empty folders for as long as a sandboxed command runs.
_SANDBOX_MOUNT_POINTS = {".agents", ".aws", ".codex"}


def scan(
    worktree: Worktree,
    work: OpenWork,
    earlier: Snapshot | None,
    named: Collection[str] = (),
    *,
    skip_large: bool = False,
) -> Snapshot:
    """Take a snapshot. A file that has not changed since `earlier` is not read again.

    The `named` files and folders are taken in whatever their number, and wherever they are. With
    `skip_large`, a large file that `earlier` has is left as it was then, for a later scan to copy.
    """
    # A commit in mid-scan would pair the old HEAD with files that are clean under the new one. The user's
    # uncommitted work would then seem to have been written after this snapshot.
    for _ in range(_MOST_ATTEMPTS):
        index_was = _index_stamp(worktree)
        snapshot = _scan_once(worktree, work, earlier, named, skip_large)
        is_on_head = worktree.head() == HeadState(snapshot.ref, snapshot.head)
        if is_on_head and _index_stamp(worktree) == index_was:
            break
    if not is_on_head:
        raise OxideError("HEAD keeps moving, so the files cannot be recorded. Wait until git has finished.")
    return snapshot


def _index_stamp(worktree: Worktree) -> object:
    return worktree.has_repository and stamp(worktree.git_path("index"))


def _scan_once(
    worktree: Worktree, work: OpenWork, earlier: Snapshot | None, named: Collection[str], skip_large: bool
) -> Snapshot:
    worktree.notice_removal()
    own = [(path, earlier.git_folders.get(path, "")) for path in earlier.own_git_folders] if earlier else []
    if any(id and git_folders.id_of(worktree.root / path) != id for path, id in own):
        worktree.find_repository()
    head, is_whole = worktree.head(), not holds_home(worktree.root)
    snapshot = Snapshot(head.commit, head.ref, time.time())
    spelling = worktree.disk.spelling
    named = [spelling.of(path) for path in named if not holds_home(worktree.disk.place(path))]
    refs = in_background(lambda: git_actions.note_refs(worktree, snapshot, named) if head.ref else None)
    tops = in_background(
        lambda: untracked.outermost_paths(worktree) if is_whole else [p for p in named if p[:1] != "/"]
    )
    changes = in_background(lambda: status.tracked_changes(worktree, submodules=True))
    files = snapshot.files = tracked.unreliable_files(worktree, earlier)
    dirty = changes.result()
    staged = [path for path, each in dirty.items() if each.staged or each.unmerged or each.status == "added"]
    snapshot.staged = with_copies_by_path(
        worktree, {p: e for p, e in index.read(worktree, staged).items() if p in dirty}
    )

    changed = [path for path, each in dirty.items() if not each.is_submodule]
    in_git = _statuses(worktree, [*changed, *files.to_copy])
    # git hides what is inside a folder that has taken a tracked file's name.
    hiding = [path for path in changed if (found := in_git.get(path)) and stat.S_ISDIR(found.st_mode)]
    inner = InnerWorktrees(worktree, work, earlier.files if earlier else None, named)
    starts = [*map(spelling.of, tops.result()), *hiding, *files.submodules]
    walk = untracked.walk(worktree, starts, {*named} - worktree.disk.own_folders, inner.leaves_out)
    files.spellings = {
        p: spelling.on_disk(p) for p in named if spelling.is_respelling(p, p) and worktree.disk.status(p)
    }
    files.own_records, files.made_worktrees = sorted(inner.left_out), sorted(inner.made_by_commands)
    files.unlisted, files.git_folders = walk.unlisted | (set() if is_whole else {""}), walk.git_folders

    for name in _SANDBOX_MOUNT_POINTS.intersection(walk.found) - {*map(os.path.dirname, walk.found)}:
        if stat.S_ISDIR(walk.found[name].st_mode):
            del walk.found[name]
    outside_git = walk.found | walk.ignored
    above = {folder for path in (*in_git, *outside_git) if path[0] != "/" for folder in parents(path)}
    in_git |= _statuses(worktree, above - outside_git.keys())
    for path, found in _statuses(worktree, set(named) - {"", _INDEX, *outside_git}).items():
        # Even a clean file or folder is listed, since git knows no permission but a file's executable bit.
        if not files.covers(path) or (
            found and not stat.S_ISLNK(found.st_mode) and found.st_size <= LARGE_FILE
        ):
            in_git[path] = found
    known, to_keep = earlier.files.entries if earlier else {}, _what_fits(worktree, walk, named)
    for path, found in (outside_git | in_git).items():
        is_tracked, was = path in in_git and path[0] != "/", known.get(path)
        if skip_large and was and found and min(was.size, found.st_size) > LARGE_FILE:
            files.entries[path] = was
            continue
        with suppress(FileNotFoundError):
            files.entries[path] = None
            files.entries[path] = found and scan_file(
                worktree,
                path,
                found,
                was,
                ignored=path in walk.ignored and not is_tracked,
                keep=is_tracked or path in to_keep,
                largest=found.st_size if is_tracked else LARGE_FILE,
            )
    files.nested = _nested_repositories(worktree, walk, earlier)
    refs.result()
    kept_repositories.keep_all(worktree, snapshot)
    return snapshot


def _nested_repositories(
    worktree: Worktree, walk: untracked.UntrackedWalk, earlier: Snapshot | None
) -> dict[str, dict[str, ScannedFile]]:
    scanned: dict[str, dict[str, ScannedFile]] = {}
    for folder, paths in nested_repositories.state_files(worktree, walk.git_folders):
        known, scanned[folder] = earlier.files.nested.get(folder, {}) if earlier else {}, {}
        for path, found in _statuses(worktree, paths).items():
            if found and stat.S_ISREG(found.st_mode) and os.access(worktree.disk.place(path), os.R_OK):
                with suppress(FileNotFoundError):
                    scanned[folder][path] = scan_file(
                        worktree, path, found, known.get(path), ignored=True, largest=found.st_size
                    )
    return scanned


def scan_file(
    worktree: Worktree,
    path: str,
    found: os.stat_result,
    known: ScannedFile | None,
    *,
    ignored: bool,
    keep: bool = True,
    largest: int = LARGE_FILE,
) -> ScannedFile:
    """Copy one file, unless `known` shows that we have it. Past `largest` it is kept as a plain copy.

    A file that is not kept, or cannot be read, gets a large file's name with no copy behind it.
    """
    store, times = worktree.store, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    if stat.S_ISDIR(found.st_mode):
        return ScannedFile(found.st_mode, "", ignored, *times)
    is_unchanged = known and (known.inode, known.size, known.modified, known.changed) == times
    if known and is_unchanged and known.copy_stamp and known.copy_stamp == store.copy_stamp(known.blob):
        return known if known.ignored == ignored else replace(known, ignored=ignored)
    mode, blob = found.st_mode, large_files.large_file_id(found)
    if keep and found.st_size > largest:
        blob = (
            known.blob
            if known and large_files.same_content(known.blob, blob) and store.large_files.has(known.blob)
            else blob
        )
        _keep_large(worktree, path, blob, found.st_size)
    elif keep or stat.S_ISLNK(mode):
        with suppress(PermissionError, IsADirectoryError):
            state = worktree.disk.copy(path, found)
            mode, blob = state.mode, state.blob
    return ScannedFile(mode, blob, ignored, *times, store.copy_stamp(blob) if signature(found) else 0)


def _keep_large(worktree: Worktree, path: str, name: str, size: int) -> None:
    """Copy a large file, unless that would fill the disk. If a command then destroys it, that is said."""
    with suppress(OSError):
        if not worktree.store.large_files.has(name) and size < shutil.disk_usage(worktree.folder).free / 2:
            worktree.store.large_files.take_in(worktree.root / path, name)
            worktree.store.added_bytes += size


def _what_fits(worktree: Worktree, walk: untracked.UntrackedWalk, named: Collection[str]) -> set[str]:
    """Choose the untracked files to copy: the user's own before ignored ones, and small before large.

    Those that a command is about to destroy come straight after the user's own small files.
    """
    limits, fitting, endangered = worktree.settings.store, set(), set(named)
    room = limits.max_megabytes * 2**20 * _UNTRACKED_SHARE

    def can_wait(path: str, found: os.stat_result) -> bool:
        is_data = found.st_size > LARGE_FILE or path in walk.ignored
        return bool(endangered) and is_data and endangered.isdisjoint(("", path, *parents(path)))

    ranked = sorted(
        (can_wait(path, found), found.st_size > LARGE_FILE, path in walk.ignored, found.st_size, path)
        for path, found in (walk.found | walk.ignored).items()
        if not stat.S_ISDIR(found.st_mode)
    )
    for _, is_large, is_ignored, size, path in ranked:
        if size <= room and (limits.ignored or not (is_large or is_ignored)):
            room -= size
            fitting.add(path)
    return fitting


def _statuses(worktree: Worktree, paths: Collection[str]) -> dict[str, os.stat_result | None]:
    """Leave out the paths that cannot be reached. An absent one has None."""
    found = {}
    for path in paths:
        with suppress(OSError):
            found[path] = worktree.disk.status(path)
    return found
