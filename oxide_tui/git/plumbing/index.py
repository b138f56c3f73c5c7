"""The user's index: reading some of its entries, and replacing them under git's own lock."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from oxide_tui.config.folders import stamp
from oxide_tui.errors import Refused
from oxide_tui.git.plumbing.convert import blob_id, put_in_repository
from oxide_tui.git.program.runner import in_background, literal_pathspecs, nul_joined
from oxide_tui.git.types.records import GitEntry, IndexChange, parents
from oxide_tui.git.worktree import Worktree

_OURS = b"held by oxide\n"
_MOST_PATHSPECS = 100
_PATIENCE_SECONDS = 1.5
_RECORD = re.compile(r"(\d+) (\w+) (\d)\t([^\0]*)\0(?:  [^\n]*\n){4}  size: \d+\tflags: (\w+)\n")
_FLAGS: dict[int, Literal["intent", "skip", "assume"]] = {
    0x20000000: "intent",
    0x40000000: "skip",
    0x8000: "assume",
}
# Or git would drop the mark of a file outside the sparse checkout as soon as a turn creates it.
_KEEP_SKIPPED = "-c", "sparse.expectFilesOutsideOfPatterns=true"
LOCKED = "Another git process holds index.lock. If none is running, remove that file from the .git folder."


def version(worktree: Worktree) -> object:
    return stamp(worktree.git_path("index"))


def read(worktree: Worktree, paths: Iterable[str]) -> dict[str, GitEntry | None]:
    """Return the index entry of each path, and of every file under it where it is a folder."""
    wanted = frozenset(paths)
    if not wanted or not worktree.has_repository:
        return dict.fromkeys(wanted)
    read_ahead(worktree, wanted)
    asked = _asked(worktree)
    found: dict[str, GitEntry | None] = {}
    for answer in {asked.get(path) for path in wanted}:
        if answer is None or answer.exception():  # the index has changed, or git failed
            return _read(worktree, wanted)
        found |= answer.result()
    return {
        path: entry for path, entry in found.items() if path in wanted or not wanted.isdisjoint(parents(path))
    }


def read_ahead(worktree: Worktree, paths: Iterable[str]) -> None:
    """Start reading these paths' entries in the background, once each, since git loads the whole index."""
    asked = _asked(worktree)
    if new := frozenset(path for path in paths if path not in asked):
        asked |= dict.fromkeys(new, in_background(lambda: _read(worktree, new)))


def _asked(worktree: Worktree) -> "dict[str, Future[dict[str, GitEntry | None]]]":
    return worktree.remember("index entries", version(worktree), dict)


def _read(
    worktree: Worktree, wanted: frozenset[str], env: dict[str, str] | None = None
) -> dict[str, GitEntry | None]:
    found: dict[str, GitEntry | None] = dict.fromkeys(wanted)
    pathspecs = literal_pathspecs(wanted) if len(wanted) <= _MOST_PATHSPECS else []
    # `--debug` is the one listing that tells intent-to-add from an empty file.
    command = *_KEEP_SKIPPED, "ls-files", "-z", "--stage", "--debug", "--", *pathspecs
    listing = os.fsdecode(worktree.git.run(*command, env=env).output)
    for mode, oid, stage, path, bits in _RECORD.findall(listing):
        if path in wanted or not wanted.isdisjoint(parents(path)):
            flags = [name for bit, name in _FLAGS.items() if int(bits, 16) & bit]
            if stage == "0":
                found[path] = GitEntry(mode, oid, flags[0] if flags else "")
            else:
                lower = entry.stages if (entry := found.get(path)) else ()
                found[path] = GitEntry(mode, oid, "unmerged", stages=(*lower, f"{mode} {oid} {stage}"))
    return found


def has_unmerged(worktree: Worktree) -> "Future[bool]":
    def ask() -> "Future[bool]":
        return in_background(lambda: bool(worktree.git.text("ls-files", "--unmerged")))

    known = worktree.remember("unmerged", version(worktree), ask)
    return ask() if known.done() and known.exception() else known


