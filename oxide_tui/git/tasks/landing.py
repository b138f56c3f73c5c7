"""Planning a landing: the task's work as new commits on this branch, and as edits of this checkout."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import count, some
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.attribution.leftovers import LeftoverFinder
from oxide_tui.git.attribution.message import (
    DIRTY_FALLBACK,
    ai_message,
    trailers,
)
from oxide_tui.git.attribution.subjects import subject_of_entries
from oxide_tui.git.committing import keepout, prepare
from oxide_tui.git.plumbing import diffs, hooks, status, trees, trust
from oxide_tui.git.plumbing.convert import to_entries
from oxide_tui.git.plumbing.merging import MergeConflict, describe, merge_entries
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree
from oxide_tui.git.recording import turns
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.storage import audit
from oxide_tui.git.tasks import task_merging
from oxide_tui.git.tasks import work as reading
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.tasks.task_base import store_base
from oxide_tui.git.tasks.work import TaskWork
from oxide_tui.git.types.drafts import CandidateFile, CommitProposal, Entries, PlannedCommit
from oxide_tui.git.types.operations import TaskBase
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.records import FileState, GitEntry, parents
from oxide_tui.git.types.tasks import TaskRecord
from oxide_tui.git.types.views import CommitStopped, FileConflict, PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree

_WITH_A_SECRET = (
    "landing would put that into the history. Nothing was changed. Take it out and land with --squash, or "
    "land with --no-commit and commit by hand."
)


class MergePreview(Struct):
    """A preview of merging a task's work into a checkout, in the files that the task touched."""

    work: TaskWork
    in_head: Entries
    now: Entries
    on_disk: dict[str, FileState | None]
    result: Entries  # less those in conflict
    conflicts: list[FileConflict]
    blocked: list[FileConflict]  # those of them that are a file on one side and a folder on the other
    tried: list[str]  # their change is here already, but uncommitted, as after `--no-commit`

    @property
    def files(self) -> list[str]:
        changed = (path for path, entry in self.result.items() if entry != self.now[path])
        return sorted({*changed, *self.tried, *(conflict.path for conflict in self.conflicts)})


def preview_merge(checkout: Worktree, work: TaskWork) -> MergePreview:
    head = checkout.head().commit or ""
    task_merging.follow_renames(checkout, work, head)
    paths = {path for change in work.changes for path in change.files}
    in_head = CommitTree(checkout, head).files(paths)
    now, on_disk = reading.files_now(checkout, paths, in_head)
    for path in work.untracked & paths:  # only git forgets these, and this checkout's own copy stays
        now[path] = in_head[path]
        on_disk.pop(path, None)
    task_merging.follow_task_renames(checkout, work, now)
    result, conflicts = task_merging.merged(checkout, work, now)
    changed = {path: entry for path, entry in result.items() if entry != now[path]}
    blocked = [FileConflict(path) for path in task_merging.blocked(checkout, changed)]
    here = {
        p: in_head[p] for p in result.keys() - changed.keys() - work.kept_out.keys() if now[p] != in_head[p]
    }
    from_head = task_merging.merged(checkout, work, here)[0]
    tried = sorted(path for path in here if path not in from_head or from_head[path] != in_head[path])
    return MergePreview(work, in_head, now, on_disk, result, conflicts + blocked, blocked, tried)


def preview_task(catalog: TaskCatalog, task: TaskRecord, checkout: Worktree) -> MergePreview:
    """Preview merging a task into `checkout`. It takes no lock, so the task may still be at work."""
    with catalog.opened(task.root) as worktree, worktree.looking():
        work = reading.read(catalog, task, worktree, checkout)
        work.carry(worktree.store, checkout.store)
    return preview_merge(checkout, work)


def diff(catalog: TaskCatalog, name: str) -> Diff:
    """Return what landing a task would change. A file in conflict shows what the task did to it."""
    task = catalog.usable(name)
    with catalog.checkout_for(task) as checkout:
        met = preview_task(catalog, task, checkout)
        pairs = {
            path: (met.now[path], met.result[path])
            if path in met.result and path not in met.tried
            else (met.work.base[path], met.work.final[path])
            for path in met.files
        }
        clashing = sorted({*met.work.unresolved, *(conflict.path for conflict in met.conflicts)})
        notes = [f"In conflict: {some(clashing, 20)}."] if clashing else [] if pairs else ["Nothing to land."]
        return replace(diffs.of_entries(checkout, pairs), note=" ".join(notes + met.work.notes))


