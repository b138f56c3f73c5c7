"""Dropping and restoring a task. Its folder and its entry in .git are moved aside, never copied or removed.

Each is recorded before it begins. Moving the entry is the point of no return of a drop, and a restore is
always finished.
"""

import os
import shutil
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import psutil
from msgspec.structs import replace

from oxide_tui.base.flushing import flush_to_drive
from oxide_tui.base.text import one_line
from oxide_tui.config.folders import make_private
from oxide_tui.errors import OxideError, RecordingFailed, Refused, cause_of
from oxide_tui.git.plumbing import refs, untracked
from oxide_tui.git.program.runner import GitRunner
from oxide_tui.git.tasks.catalog import TaskCatalog
from oxide_tui.git.tasks.work import require_idle
from oxide_tui.git.types.records import RefChange
from oxide_tui.git.types.tasks import OpenedTask, TaskRecord
from oxide_tui.system import locks

_OTHER_HEADS = "ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE"


def drop(catalog: TaskCatalog, name: str) -> tuple[str, ...]:
    home = catalog.home
    with catalog.locked(name), ExitStack() as held:
        task, litter = catalog[name], []
        if task.root.is_dir():
            held.callback(_require_unused(task).release)
        _require_removable(catalog, task)
        if not (lost := catalog.missing(task)):
            worktree = held.enter_context(catalog.opened(task.root))
            held.enter_context(worktree.changing())
            require_idle(worktree, f"Task {name}")
            walk = untracked.walk(worktree, untracked.outermost_paths(worktree))
            litter = [path for path in walk.unlisted if untracked.LitterMatcher(worktree).named(path)]
        task = _put_away(catalog, task)
        for path in litter:
            shutil.rmtree(_files(task) / path, ignore_errors=True)
    what, days = "what was left of it" if lost else "all of it", home.settings.store.max_days
    return (f"`oxide task restore {name}` brings {what} back for {days:g} days.",)


def restore(catalog: TaskCatalog, task: TaskRecord) -> OpenedTask:
    """Bring back a dropped task. The caller holds the task's lock."""
    if os.path.lexists(task.root):
        raise Refused(f"{task.root} is in the way of task {task.name}. Move it, and try again.")
    tip = catalog.home.commit_named(task.ref)
    if tip and task.tip and (tip != task.tip or task.ref in _checked_out(catalog)):
        raise Refused(
            f"There is another branch {task.branch} now. Rename it with `git branch -m`, and try again."
        )
    _unpack(catalog, task)
    try:
        _finish_restore(catalog, catalog.save(replace(task, phase="restoring")))
    except (OSError, OxideError) as error:
        raise _cut_off("restore", task, error) from error
    return OpenedTask(task.name, task.root, task.branch)


def recover_interrupted(catalog: TaskCatalog) -> list[str]:
    """Finish or roll back what a killed process left, and say which. Old dropped tasks are pruned."""
    notes, oldest = [], time.time() - catalog.home.settings.store.max_days * 86400
    for found in catalog.tasks("starting", "dropping", "restoring", "dropped", "abandoned"):
        is_away = found.phase in ("dropped", "abandoned")
        if (not is_away or found.time < oldest) and (lock := catalog.try_lock(found.name)):
            try:
                if catalog.note(found.id, TaskRecord) != found:
                    continue
                notes += [_erase(catalog, found) if is_away else _recover_task(catalog, found)]
            except (OSError, OxideError) as error:
                notes.append(f"Task {found.name} is still half done. {cause_of(error)}")
            finally:
                lock.release()
    return list(filter(None, notes))


def erase_unstarted(catalog: TaskCatalog, task: TaskRecord) -> None:
    """Remove a task whose start failed in this process, so that nobody can have worked there."""
    if entry := catalog.entry(task):
        shutil.rmtree(entry)
    shutil.rmtree(task.root, ignore_errors=True)
    _remove_branch(catalog, replace(task, tip=task.basis.commit))
    catalog.forget(task)


