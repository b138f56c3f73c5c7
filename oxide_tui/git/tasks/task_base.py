"""A task's basis: the content that it started from, as opposed to its own work.

That is a commit, with the user's uncommitted work on it. A landing and a sync each set a new one, which holds
for as long as that step stands.
"""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from oxide_tui.git.attribution.message import (
    claims,
)
from oxide_tui.git.plumbing.merging import merge_favouring
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.program.runner import literal_pathspecs
from oxide_tui.git.recording import turns
from oxide_tui.git.storage.store import BlobStore
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.types.operations import Operation, TaskBase
from oxide_tui.git.types.records import GitEntry
from oxide_tui.git.types.tasks import TaskRecord
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.git.worktree import Worktree

_MOST_COMPARED = 50


def copy_blobs(entries: Iterable[GitEntry | None], source: BlobStore, destination: BlobStore) -> None:
    for blob in {entry.copy for entry in entries if entry and entry.copy}:
        destination.put(source.get(blob))


def store_base(catalog: TaskCatalog, worktree: Worktree, basis: TaskBase) -> None:
    store = catalog.store_of(basis.task)
    copy_blobs(basis.files.values(), worktree.store, store)
    store.sync()


def current_base(
    catalog: TaskCatalog, task: TaskRecord, worktree: Worktree, checkout: Worktree
) -> tuple[TaskBase, float]:
    """Return the task's current basis, and the time up to which its turns have landed."""
    tip, target = worktree.head().commit or "", checkout.head()
    basis, began = task.basis, 0.0
    for op in worktree.journal.of_kinds(["sync"]):
        if op.basis and op.state in ("done", "retired") and worktree.is_ancestor(op.basis.commit, tip):
            basis, began = op.basis, op.time
    fork = worktree.git.text("merge-base", tip, target.commit or "", ok=(0, 1))
    if not fork:
        raise PlanRefused(f"Task {task.name} shares no history with this branch. Switch to one that does.")
    landed = 0.0
    is_intact = worktree.is_ancestor(basis.commit, tip)
    steps = checkout.journal.of_kinds(["land", "revert"], began) if is_intact else []
    reverts = {op.prompt: op for op in steps if op.kind == "revert" and op.state in ("done", "retired")}

    def stands(op: Operation | None) -> bool:
        if not (op and op.commit):
            return bool(op and op.branch == target.ref)
        later = {made.commit for each in steps if each.time > op.time for made in each.commits}
        return checkout.is_ancestor(op.commit, target.commit) or _was_rewritten(checkout, op, fork, later)

    for op in reversed(steps):
        if (
            op.basis
            and op.basis.task == task.id
            and op.state in ("done", "retired")
            and stands(op)
            and not stands(reverts.get(f"Revert {turns.label(op)}"))  # as a whole, so it can land again
            and worktree.is_ancestor(fork, op.basis.commit)
        ):
            basis, landed = replace(op.basis, conflicts=basis.conflicts), op.time
            break
    copy_blobs(basis.files.values(), catalog.store_of(task.id), worktree.store)
    if landed or (is_intact and worktree.is_ancestor(fork, basis.commit)):
        return basis, landed
    return _moved_to(worktree, basis, fork), landed


def _was_rewritten(checkout: Worktree, op: Operation, fork: str, later: Collection[str]) -> bool:
    """Return whether the last commit of `op` is still on the branch, in whatever form a rebase has left it.

    A rebase keeps the author's date and the subject, even after a conflict. A squash keeps the trailers, and
    a fixup the files. The `later` commits are of other steps, which may have landed the same work again.
    """

    def described(*revisions: str) -> dict[str, str]:
        layout = "--no-commit-header", "--format=%H%x00%ad %s%n%B%x00", "--date=raw"
        items = checkout.git.text("rev-list", "--ignore-missing", *layout, *revisions).split("\0")
        return {
            id.strip(): text
            for id, text in zip(items[::2], items[1::2], strict=False)
            if id.strip() not in later
        }

    branch, own = described("HEAD", f"^{fork}", "--"), described("--no-walk", op.commit or "", "--")
    if {text.partition("\n")[0] for text in own.values()} & {
        text.partition("\n")[0] for text in branch.values()
    }:
        return True
    if op.kind != "land":
        return False
    ids = {id for made in op.commits[-1:] for id in made.turns} - {op.id}
    if ids and ids <= set(claims("", "\n".join(branch.values())).turns):
        return True
    paths = [write.path for write in op.writes if write.is_file]
    if not (own and paths):
        return False
    touching = described(
        f"--max-count={_MOST_COMPARED}", "HEAD", f"^{fork}", "--", *literal_pathspecs(paths[:1])
    )
    return any(
        CommitTree(checkout, id).files(paths) == CommitTree(checkout, op.commit).files(paths)
        for id in touching
    )


def _moved_to(worktree: Worktree, basis: TaskBase, commit: str) -> TaskBase:
    """Move a basis onto `commit`, after the user has merged, rebased or reset the task by hand."""
    was = CommitTree(worktree, worktree.commit_named(basis.commit) or commit).files(basis.files)
    now = CommitTree(worktree, commit).files(basis.files)
    files = {
        path: merge_favouring(worktree, was[path], now[path], entry) for path, entry in basis.files.items()
    }
    return replace(basis, commit=commit, files={p: entry for p, entry in files.items() if entry != now[p]})
