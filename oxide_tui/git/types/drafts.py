"""Changes that are worked out and not yet made: a commit's contents, and a step through history."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from oxide_tui.git.types.records import Entry, GitChange, Head, Operation, Role, State, Write

Entries = dict[str, Entry | None]


class PlannedCommit(Struct, frozen=True):
    role: Role
    files: Mapping[str, Entry | None] | None  # in place of those of `Step.onto`; None for HEAD's own tree
    turns: tuple[str, ...] = ()
    message: str = ""  # empty: the plan's, as the user leaves it
    author: tuple[str, str, str] | None = None  # name, address and date, where it copies a commit


class Step(Struct, frozen=True):
    """All that taking a plan does. It holds only while HEAD is at `start` and the journal's top is `top`."""

    start: Head
    top: int
    change: GitChange  # less the commits that are yet to be made
    operation: Operation  # its own record, with the writes to make
    records: tuple[Operation, ...]  # of the operations that it changes
    removes: tuple[str, ...] = ()  # commits, oldest first, that no remote may have
    onto: str | None = None
    commits: tuple[PlannedCommit, ...] = ()  # a squash's last takes over the writes that `removes` held
    root: str = ""  # of the worktree that takes it, where that may not be the one that is asked to
    distrusted: tuple[str, ...] = ()  # hooks' files that it brings, and that await the user's consent


class Pending(Struct, frozen=True):
    """A write that no commit holds."""

    operation: str
    at: int
    write: Write


class Candidate(Struct, frozen=True):
    before: State | None  # the user's version
    after: State | None
    in_head: Entry | None
    in_index: Entry | None


class Proposal(Struct):
    turn: str | None
    only: Sequence[str] | None
    head: Head
    seen: object  # what it was worked out from; see `prepare.versions`
    turns: list[Operation] = field(default_factory=list)
    writes: list[Pending] = field(default_factory=list)  # settled by this commit, kept-out ones too
    files: dict[str, Candidate] = field(default_factory=dict)  # the AI's
    in_head: Entries = field(default_factory=dict)
    in_index: Entries = field(default_factory=dict)
    dirty: Entries = field(default_factory=dict)
    ai: Entries = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)

    def under_ai(self, path: str) -> Entry | None:
        return self.dirty.get(path, self.in_head[path])
