"""Planning a sync: the task's commits are made again on the branch, and its files take in what is new.

Afterwards the task is as if it had started now. In a conflict its commits keep its own lines, and its files
get markers.
"""

from msgspec.structs import replace

from oxide_tui.base.text import count, some, visible_name
from oxide_tui.git.attribution import leftovers
from oxide_tui.git.attribution.leftovers import LeftoverFinder
from oxide_tui.git.attribution.message import DIRTY_FALLBACK, trailers
from oxide_tui.git.committing import prepare
from oxide_tui.git.plumbing import markers, remote, status, trees
from oxide_tui.git.plumbing.convert import put_in_repository, with_copies_by_path
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.recording import turns
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.storage import audit
from oxide_tui.git.tasks import landing, task_merging
from oxide_tui.git.tasks import work as reading
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.tasks.task_base import copy_blobs, store_base
from oxide_tui.git.tasks.work import TaskWork
from oxide_tui.git.types.drafts import Entries, PlannedCommit
from oxide_tui.git.types.operations import TaskBase
from oxide_tui.git.types.records import GitEntry, HeadState
from oxide_tui.git.types.tasks import TaskRecord
from oxide_tui.git.types.views import CommitStopped, PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree


def plan(catalog: TaskCatalog, name: str) -> StepPlan:
    task = catalog.usable(name)
    with (
        audit.on_error(catalog.home.location, None),
        catalog.checkout_for(task) as checkout,
        catalog.opened(catalog.workspace(task)) as worktree,
        worktree.changing(),
    ):
        reading.require_idle(worktree, f"Task {name}")
        work = landing.require_resolved(task, worktree, reading.read(catalog, task, worktree, checkout))
        if reason := status.operation_in_progress(checkout) or status.commit_blocker(worktree):
            raise PlanRefused(reason)
        return _plan(catalog, task, WorktreeOverlay(worktree), checkout, work)


def _plan(
    catalog: TaskCatalog, task: TaskRecord, overlay: WorktreeOverlay, checkout: Worktree, work: TaskWork
) -> StepPlan:
    worktree, target = overlay.worktree, checkout.head()
    onto, branch = target.commit or "", target.branch or "HEAD"
    real = dict(work.final)
    task_merging.follow_renames(worktree, work, onto)
    paths = work.final.keys() | trees.changes(worktree, work.basis.commit, onto).keys()
    at_tip, in_target = CommitTree(worktree, work.tip).files(paths), CommitTree(worktree, onto).files(paths)
    now, on_disk = reading.files_now(worktree, paths, at_tip)
    for path in paths - work.final.keys():  # an ignored file may lie where the branch has a new one
        work.base[path], work.final[path] = at_tip[path], now[path]
    work.final |= {path: now[path] for path in real if real[path] == work.final[path]}  # hidden edits too
    theirs = _their_versions(worktree, checkout, work, in_target)
    task_merging.follow_task_renames(worktree, work, theirs)
    wanted, conflicts = task_merging.merged(worktree, work, theirs)
    unmerged: dict[str, GitEntry] = {}
    rules: dict[str, int] = {}
    for path in (conflict.path for conflict in conflicts):
        sides = work.base[path], work.final[path], theirs[path]
        marked = markers.merge_with_markers(worktree, *sides, labels=(markers.TASK_LABEL + task.name, branch))
        wanted[path] = marked or work.final[path] or theirs[path]
        if marked:
            rules[path] = markers.count_underlines(worktree, marked)
        else:
            unmerged[path] = _unmerged(worktree, sides)
    inherited = with_copies_by_path(
        worktree, {path: entry for path, entry in theirs.items() if entry != in_target[path]}
    )
    is_new = onto != work.basis.commit or not worktree.is_ancestor(onto, work.tip)
    if not is_new and wanted == now and not conflicts:
        raise PlanRefused(f"Task {task.name} has all of {branch} already.")

    task_merging.write(overlay, now, wanted, {}, paths - on_disk.keys())
    commits = _commits(worktree, work, theirs, in_target, target)
    in_tip = in_target | dict(commits[-1].files or {} if commits else {})
    _stage(overlay, at_tip, in_tip, unmerged)
    overlay.writes()
    changed = {path: entry for path, entry in wanted.items() if entry != now[path]}
    if stuck := sorted({*(c.path for c in overlay.conflicts), *task_merging.blocked(worktree, changed)}):
        raise PlanRefused(
            f"Cannot sync task {task.name}: {some(stuck, 20)} is a file on one side and a folder on the "
            "other. Nothing was changed. Rename it in the task, and sync again."
        )
    own = worktree.git.text(
        "rev-list", "--reverse", work.tip, f"^{onto}", f"^{task.basis.commit}", ok=None
    ).split()
    notes = remote.require_unpushed(
        worktree, own, f"sync task {task.name} (`git merge {branch}` there works)"
    )

    overlay.head = overlay.head if commits else HeadState(overlay.head.ref, onto)
    overlay.save(*turns.clear_redo(worktree, overlay.head.ref))
    step = overlay.step("sync", f"Sync task {task.name} with {branch}", ())
    marked_files = list(rules)
    basis = TaskBase(task.id, onto, inherited, conflicts=rules)
    store_base(catalog, worktree, basis)
    made = tuple(replace(each, turns=(step.operation.id, *each.turns)) for each in commits)
    step = replace(step, operation=replace(step.operation, basis=basis), root=str(worktree.root))
    step = replace(step, onto=onto, commits=made, removes=tuple(own))
    brought = int(worktree.git.text("rev-list", "--count", onto, f"^{work.tip}"))
    notes.insert(0, f"Brings in {count(brought, 'commit')}. `oxide undo --task {task.name}` takes that back.")
    notes += [f"Conflicts, between markers: {some(marked_files, 20)}."] if marked_files else []
    if unmerged:
        notes.append(
            f"Conflicts that markers cannot show: {some(list(unmerged), 20)}. "
            "Choose each with `git add` or `git rm` in the task."
        )
    diff, prompt = overlay.diff(), _request(marked_files, branch)
    return StepPlan("sync", step.operation.prompt, (), diff, (*notes, *overlay.remarks()), prompt, step=step)