def is_locked(worktree: Worktree) -> bool:
    """Return whether someone holds `index.lock` for longer than an editor's background `git status` does."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while worktree.git_path("index.lock").exists():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.05)
    return False


def drop_abandoned_lock(worktree: Worktree) -> None:
    """Remove the lock of a killed oxide. The caller holds our write lock, so no live one has it."""
    lock = worktree.git_path("index.lock")
    if (status := stamp(lock)) and status[1] == len(_OURS) and lock.read_bytes() == _OURS:
        lock.unlink()
    for name in ("oxide-index", "oxide-index.lock"):
        worktree.git_path(name).unlink(missing_ok=True)


@contextmanager
def locked(worktree: Worktree) -> Iterator[None]:
    """Hold `index.lock`, so that the user's git cannot change the index between our read and our write."""
    lock = worktree.git_path("index.lock")
    try:
        is_locked(worktree)
        handle = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        raise Refused(LOCKED) from None
    try:
        os.write(handle, _OURS)
        yield
    finally:
        os.close(handle)
        worktree.git_path("oxide-index").unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def copy_to(worktree: Worktree, file: Path) -> dict[str, str]:
    """Copy the index with its times, which git relies on. Returns the variable that selects the copy."""
    if worktree.git_path("index").exists():
        shutil.copy2(worktree.git_path("index"), file)
    return {"GIT_INDEX_FILE": str(file)}


class NewIndex:
    """A changed copy of the index, to be put in place while the lock is held."""

    def __init__(self, worktree: Worktree, changes: Sequence[IndexChange]) -> None:
        self._worktree = worktree
        self._file = worktree.git_path("oxide-index")
        self._env = copy_to(worktree, self._file)
        self._plain: list[str] = []
        if not self._take_from_disk(changes):
            self._plain = [change.path for change in changes if change.after and not change.after.flag]
            self._set(changes)

    def install(self) -> None:
        if self._plain:
            # Without the files' times, scripts that use plumbing would see them all as modified.
            pathspecs = literal_pathspecs(self._plain) if len(self._plain) <= _MOST_PATHSPECS else ["."]
            self._git("add", "--refresh", "--", *pathspecs, ok=None)
        if self._file.exists():
            self._file.replace(self._worktree.git_path("index"))

    def _take_from_disk(self, changes: Sequence[IndexChange]) -> bool:
        """Try to stage the changes from the working files, and return whether that gave the wanted entries.

        It works where the files already match, and then one write of the index sets their times too.
        """
        wanted = {change.path: change.after for change in changes}
        for path, entry in wanted.items():
            if not (
                entry
                and not entry.flag
                and (state := self._worktree.disk.read(path))
                and state.blob == entry.copy
            ):
                return False
        self._git("update-index", "--add", "-z", "--stdin", paths=wanted, ok=None)
        return _read(self._worktree, frozenset(wanted), self._env) == wanted

    def _set(self, changes: Sequence[IndexChange]) -> None:
        worktree = self._worktree
        put_in_repository(worktree, (change.after for change in changes))
        nothing = "0" * len(blob_id(worktree, b""))
        removals = [
            f"0 {nothing}\t{c.path}" for c in changes if not c.after or c.after.flag in ("intent", "unmerged")
        ]
        entries = [
            f"{line}\t{c.path}"
            for c in changes
            if c.after and c.after.flag != "intent"
            for line in c.after.stages or [f"{c.after.mode} {c.after.oid}"]
        ]
        self._git("update-index", "-z", "--index-info", paths=removals + entries)
        for flag, option in (("skip", "--skip-worktree"), ("assume", "--assume-unchanged")):
            if flagged := [change.path for change in changes if change.after and change.after.flag == flag]:
                self._git("update-index", option, "-z", "--stdin", paths=flagged)
        if intended := {c.path: c.after.mode for c in changes if c.after and c.after.flag == "intent"}:
            self._intend(intended)

    def _intend(self, modes: dict[str, str]) -> None:
        """Mark paths as intent-to-add. Only `git add` can, and it wants files, so it is shown empty ones."""
        with tempfile.TemporaryDirectory(dir=self._worktree.folder) as folder:
            for path, mode in modes.items():
                file = Path(folder, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                if mode == "120000":
                    file.symlink_to(".")
                else:
                    file.touch(int(mode, 8) & 0o777)
            place = "-C", folder, f"--git-dir={self._worktree.location.git_folder}", "--work-tree=."
            options = "-N", "-f", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"
            self._git(*place, "-c", "core.fsmonitor=false", "add", *options, paths=literal_pathspecs(modes))

    def _git(self, *arguments: str, paths: Iterable[str] = (), ok: Collection[int] | None = (0,)) -> None:
        command = *self._worktree.no_hooks(), *_KEEP_SKIPPED, *arguments
        self._worktree.git.run(*command, input=nul_joined(paths), env=self._env, ok=ok)
