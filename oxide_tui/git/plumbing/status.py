"""What state the worktree is in, read without taking any of git's locks."""

from pathlib import Path

from msgspec import Struct

from oxide_tui.base.litter import LITTER_PATTERNS
from oxide_tui.git.plumbing import index, untracked
from oxide_tui.git.plumbing.trees import SUBMODULE
from oxide_tui.git.program.runner import in_background, literal_pathspecs, nul_fields
from oxide_tui.git.types.records import is_under
from oxide_tui.git.types.views import ChangedFile, RepositoryStatus
from oxide_tui.git.worktree import Worktree

_IN_PROGRESS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}


class TrackedChange(Struct, frozen=True):
    """A tracked path that differs between HEAD, the index and the disk."""

    staged: bool
    status: str
    unmerged: bool = False
    is_submodule: bool = False


def summary(worktree: Worktree) -> RepositoryStatus:
    head = worktree.head()
    return RepositoryStatus(head.branch, head.commit, worktree.has_repository)


def tracked_changes(worktree: Worktree, *, submodules: bool = False) -> dict[str, TrackedChange]:
    if not worktree.has_repository:
        return {}
    ignored = "dirty" if submodules else "all"  # with either, git is never run inside one
    options = "--porcelain=v2", "-z", "-uno", "--no-renames", f"--ignore-submodules={ignored}"
    found = {}
    for record in nul_fields(worktree.git.run("status", *options).output):
        if record.startswith("u "):
            found[record.split(" ", 10)[10]] = TrackedChange(False, "modified", unmerged=True)
        elif record.startswith("1 "):
            _, letters, _, *modes, _, _, path = record.split(" ", 8)
            status = "deleted" if "D" in letters else "added" if "A" in letters else "modified"
            found[path] = TrackedChange(
                letters[0] != ".", status, is_submodule={*modes} <= {SUBMODULE, "000000"}
            )
    return found


def changed_files(worktree: Worktree) -> list[ChangedFile]:
    if not worktree.has_repository:
        return []
    others = in_background(lambda: _untracked_files(worktree, ""))
    found = {
        path: ChangedFile(path, each.status, each.staged) for path, each in tracked_changes(worktree).items()
    }
    found = {path: ChangedFile(path, "untracked", False) for path in others.result()} | found
    return [found[path] for path in sorted(found)]


def list_files(worktree: Worktree) -> list[str]:
    prefix = worktree.location.prefix
    paths = set(_untracked_files(worktree, prefix))
    if worktree.has_repository:
        pathspec = literal_pathspecs([prefix] if prefix else [])
        listed = nul_fields(
            worktree.git.run("ls-files", "-z", "-t", "--cached", "--deleted", "--", *pathspec).output
        )
        paths |= {item[2:] for item in listed} - {item[2:] for item in listed if item[0] in "RS"}
    return sorted(
        path[len(prefix) + bool(prefix) :] for path in paths if is_under(path, prefix) and path != prefix
    )


def _untracked_files(worktree: Worktree, prefix: str) -> list[str]:
    git = worktree.git_over_files()
    pathspec = literal_pathspecs([prefix] if prefix else [])
    excluded = [f"--exclude={name}" for name in LITTER_PATTERNS]
    paths = nul_fields(
        git.run("ls-files", "-z", "--others", "--exclude-standard", *excluded, "--", *pathspec).output
    )
    litter = untracked.LitterMatcher(worktree)
    return [path for path in paths if not path.endswith("/") and path not in litter]


def operation_in_progress(worktree: Worktree) -> str:
    found = next((name for file, name in _IN_PROGRESS.items() if worktree.git_path(file).exists()), "")
    if not found and worktree.git_config().get("extensions.refstorage") == "reftable":
        refs = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
        found = next((_IN_PROGRESS[ref] for ref in refs if worktree.commit_named(ref)), "")
    return f"A {found} is in progress. Finish or abort it first." if found else ""


def commit_blocker(worktree: Worktree) -> str:
    """Return why no commit can be made now, or an empty string."""
    if not worktree.has_repository:
        return "This folder is not a git repository. Run `git init` to get commits."
    if is_home_repository(worktree) and not worktree.settings.commit.allow_home_repo:
        return "This repository is your home folder or a filesystem root. See `commit.allow_home_repo`."
    if reason := operation_in_progress(worktree):
        return reason
    if index.is_locked(worktree):
        return index.LOCKED
    if index.has_unmerged(worktree).result():
        return "The index has unmerged paths. Resolve the conflict first."
    return ""


def is_home_repository(worktree: Worktree) -> bool:
    return worktree.root in (Path.home().resolve(), Path(worktree.root.anchor))
