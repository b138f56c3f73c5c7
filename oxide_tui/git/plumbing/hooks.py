"""Running the repository's commit hooks around commits that are made with plumbing."""

import os
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct, field

from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.base.text import some
from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing import index, status, trust, untracked
from oxide_tui.git.plumbing.checkouts import check_out, objects_in
from oxide_tui.git.plumbing.convert import as_entry, disk_mode, to_entries, to_states
from oxide_tui.git.plumbing.hook_sandbox import SandboxedHooks
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree, read_objects, sides_of
from oxide_tui.git.program.runner import GitTimeout, nul_fields
from oxide_tui.git.types.records import FileState, FileWrite, GitEntry, file_only
from oxide_tui.git.types.views import CommitStopped
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import has_secret_name

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


def installed(worktree: Worktree, names: tuple[str, ...] = COMMIT_HOOKS) -> list[str]:
    folder = trust.hooks_folder(worktree)
    configured = any(key.startswith("hook.") for key in worktree.git_config())
    return [
        name
        for name in names
        if configured or ((folder / name).is_file() and os.access(folder / name, os.X_OK))
    ]


def files(worktree: Worktree) -> list[str]:
    if not worktree.has_repository:
        return []
    folder = trust.hooks_folder(worktree)
    found = (folder / name for name in installed(worktree, (*COMMIT_HOOKS, "pre-push")))
    shown = (file if file.exists() else worktree.git_path("config") for file in found)
    return list(dict.fromkeys(str(file).removeprefix(f"{worktree.root}/") for file in shown))


def require_trust(worktree: Worktree) -> None:
    if changed := trust.untrusted(worktree):
        raise CommitStopped(
            f"A turn changed a git hook or its configuration ({some(changed)}). Commits wait until you have "
            "read that and agree to run it outside the sandbox: `oxide trust-hooks`.",
            "untrusted",
        )


class PreCommitResult(Struct):
    """What pre-commit did to the files of the commit, and to those that it wrote and added to it."""

    writes: list[FileWrite] = field(default_factory=list)
    staged: dict[str, GitEntry | None] = field(default_factory=dict)
    stopped: CommitStopped | None = None


