"""A repository's tasks: their names, their records, and where their parts are."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oxide_tui.base.text import did_you_mean, one_line, sentences
from oxide_tui.config.folders import make_private
from oxide_tui.errors import Refused, UsageError
from oxide_tui.git.opening import open_folder
from oxide_tui.git.storage.database import SqliteDatabase
from oxide_tui.git.storage.store import BlobStore
from oxide_tui.git.types.tasks import TaskRecord
from oxide_tui.git.worktree import Worktree
from oxide_tui.system import locks

LONGEST_NAME = 50


def valid_task_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    plain = "".join("a" if unicodedata.category(sign)[0] in "LMN" else sign for sign in name[:200])
    if len(name) > LONGEST_NAME or not re.fullmatch(r"a[a_-]*(\.[a_-]+)*", plain) or name.endswith(".lock"):
        raise UsageError(
            f"`{one_line(name, 60)}` cannot name a task. Use up to {LONGEST_NAME} letters, digits, `-`, `_` "
            "and `.`, starting with a letter or digit, as in `fix-login`."
        )
    return name


class TaskCatalog(SqliteDatabase):
    title = "list of tasks"
    schema = ""

    def __init__(self, home: Worktree) -> None:
        if home.location.common_folder is None:
            raise Refused("Tasks need a git repository. Run `git init`, and make a first commit.")
        self.home = home
        self.common = home.location.common_folder
        self.folder = home.repository.folder / "tasks"
        super().__init__(self.folder / "tasks.sqlite")

    def tasks(self, *phases: str) -> list[TaskRecord]:
        """Return the tasks in these phases, oldest first."""
        return sorted(
            (task for task in self.notes("", TaskRecord).values() if task.phase in phases),
            key=lambda t: t.time,
        )

    def find(self, name: str, phase: str = "live") -> TaskRecord | None:
        name = valid_task_name(name)
        return next((task for task in reversed(self.tasks(phase)) if task.name == name), None)

    def __getitem__(self, name: str) -> TaskRecord:
        if task := self.find(name):
            return task
        if self.find(name, "dropped"):
            raise Refused(f"Task {name} was dropped. `oxide task restore {name}` brings it back.")
        hint = did_you_mean(name, [task.name for task in self.tasks("live")])
        raise Refused(sentences(f"There is no task {name}.", hint, "`oxide task list` shows them."))

    def usable(self, name: str) -> TaskRecord:
        task = self[name]
        if part := self.missing(task):
            raise Refused(
                f"Task {name} has lost its {part}. `oxide task restore {name}` rebuilds it from what is "
                f"left, and `oxide task drop {name}` puts it away."
            )
        return task

    def save(self, task: TaskRecord) -> TaskRecord:
        with self._writing({task.id: task}):
            return task

    def forget(self, task: TaskRecord) -> None:
        with self._writing({task.id: None}):
            pass

    def store_of(self, task: str) -> BlobStore:
        """Return the store of a task's basis files. They are kept for as long as the task is, however old."""
        return BlobStore(self.folder / task)

    def try_lock(self, name: str, patience: float = 0) -> locks.FileLock | None:
        return locks.acquire(make_private(self.folder / "locks") / name.casefold(), patience)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        if not (lock := self.try_lock(valid_task_name(name), self.home.settings.git.timeout)):
            raise Refused(f"Another oxide is still busy with task {name}. Try again when it is done.")
        try:
            yield
        finally:
            lock.release()

    def entry(self, task: TaskRecord) -> Path | None:
        """Return the task's folder under .git/worktrees, which holds its HEAD and index."""
        for pointer in self.common.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                named = pointer.parent / os.fsdecode(pointer.read_bytes().rstrip(b"\n"))
                if Path(os.path.realpath(named)).parent == task.root:
                    return pointer.parent
        return None

    def link(self, task: TaskRecord, entry: Path) -> None:
        """Point the folder at its entry, as `git worktree repair` does after the repository has moved."""
        pointer, wanted = task.root / ".git", b"gitdir: %s\n" % os.fsencode(entry)
        said = pointer.read_bytes().removeprefix(b"gitdir: ").rstrip(b"\n") if pointer.exists() else b""
        if Path(os.path.realpath(task.root / os.fsdecode(said))) != entry:
            pointer.write_bytes(wanted)

    def missing(self, task: TaskRecord) -> str:
        """Return the name of the task's part that was removed by hand, or "" if it is whole."""
        if not task.root.is_dir():
            return "folder"
        if not (entry := self.entry(task)):
            return "entry in .git/worktrees"
        self.link(task, entry)
        has_head = self.home.git.succeeds("rev-parse", "-q", "--verify", f"worktrees/{entry.name}/HEAD")
        return "" if has_head else "branch"

    def workspace(self, task: TaskRecord) -> Path:
        """Return the folder of the task that matches the one that the user is in."""
        folder = task.root / self.home.location.prefix
        return folder if folder.is_dir() and folder.resolve() == folder else task.root

    @contextmanager
    def opened(self, folder: Path) -> Iterator[Worktree]:
        with self.home.beside(open_folder(folder)) as worktree:
            yield worktree

    @contextmanager
    def checkout_for(self, task: TaskRecord) -> Iterator[Worktree]:
        """Yield the worktree to compare the task with: this one, or from inside the task the one it came
        from.
        """
        if self.home.root != task.root:
            yield self.home
            return
        root = Path(task.home) if Path(task.home) in self.home.location.worktrees() else None
        with (
            self.opened(root if root and root.is_dir() else self.home.location.repository) as checkout,
            checkout.looking(),
        ):
            yield checkout
