"""`restore`: bringing back a dropped task, and rebuilding the parts of one that were removed by hand."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.errors import Refused
from oxide_tui.git.plumbing import refs
from oxide_tui.git.plumbing.checkouts import CHECKOUT_SECONDS
from oxide_tui.git.program.runner import GitRunner
from oxide_tui.git.tasks import dropping
from oxide_tui.git.tasks.catalog import TaskCatalog, valid_task_name
from oxide_tui.git.tasks.starting import share_keys
from oxide_tui.git.types.records import RefChange
from oxide_tui.git.types.tasks import OpenedTask, TaskRecord


def restore(catalog: TaskCatalog, name: str, earlier: bool) -> OpenedTask:
    """Bring back a dropped task, or rebuild the missing parts of a live one.

    Of several that were dropped under this name, `earlier` picks the one that was dropped longest ago.
    """
    with catalog.locked(name):
        live = catalog.find(name)
        dropped = [task for task in catalog.tasks("dropped") if task.name == valid_task_name(name)]
        if live and not catalog.missing(live):
            advice = (
                "For the earlier one, drop this one and add --earlier." if dropped else "Nothing was changed."
            )
            raise Refused(f"Task {name} is there, and whole. {advice}")
        if dropped and not live:
            dropping.restore(catalog, dropped[0 if earlier else -1])
        task = catalog[name]
        opened = OpenedTask(task.name, task.root, task.branch)
        return replace(opened, notes=_mend(catalog, task)) if catalog.missing(task) else opened


def _mend(catalog: TaskCatalog, task: TaskRecord) -> tuple[str, ...]:
    home, entry, notes = catalog.home, catalog.entry(task), []
    if not home.commit_named(task.ref):
        tip = _last_known(catalog, task, entry)
        refs.update_refs(home, [RefChange(task.ref, None, tip)], f"restore of task {task.name}")
        notes.append(f"Made the branch {task.branch} again, at {tip[:7]}.")
    if not entry:
        entry = _new_entry(catalog, task)
    share_keys(home, entry)
    git = GitRunner(home.root, env={"GIT_DIR": str(entry)})
    if not git.succeeds("rev-parse", "-q", "--verify", "HEAD"):
        git.run(*home.no_hooks(), "symbolic-ref", "HEAD", task.ref)
    if not task.root.is_dir():
        # Filled under another name, since half a checkout would pass for work that deletes files.
        task.root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=task.root.parent, prefix=".") as folder:
            (files := Path(folder, "files")).mkdir()
            git = GitRunner(files, env={"GIT_DIR": str(entry), "GIT_WORK_TREE": str(files)})
            git.run(*home.no_hooks(), "checkout-index", "--all", "-u", timeout=CHECKOUT_SECONDS)
            files.replace(task.root)
        notes.append("Its folder is rebuilt from git. What was neither committed nor staged is not in it.")
    catalog.link(task, entry)
    return tuple(notes)


def _new_entry(catalog: TaskCatalog, task: TaskRecord) -> Path:
    """Make a new entry in .git/worktrees.

    git makes one only with a new folder, so it gets a temporary one.
    """
    home = catalog.home
    task.root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=task.root.parent, prefix=".") as folder:
        place = Path(folder, task.root.name)
        home.git.run(*home.no_hooks(), "worktree", "add", "-q", "--no-checkout", str(place), task.branch)
        git = GitRunner(place)
        git.run(*home.no_hooks(), "read-tree", "HEAD")
        entry = Path(git.text("rev-parse", "--absolute-git-dir"))
        (entry / "gitdir").write_bytes(os.fsencode(f"{task.root}/.git\n"))
    return entry


def _last_known(catalog: TaskCatalog, task: TaskRecord, entry: Path | None) -> str:
    """Find the task's last known commit, from its HEAD's reflog or else from its journal."""
    home, seen = catalog.home, []
    with suppress(OSError, IndexError):
        lines = (entry / "logs/HEAD").read_bytes().splitlines() if entry else []
        seen = [line.split()[1].decode() for line in reversed(lines)]
    for op in home.repository.storage_of(task.root).journal.stack(task.ref):
        seen += [change.head.after.commit or "" for change in reversed(op.git_changes) if change.head]
    found = next(filter(None, map(home.commit_named, (*seen, task.basis.commit))), None)
    if not found:
        raise Refused(
            f"git no longer has any commit of task {task.name}. `oxide task drop {task.name}` puts it away."
        )
    return found