class CommitHooks:
    def __init__(self, worktree: Worktree, *, enabled: bool) -> None:
        self._worktree = worktree
        self.names = installed(worktree) if enabled else []
        if self.names:
            require_trust(worktree)
        self._sandbox = (
            SandboxedHooks(worktree) if self.names and trust.hooks_need_sandbox(worktree) else None
        )

    def pre_commit(self, tree: str, paths: list[str], env: Mapping[str, str]) -> PreCommitResult:
        worktree, result = self._worktree, PreCommitResult()
        changed = status.changed_files(worktree)
        others = {file.path for file in changed if file.status != "untracked"} - set(paths)
        before, unstaged = worktree.disk.read_all(paths), worktree.disk.read_all(others)
        with self._index_of(tree) as index_env:
            if self._sandbox:  # where `.git/objects` is read-only
                index_env |= objects_in(worktree, Path(index_env["GIT_INDEX_FILE"]).with_name("objects"))
            try:
                self._run("pre-commit", env={**env, **index_env})
                result.staged = self._staged_beyond(tree, index_env)
            except CommitStopped as stopped:
                result.stopped = stopped
                if stopped.cause == "failed":
                    self._put_back(before | unstaged, tree)
        made = self._made_by_hook(result.staged.keys() - {*paths, *(file.path for file in changed)}, tree)
        before, paths = before | made, [*paths, *made]
        after, now = worktree.disk.read_all(paths), time.time()
        result.writes = [
            FileWrite(path, before[path], after[path], now) for path in paths if before[path] != after[path]
        ]
        return result

    def pre_commit_on_copy(self, tree: str, env: Mapping[str, str]) -> list[str]:
        """Run pre-commit on a scratch checkout of `tree`, so that no working file changes. Returns notes."""
        worktree = self._worktree
        with tempfile.TemporaryDirectory(prefix="oxide-hook-", ignore_cleanup_errors=True) as scratch:
            checkout, own = check_out(worktree, tree, Path(scratch).resolve()), Path(scratch, "own").resolve()
            own.mkdir()
            copy = checkout.files.folder
            index_env = {"GIT_INDEX_FILE": str(checkout.index.folder.rename(own / "index"))}
            place = {"GIT_DIR": str(worktree.location.git_folder), "GIT_WORK_TREE": str(copy)}
            index_env |= objects_in(worktree, own / "objects") if self._sandbox else {}
            for real in () if self._sandbox else checkout.files.borrowed:
                if not (link := copy / real.relative_to(worktree.root)).exists():
                    link.symlink_to(real)

            def reformatted() -> list[str]:
                listing = "diff", "--name-only", "-z", "--no-ext-diff", "--ignore-submodules", tree, "--"
                return nul_fields(worktree.git.run(*listing, env=index_env | place).output)

            try:
                where = {} if self._sandbox else place
                self._run("pre-commit", env={**env, **index_env, **where}, files=checkout.files)
            except CommitStopped as stopped:
                if stopped.cause != "hook" or not (paths := reformatted()):
                    raise
                advice = f"It would change {some(paths)}, so run it on your files first."
                raise CommitStopped(f"{stopped} {advice}", "hook", stopped.output) from None
            paths = reformatted()
        return [f"The pre-commit hook would change {some(paths)}. That was not taken in."] if paths else []

    def message(self, text: str, tree: str, env: Mapping[str, str]) -> str:
        """Run the commit message hooks, and return the message as they leave it."""
        if {"prepare-commit-msg", "commit-msg"}.isdisjoint(self.names):
            return text
        with self._index_of(tree) as index_env:
            file = Path(index_env["GIT_INDEX_FILE"]).with_name("COMMIT_EDITMSG")
            file.write_bytes(text.encode(errors="replace"))
            self._run("prepare-commit-msg", str(file), "message", env={**env, **index_env})
            self._run("commit-msg", str(file), env={**env, **index_env})
            if file.is_symlink() or not file.is_file():  # it could lead to a file that the sandbox hides
                raise CommitStopped("A hook replaced the file of the commit message.", "failed")
            return self._worktree.git.text("stripspace", input=file.read_bytes()) + "\n"

    def post_commit(self) -> tuple[str, ...]:
        """Run the post-commit hook. A failure only returns a note, since the commit stands."""
        try:
            self._run("post-commit", env={})
        except CommitStopped as stopped:
            return (f"{stopped} {stopped.output[-500:]}".strip(),)
        return ()

    def _made_by_hook(self, staged: Collection[str], tree: str) -> dict[str, FileState | None]:
        """Return the earlier state of each clean or new file that the hook wrote, such as a lock file."""
        worktree = self._worktree
        given, litter = CommitTree(worktree, tree).files(staged), untracked.LitterMatcher(worktree)
        unwanted = untracked.ignored(worktree.git, [path for path, entry in given.items() if not entry])
        hidden = {path for path, entry in index.read(worktree, staged).items() if entry and entry.flag}
        files = [
            (path, entry)
            for path, entry in sorted(given.items())
            if (entry and entry.mode != SUBMODULE and path not in hidden)
            or not (entry or path in unwanted or path in litter or has_secret_name(path))
        ]
        return dict(zip((path for path, _ in files), to_states(worktree, files), strict=True))

    def _staged_beyond(self, tree: str, env: Mapping[str, str]) -> dict[str, GitEntry | None]:
        """Return what a hook has staged on top of `tree`, with the blobs copied to our store."""
        worktree = self._worktree
        items = nul_fields(
            worktree.git.run("diff-index", "--cached", "-z", "--no-renames", tree, "--", env=env).output
        )
        staged = {path: sides_of(record)[1] for record, path in zip(items[::2], items[1::2], strict=True)}
        files = {path: entry for path, entry in staged.items() if entry and entry.mode != SUBMODULE}
        blobs = read_objects(worktree, (entry.oid for entry in files.values()), env)
        return staged | {
            path: as_entry(worktree, FileState(disk_mode(entry), worktree.store.put(blobs[entry.oid])))
            for path, entry in files.items()
        }

    def _run(
        self, name: str, *arguments: str, env: Mapping[str, str], files: ScratchMount | None = None
    ) -> None:
        if name not in self.names:
            return
        worktree = self._worktree
        command = ["hook", "run", "--ignore-missing", name, "--", *arguments]
        if files and not self._sandbox:
            command[:0] = "-C", str(files.folder), "-c", f"core.hooksPath={trust.hooks_folder(worktree)}"
        scratch = [Path(env["GIT_INDEX_FILE"]).parent] if "GIT_INDEX_FILE" in env else []
        limit = worktree.settings.commit.timeout
        try:
            with ExitStack() as stack:
                launcher = (
                    stack.enter_context(self._sandbox.launcher(name, scratch, files)) if self._sandbox else []
                )
                done = worktree.git.run_with_hooks(
                    *command, timeout=limit, cancel=worktree.cancel, env=env, launcher=launcher
                )
        except GitTimeout as error:
            advice = "" if worktree.cancel.is_set() else " `--commit-timeout` gives it longer."
            raise CommitStopped(f"The {name} hook {error}.{advice}", "failed") from error
        if done.status:
            verdict = "failed" if name == "post-commit" else "rejected the commit"
            if self._sandbox:
                raise self._sandbox.failure(name, verdict, done.complaint)
            raise CommitStopped(f"The {name} hook {verdict}.", "hook", done.complaint)

    @contextmanager
    def _index_of(self, tree: str) -> Iterator[dict[str, str]]:
        """Make a temporary index that holds `tree`, and yield the variable that selects it.

        Starting from a copy of the real one keeps the files' times, which is far quicker.
        """
        with tempfile.TemporaryDirectory(dir=self._worktree.folder) as folder:
            env = index.copy_to(self._worktree, Path(folder, "index"))
            self._worktree.git.run(*self._worktree.no_hooks(), "read-tree", "--reset", "-i", tree, env=env)
            yield env

    def _put_back(self, states: dict[str, FileState | None], tree: str) -> None:
        """Restore the files that a stopped hook had reset to `tree`.

        The pre-commit framework takes unstaged work off the disk, and leaves it off if it is killed.
        """
        worktree = self._worktree
        now = {path: state for path, state in worktree.disk.read_all(states).items() if state != states[path]}
        given = CommitTree(worktree, tree).files(now)
        for path, entry in zip(now, to_entries(worktree, list(now.items()), given), strict=True):
            if entry == given[path]:
                try:
                    worktree.disk.write(path, file_only(states[path]))
                except OSError as error:
                    raise OxideError(
                        f"A stopped hook reset {path}, which cannot be written: {error.strerror}."
                    ) from error