def plan(catalog: TaskCatalog, name: str, squash: bool, commit: bool) -> StepPlan:
    home, task = catalog.home, catalog.usable(name)
    with audit.on_error(home.location, None):
        if home.root == task.root:
            raise PlanRefused(f"This is task {name} itself. Land it from {task.home}.")
        reading.require_idle(home, "This checkout")
        if reason := status.commit_blocker(home) if commit else "":
            raise PlanRefused(reason)
        overlay = WorktreeOverlay(home)
        work, distrusted = _read_idle_task(catalog, task)
        _require_not_behind(home, task, work)
        met = preview_merge(home, work)
        shapes = (
            f"{some([each.path for each in met.blocked])} is a file on one side and a folder on the other."
        )
        _require_clean(task, met.conflicts, f"{shapes} Rename one of the two." if met.blocked else "")
        distrusted = [path for path in distrusted if path in met.files]
        if distrusted and commit and home.settings.commit.verify and hooks.installed(home):
            raise PlanRefused(
                f"A turn in task {name} changed a git hook or its configuration ({some(distrusted)}). "
                f"Read it, and agree to run it outside the sandbox with `oxide trust-hooks --task {name}`."
            )
        exact = {
            path: state for path, state in work.on_disk.items() if met.result.get(path) == work.final[path]
        }
        task_merging.write(overlay, met.now, met.result, exact, met.now.keys() - met.on_disk.keys())
        commits, notes = _commits(overlay, task, met, squash) if commit else ([], [])
        overlay.writes()
        _require_clean(task, overlay.conflicts)
        if not commits and not overlay.changes_anything():
            said = "is here already, uncommitted" if met.tried else "has nothing to land here"
            raise PlanRefused(" ".join((f"Task {name} {said}.", *notes, *work.notes)))
    overlay.save(*turns.clear_redo(home, overlay.head.ref))
    step = overlay.step("land", f"Land task {name}", ())
    basis = TaskBase(task.id, work.tip, work.loose)
    store_base(catalog, home, basis)
    model = ", ".join(dict.fromkeys(turn.model for turn in work.turns))
    operation = replace(step.operation, basis=basis if commit else None, model=model)
    made = tuple(replace(each, turns=(operation.id, *each.turns)) for each in commits)
    step = replace(
        step,
        operation=operation,
        onto=step.start.commit,
        commits=made,
        distrusted=tuple(distrusted),
        pre_commit="in place",
    )
    notes = ([] if made else ["Changes only the files; no commit is made."]) + notes
    notes += work.notes + overlay.remarks()
    if moved := [path for path in met.files if (entry := met.result[path]) and entry.mode == SUBMODULE]:
        notes.append(f"Run `git submodule update` for {some(moved)}. Its new commit may be only in the task.")
    message = made[-1].message if squash and made else ""
    if message:
        step = replace(step, commits=(*made[:-1], replace(made[-1], message="")))
    infos = tuple(reversed(work.turns))
    return StepPlan("land", operation.prompt, infos, overlay.diff(), tuple(notes), message=message, step=step)


def _read_idle_task(catalog: TaskCatalog, task: TaskRecord) -> tuple[TaskWork, list[str]]:
    """Read the task's work under its lock, and return it with the hook files in it that await consent."""
    with catalog.opened(task.root) as worktree, worktree.changing():
        reading.require_idle(worktree, f"Task {task.name}")
        with worktree.store.only_looking():
            work = require_resolved(task, worktree, reading.read(catalog, task, worktree, catalog.home))
            work.carry(worktree.store, catalog.home.store)
        return work, trust.untrusted(worktree)


