"""The watcher, which logs each file as it is saved, between the checkpoints that prompts and commands take.

It only adds versions and their times. Where it cannot run, the next scan still finds every net change.
"""

import os.path
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import watchfiles

from oxide_tui.calls import spool
from oxide_tui.calls.worktrees import holds_home
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing.untracked import LitterMatcher
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.program.runner import nul_fields
from oxide_tui.git.recording import baseline, checkpoints, labelling, open_work
from oxide_tui.git.steps import recovery
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.types.spans import OpenWork
from oxide_tui.git.worktree import Worktree

MOST_FOLDERS = 10_000  # the user's allowance of watches is shared with their editor
_TICK_MS, _QUIET_MS = 500, 100
_RETRY_SECONDS = 2.0
_REST_AFTER_SCAN = 4  # times as long as the scan took
_POLLING_REST = 1000  # likewise, between the scans that nothing has asked for
_SOONEST_POLL = 30.0
_BYTES_PER_SECOND = 300_000  # of one file: one that keeps changing is logged less often
_GIT_PATIENCE = 5.0
_GIT_FILES = {"HEAD", "index", "ORIG_HEAD", "packed-refs"}


def watch(
    location: RepositoryLocation,
    config: LayeredConfig,
    stop: threading.Event,
    is_wanted: Callable[[Worktree], bool],
) -> None:
    """Watch a worktree until `stop` is set or it is no longer wanted. Only one process at a time does."""
    worktree = Worktree(location, config)
    try:
        while not stop.is_set() and is_wanted(worktree):
            with suppress(OSError, OxideError):
                if lock := worktree.storage.try_lock("watcher"):
                    try:
                        _FileWatcher(worktree, stop, is_wanted).run()
                    finally:
                        lock.release()
            if is_wanted(worktree):
                stop.wait(_RETRY_SECONDS)
    finally:
        worktree.repository.close_all()


