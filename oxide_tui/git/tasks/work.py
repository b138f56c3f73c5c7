"""A task's own work: a chain of changes from its basis to its files as they are now."""

from collections.abc import Callable, Collection, Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.attribution import leftovers, uncommitted
from oxide_tui.git.attribution.leftovers import LeftoverFinder
from oxide_tui.git.attribution.message import (
    DIRTY_FALLBACK,
    ai_message,
    claims,
    trailers,
)
from oxide_tui.git.attribution.subjects import subject_of_entries
from oxide_tui.git.committing import keepout
from oxide_tui.git.plumbing import diffs, index, markers, status, trees
from oxide_tui.git.plumbing.convert import to_entries, with_copies_by_path
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries, merge_favouring
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree, Sides
from oxide_tui.git.recording import attached, turns
from oxide_tui.git.rewriting.commit_reader import read_commits
from oxide_tui.git.steps import recovery
from oxide_tui.git.storage.store import BlobStore
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.tasks.task_base import copy_blobs, current_base
from oxide_tui.git.types.drafts import CandidateFile, Entries, PlannedCommit
from oxide_tui.git.types.operations import TaskBase
from oxide_tui.git.types.records import FileState, GitEntry, Role, file_only
from oxide_tui.git.types.tasks import TaskRecord
from oxide_tui.git.types.views import PlanRefused, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import has_secret_name


class TaskChange(Struct):
    files: dict[str, Sides]
    commit: PlannedCommit  # less its files
    original: str = ""  # the task's commit; empty for uncommitted work


class TaskWork(Struct):
    basis: TaskBase
    tip: str
    base: Entries = field(default_factory=dict)  # each path that the task touched, as the basis has it
    final: Entries = field(default_factory=dict)  # and as the task has it
    on_disk: dict[str, FileState | None] = field(default_factory=dict)
    changes: list[TaskChange] = field(default_factory=list)
    loose: Entries = field(default_factory=dict)  # what the task's files have and its last commit has not
    kept_out: dict[str, str] = field(default_factory=dict)
    untracked: set[str] = field(default_factory=set)  # taken out of git by the task, and still on its disk
    unresolved: list[str] = field(default_factory=list)
    resolved: set[str] = field(default_factory=set)  # the files that had a conflict with the branch
    moved: dict[str, str] = field(default_factory=dict)  # inherited untracked files: old names by new
    turns: list[TurnInfo] = field(default_factory=list)  # oldest first
    notes: list[str] = field(default_factory=list)

    @property
    def committed(self) -> set[str]:
        return {path for change in self.changes if change.original for path in change.files}

    def carry(self, source: BlobStore, destination: BlobStore) -> None:
        """Copy the work's blobs to another store, since each worktree has its own."""
        sides = [entry for change in self.changes for pair in change.files.values() for entry in pair]
        copy_blobs(
            [*sides, *self.base.values(), *self.final.values(), *self.loose.values()], source, destination
        )
        for state in self.on_disk.values():
            if state:
                destination.put(source.get(state.blob))


def require_idle(worktree: Worktree, what: str) -> None:
    """Bring the record up to date, and refuse if a turn is still running. Needs the worktree's lock."""
    recovery.recover_and_catch_up(worktree)
    attached.pause_all(worktree)
    if worktree.journal.running():
        raise PlanRefused(f"{what} is in use: a turn is running there. Wait for it, or interrupt it.")


def conflicts(
    worktree: Worktree, base: GitEntry | None, one: GitEntry | None, other: GitEntry | None
) -> bool:
    try:
        merge_entries(worktree, base, one, other)
    except MergeConflict:
        return True
    return False


def files_now(
    worktree: Worktree, paths: Collection[str], in_head: Mapping[str, GitEntry | None]
) -> tuple[Entries, dict[str, FileState | None]]:
    """Return what `git add` would stage for each path, and the state on disk of those that it would read."""
    staged = index.read(worktree, paths)
    states = {path: file_only(state) for path, state in worktree.disk.read_all(paths).items()}
    unseen = {
        path: replace(entry, flag="")
        for path in paths
        if (entry := staged[path]) and not states[path] and (entry.mode == SUBMODULE or entry.flag == "skip")
    }
    states = {path: state for path, state in states.items() if path not in unseen}
    entries = to_entries(worktree, list(states.items()), {p: staged[p] or in_head[p] for p in states})
    return dict(zip(states, entries, strict=True)) | unseen, states