def _require_not_behind(home: Worktree, task: TaskRecord, work: TaskWork) -> None:
    """Refuse where the task has taken in upstream's commits and this branch has not: they would be copied."""
    own = {change.original for change in work.changes if change.original}
    if not own or not any(key.startswith("remote.") for key in home.git_config()):
        return
    head = home.head()
    tracked = home.git.text("for-each-ref", "--format=%(upstream)", head.ref).split()
    names = [f"refs/remotes/*/{name}" for name in (head.branch, "HEAD") if name]
    refs = home.git.text("for-each-ref", "--format=%(refname)", *tracked, *names).split()
    for ref in sorted(refs, key=lambda ref: ref not in tracked):
        shared = home.git.text("merge-base", work.tip, ref, ok=(0, 1))
        upstream = home.git.text("rev-list", shared, "^HEAD", "--").split() if shared else []
        if found := own.intersection(upstream):
            raise PlanRefused(
                f"Task {task.name} has {count(len(found), 'commit')} of {ref.split('/', 2)[2]} that this "
                "branch lacks, and landing would copy them. Nothing was changed. Bring this branch up to "
                "date first, as with `git pull`, and land again."
            )


def require_resolved(task: TaskRecord, worktree: Worktree, work: TaskWork) -> TaskWork:
    if reason := status.operation_in_progress(worktree):
        raise PlanRefused(f"In task {task.name}: {reason}")
    if work.unresolved:
        raise PlanRefused(
            f"Task {task.name} has conflicts left in {some(work.unresolved, 20)}. Nothing was changed. "
            f"Take the markers out in {task.root}, and `git add` or `git rm` a file that has none.",
            conflicts=tuple(map(FileConflict, work.unresolved)),
        )
    return work


def _require_clean(task: TaskRecord, found: list[FileConflict], advice: str = "") -> None:
    if conflicts := tuple({conflict.path: conflict for conflict in reversed(found)}.values())[::-1]:
        places = "; ".join(map(describe, conflicts[:20])) + ("; and more" if conflicts[20:] else "")
        advice = (
            advice or f"`oxide task sync {task.name}` brings the conflict into the task, to resolve there."
        )
        raise PlanRefused(
            f"Cannot land task {task.name}: it conflicts with this checkout in {places}. "
            f"Nothing was changed. {advice}",
            conflicts=conflicts,
        )


def _commits(
    overlay: WorktreeOverlay, task: TaskRecord, met: MergePreview, squash: bool
) -> tuple[list[PlannedCommit], list[str]]:
    home, work = overlay.worktree, met.work
    under, kept = _users_versions(overlay, met)
    ending, conflicts = task_merging.merged(home, work, under)
    advice = "The task builds on uncommitted work there that cannot be committed for you. Commit it first."
    _require_clean(task, conflicts, advice)
    # A file that ends as it began is taken through its changes only where that commits nothing of the user's.
    idle = {path for path in under if ending[path] == under[path]}
    under = {p: e for p, e in under.items() if p not in idle or e == met.in_head[p] == work.base[p]}
    ours = {path: ending[path] for path in under.keys() - idle}
    _require_clean(task, _file_folder_conflicts(overlay, {path: under[path] for path in ours} | ours))
    proposal = CommitProposal("", None, overlay.head, None, in_head=dict(met.in_head), ai=ours, kept=kept)
    proposal.in_index = overlay.entries(ours)
    proposal.dirty = {path: entry for path, entry in under.items() if entry != met.in_head[path]}
    prepare.complete_dirty(home, proposal)
    dirty = proposal.dirty
    made = task_merging.commits(home, work.changes, dirty, under, ending, work.resolved) if ours else []
    made = [_squashed(home, task, work, made, ours)] if squash and made[1:] else made
    _stage(overlay, proposal)
    total = count(len(made) + bool(dirty), "commit")
    notes = [f"Makes {total} on {overlay.head.branch or 'HEAD'}."] if made else []
    if tried := [path for path in met.tried if path in ours]:
        notes.append(f"Also commits the task's edits that are here already: {some(tried)}.")
    if dirty:
        made.insert(0, PlannedCommit("dirty", dirty, (), DIRTY_FALLBACK))
        notes.append(f"Your uncommitted work in {some(sorted(dirty))} goes first, in a commit of your own.")
    try:
        prepare.refuse_secrets(
            home, overlay.head.commit, made, f"The work of task {task.name}", _WITH_A_SECRET
        )
    except CommitStopped as stopped:
        raise PlanRefused(str(stopped)) from None
    return made, [*notes, *keepout.lines(proposal.kept)]


