"""Starting a task: a linked worktree that begins as the user's checkout is now."""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.base.text import count as counted
from oxide_tui.base.text import some
from oxide_tui.config.folders import folder_for, make_private, tasks_folder
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.plumbing import index, status
from oxide_tui.git.plumbing.checkouts import CHECKOUT_SECONDS
from oxide_tui.git.plumbing.convert import to_entries
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree
from oxide_tui.git.plumbing.untracked import ignored
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.program.runner import GitRunner, in_background, nul_fields
from oxide_tui.git.storage.disk import LARGE_FILE, WorkingFiles
from oxide_tui.git.tasks import dropping
from oxide_tui.git.tasks.catalog import TaskCatalog, valid_task_name
from oxide_tui.git.tasks.task_base import store_base
from oxide_tui.git.types.operations import TaskBase
from oxide_tui.git.types.records import FileState, GitEntry, IndexChange, file_only, new_id, parents
from oxide_tui.git.types.tasks import OpenedTask, TaskRecord
from oxide_tui.git.worktree import Worktree

INCLUDE_FILE = ".worktreeinclude"


class _InheritedWork(Struct):
    files: dict[str, FileState | None] = field(default_factory=dict)
    staged: dict[str, GitEntry | None] = field(default_factory=dict)
    in_head: dict[str, GitEntry | None] = field(default_factory=dict)
    included: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)


def start(catalog: TaskCatalog, name: str, clean: bool) -> OpenedTask:
    home, name = catalog.home, valid_task_name(name)
    with catalog.locked(name):
        commit = home.head().commit
        if not commit:
            raise Refused("A task starts from a commit, and this branch has none. Make a first commit.")
        if reason := not clean and status.operation_in_progress(home):
            raise Refused(f"{reason} Or add --clean, to start from HEAD alone.")
        basis = TaskBase(new_id(10), commit)
        task = TaskRecord(
            name, str(_free_folder(catalog, name)), str(home.root), basis, "starting", time.time()
        )
        reading = in_background(lambda: _read(catalog, task, clean))  # while git checks out
        try:
            _require_free(catalog, task)
            catalog.save(task)
            add = (
                "worktree",
                "add",
                "-q",
                "--no-checkout",
                "--no-track",
                "-b",
                task.branch,
                task.folder,
                commit,
            )
            home.git.run(*home.no_hooks(), *add)
            share_keys(home, catalog.entry(task))
            check_out = "reset", "-q", "--hard", "--no-recurse-submodules"
            GitRunner(task.root).run(*home.no_hooks(), *check_out, timeout=CHECKOUT_SECONDS)
            found = reading.result()
            task = catalog.save(replace(task, basis=_copy_inherited_work(catalog, task, found), phase="live"))
        except (OSError, OxideError):
            reading.exception()
            with suppress(OSError, OxideError):  # else the next command does it
                if task in catalog.tasks("starting"):
                    dropping.erase_unstarted(catalog, task)
            shutil.rmtree(catalog.store_of(task.id).folder, ignore_errors=True)
            raise
    return OpenedTask(name, task.root, task.branch, tuple(_notes(home, found)))


def share_keys(home: Worktree, git_folder: Path | None) -> None:
    """Link git-crypt's keys into a task's git folder, which is where git-crypt looks for them.

    A link, unlike a copy, lets one `git-crypt lock` remove them everywhere.
    """
    keys = home.git_path("git-crypt")
    if git_folder and keys.is_dir() and not os.path.lexists(link := git_folder / keys.name):
        link.symlink_to(os.path.relpath(keys.resolve(), git_folder))


def adopt_setup(catalog: TaskCatalog, name: str) -> tuple[str, ...]:
    """Add what `tasks.setup` has changed to the task's basis, since it is not the task's own work."""
    with catalog.locked(name):
        task = catalog.usable(name)
        with catalog.opened(task.root) as worktree, worktree.looking():
            if worktree.journal.top() or worktree.head().commit != task.basis.commit:
                return ()
            paths = {file.path for file in status.changed_files(worktree)} | task.basis.files.keys()
            in_head = CommitTree(worktree, task.basis.commit).files(paths)
            files = _entries(worktree, paths - {*_too_large(worktree, paths)}, in_head)
            basis = replace(task.basis, files=files)
            store_base(catalog, worktree, basis)
        changed = sorted(p for p in files if p not in task.basis.files or files[p] != task.basis.files[p])
        catalog.save(replace(task, basis=basis))
    return (f"What `tasks.setup` changed will not be landed: {some(changed)}.",) if changed else ()


def free_name(catalog: TaskCatalog, wanted: str) -> str:
    taken = {task.name.casefold() for task in catalog.tasks("live", "starting", "dropped")}
    taken |= {ref.split("/")[3].casefold() for ref in _branches(catalog.home) if ref.count("/") > 2}
    return next(name for name in _numbered(wanted) if name.casefold() not in taken)


def _numbered(name: str) -> Iterable[str]:
    return (name if number == 1 else f"{name}-{number}" for number in count(1))


def _branches(home: Worktree) -> list[str]:
    return home.git.text("for-each-ref", "--format=%(refname)", "refs/heads/oxide").split()