def read(catalog: TaskCatalog, task: TaskRecord, worktree: Worktree, checkout: Worktree) -> TaskWork:
    """Read the work that a task has to land on `checkout`. `worktree` is the task's own."""
    tip, target = worktree.head().commit, checkout.head().commit
    assert tip
    if not target:
        raise PlanRefused("This branch has no commit yet. Switch to the one that the task is for.")
    basis, since = current_base(catalog, task, worktree, checkout)
    work = TaskWork(basis, tip)
    work.resolved = {p for op in worktree.journal.of_kinds(["sync"]) if op.basis for p in op.basis.conflicts}
    commits = _commits(worktree, tip, f"^{basis.commit}", f"^{target}")
    dirty = status.changed_files(worktree)
    large = {file.path for file in dirty if file.status == "untracked" and worktree.disk.is_large(file.path)}
    paths = {file.path for file in dirty} - large | basis.files.keys()
    paths |= trees.changes(worktree, basis.commit, tip).keys()
    paths |= {path for change in commits for path in change.files}
    at_tip, under = CommitTree(worktree, tip).files(paths), CommitTree(worktree, basis.commit).files(paths)
    work.final, work.on_disk = files_now(worktree, paths, at_tip)
    staged = index.read(worktree, paths)
    for path in paths - {file.path for file in dirty}:
        if (entry := staged[path]) and entry.flag in ("skip", "assume"):  # hidden from git on purpose
            work.final[path] = replace(entry, flag="")
            work.on_disk.pop(path, None)
    work.untracked = _no_longer_tracked(worktree, work, commits, staged, under, at_tip)
    still_shown = {file.path: work.final[file.path] for file in dirty if file.path in work.untracked}
    for path in work.untracked:
        work.final[path] = work.on_disk[path] = None
    if work.untracked:
        work.notes.append(f"No longer tracked, and left as it is on disk: {some(sorted(work.untracked))}.")
    work.loose = {path: entry for path, entry in work.final.items() if entry != at_tip[path]} | still_shown
    in_target = CommitTree(worktree, target).files(paths)
    under = with_copies_by_path(worktree, under)

    def is_marked(path: str, entry: GitEntry | None) -> bool:
        earlier = [basis.files.get(path, under[path]), in_target[path]]
        own = [entry for change in commits for entry in change.files.get(path, ())]
        return entry not in earlier and markers.has_new_markers(
            worktree, path, entry, earlier, basis.conflicts, own
        )

    work.unresolved = sorted(
        path
        for path in paths
        if ((entry := staged[path]) and entry.stages) or is_marked(path, work.final[path])
    )
    _build_changes(worktree, task, work, commits, under, at_tip, since, is_marked)
    _keep_out(worktree, work, at_tip, staged)
    work.notes += [f"Stays in the task, being new and over 10 MB: {some(sorted(large))}."] if large else []
    if (worktree.root / ".gitmodules").exists() and (inner := _changed_submodules(worktree)):
        work.notes.append(f"Stays in the task, being uncommitted in a submodule: {some(inner)}.")
    return work


def _no_longer_tracked(
    worktree: Worktree,
    work: TaskWork,
    commits: list[TaskChange],
    staged: Entries,
    under: Entries,
    at_tip: Entries,
) -> set[str]:
    """Return the files that the task took out of git and that must stay out, such as an ignored `.env`."""
    committed = {path for change in commits for path in change.files}
    files = {
        path: CandidateFile(None, state, None, None)
        for path, state in work.on_disk.items()
        if state and not staged[path] and (under[path] or at_tip[path] or path in committed)
    }
    return set(keepout.reasons(worktree, files, [], CommitTree(worktree, work.tip))) if files else set()


def _changed_submodules(worktree: Worktree) -> list[str]:
    listed = worktree.git.text("status", "--porcelain=v2", "-z", "-uno", "--no-renames").split("\0")
    return [each.split(" ", 8)[8] for each in listed if each.startswith("1 ") and each[5] == "S"]


def _commits(worktree: Worktree, *span: str) -> list[TaskChange]:
    """Read the commits in a range, oldest first, without merges.

    What a merge brought is the branch's, and how it was resolved shows in the files.
    """
    ids, found = worktree.git.text("rev-list", "--reverse", "--topo-order", "--no-merges", *span).split(), []
    for each in read_commits(worktree, ids):
        said = claims(each.author[0], each.message)
        role: Role = "ai" if said.by_ai else "shared"
        commit = PlannedCommit(role, {}, tuple(said.turns), each.message or DIRTY_FALLBACK, each.author)
        found.append(TaskChange(each.files, commit, each.id))
    return found


