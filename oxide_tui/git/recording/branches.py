"""Keeping a branch's undo stack when the user renames the branch."""

import re

from msgspec.structs import replace

from oxide_tui.config.folders import stamp
from oxide_tui.git.types.operations import Operation, OperationPlacement
from oxide_tui.git.types.records import DETACHED, GitChange, HeadMove, HeadState
from oxide_tui.git.types.snapshot import BASELINE, Snapshot
from oxide_tui.git.worktree import Worktree

_RENAMED = re.compile(r"^Branch: renamed (\S+) to ", re.MULTILINE)


def follow_renames(worktree: Worktree) -> None:
    if worktree.has_repository and not _awaits_checkpoint(worktree):
        version = [stamp(worktree.git_path(name)) for name in ("HEAD", "reftable/tables.list")]
        worktree.remember("branch names", version, lambda: _follow(worktree))


def _awaits_checkpoint(worktree: Worktree) -> bool:
    """Whether a running command may be what has taken HEAD to another branch."""
    baseline = (
        worktree.journal.note(BASELINE, Snapshot) if worktree.storage.open_work().open_commands else None
    )
    return bool(baseline and baseline.ref != worktree.head().ref)


def _is_renamed_by(op: Operation, old: str) -> bool:
    """A turn's own renaming is not followed, since its undo goes back to the old name and its turns."""
    changes = (change for change in op.git_changes if not change.uncertain and not op.is_undone)
    return op.kind == "turn" and any(ref.name == old and not ref.after for c in changes for ref in c.branches)


def _follow(worktree: Worktree) -> None:
    known = worktree.journal.branches()
    ref = worktree.head().ref if known else DETACHED
    if ref == DETACHED or known == {ref}:
        return
    # A branch's reflog goes with it, and records its earlier names.
    for old in known.intersection(
        _RENAMED.findall(worktree.git.text("log", "-g", "--format=%gs", ref, "--", ok=None))
    ):
        operations = worktree.journal.mentioning(old)
        if not worktree.commit_named(old) and not any(_is_renamed_by(op, old) for op in operations):
            worktree.journal.save(*(_renamed(op, old, ref) for op in operations))


def _renamed(op: Operation, old: str, new: str) -> Operation:
    def head(each: HeadState) -> HeadState:
        return replace(each, ref=new) if each.ref == old else each

    def git_change(each: GitChange) -> GitChange:
        move = each.head
        branches = tuple(replace(ref, name=new) if ref.name == old else ref for ref in each.branches)
        return replace(each, head=move and HeadMove(head(move.before), head(move.after)), branches=branches)

    def place(each: OperationPlacement) -> OperationPlacement:
        changes = tuple(map(git_change, each.git_changes))
        return OperationPlacement(new if each.branch == old else each.branch, each.position, changes)

    now = place(op.place)
    return replace(op, branch=now.branch, git_changes=now.git_changes, earlier=tuple(map(place, op.earlier)))
