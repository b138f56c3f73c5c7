"""Plans that are worked out and not yet applied: a commit's contents, and a step such as an undo."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct, field

from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, FileWrite, GitChange, GitEntry, HeadState, Role

Entries = dict[str, GitEntry | None]


class PlannedCommit(Struct, frozen=True):
    role: Role
    files: Mapping[str, GitEntry | None]  # in place of those of `PlannedStep.onto`
    turns: tuple[str, ...] = ()
    message: str = ""  # empty: the plan's, as the user leaves it
    author: tuple[str, str, str] | None = None  # name, address and date, where it copies a commit
    other_names: tuple[tuple[str, str], ...] = ()  # as in `NewCommit`
    is_copy: bool = False  # its message has been through the hooks, which could add to it a second time


class WriteReassignment(Struct, frozen=True):
    """Some writes of an operation that a step gives to another commit, or leaves uncommitted."""

    operation: str
    writes: tuple[int, ...]
    before: str
    after: (
        int | str
    )  # the place of one of the step's commits, or else any other value of `FileWrite.committed_in`
    left_out: bool


class StepOptions(Struct, frozen=True):
    """What the user has said about changes that are uncertain, or that conflict."""

    restore_uncertain: bool = False
    force: bool = False  # in a conflict, take the turn's side
    skip: tuple[str, ...] = ()  # files and folders to leave as they are


class PlannedStep(Struct, frozen=True):
    """Everything that applying a plan does.

    It holds only while HEAD is at `start` and the journal's top is `top`.
    """

    start: HeadState
    top: int
    change: GitChange  # less the commits that are yet to be made
    operation: Operation  # its own record, with the writes to make
    records: tuple[Operation, ...]  # of the operations that it changes
    removes: tuple[str, ...] = ()  # commits, oldest first, that no remote may have
    onto: str | None = None
    commits: tuple[PlannedCommit, ...] = ()
    reassigned: tuple[WriteReassignment, ...] = ()
    # Where that hook runs: on the working files, which it may format, or on a copy of the last tree.
    pre_commit: Literal["", "in place", "on a copy"] = ""
    # The turn that its commits become part of, so that they undo together. It then has no record of its own.
    joins: str = ""
    root: str = ""  # of the worktree that takes it, where that may not be the one that is asked to
    distrusted: tuple[str, ...] = ()  # hooks' files that it brings, and that await the user's consent
    options: StepOptions = StepOptions()
    finishes: Operation | None = None  # an undo of which this is the rest, so that one redo reverses both


class PendingWrite(Struct, frozen=True):
    """A write that is not committed yet."""

    operation: str
    at: int
    write: FileWrite


class CandidateFile(Struct, frozen=True):
    before: FileState | None  # the user's version
    after: FileState | None
    in_head: GitEntry | None
    in_index: GitEntry | None


class CommitProposal(Struct):
    turn: str
    only: Sequence[str] | None
    head: HeadState
    seen: object  # what it was worked out from; see `prepare.repository_stamp`
    turns: list[Operation] = field(default_factory=list)
    writes: list[PendingWrite] = field(default_factory=list)  # settled by this commit, kept-out ones too
    files: dict[str, CandidateFile] = field(default_factory=dict)  # the AI's
    in_head: Entries = field(default_factory=dict)
    in_index: Entries = field(default_factory=dict)
    dirty: Entries = field(default_factory=dict)
    ai: Entries = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)
    earlier: list[Operation] = field(default_factory=list)  # other turns whose leftovers the AI commit holds
    other_names: set[tuple[str, str]] = field(default_factory=set)  # as in `NewCommit`

    @property
    def credited(self) -> list[Operation]:
        return [*self.earlier, *self.turns]

    @property
    def commits(self) -> tuple[PlannedCommit, ...]:
        """The dirty commit, if there is one, and the AI's. They have no messages yet."""
        ids = tuple(op.id for op in self.credited)
        ai = PlannedCommit("ai", self.dirty | self.ai, ids, other_names=tuple(sorted(self.other_names)))
        return (PlannedCommit("dirty", self.dirty, ids), ai) if self.dirty else (ai,)

    def under_ai(self, path: str) -> GitEntry | None:
        return self.dirty.get(path, self.in_head[path])