class _FileWatcher:
    def __init__(
        self, worktree: Worktree, stop: threading.Event, is_wanted: Callable[[Worktree], bool]
    ) -> None:
        self._worktree, self._stop, self._is_wanted = worktree, stop, is_wanted
        self._saved: set[str] = set()  # reported as saved, and not yet logged
        self._folders: set[str] = set()
        self._needs_scan = self._has_new_folders = self._git_has_changed = False
        self._last_scan, self._scan_seconds = 0.0, 0.0
        self._next_copy: dict[str, float] = {}
        self._locked_since = 0.0

    def run(self) -> None:
        with self._worktree.looking():
            self._folders = self._folders_to_watch(baseline.load(self._worktree))
        while self._goes_on():
            # What is saved before the watch has begun is found by this scan.
            self._needs_scan, self._has_new_folders = True, False
            try:
                self._listen()
            except FileNotFoundError:
                self._stop.wait(0.1)  # a folder went just as it was about to be watched
            except (OSError, RuntimeError):  # past the system's allowance of watches
                while not self._stop.wait(_TICK_MS / 1000) and self._goes_on():
                    self._tick()

    def _goes_on(self) -> bool:
        return not self._stop.is_set() and self._is_wanted(self._worktree)

    def _listen(self) -> None:
        worktree, whole_tree = self._worktree, sys.platform == "darwin"  # where one watch costs no more
        names = [""] if whole_tree else sorted(self._folders, key=len)[:MOST_FOLDERS]
        places = [worktree.disk.place(name) for name in names] + [str(worktree.location.git_folder or "")]
        for events in watchfiles.watch(
            *filter(os.path.isdir, places) if worktree.root.is_dir() else [worktree.root],
            watch_filter=None,
            recursive=whole_tree,
            debounce=_TICK_MS,
            step=_QUIET_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            stop_event=self._stop,
            ignore_permission_denied=True,
            force_polling=False,
        ):
            self._hear(place for _, place in events)
            if not self._goes_on():
                return
            self._tick()
            if self._has_new_folders and not whole_tree and not self._needs_scan:
                return

    def _hear(self, places: Iterable[str]) -> None:
        worktree, litter = self._worktree, LitterMatcher(self._worktree)
        for place in places:
            folder, name = os.path.split(place)
            path = worktree.disk.spelling.of(os.path.relpath(place, worktree.root))
            if folder == str(worktree.location.git_folder):
                self._git_has_changed |= name in _GIT_FILES
            elif path.rpartition("/")[0] in self._folders and name not in (".git", "") and path not in litter:
                self._saved.add(path)

    def _tick(self) -> None:
        """Log the saved files, or scan, if that is due. After a failure it stays due."""
        worktree, idle = self._worktree, time.monotonic() - self._last_scan
        # Poll too: a network drive sends no events, and neither does a folder past the limit.
        self._needs_scan |= idle > max(_SOONEST_POLL, self._scan_seconds * _POLLING_REST)
        may_scan = idle > self._scan_seconds * _REST_AFTER_SCAN
        try:
            has_news = bool(open_work.observe(worktree.storage.open_work(), continuously=True))
            is_due = self._due_files() or self._git_has_changed or self._needs_scan
            has_news |= bool(spool.waiting(str(worktree.root)))
            if has_news or (is_due and (may_scan or not self._needs_scan) and not self._is_git_at_work()):
                with worktree.changing(_RETRY_SECONDS):
                    recovery.recover_and_catch_up(worktree)
                    with open_work.editing(worktree) as work:
                        self._log(work, may_scan and not self._is_git_at_work())
                    recovery.prune_when_due(worktree)
        except (OSError, OxideError):
            self._stop.wait(_RETRY_SECONDS)

    def _due_files(self) -> list[str]:
        now = time.monotonic()
        self._next_copy = {path: moment for path, moment in self._next_copy.items() if moment > now}
        return [path for path in self._saved if path not in self._next_copy]

    def _is_git_at_work(self) -> bool:
        """Return whether git holds `index.lock`, since half of a checkout would look like edits by hand.

        A lock that stays for long counts as abandoned.
        """
        if not (self._worktree.has_repository and self._worktree.git_path("index.lock").exists()):
            self._locked_since = 0
            return False
        self._locked_since = self._locked_since or time.monotonic()
        return time.monotonic() - self._locked_since < _GIT_PATIENCE

    def _log(self, work: OpenWork, may_scan: bool) -> None:
        worktree = self._worktree
        if learnt := open_work.observe(work, continuously=True):
            labelling.relabel(worktree, work, min(span.after for span in learnt))
            self._needs_scan |= any(span.ended for span in learnt)
        snapshot, due = baseline.load(worktree), self._due_files()
        uses_git = any(span.git_verbs for span in work.open_commands) and bool(due)
        has_moved = snapshot is None or snapshot.head != worktree.head().commit
        self._needs_scan |= uses_git or has_moved or (self._git_has_changed and bool(work.open_commands))
        self._git_has_changed = False
        if snapshot and (edited := self._plain_edits(work, snapshot, due)) and not self._needs_scan:
            checkpoints.checkpoint_files(worktree, work, worktree.disk.read_all(edited))
        if self._needs_scan and may_scan:
            self._scan(work)
        self._saved.difference_update(due)

    def _plain_edits(self, work: OpenWork, snapshot: Snapshot, paths: list[str]) -> list[str]:
        """Pick the files that were there before and can be logged alone. Anything else takes a scan."""
        worktree, edited = self._worktree, []
        # An ignored file is kept before each command, and again if it is saved while one awaits approval.
        is_waiting = any(span.began is None and span.kind == "command" for span in work.open_commands)
        known = baseline.paths_in(worktree, snapshot, paths)
        for path in paths:
            found, entry = worktree.disk.status(path), snapshot.files.entries.get(path)
            is_ignored = bool(entry and entry.ignored)
            if found and stat.S_ISDIR(found.st_mode):
                self._has_new_folders |= not is_ignored
                self._needs_scan |= not is_ignored
            elif bool(found) != (path in known):
                self._needs_scan = True
            elif found:
                self._next_copy[path] = time.monotonic() + found.st_size / _BYTES_PER_SECOND
                self._needs_scan |= is_ignored and is_waiting and found.st_size <= LARGE_FILE
                edited += [] if is_ignored or found.st_size > LARGE_FILE else [path]
        return edited

    def _scan(self, work: OpenWork) -> None:
        began = time.monotonic()
        # A database of a gigabyte would be copied all day long. The scan before a command still keeps it.
        open_work.scan(self._worktree, work, skip_large=not work.open_spans)
        folders = self._folders_to_watch(baseline.load(self._worktree))
        self._has_new_folders |= not folders <= self._folders
        self._folders, self._needs_scan = folders, False
        self._last_scan = time.monotonic()
        self._scan_seconds = min(self._last_scan - began, 5.0)  # the first one copies, and later ones do not

    def _folders_to_watch(self, snapshot: Snapshot | None) -> set[str]:
        """List the folders that hold files which git shows, and so not `node_modules` or a build's output."""
        worktree, head = self._worktree, self._worktree.head().commit
        if holds_home(worktree.root):
            return {""}

        def tracked() -> list[str]:
            return nul_fields(worktree.git.run("ls-tree", "-rdz", "--name-only", head).output) if head else []

        entries = snapshot.files.entries.items() if snapshot else ()
        untracked = (path for path, each in entries if each and each.is_folder and not each.ignored)
        return {"", *worktree.remember("tracked folders", head, tracked), *untracked}