def _users_versions(overlay: WorktreeOverlay, met: MergePreview) -> tuple[Entries, dict[str, str]]:
    """Return the version of each file that the task's commits go on top of, and why others are kept out."""
    home, work = overlay.worktree, met.work
    mine = dict(met.now)
    for path, writes in uncommitted.by_path(uncommitted.pending(home, overlay.head)).items():
        if path in met.on_disk:  # an uncommitted turn's lines are not the user's, and stay uncommitted
            peeled = uncommitted.without_agent_edits(home, writes, met.on_disk[path])
            versions = to_entries(home, [(path, peeled.state)], met.in_head)
            mine[path] = met.in_head[path] if peeled.entangled else versions[0]
    changes = {path: (met.in_head[path], mine[path]) for path in met.on_disk}
    mine |= {path: each.users for path, each in LeftoverFinder(home, overlay.head).split(changes).items()}
    staged = overlay.entries(mine)
    files = {
        path: CandidateFile(state, state, met.in_head[path], staged[path])
        for path, state in met.on_disk.items()
        if mine[path] != met.in_head[path]
    }
    private = keepout.reasons(home, files, [], CommitTree(home, overlay.head.commit))
    loose = mine.keys() - work.committed
    kept = {path: why for path, why in (private | work.kept_out).items() if path in loose}
    # The task's change may be here already, uncommitted, and must not pass for the user's.
    with_task, from_head = (
        task_merging.merged(home, work, mine)[0],
        task_merging.merged(home, work, met.in_head)[0],
    )
    present = {p for p in from_head if p in with_task and with_task[p] == mine[p]}
    stays = mine.keys() if home.settings.commit.dirty == "off" else private.keys() | present
    return {p: met.in_head[p] if p in stays else mine[p] for p in mine if p not in kept}, kept


def _file_folder_conflicts(overlay: WorktreeOverlay, files: Entries) -> list[FileConflict]:
    home, head = overlay.worktree, overlay.head.commit
    above = CommitTree(home, head).files({folder for path in files for folder in parents(path)})
    present: Entries = {path: entry for path, entry in above.items() if entry and entry.mode == SUBMODULE}
    for path, entry in CommitTree(home, head).entries(files).items():
        if entry and entry.mode == trees.TREE and files[path]:
            present |= {
                f"{path}/{inner}": new for inner, (_, new) in trees.changes(home, None, entry.oid).items()
            }
    return task_merging.in_the_way(files, present)


def _stage(overlay: WorktreeOverlay, proposal: CommitProposal) -> None:
    home, final = overlay.worktree, proposal.dirty | proposal.ai
    for path, now in overlay.entries(final).items():
        was, entry = proposal.in_head[path], final[path]
        staged: GitEntry | None = now and replace(now, flag="")
        if path in proposal.dirty:
            # Lines that are staged but no longer in the file are in no commit, so they stay staged.
            with suppress(MergeConflict):
                mine = proposal.dirty[path]
                if not (now and now.flag == "intent"):
                    entry = merge_entries(home, mine, merge_entries(home, was, staged, mine), entry)
        else:
            try:
                entry = merge_entries(home, was, staged, entry)
            except MergeConflict as conflict:
                overlay.conflicts.append(FileConflict(path, conflict.lines))
        flag = now.flag if now and now.flag != "intent" else ""
        overlay.stage(path, entry and replace(entry, flag=flag))


def _squashed(
    home: Worktree, task: TaskRecord, work: TaskWork, made: list[PlannedCommit], files: Entries
) -> PlannedCommit:
    ids = tuple(dict.fromkeys(id for each in made for id in each.turns))
    infos = [turn for turn in work.turns if turn.id in ids]
    sides = {path: (work.base[path], entry) for path, entry in files.items()}
    summary = subject_of_entries(home, infos, sides) if infos else made[0].message.partition("\n")[0]
    if infos and all(each.role == "ai" for each in made):
        message = ai_message(home.config, home.location, summary, infos, sorted(files), home.head().branch)
        return PlannedCommit("ai", made[-1].files, ids, message)
    by_ai = any(each.role == "ai" for each in made)
    credit = "\n".join(trailers(home.config, infos, co_author=by_ai))
    return PlannedCommit("shared", made[-1].files, ids, f"{summary}\n\n{credit}\n")
