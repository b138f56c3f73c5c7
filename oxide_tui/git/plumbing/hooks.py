"""Running the repository's commit hooks around commits that are made with plumbing."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, field

from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing import index, status, trust
from oxide_tui.git.plumbing.convert import to_entries
from oxide_tui.git.plumbing.trees import Tree
from oxide_tui.git.program.runner import GitTimeout
from oxide_tui.git.types.records import Entry, State, Write, file_only
from oxide_tui.git.types.views import CommitStopped
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import some

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


def installed(worktree: Worktree, names: tuple[str, ...] = COMMIT_HOOKS) -> list[str]:
    folder = trust.hooks_folder(worktree)
    configured = any(key.startswith("hook.") for key in worktree.git_config())
    return [
        name
        for name in names
        if configured or ((folder / name).is_file() and os.access(folder / name, os.X_OK))
    ]


def require_trust(worktree: Worktree) -> None:
    if changed := trust.untrusted(worktree):
        raise CommitStopped(
            f"A turn changed a git hook or its configuration ({some(changed)}), and hooks run outside the "
            "sandbox. Commits wait until you have read that and agree to run it: `oxide trust-hooks`.",
            "untrusted",
        )


class Formatted(Struct):
    """What pre-commit did to the files of the commit."""

    writes: list[Write] = field(default_factory=list)
    staged: dict[str, Entry | None] = field(default_factory=dict)
    stopped: CommitStopped | None = None


class Hooks:
    def __init__(self, worktree: Worktree, *, enabled: bool) -> None:
        self._worktree = worktree
        self.names = installed(worktree) if enabled else []
        if self.names:
            require_trust(worktree)

    def pre_commit(self, tree: str, paths: list[str], env: Mapping[str, str]) -> Formatted:
        worktree, result = self._worktree, Formatted()
        others = status.tracked_changes(worktree).keys() - set(paths)
        before, unstaged = worktree.disk.read_all(paths), worktree.disk.read_all(others)
        with self._index_of(tree) as index_env:
            try:
                self._run("pre-commit", env={**env, **index_env})
                staged = Tree(
                    worktree, worktree.git.text(*worktree.no_hooks(), "write-tree", env=index_env)
                ).files(paths)
                given = Tree(worktree, tree).files(paths)
                result.staged = {path: entry for path, entry in staged.items() if entry != given[path]}
            except CommitStopped as stopped:
                result.stopped = stopped
                if stopped.cause != "hook":
                    self._put_back(before | unstaged, tree)
        after, now = worktree.disk.read_all(paths), time.time()
        result.writes = [
            Write(path, before[path], after[path], now) for path in paths if before[path] != after[path]
        ]
        return result

    def message(self, text: str, tree: str, env: Mapping[str, str]) -> str:
        """The message as the hooks leave it."""
        if {"prepare-commit-msg", "commit-msg"}.isdisjoint(self.names):
            return text
        with self._index_of(tree) as index_env:
            file = Path(index_env["GIT_INDEX_FILE"]).with_name("COMMIT_EDITMSG")
            file.write_bytes(text.encode(errors="replace"))
            self._run("prepare-commit-msg", str(file), "message", env={**env, **index_env})
            self._run("commit-msg", str(file), env={**env, **index_env})
            return self._worktree.git.text("stripspace", input=file.read_bytes()) + "\n"

    def post_commit(self) -> tuple[str, ...]:
        """Returns a note where it failed: the commit stands."""
        try:
            self._run("post-commit", env={})
        except CommitStopped as stopped:
            return (f"{stopped} {stopped.output[-500:]}".strip(),)
        return ()

    def _run(self, name: str, *arguments: str, env: Mapping[str, str]) -> None:
        if name not in self.names:
            return
        worktree = self._worktree
        command = "hook", "run", "--ignore-missing", name, "--", *arguments
        try:
            done = worktree.git.run_with_hooks(
                *command, timeout=worktree.settings.commit.timeout, cancel=worktree.cancel, env=env
            )
        except GitTimeout as error:
            advice = "" if worktree.cancel.is_set() else " `--commit-timeout` gives it longer."
            raise CommitStopped(f"The {name} hook {error}.{advice}", "failed") from error
        if done.status:
            verdict = "failed" if name == "post-commit" else "rejected the commit"
            raise CommitStopped(f"The {name} hook {verdict}.", "hook", done.complaint)

    @contextmanager
    def _index_of(self, tree: str) -> Iterator[dict[str, str]]:
        """An index that holds `tree`. Starting from a copy keeps the files' times, which is far quicker."""
        with tempfile.TemporaryDirectory(dir=self._worktree.folder) as folder:
            env = index.copy_to(self._worktree, Path(folder, "index"))
            self._worktree.git.run(*self._worktree.no_hooks(), "read-tree", "--reset", "-i", tree, env=env)
            yield env

    def _put_back(self, states: dict[str, State | None], tree: str) -> None:
        """The pre-commit framework takes unstaged work off the disk, and leaves it off if it is killed."""
        worktree = self._worktree
        now = {path: state for path, state in worktree.disk.read_all(states).items() if state != states[path]}
        given = Tree(worktree, tree).files(now)
        for path, entry in zip(now, to_entries(worktree, list(now.items()), given), strict=True):
            if entry == given[path]:
                try:
                    worktree.disk.write(path, file_only(states[path]))
                except OSError as error:
                    raise OxideError(
                        f"A stopped hook reset {path}, which cannot be written: {error.strerror}."
                    ) from error
