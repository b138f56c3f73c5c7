"""The worktree as it was before a command. Field names are the stored format."""

from msgspec import Struct, field

from oxide_tui.git.types.records import Entry, State, parents

# Inode, size and time of last change: the same after a rename.
Identity = tuple[int, int, int]


def snapshot_note(turn: str) -> str:
    """The journal's note that holds the snapshot while a command of this turn runs."""
    return f"snapshot of {turn}"


class Snapshot(Struct, omit_defaults=True):
    """A path that is in neither `states` nor `uncopied` is as the commit `head` has it."""

    head: str | None
    time: float
    top: int = 0  # of the journal
    states: dict[str, State | None] = field(default_factory=dict)
    uncopied: dict[str, Identity] = field(default_factory=dict)
    uncopied_folders: set[str] = field(default_factory=set)
    staged: dict[str, Entry | None] = field(default_factory=dict)  # where the index differs from `head`
    crlf: set[str] = field(default_factory=set)
    filtered: set[str] = field(default_factory=set)
    git_folders: list[str] = field(default_factory=list)
    over_limit: bool = False
    past_limit: set[str] = field(default_factory=set)  # the files that are uncopied for that reason
    partly_seen: set[str] = field(default_factory=set)  # ignored folders with more than was looked at
    # What is kept of the uncopied ones all the same; see `keeping`:
    copies: str = ""  # the blob that lists the small ones
    lease: str = ""
    held: dict[str, State] = field(default_factory=dict)
    touched: set[str] = field(default_factory=set)  # perhaps changed since the earlier snapshot
    # For a command that may write `.git`:
    ref: str = ""
    branches: dict[str, str] | None = None  # remote-tracking ones too
    stashes: dict[str, str] = field(default_factory=dict)
    fetched: float = 0.0
    pinned: set[int] = field(default_factory=set)  # inodes that no new file can get; see `uncopied.pin`

    def recognise(self, seen: Identity) -> Identity:
        """What is the same for a file and for that file moved. A pinned one may also have been changed."""
        return (seen[0], 0, 0) if seen[0] in self.pinned else seen

    def passes_over(self, path: str) -> bool:
        return path in self.uncopied or not self.uncopied_folders.isdisjoint(parents(path))

    def blobs(self) -> set[str]:
        files = {state.blob for state in self.states.values() if state and state.blob}
        return files | {entry.copy for entry in self.staged.values() if entry and entry.copy}
