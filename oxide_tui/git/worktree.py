"""One worktree with all that belongs to it: the git program, our store and journal, and the locks."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from oxide_tui.config import Config, Settings
from oxide_tui.config.folders import folder_for, make_private
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.program.location import Location
from oxide_tui.git.program.runner import Git, fields
from oxide_tui.git.storage.disk import Disk
from oxide_tui.git.storage.journal import Journal
from oxide_tui.git.storage.store import Store
from oxide_tui.git.types.records import DETACHED, Head

if TYPE_CHECKING:
    from filelock import BaseFileLock

T = TypeVar("T")


class Worktree:
    def __init__(self, location: Location, config: Config) -> None:
        self.location = location
        self.root = location.root
        self.config = config
        self.folder = folder_for("worktrees", location.root)
        self.git = Git(location.root, lambda: config.settings.git.timeout)
        self.store = Store(self.folder / "store")
        self.journal = Journal(self.folder / "journal.sqlite")
        self.disk = Disk(location.root, self.store)
        self.cancel = threading.Event()
        self.recovered: list[str] = []  # what was done about a crash, until someone is told
        self._remembered: dict[str, tuple[object, Any]] = {}
        self._per_job = threading.local()

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def has_repository(self) -> bool:
        return self.location.git_folder is not None

    def git_path(self, name: str) -> Path:
        assert self.location.git_folder
        return self.location.git_folder / name

    def head(self) -> Head:
        if not self.has_repository:
            return Head("")
        found = self.git.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=None)
        if found.status == 0:
            commit, ref = os.fsdecode(found.output).split("\n")[:2]
            return Head(ref, commit)
        return Head(self.git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)) or DETACHED)

    def commit_named(self, name: str) -> str | None:
        if not self.has_repository or "\0" in name:
            return None
        found = self.git.text("rev-parse", "-q", "--verify", "--end-of-options", name, ok=None)
        return (
            self.git.text("rev-parse", "-q", "--verify", f"{found}^{{commit}}", ok=None) or None
            if found
            else None
        )

    def is_ancestor(self, commit: str, of: str | None) -> bool:
        return of is not None and (
            commit == of or self.git.succeeds("merge-base", "--is-ancestor", commit, of)
        )

    def git_config(self) -> dict[str, str]:
        """The user's git config. A key with no value is "true"."""

        def read() -> dict[str, str]:
            items = (item.partition("\n") for item in fields(self.git.run("config", "-lz").output))
            return {key: value if given else "true" for key, given, value in items}

        return self.once_per_job("config", read)

    def git_switch(self, key: str, default: bool = False) -> bool:
        value = self.git_config().get(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def remember(self, name: str, key: object, compute: Callable[[], T]) -> T:
        """`compute()`, done again only when `key` has changed."""
        # Read once, since another thread may replace it at any moment.
        known: tuple[object, T] | None = self._remembered.get(name)
        if known is None or known[0] != key:
            known = self._remembered[name] = key, compute()
        return known[1]

    def once_per_job(self, key: object, compute: Callable[[], T]) -> T:
        known: dict[object, T] = self._per_job.known
        if key not in known:
            known[key] = compute()
        return known[key]

    def call(self, job: Callable[[], T]) -> T:
        """Run one job of the `GitContext`."""
        self._per_job.known = {}
        try:
            return job()
        except OSError as error:
            raise OxideError(
                f"{error.filename or self.root}: {error.strerror}. Fix that, and try again."
            ) from error

    def try_lock(self, name: str) -> "BaseFileLock | None":
        """A lock that ends with its process; None while someone else holds it."""
        from filelock import Timeout

        lock = self._lock(name)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return None
        return lock

    def discard_lock(self, lock: "BaseFileLock") -> None:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        from filelock import Timeout

        try:
            held = self._write_lock.acquire(timeout=self.settings.commit.timeout + self.settings.git.timeout)
        except Timeout:
            raise Refused(
                "Another oxide is still changing this worktree. Try again when it is done."
            ) from None
        with held:
            self.cancel.clear()
            yield

    @cached_property
    def _write_lock(self) -> "BaseFileLock":
        return self._lock("write")

    def _lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(make_private(self.folder / "locks") / name, mode=0o600, thread_local=False)
