"""A task, as it is stored and as it is listed."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from oxide_tui.git.types.operations import TaskBase

# abandoned: a start that was cut off. It is kept like a dropped task, but is not offered for restoring.
Phase = Literal["starting", "live", "dropping", "dropped", "restoring", "abandoned"]
# empty: nothing to land, as when all has landed. missing: its folder or branch was removed by hand.
TaskState = Literal["working", "ready", "conflict", "empty", "missing", "dropped"]


class TaskRecord(Struct, frozen=True, omit_defaults=True):
    name: str
    folder: str
    home: str  # the worktree that it was started from
    basis: TaskBase
    phase: Phase
    time: float  # when it was started, or dropped
    entry: str = ""  # of a dropped task: its folder's name under .git/worktrees
    tip: str = ""  # of a dropped task: where its branch was

    @property
    def id(self) -> str:
        return self.basis.task

    @property
    def root(self) -> Path:
        return Path(self.folder)

    @property
    def branch(self) -> str:
        return f"oxide/{self.name}"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


class TaskInfo(Struct, frozen=True, omit_defaults=True):
    name: str
    path: Path
    branch: str
    state: TaskState
    files: tuple[str, ...] = ()  # that a landing would change
    conflicts: tuple[str, ...] = ()  # with this checkout, or left by a sync
    overlaps: dict[str, tuple[str, ...]] = field(default_factory=dict)  # other tasks, with the shared files
    clashes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those of them that would conflict
    notes: tuple[str, ...] = ()


class OpenedTask(Struct, frozen=True, omit_defaults=True):
    """A task that can be worked in."""

    name: str
    path: Path
    branch: str
    notes: tuple[str, ...] = ()
