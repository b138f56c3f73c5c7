"""Which files stay out of automatic commits, and out of what the weak model sees."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from oxide_tui.base.text import some
from oxide_tui.git.plumbing import filters
from oxide_tui.git.plumbing.convert import blob_id
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree
from oxide_tui.git.plumbing.untracked import LitterMatcher, ignored
from oxide_tui.git.program.runner import nul_fields
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.types.drafts import CandidateFile
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, is_under, parents
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets import secret_patterns

OUT_OF_SCOPE = 'outside the starting folder; `commit.scope = "repo"` includes it'
TOO_LARGE = "new, and over 10 MB"
RENAMED = "the new name of a file that is kept out"
_DELETED = "untracked, and deleted by the turn"
_ONLY_RENAMED = "the old and new names of your untracked work"


def reasons(
    worktree: Worktree, files: Mapping[str, CandidateFile], turns: Sequence[Operation], tree: CommitTree
) -> dict[str, str]:
    """Return the files that are kept out of the commit, each with the reason."""
    settings = worktree.settings.commit
    # By the index, so that `git rm --cached` counts. git will not answer for what lies behind a symlink.
    untracked = [
        path
        for path, file in files.items()
        if not file.in_index and not any((worktree.root / folder).is_symlink() for folder in parents(path))
    ]
    unwanted = ignored(worktree.git, untracked) | _ignored_at_first(worktree, untracked, turns)
    excluded = _matching(worktree, files, settings.exclude)
    moved = {write.moved_to for turn in turns for write in turn.writes if write.moved_to}
    nested = _nested_repositories(worktree, files, tree)
    litter, found = LitterMatcher(worktree), {}
    for path, file in files.items():
        if not nested.isdisjoint((path, *parents(path))):
            found[path] = "inside a submodule or another repository"
        elif path in unwanted or (not file.in_head and not moved.isdisjoint((path, *parents(path)))):
            found[path] = "ignored"
        elif file.in_index and file.in_index.flag in ("skip", "assume"):
            found[path] = "marked skip-worktree or assume-unchanged"
        elif not file.in_head and (reason := _reason_for_new(worktree, path, file, litter)):
            found[path] = reason
        elif path in excluded:
            found[path] = "matches `commit.exclude`"
        elif settings.scope == "workspace" and not is_under(path, worktree.location.prefix):
            found[path] = OUT_OF_SCOPE
    return _with_renamed_copies(worktree, files, found)


def lines(kept: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(
        f"Kept out of the commit ({reason}): {some(sorted(path for path in kept if kept[path] == reason))}."
        for reason in sorted(set(kept.values()))
    )


def looks_secret(worktree: Worktree, path: str, *versions: FileState | None) -> bool:
    contents = (worktree.store.get(state.blob) for state in versions if state)
    return secret_patterns.has_secret_name(path) or any(map(secret_patterns.holds_private_key, contents))


def _reason_for_new(worktree: Worktree, path: str, file: CandidateFile, litter: LitterMatcher) -> str:
    if any(state and len(worktree.store.get(state.blob)) > LARGE_FILE for state in (file.before, file.after)):
        return TOO_LARGE
    if looks_secret(worktree, path, file.before, file.after):
        return "new, and looks like a secret"
    if path in litter:
        return "a tool's litter"
    is_untracked = not file.in_index or file.in_index.flag == "intent"
    return _DELETED if is_untracked and file.before and not file.after else ""


def _with_renamed_copies(
    worktree: Worktree, files: Mapping[str, CandidateFile], kept: Mapping[str, str]
) -> dict[str, str]:
    """Keep out renamed copies of kept-out files. A private file does not become the AI's work by a rename."""
    gone = {before.blob: path for path in kept if (before := files[path].before) and not files[path].after}
    found = dict(kept)
    for path, file in files.items():
        blob = file.after.blob if file.after and not file.in_head and path not in kept else None
        if blob and blob in gone and worktree.store.get(blob):
            is_plain = kept[gone[blob]] == _DELETED
            found |= dict.fromkeys((gone[blob], path), _ONLY_RENAMED) if is_plain else {path: RENAMED}
    return found


def _nested_repositories(worktree: Worktree, paths: Collection[str], tree: CommitTree) -> set[str]:
    entries = tree.entries({folder for path in paths for folder in (path, *parents(path))})
    return {
        folder
        for folder, entry in entries.items()
        if (entry.mode == SUBMODULE if entry else os.path.lexists(worktree.root / folder / ".git"))
    }


def _ignored_at_first(worktree: Worktree, paths: Collection[str], turns: Sequence[Operation]) -> set[str]:
    """Return the paths that were ignored before these turns changed any ignore file."""
    writes = sorted(
        (w for turn in turns for w in turn.writes if Path(w.path).name == ".gitignore"),
        key=lambda w: -w.sequence,
    )
    earlier = {write.path: write.before for write in writes}
    if not earlier or not paths:
        return set()
    with filters.scratch_worktree(worktree, ".gitignore", paths, earlier) as git:
        return ignored(git, paths)


def _matching(worktree: Worktree, paths: Collection[str], pathspecs: Sequence[str]) -> set[str]:
    """Return the paths that match the pathspecs. git matches only against an index, so it is given one."""
    if not pathspecs or not paths:
        return set()
    with filters.index_of(worktree, dict.fromkeys(paths, blob_id(worktree, b""))) as env:
        return set(nul_fields(worktree.git.run("ls-files", "-z", "--", *pathspecs, env=env).output))