def _their_versions(worktree: Worktree, checkout: Worktree, work: TaskWork, in_target: Entries) -> Entries:
    """Return the branch's version of each file.

    The checkout's uncommitted work comes too, where the task had it or would conflict with it.
    """
    paths = {path for change in work.changes for path in change.files} | work.basis.files.keys()
    now = reading.files_now(checkout, paths, in_target)[0]
    now = {path: entry for path, entry in now.items() if entry != in_target[path]}
    copy_blobs(now.values(), checkout.store, worktree.store)
    needed = work.basis.files.keys() | {
        conflict.path for conflict in task_merging.merged(worktree, work, now)[1]
    }
    return in_target | {path: entry for path, entry in now.items() if path in needed}


def _commits(
    worktree: Worktree, work: TaskWork, theirs: Entries, in_target: Entries, target: HeadState
) -> list[PlannedCommit]:
    changes, onto = (
        [change for change in work.changes if change.original],
        {p: theirs[p] for p in work.committed},
    )
    dirty = {path: entry for path, entry in onto.items() if entry != in_target[path]}
    try:
        prepare.refuse_secrets(worktree, target.commit, [PlannedCommit("dirty", dirty)])
    except CommitStopped as stopped:
        raise PlanRefused(str(stopped)) from None
    made = task_merging.commits(worktree, changes, dirty, onto, {})
    if not (dirty and made):
        return made
    # The checkout's uncommitted work may have the AI's lines in it.
    found = LeftoverFinder(worktree, target).split({path: (in_target[path], dirty[path]) for path in dirty})
    infos = [turns.info(op) for op in leftovers.turns_in(found.values())]
    credit = "\n".join(trailers(worktree.config, infos, co_author=bool(infos)))
    return [PlannedCommit("dirty", dirty, (), f"{DIRTY_FALLBACK}\n\n{credit}"), *made]


def _stage(overlay: WorktreeOverlay, was: Entries, now: Entries, unmerged: dict[str, GitEntry]) -> None:
    paths = {path for path in now if was[path] != now[path]} | unmerged.keys()
    staged = overlay.entries(paths)
    for path in paths:
        entry = staged[path]
        flag = entry.flag if entry and entry.flag != "intent" else ""
        try:
            entry = merge_entries(overlay.worktree, was[path], entry and replace(entry, flag=""), now[path])
        except MergeConflict:
            entry = now[path]  # the file has both sides, and undo brings back what was staged
        overlay.stage(path, unmerged.get(path) or (entry and replace(entry, flag=flag)))


def _unmerged(worktree: Worktree, sides: tuple[GitEntry | None, ...]) -> GitEntry:
    put_in_repository(worktree, sides)
    stages = tuple(f"{side.mode} {side.oid} {number}" for number, side in enumerate(sides, 1) if side)
    mode, oid, _ = stages[-1].split()
    return GitEntry(mode, oid, "unmerged", stages=stages)


def _request(files: list[str], branch: str) -> str:
    """Return the prompt that asks the task's agent to resolve the conflicts in these files."""
    listed = "".join(f"\n- {visible_name(path)}" for path in files[:100])
    return listed and (
        f"Resolve the conflicts with {branch}. Keep what each side meant, and remove every conflict marker, "
        f"in:{listed}"
    )
