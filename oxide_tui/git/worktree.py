"""The `Worktree` that every job is handed: the git program, the files, and their undo stack."""

import copy
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from oxide_tui.base.sandbox_types import HookSandbox
from oxide_tui.config import LayeredConfig, Settings
from oxide_tui.config.folders import stamp
from oxide_tui.errors import OxideError
from oxide_tui.git.program.location import RepositoryLocation, locate
from oxide_tui.git.program.runner import FALSE, GitRunner, nul_fields
from oxide_tui.git.repository import RepositoryRecord
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.disk import WorkingFiles
from oxide_tui.git.storage.identity import write_identity_files
from oxide_tui.git.storage.spelling import NameSet
from oxide_tui.git.types.records import DETACHED, HeadState

T = TypeVar("T")


class Worktree:
    def __init__(self, location: RepositoryLocation, config: LayeredConfig) -> None:
        self.location = location
        self.root = location.root
        self.config = config
        self.git = self._git_program()
        self.repository = RepositoryRecord(location)
        self.storage = self.repository.storage_of(location.root)
        self.folder, self.store, self.journal = self.storage.folder, self.storage.store, self.storage.journal
        self.disk = WorkingFiles(location.root, self.store, self._tracked_names)
        self.hook_sandbox: HookSandbox | None = None
        self.cancel = threading.Event()
        self.following = threading.Lock()  # so that no read sees turns that another is about to move
        self.recovered: list[str] = []  # what was done about a crash, until someone is told
        self.told: set[str] = set()  # what attached agents' hooks missed, once it has been said
        self.passed_over: set[str] = set()  # turns that a preview has said are retired
        self._remembered: dict[str, tuple[object, Any]] = {}
        self._per_job = threading.local()

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def has_repository(self) -> bool:
        return self.location.git_folder is not None

    @contextmanager
    def beside(self, location: RepositoryLocation) -> "Iterator[Worktree]":
        """Open another worktree of this repository for the block, under the same settings."""
        other = Worktree(location, self.config)
        try:
            yield other
        finally:
            self.recovered += other.recovered
            other.repository.close_all()

    @contextmanager
    def holding(self, turn: str) -> "Iterator[Worktree]":
        """Yield this worktree, or if only another one has the turn, a view for reading that one's record."""
        others = [] if self.journal.header(turn) else self.repository.readable_storages(self.storage)[1:]
        if not (storage := next((each for each in others if each.journal.header(turn)), None)):
            yield self
            return
        view = copy.copy(self)
        view.storage, view.folder, view.store, view.journal = (
            storage,
            storage.folder,
            storage.store,
            storage.journal,
        )
        with storage.store.only_looking():
            yield view

    def find_repository(self) -> None:
        """Look again for the repository, which a command may have removed or replaced. The root stays."""
        found = RepositoryLocation(self.location.workspace, self.root)
        with suppress(OxideError):
            if (now := locate(self.root)).root == self.root:
                found = replace(now, workspace=found.workspace)
        self.location, self._remembered, self._per_job.known = found, {}, {}
        self.git = self._git_program()

    def open_if_made_bare(self) -> bool:
        """Go on using the working files if a command has set `core.bare`. Says whether it has."""
        if not self.has_repository or self.git.text("rev-parse", "--is-bare-repository", ok=None) != "true":
            return False
        self.location = replace(self.location, is_refused=True)
        self.git = self._git_program()
        return True

    def notice_removal(self) -> None:
        """Find the repository again if it has gone or come. It takes a few stats to see that it has not."""
        places = {
            self.location.git_folder or self.root / ".git",
            self.location.common_folder or self.root / ".git",
        }
        if self.has_repository == all(map(git_folders.is_whole, places)):
            return
        # git would run what the config names, so one that a sandboxed command makes must be checked first.
        if self.has_repository or not any(span.sandboxed for span in self.storage.open_work().open_spans):
            self.find_repository()

    def reading_from(self, location: RepositoryLocation, variables: Mapping[str, str]) -> "Worktree":
        """Return a worktree with the same files and record, whose git reads other folders."""
        other = copy.copy(self)
        other.location, other._remembered, other._per_job = location, {}, threading.local()
        other._per_job.known = {}
        other.git = self.git.with_variables(variables, self.root if self.root.is_dir() else self.folder)
        return other

    def _git_program(self) -> GitRunner:
        # With its own repository gone, git must not take the folder for a part of one above.
        variables = {} if self.has_repository else {"GIT_CEILING_DIRECTORIES": str(self.root.parent)}
        if self.location.is_refused:
            variables = {"GIT_DIR": str(self.location.git_folder), "GIT_WORK_TREE": str(self.root)}
        return GitRunner(self.root, lambda: self.config.settings.git.timeout, variables)

    def git_over_files(self) -> GitRunner:
        """Return a git for listing files and checking ignore rules, which works with no repository too."""
        return self.git if self.has_repository else self.store.git(self.root)

    def git_path(self, name: str) -> Path:
        assert self.location.git_folder
        return self.location.git_folder / name

    def _tracked_names(self) -> NameSet:
        def listed() -> NameSet:
            paths = nul_fields(self.git.run("ls-files", "-z", "--sparse", ok=None).output)
            return NameSet.with_folders([path.rstrip("/") for path in paths])

        version = stamp(self.git_path("index")) if self.has_repository else None
        return self.remember("tracked names", version, listed) if version else NameSet()

    def head(self) -> HeadState:
        if not self.has_repository:
            return HeadState("")
        with suppress(OSError):  # nearly always a branch with a file of its own, which spares a process
            ref = os.fsdecode(self.git_path("HEAD").read_bytes()).removeprefix("ref: ").removesuffix("\n")
            commit = os.fsdecode(Path(self.location.common_folder or "", ref).read_bytes()).strip()
            if ref.startswith("refs/heads/") and re.fullmatch("[0-9a-f]{40,64}", commit):
                return HeadState(ref, commit)
        found = self.git.run("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--", ok=None)
        if found.status == 0:
            commit, ref = os.fsdecode(found.output).split("\n")[:2]
            return HeadState(ref, commit)
        return HeadState(self.git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)) or DETACHED)

    def commit_named(self, name: str) -> str | None:
        if not self.has_repository or "\0" in name or name.startswith("^"):
            return None
        found = self.git.text("rev-parse", "-q", "--verify", "--end-of-options", name, ok=None)
        return (
            found and self.git.text("rev-parse", "-q", "--verify", f"{found}^{{commit}}", ok=None)
        ) or None

    def is_ancestor(self, commit: str, of: str | None) -> bool:
        return of is not None and (
            commit == of or self.git.succeeds("merge-base", "--is-ancestor", commit, of)
        )

    def git_config(self) -> dict[str, str]:
        """Return the user's git config. A key with no value is "true"."""

        def read() -> dict[str, str]:
            items = (item.partition("\n") for item in nul_fields(self.git.run("config", "-lz").output))
            return {key: value if given else "true" for key, given, value in items}

        return self.once_per_job("config", read)

    def git_switch(self, key: str, default: bool = False) -> bool:
        value = self.git_config().get(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def no_hooks(self) -> tuple[str, ...]:
        """Return git's options for running no hooks.

        Ref and index updates fire hooks that nobody agreed to.
        """
        # Since git 2.54 the config can name hooks, which `core.hooksPath` does not switch off.
        named = {key[:-6] for key in self.git_config() if key.startswith("hook.") and key.endswith(".event")}
        switches = (f"--config-env={hook}.enabled={FALSE}" for hook in named)
        return "-c", f"core.hooksPath={os.devnull}", *switches

    def remember(self, name: str, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `name` until `key` changes."""
        # Read once, since another thread may replace it at any moment.
        known: tuple[object, T] | None = self._remembered.get(name)
        if known is None or known[0] != key:
            known = self._remembered[name] = key, compute()
        return known[1]

    def once_per_job(self, key: object, compute: Callable[[], T]) -> T:
        known: dict[object, T] = getattr(self._per_job, "known", {})
        if key not in known:
            known[key] = compute()
        return known[key]

    @contextmanager
    def looking(self) -> Iterator[None]:
        """Run the block as a read-only job, which takes no lock and stores no copy of any file."""
        with self._job(), self.store.only_looking():
            yield

    @contextmanager
    def changing(self, patience: float = 0) -> Iterator[None]:
        """Run the block as a job that has the worktree to itself, across processes too."""
        with (
            self._job(),
            self.storage.exclusive(patience or self.settings.commit.timeout + self.settings.git.timeout),
        ):
            self.cancel.clear()
            write_identity_files(self.location)
            if self.location.git_folder != self.location.common_folder:
                self.remember("enrolled", None, self._enrol)
            yield

    def _enrol(self) -> None:
        """Register a linked worktree, so that its turns are still found once it has been removed."""
        with suppress(OxideError):
            self.repository.storages()

    @contextmanager
    def _job(self) -> Iterator[None]:
        self._per_job.known = {}
        try:
            self.notice_removal()
            yield
        except OSError as error:
            raise OxideError(
                f"{error.filename or self.root}: {error.strerror}. Fix that, and try again."
            ) from error
        finally:
            self._per_job.known = {}