def _recover_task(catalog: TaskCatalog, task: TaskRecord) -> str:
    if task.phase == "restoring":
        _finish_restore(catalog, task)
        return f"Finished the interrupted restore of task {task.name}."
    if task.phase == "starting":
        _abandon(catalog, task)
        kept = f" What it had is in {_files(task)}." if _files(task).exists() else ""
        return f"Rolled back the interrupted start of task {task.name}.{kept}"
    if catalog.entry(task) and task.root.is_dir():
        catalog.save(replace(task, phase="live"))
        return f"Rolled back the interrupted drop of task {task.name}: it had not changed anything yet."
    _finish_drop(catalog, task)
    return f"Finished the interrupted drop of task {task.name}."


def _abandon(catalog: TaskCatalog, task: TaskRecord) -> None:
    _move_aside(catalog, task)
    _remove_branch(catalog, replace(task, tip=task.basis.commit))
    catalog.save(replace(task, phase="abandoned"))


def _require_unused(task: TaskRecord) -> locks.FileLock:
    """Refuse a task that is in use, and otherwise lock its folder.

    A workspace holds a shared lock on its folder. Other programs are known by their working folder.
    """
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # such as a folder whose path is too long to be read
            if Path(process.cwd()).is_relative_to(task.root):
                program = one_line(process.name() or "a program", 40)
                raise Refused(
                    f"Task {task.name} is in use: {program} (process {process.pid}) is in its folder. "
                    "Leave the folder or end that program, and try again."
                )
    if not (lock := locks.on_folder(task.root, alone=True)):
        raise Refused(f"Task {task.name} is in use: an oxide has it open. Close that, and try again.")
    return lock


def _require_removable(catalog: TaskCatalog, task: TaskRecord) -> None:
    entry = catalog.entry(task)
    if entry and (entry / "locked").exists():
        raise Refused(f"Task {task.name} is locked. `git worktree unlock {task.root}` lifts that.")
    if _checked_out(catalog).get(task.ref, task.root) != task.root:
        raise Refused(
            f"The branch {task.branch} is in use in {_checked_out(catalog)[task.ref]}. "
            "Switch to another there, and try again."
        )


def _checked_out(catalog: TaskCatalog) -> dict[str, Path]:
    return refs.checked_out(catalog.home)


def _put_away(catalog: TaskCatalog, task: TaskRecord) -> TaskRecord:
    entry = catalog.entry(task)
    task = replace(task, entry=entry.name if entry else "", tip=catalog.home.commit_named(task.ref) or "")
    _pack(catalog, task, entry)
    task = catalog.save(replace(task, phase="dropping"))
    try:
        return _finish_drop(catalog, task)
    except (OSError, OxideError) as error:
        raise _cut_off("drop", task, error) from error


def _finish_drop(catalog: TaskCatalog, task: TaskRecord) -> TaskRecord:
    _move_aside(catalog, task)
    _remove_branch(catalog, task)
    return catalog.save(replace(task, phase="dropped", time=time.time()))


def _move_aside(catalog: TaskCatalog, task: TaskRecord) -> None:
    make_private(_dropped_folder(task))
    if entry := catalog.entry(task):
        _entry_aside(catalog, task).parent.mkdir(exist_ok=True)
        entry.replace(_entry_aside(catalog, task))
    if task.root.is_dir() and not _files(task).exists():
        task.root.replace(_files(task))


def _remove_branch(catalog: TaskCatalog, task: TaskRecord) -> None:
    """Delete the task's branch, unless it has moved on since or someone has it checked out."""
    if task.tip and catalog.home.commit_named(task.ref) == task.tip and task.ref not in _checked_out(catalog):
        refs.update_refs(catalog.home, [RefChange(task.ref, task.tip, None)], f"drop of task {task.name}")


