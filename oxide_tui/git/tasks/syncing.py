"""Planning a sync: the task's commits are made again on the branch, and its files take in what is new.

Afterwards the task is as if it had started now. In a conflict its commits keep its own lines, and its files
get markers.
"""

from msgspec.structs import replace

from oxide_tui.git.attribution.message import DIRTY_FALLBACK
from oxide_tui.git.committing import prepare
from oxide_tui.git.plumbing import markers, remote, status, trees
from oxide_tui.git.plumbing.convert import copied, put_in_repository
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import Tree
from oxide_tui.git.recording import turns
from oxide_tui.git.steps.overlay import Overlay
from oxide_tui.git.storage import audit
from oxide_tui.git.tasks import landing, replaying
from oxide_tui.git.tasks import work as reading
from oxide_tui.git.tasks.basis import carry, keep
from oxide_tui.git.tasks.catalog import Catalog
from oxide_tui.git.tasks.work import Work
from oxide_tui.git.types.drafts import Entries, PlannedCommit, Proposal
from oxide_tui.git.types.records import Basis, Entry, Head
from oxide_tui.git.types.tasks import Task
from oxide_tui.git.types.views import CommitStopped, Plan, PlanRefused
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import count, some, visible_name


def plan(catalog: Catalog, name: str) -> Plan:
    task = catalog.usable(name)
    with (
        audit.on_error(catalog.home.location, None),
        catalog.checkout_for(task) as checkout,
        catalog.opened(catalog.workspace(task)) as worktree,
        worktree.changing(),
    ):
        reading.bring_to_rest(worktree, f"Task {name}")
        work = landing.require_resolved(task, worktree, reading.read(catalog, task, worktree, checkout))
        if reason := status.operation_in_progress(checkout) or status.obstacle(worktree):
            raise PlanRefused(reason)
        return _plan(catalog, task, Overlay(worktree), checkout, work)


def _plan(catalog: Catalog, task: Task, overlay: Overlay, checkout: Worktree, work: Work) -> Plan:
    worktree, target = overlay.worktree, checkout.head()
    onto, branch = target.commit or "", target.branch or "HEAD"
    real = dict(work.final)
    replaying.follow_renames(worktree, work, onto)
    paths = work.final.keys() | trees.changes(worktree, work.basis.commit, onto).keys()
    at_tip, in_target = Tree(worktree, work.tip).files(paths), Tree(worktree, onto).files(paths)
    now, on_disk = reading.files_now(worktree, paths, at_tip)
    for path in paths - work.final.keys():  # an ignored file may lie where the branch has a new one
        work.base[path], work.final[path] = at_tip[path], now[path]
    work.final |= {path: now[path] for path in real if real[path] == work.final[path]}  # hidden edits too
    theirs = _their_versions(worktree, checkout, work, in_target)
    replaying.take_along(worktree, work, theirs)
    wanted, conflicts = replaying.merged(worktree, work, theirs)
    unmerged: dict[str, Entry] = {}
    rules: dict[str, int] = {}
    for path in (conflict.path for conflict in conflicts):
        sides = work.base[path], work.final[path], theirs[path]
        marked = markers.written(worktree, *sides, labels=(markers.TASK_LABEL + task.name, branch))
        wanted[path] = marked or work.final[path] or theirs[path]
        if marked:
            rules[path] = markers.rules_in(worktree, marked)
        else:
            unmerged[path] = _unmerged(worktree, sides)
    inherited = copied(worktree, {path: entry for path, entry in theirs.items() if entry != in_target[path]})
    is_new = onto != work.basis.commit or not worktree.is_ancestor(onto, work.tip)
    if not is_new and wanted == now and not conflicts:
        raise PlanRefused(f"Task {task.name} has all of {branch} already.")

    replaying.write(overlay, now, wanted, {}, paths - on_disk.keys())
    commits = _commits(worktree, work, theirs, in_target)
    in_tip = in_target | dict(commits[-1].files or {} if commits else {})
    _stage(overlay, at_tip, in_tip, unmerged)
    overlay.writes()
    changed = {path: entry for path, entry in wanted.items() if entry != now[path]}
    if stuck := sorted({*(c.path for c in overlay.conflicts), *replaying.blocked(worktree, changed)}):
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

    overlay.head = overlay.head if commits else Head(overlay.head.ref, onto)
    overlay.save(*turns.without_redo(worktree, overlay.head.ref))
    step = overlay.step("sync", f"Sync task {task.name} with {branch}", ())
    marked_files = list(rules)
    basis = Basis(task.id, onto, inherited, conflicts=rules)
    keep(catalog, worktree, basis)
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
    return Plan("sync", step.operation.prompt, (), diff, (*notes, *overlay.remarks()), prompt, step=step)


def _their_versions(worktree: Worktree, checkout: Worktree, work: Work, in_target: Entries) -> Entries:
    """Return the branch's version of each file.

    The checkout's uncommitted work comes too, where the task had it or would conflict with it.
    """
    paths = {path for change in work.changes for path in change.files} | work.basis.files.keys()
    now = reading.files_now(checkout, paths, in_target)[0]
    now = {path: entry for path, entry in now.items() if entry != in_target[path]}
    carry(now.values(), checkout.store, worktree.store)
    needed = work.basis.files.keys() | {
        conflict.path for conflict in replaying.merged(worktree, work, now)[1]
    }
    return in_target | {path: entry for path, entry in now.items() if path in needed}


def _commits(worktree: Worktree, work: Work, theirs: Entries, in_target: Entries) -> list[PlannedCommit]:
    changes, onto = (
        [change for change in work.changes if change.original],
        {p: theirs[p] for p in work.committed},
    )
    dirty = {path: entry for path, entry in onto.items() if entry != in_target[path]}
    try:
        prepare.refuse_secrets(
            worktree, Proposal("", None, worktree.head(), None, in_head=in_target, dirty=dirty)
        )
    except CommitStopped as stopped:
        raise PlanRefused(str(stopped)) from None
    made = replaying.commits(worktree, changes, dirty, onto, {})
    return [PlannedCommit("dirty", dirty, (), DIRTY_FALLBACK), *made] if dirty and made else made


def _stage(overlay: Overlay, was: Entries, now: Entries, unmerged: dict[str, Entry]) -> None:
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


def _unmerged(worktree: Worktree, sides: tuple[Entry | None, ...]) -> Entry:
    put_in_repository(worktree, sides)
    stages = tuple(f"{side.mode} {side.oid} {number}" for number, side in enumerate(sides, 1) if side)
    mode, oid, _ = stages[-1].split()
    return Entry(mode, oid, "unmerged", stages=stages)


def _request(files: list[str], branch: str) -> str:
    """Return the prompt that asks the task's agent to resolve the conflicts in these files."""
    listed = "".join(f"\n- {visible_name(path)}" for path in files[:100])
    return listed and (
        f"Resolve the conflicts with {branch}. Keep what each side meant, and remove every conflict marker, "
        f"in:{listed}"
    )