def _build_changes(
    worktree: Worktree,
    task: TaskRecord,
    work: TaskWork,
    commits: list[TaskChange],
    under: Entries,
    at_tip: Entries,
    since: float,
    is_marked: Callable[[str, GitEntry | None], bool],
) -> None:
    pending = [op for op in uncommitted.pending(worktree, worktree.head()) if op.time > since]
    by_hand, authors, mixed = dict(work.final), set[str](), set[str]()
    for path, writes in uncommitted.by_path(pending).items():
        if path in work.on_disk and path in work.loose:
            peeled = uncommitted.without_agent_edits(worktree, writes, work.on_disk[path])
            by_hand[path] = to_entries(worktree, [(path, peeled.state)], at_tip)[0]
            authors |= peeled.turns
            mixed |= {path} if peeled.entangled else set()
    inherited = dict(work.basis.files)
    view = _restate_commits(worktree, commits, under | inherited, is_marked, set())[1]
    # Putting the user's work away in the task, as `git stash` or `git clean` does, does not undo it for them.
    work.moved = _moved(worktree, work, under)
    put_away = sorted(
        path
        for path in inherited.keys() - work.moved.values()
        if by_hand[path] != view[path]
        and (
            by_hand[path] == at_tip[path] or work.basis.staged.get(path) == getattr(by_hand[path], "oid", "")
        )
    )
    for path in put_away:
        inherited[path] = under[path] if by_hand[path] == at_tip[path] else by_hand[path]
    if put_away:
        work.notes.append(f"The task no longer has your uncommitted work in {some(put_away)}. Here it stays.")
    work.base = under | inherited
    work.changes, view = _restate_commits(worktree, commits, work.base, is_marked, work.resolved)
    by_hand |= {p: view[p] for p, entry in by_hand.items() if entry != work.final[p] and is_marked(p, entry)}
    found = LeftoverFinder(worktree, worktree.head()).split(
        {path: (view[path], by_hand[path]) for path in by_hand.keys() - mixed},
        {write for op in pending for write in op.writes if not write.committed_in},
    )
    by_hand |= {path: each.users for path, each in found.items()}
    earlier = [op for op in leftovers.turns_in(found.values()) if op.id not in authors]
    infos = [turns.info(op) for op in (*earlier, *(op for op in pending if op.id in authors))]
    ids = tuple(turn.id for turn in infos)
    by_ai = {path: (entry, work.final[path]) for path, entry in by_hand.items() if entry != work.final[path]}
    message = f"chore: save the work of task {task.name}"
    if mixed:  # no commit could hold the AI's lines alone
        message += "\n\n" + "\n".join(trailers(worktree.config, infos, co_author=True))
    hands = {path: (view[path], entry) for path, entry in by_hand.items() if entry != view[path]}
    work.changes.append(TaskChange(hands, PlannedCommit("shared", {}, (), message)))
    if by_ai:
        summary, branch = subject_of_entries(worktree, infos, by_ai), worktree.head().branch
        message = ai_message(worktree.config, worktree.location, summary, infos, sorted(by_ai), branch)
        work.changes.append(TaskChange(by_ai, PlannedCommit("ai", {}, ids, message)))
    named = dict.fromkeys(id for change in work.changes if change.files for id in change.commit.turns)
    work.turns = [turns.info(op) for op in worktree.journal.many(named)]


def _moved(worktree: Worktree, work: TaskWork, under: Entries) -> dict[str, str]:
    """Map new to old names of the untracked files that the task inherited and has renamed."""
    inherited = work.basis.files
    gone = {p: (entry, None) for p, entry in inherited.items() if entry and not (under[p] or work.final[p])}
    new = {p: (None, entry) for p, entry in work.final.items() if entry and not inherited.get(p, under[p])}
    return {path: old for old, path in diffs.renames(worktree, {**gone, **new}).items()}


def _restate_commits(
    worktree: Worktree,
    commits: list[TaskChange],
    base: Entries,
    is_marked: Callable[[str, GitEntry | None], bool],
    resolved: set[str],
) -> tuple[list[TaskChange], Entries]:
    """Restate each commit as a change of `base`, and return those with the resulting files.

    A dirty commit of inherited work comes out empty.

    A file in which a commit conflicts with `base`, as after a merge by hand, is added to `resolved`.
    """
    view, unmarked, chain = dict(base), dict[str, GitEntry | None](), []
    for change in commits:
        files, versions = (
            {},
            with_copies_by_path(worktree, {path: new for path, (_, new) in change.files.items()}),
        )
        for path, (old, _) in change.files.items():
            old, new = unmarked.pop(path, old), versions[path]
            if is_marked(path, new):
                unmarked[path] = old
            elif (after := merge_favouring(worktree, old, new, view[path])) != view[path]:
                resolved.update([path] if conflicts(worktree, old, new, view[path]) else [])
                files[path], view[path] = (view[path], after), after
        chain.append(replace(change, files=files))
    return chain, view


def _keep_out(worktree: Worktree, work: TaskWork, at_tip: Entries, staged: Entries) -> None:
    """Fill in `work.kept_out`. Uncommitted work is kept out of a commit by the same rules as any turn's."""
    paths = {path for change in work.changes if not change.original for path in change.files}
    files = {
        path: CandidateFile(None, work.on_disk[path], at_tip[path], staged[path])
        for path in paths - work.committed
        if work.on_disk.get(path)
    }
    pending = worktree.journal.many(turn.id for turn in work.turns)
    work.kept_out = keepout.reasons(worktree, files, pending, CommitTree(worktree, work.tip))
    for new in files.keys() & work.moved.keys():
        if has_secret_name(work.moved[new]):
            work.kept_out[new] = keepout.RENAMED