def _require_free(catalog: TaskCatalog, task: TaskRecord) -> None:
    if taken := [each.name for each in catalog.tasks("live") if each.name.casefold() == task.name.casefold()]:
        raise Refused(
            f"There is a task {taken[0]} already. `oxide --task {taken[0]}` opens it, or choose another name."
        )
    for ref in _branches(catalog.home):
        if ref.casefold() == task.ref.casefold() or ref in parents(task.ref) or task.ref in parents(ref):
            advice = "Rename that branch" if ref in parents(task.ref) else "Choose another name"
            raise Refused(
                f"The task's branch would be {task.branch}, and {ref.removeprefix('refs/heads/')} "
                f"is in the way. {advice}."
            )


def _free_folder(catalog: TaskCatalog, name: str) -> Path:
    """Return a folder that no task has had, since turns and sessions are kept by the folder's path."""
    repository = catalog.home.location.repository
    shelf = tasks_folder() / f"{repository.name[:40]}-{folder_for('repositories', repository).name[:6]}"
    if shelf.is_relative_to(repository):
        raise Refused(
            f"Tasks are kept in {tasks_folder()}, which is inside this repository. "
            "Set XDG_DATA_HOME or OXIDE_HOME to a folder outside it."
        )
    used = {task.root for task in catalog.notes("", TaskRecord).values()} | catalog.home.location.worktrees()
    return next(
        folder
        for folder in (make_private(shelf) / each for each in _numbered(name))
        if not (folder in used or os.path.lexists(folder) or folder_for("worktrees", folder).exists())
    )


def _read(catalog: TaskCatalog, task: TaskRecord, clean: bool) -> _InheritedWork:
    home, found = catalog.home, _InheritedWork()
    if (home.root / INCLUDE_FILE).is_file():
        listing = "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}"
        named = [path for path in nul_fields(home.git.run(*listing).output) if not path.endswith("/")]
        found.included = sorted(ignored(home.git, named))
    if clean:
        return found
    changed = status.changed_files(home)
    found.too_large = _too_large(home, [file.path for file in changed if file.status == "untracked"])
    disk = WorkingFiles(home.root, catalog.store_of(task.id))
    found.files = disk.read_all({file.path for file in changed} - {*found.too_large})
    found.in_head = CommitTree(home, task.basis.commit).files(file.path for file in changed)
    found.staged = index.read(home, (file.path for file in changed if file.status != "untracked"))
    if unmerged := sorted(path for path, entry in found.staged.items() if entry and entry.stages):
        raise Refused(f"Resolve the conflict in {some(unmerged)} first, or add --clean to start from HEAD.")
    return found


def _too_large(worktree: Worktree, paths: Collection[str]) -> list[str]:
    large = [path for path in paths if (found := worktree.disk.status(path)) and found.st_size > LARGE_FILE]
    return sorted(path for path, entry in index.read(worktree, large).items() if not entry)


def _copy_inherited_work(catalog: TaskCatalog, task: TaskRecord, found: _InheritedWork) -> TaskBase:
    """Copy the user's uncommitted work into a new task, and return its basis.

    Nobody has been told of the folder yet, so the files are simply written.
    """
    home, store = catalog.home, catalog.store_of(task.id)
    disk = WorkingFiles(task.root, store)
    put_files(disk, found.files)
    for path in found.included:
        if (task.root / path).parent.resolve() == (task.root / path).parent and not disk.status(path):
            (task.root / path).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                shutil.copy2(home.root / path, task.root / path, follow_symlinks=False)
    if not found.files:
        return task.basis
    location = RepositoryLocation(
        task.root, task.root, catalog.entry(task), catalog.common, home.location.hash_name
    )
    with home.beside(location) as worktree, worktree.looking():
        if staged_here := {p: entry for p, entry in found.staged.items() if entry != found.in_head[p]}:
            now = index.read(worktree, staged_here)
            changes = [IndexChange(p, now[p], entry) for p, entry in staged_here.items() if entry != now[p]]
            if changes:
                make_private(worktree.folder)
                index.NewIndex(worktree, changes).install()
        staged = {path: entry.oid for path, entry in found.staged.items() if entry}
        basis = replace(
            task.basis, files=_entries(worktree, found.files.keys(), found.in_head), staged=staged
        )
        store_base(catalog, worktree, basis)
    return basis


def put_files(disk: WorkingFiles, files: Mapping[str, FileState | None]) -> None:
    gone = [path for path, state in files.items() if not file_only(state)]
    for path in sorted({each for name in gone for each in (name, *parents(name))}, reverse=True):
        if (now := disk.status(path)) and (path in files or FileState(now.st_mode).is_folder):
            disk.write(path, None)
    for path, state in files.items():
        if file_only(state):
            disk.write(path, state)


def _entries(
    worktree: Worktree, paths: Iterable[str], in_head: Mapping[str, GitEntry | None]
) -> dict[str, GitEntry | None]:
    states = worktree.disk.read_all(paths)
    entries = zip(states, to_entries(worktree, list(states.items()), in_head), strict=True)
    return {
        path: entry
        for path, entry in entries
        if entry != (was := in_head[path]) and not (was and was.mode == SUBMODULE and not entry)
    }


def _notes(home: Worktree, found: _InheritedWork) -> Iterable[str]:
    if found.files:
        yield f"It has your uncommitted work in {counted(len(found.files), 'file')}, which stays yours."
    if found.included:
        yield f"Copied for {INCLUDE_FILE}: {some(found.included)}."
    if found.too_large:
        yield f"Not copied, being untracked and over 10 MB: {some(found.too_large)}."
    if (home.root / ".gitmodules").exists():
        yield "Its submodules are empty until you run `git submodule update --init` there."
