"""Running git hooks in the sandbox, since a hook may call any file that the built-in agent wrote."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.git.plumbing import tracked, trust, untracked
from oxide_tui.git.types.views import CommitStopped
from oxide_tui.git.worktree import Worktree

_AGREE = "`oxide trust-hooks` lets this repository's hooks run with your rights, the model's code included."


class SandboxedHooks:
    """Makes the command lines for one commit or push. Raises `CommitStopped` where no sandbox can run."""

    def __init__(self, worktree: Worktree) -> None:
        sandbox = worktree.hook_sandbox
        if not sandbox or sandbox.problem():
            raise CommitStopped(
                f"A git hook may run code that the model wrote, and there is no sandbox here. {_AGREE}",
                "untrusted",
            )
        self._worktree, self._sandbox = worktree, sandbox

    @contextmanager
    def launcher(
        self, name: str, writable: Sequence[Path] = (), files: ScratchMount | None = None
    ) -> Iterator[list[str]]:
        """Yield the words that go before a command line to run the hook `name` in the sandbox.

        With `files`, the hook finds those in place of the worktree's.
        """
        worktree, location = self._worktree, self._worktree.location
        assert location.git_folder and location.common_folder
        git_folders = [
            worktree.root / ".git",
            location.common_folder,
            *(() if files else self._nested_git_folders),
        ]
        git_folders += trust.programs_in_config(worktree)  # which must stay as they are too
        scratch_mounts = [files] if files else []
        variables: dict[str, str] = {}
        with tempfile.TemporaryDirectory(dir=worktree.folder, ignore_cleanup_errors=True) as scratch:
            if name == "pre-commit":
                # Tools such as lint-staged keep a stash and patches in `.git` while they run.
                own = os.path.relpath(location.git_folder, location.common_folder)
                copied = "refs", "reftable", "logs/refs/stash", *([own] if own != "." else [])
                scratch_mounts.append(
                    ScratchMount.copy_of(location.common_folder, Path(scratch, "git"), copied)
                )
            else:
                git_folders.append(location.git_folder)
            if (installed := _pre_commit_home()).is_dir():
                scratch_mounts.append(ScratchMount.copy_of(installed, Path(scratch, "pre-commit")))
                variables["PRE_COMMIT_HOME"] = str(installed)
            readable = [trust.hooks_folder(worktree)]
            yield self._sandbox.launcher(git_folders, readable, writable, scratch_mounts, variables)

    def failure(self, name: str, verdict: str, output: str) -> CommitStopped:
        """Return the error that explains to the user why a hook failed in the sandbox."""
        if obstacle := self._sandbox.obstacle(output):
            said = f"The {name} hook ran in the sandbox and failed, likely because {obstacle}. {_AGREE}"
            return CommitStopped(said, "untrusted", output)
        advice = "It ran in the sandbox; if that is the cause, see `oxide trust-hooks`."
        return CommitStopped(f"The {name} hook {verdict}. {advice}", "hook", output)

    @cached_property
    def _nested_git_folders(self) -> list[Path]:
        worktree = self._worktree
        start = [*untracked.outermost_paths(worktree), *tracked.unreliable_files(worktree, None).submodules]
        return [worktree.root / path for path in untracked.walk(worktree, start).git_folders]


def _pre_commit_home() -> Path:
    """Return the folder of the pre-commit framework's installed hooks, which it cannot install offline."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.path.realpath(os.environ.get("PRE_COMMIT_HOME") or caches / "pre-commit"))
