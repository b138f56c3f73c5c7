"""The journal's operations: turns, undos and the other steps, each with the changes that it made."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.git.types.records import (
    BY_HAND,
    CANCELLED,
    FileWrite,
    GitChange,
    GitEntry,
    Kind,
    NewCommit,
    coalesce,
    outermost_ignored,
)


class OperationPlacement(Struct, frozen=True, omit_defaults=True):
    """Where an operation's commits are, or once were."""

    branch: str
    position: int
    git_changes: tuple[GitChange, ...]

    @property
    def commits(self) -> list[NewCommit]:
        return [made for change in self.git_changes if not change.uncertain for made in change.commits]


class TaskBase(Struct, frozen=True, omit_defaults=True):
    """What a task started from or was last synced with, and so is not its own work."""

    task: str
    commit: str
    files: dict[str, GitEntry | None] = field(default_factory=dict)  # uncommitted; the task's store has them
    staged: dict[str, str] = field(default_factory=dict)  # the blobs that the index had for those
    # The files that a sync put markers in, each with how many rows of `=` are its own:
    conflicts: dict[str, int] = field(default_factory=dict)


class Operation(Struct, frozen=True, omit_defaults=True):
    id: str
    kind: Kind
    # Retired: the user was told that undo cannot reach it. It is passed over, unless its work comes back.
    state: Literal["running", "done", "undone", "dropped", "retired"]
    position: int  # on the stack
    time: float
    branch: str  # a `HeadState.ref`
    head: str | None = None  # when it began
    workspace: str = ""
    session: str = ""
    prompt: str = ""
    model: str = ""
    writes: tuple[FileWrite, ...] = ()
    git_changes: tuple[GitChange, ...] = ()
    targets: tuple[str, ...] = ()  # the operations that it undid, redid, reverted or squashed
    staged: dict[str, GitEntry] | None = None  # the index's entry for each written path when the turn ended
    notes: tuple[str, ...] = ()
    hindrance: str = ""  # why its edits must not be committed automatically
    pruned: bool = False
    agent: str = ""  # an attached or hosted one
    earlier: tuple[OperationPlacement, ...] = ()  # before a rebase, a cherry-pick or an amend
    basis: TaskBase | None = None  # of the task, once this has landed or synced it
    log_start: int | None = None  # the last sequence of the log when the turn began
    hand_commit: str = ""  # the user's own commit that holds its BY_HAND writes, once that is known
    left_uncertain: bool = False  # an undo that did not take back its turns' uncertain changes
    prompt_key: str = ""  # shared by one prompt's turns in several worktrees, or by one undo's records there
    elsewhere: tuple[
        str, ...
    ] = ()  # the other roots: of such an undo, or of the turn where the agent started
    reply: str = ""  # the start of the agent's closing reply
    earlier_prompt: str = ""  # the one before it in its session, if that changed nothing
    rewritten: tuple[
        str, ...
    ] = ()  # of a tidy or a squash: the files of the commits that it made, or else removed

    @property
    def is_only_elsewhere(self) -> bool:
        """Whether it changed nothing here, and only stands for its prompt's turns in other worktrees."""
        return bool(self.elsewhere) and not (self.git_changes or self.files)

    @property
    def files(self) -> tuple[str, ...]:
        changed = {
            write.moved_to or write.path for write in coalesce(self.writes) if write.is_file or write.moved_to
        }
        return tuple(sorted(changed | {write.path for write in outermost_ignored(self.writes)}))

    @property
    def stands(self) -> bool:
        """Whether it has ended and is not undone."""
        return self.state in ("done", "retired")

    @property
    def is_undone(self) -> bool:
        return self.state in ("undone", "dropped")

    @property
    def place(self) -> OperationPlacement:
        return OperationPlacement(self.branch, self.position, self.git_changes)

    @property
    def commits(self) -> list[NewCommit]:
        return self.place.commits

    @property
    def commit(self) -> str | None:
        """The newest commit that holds its work."""
        if self.kind == "squash" or (self.kind in ("sync", "tidy") and self.commits):
            return self.commits[-1].commit
        if self.is_cancelled:
            return None
        holders = [w.committed_in for w in self.writes if w.committed_in not in ("", BY_HAND, CANCELLED)]
        own = [made.commit for made in self.commits if made.commit in holders]
        return next(reversed(own or holders or [made.commit for made in self.commits]), None)

    @property
    def is_cancelled(self) -> bool:
        """Whether a tidy has left all its work out, because later work took it back."""
        return {write.committed_in for write in self.writes if write.is_certain_work} == {CANCELLED}

    @property
    def is_pending(self) -> bool:
        """Whether it has edits that no commit holds."""
        if self.kind not in ("turn", "revert", "land") or self.is_undone or self.pruned:
            return False
        return any(write.is_certain_work and not write.committed_in for write in self.writes)

    def blobs(self) -> Iterator[str]:
        """Yield every blob that the operation needs from the store."""
        for write in self.writes:
            yield from write.blobs()
        for git_change in (each for place in (*self.earlier, self.place) for each in place.git_changes):
            yield from git_change.blobs()

    def changing(self, numbers: Iterable[int], **changes: Any) -> "Operation":
        """Return a copy in which the writes with these numbers have these fields changed."""
        writes = list(self.writes)
        for at in numbers:
            writes[at] = replace(writes[at], **changes)
        return replace(self, writes=tuple(writes))


class AtomicChange(Struct, frozen=True, omit_defaults=True):
    """A change of files, index, HEAD and journal that happens whole or not at all."""

    title: str
    records: tuple[Operation, ...]  # saved once the rest is done
    writes: tuple[FileWrite, ...] = ()
    git: GitChange = field(default_factory=GitChange)