def _finish_restore(catalog: TaskCatalog, task: TaskRecord) -> None:
    home, aside = catalog.home, _entry_aside(catalog, task)
    if task.tip and not home.commit_named(task.ref):
        _unpack(catalog, task)  # `git gc` may have run since a kill
        refs.update_refs(home, [RefChange(task.ref, None, task.tip)], f"restore of task {task.name}")
    if _files(task).exists():
        _files(task).replace(task.root)
    if aside.exists():
        (catalog.common / "worktrees").mkdir(exist_ok=True)
        entries = (catalog.common / "worktrees" / f"{task.entry}{number or ''}" for number in count())
        aside.replace(next(entry for entry in entries if not entry.exists()))
    if task.root.is_dir() and (entry := catalog.entry(task)):
        catalog.link(task, entry)
    _delete_keep_ref(catalog, task)
    catalog.save(replace(task, phase="live", entry="", tip=""))
    (_dropped_folder(task) / "pack").unlink(missing_ok=True)
    for folder in (_dropped_folder(task), aside.parent):
        with suppress(OSError):
            folder.rmdir()


def _pack(catalog: TaskCatalog, task: TaskRecord, entry: Path | None) -> None:
    """Keep the task's own commits and staged files. The history under them is held by a private ref."""
    home = catalog.home
    git = GitRunner(home.root, lambda: home.settings.git.timeout, {"GIT_DIR": str(entry or catalog.common)})
    heads = ["HEAD", *_OTHER_HEADS] if entry else []
    for log in (task.ref, *heads[:1]):
        heads += git.text("rev-list", "-g", log, "--", ok=None).split()
    floor = home.commit_named(task.basis.commit)
    floor = (task.tip and home.git.text("merge-base", task.tip, "HEAD", ok=None)) or floor
    wanted = [*filter(None, (task.tip, task.basis.commit)), *heads]
    wanted += [f"^{floor}", f"^{floor}^{{tree}}"] if floor else []
    staged = ["--single-worktree", "--indexed-objects"] if entry else []
    listing = "rev-list", "--objects", "--missing=allow-any", "--ignore-missing", *staged, "--stdin"
    objects = git.run(*listing, input=os.fsencode("".join(f"{name}\n" for name in wanted))).output
    with (make_private(_dropped_folder(task)) / "pack").open("wb") as pack:
        pack.write(git.run("pack-objects", "--stdout", "-q", input=objects).output)
        pack.flush()
        flush_to_drive(pack.fileno())
    if floor:
        home.git.run(*home.no_hooks(), "update-ref", _keep_ref(task), floor)


def _unpack(catalog: TaskCatalog, task: TaskRecord) -> None:
    if not (pack := _dropped_folder(task) / "pack").exists():
        raise Refused(
            f"What was kept of task {task.name} is gone from {_dropped_folder(task)}. Put that folder back."
        )
    catalog.home.git.run("unpack-objects", "-q", input=pack.read_bytes())


def _erase(catalog: TaskCatalog, task: TaskRecord) -> str:
    if task.phase == "dropped":
        catalog.save(replace(task, phase="abandoned"))  # so that half of it is never restored
    for folder in (_dropped_folder(task), _entry_aside(catalog, task), catalog.store_of(task.id).folder):
        shutil.rmtree(folder, ignore_errors=True)
    _delete_keep_ref(catalog, task)
    catalog.forget(task)
    return f"Pruned the dropped task {task.name} (`store.max_days`)." if task.phase == "dropped" else ""


def _cut_off(verb: str, task: TaskRecord, error: Exception) -> RecordingFailed:
    return RecordingFailed(
        f"The {verb} of task {task.name} was cut off. {cause_of(error)} "
        "The next oxide command then finishes it or rolls it back, and says which."
    )


def _delete_keep_ref(catalog: TaskCatalog, task: TaskRecord) -> None:
    catalog.home.git.run(*catalog.home.no_hooks(), "update-ref", "-d", _keep_ref(task))


def _keep_ref(task: TaskRecord) -> str:
    return f"refs/oxide/dropped/{task.id}"


def _dropped_folder(task: TaskRecord) -> Path:
    return task.root.parent / ".dropped" / task.id


def _files(task: TaskRecord) -> Path:
    return _dropped_folder(task) / "files"


def _entry_aside(catalog: TaskCatalog, task: TaskRecord) -> Path:
    return catalog.common / "oxide-dropped" / task.id
