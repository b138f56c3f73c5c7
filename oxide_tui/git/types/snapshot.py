"""The worktree as a scan saw it. Field names are the stored format."""

import stat
from typing import Literal

from msgspec import Struct, field

from oxide_tui.git.types.records import FileState, GitEntry, parents

# The journal's notes. The baseline is in two parts, so that its files are stored only when they change.
BASELINE = "baseline"
BASELINE_FILES = "baseline files"
INNER_WORKTREES = "inner worktrees"  # `own_records` and `made_worktrees` again, for a hook to read quickly
OWN_GIT_CHANGE = "our own git change"  # set while the baseline has not seen what one of our steps did to git


class ScannedFile(Struct, frozen=True, array_like=True):
    """A file, symlink or folder, with enough of its status to tell later that it has not changed."""

    mode: int
    blob: str = ""
    ignored: bool = False  # or large, or outside the worktree: never merged, shown or committed
    inode: int = 0
    size: int = 0
    modified: int = 0
    changed: int = 0
    copy_stamp: int = 0  # tells that our copy has not been touched; 0 while the file's times may deceive

    @classmethod
    def of(cls, state: FileState | None, ignored: bool = False) -> "ScannedFile | None":
        return cls(state.mode, state.blob, ignored) if state else None

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


def state_of(file: ScannedFile | None) -> FileState | None:
    return FileState(file.mode, file.blob) if file else None


class ScannedFiles(Struct, omit_defaults=True):
    """The files that git could not give back. Any other path that a scan covers is as HEAD has it."""

    entries: dict[str, ScannedFile | None] = field(default_factory=dict)  # None: absent
    unlisted: set[str] = field(default_factory=set)  # folders that may hold more than `entries` has
    git_folders: list[str] = field(default_factory=list)  # of nested repositories
    own_records: list[str] = field(default_factory=list)  # repositories and worktrees that are left to those
    made_worktrees: list[str] = field(default_factory=list)  # others, which a command made
    # The small files of submodules and nested clones, by git folder:
    nested: dict[str, dict[str, ScannedFile]] = field(default_factory=dict)
    # How the disk spells the tracked paths that a command names, where it ignores case:
    spellings: dict[str, str] = field(default_factory=dict)
    # Tracked files that look clean, though their bytes are not their blob's:
    crlf: set[str] = field(default_factory=set)  # the blob with CRLF for every line end
    filtered: set[str] = field(default_factory=set)  # too large to copy; their filter is trusted
    to_copy: set[str] = field(default_factory=set)  # any other
    submodules: list[str] = field(default_factory=list)
    flags: dict[str, Literal["skip", "assume"]] = field(default_factory=dict)  # of their index entries
    index_key: str = ""  # those five hold while the index and the attributes are as this says
    attributes: list[str] = field(default_factory=list)  # the blobs of the tracked `.gitattributes` files

    def covers(self, path: str) -> bool:
        """Whether the scan would have seen a file at `path`."""
        if path in self.entries:
            return True
        if path[0] == "/":
            return self.unlisted.isdisjoint(parents(path)) and any(
                folder in self.entries for folder in parents(path)
            )
        return self.unlisted.isdisjoint(("", *parents(path)))


class Snapshot(Struct, omit_defaults=True):
    head: str | None
    ref: str
    time: float
    sequence: int = 0  # of the last change in the log that it holds
    staged: dict[str, GitEntry | None] = field(default_factory=dict)  # where the index differs from `head`
    branches: dict[str, str] = field(default_factory=dict)  # with tags and remote-tracking branches
    stashes: dict[str, str] = field(default_factory=dict)
    fetched: float = 0.0
    has_git_state: bool = False  # tags, flags and what follows; an earlier release's snapshot lacks them
    git_files: dict[str, FileState] = field(default_factory=dict)  # config, hooks, an operation in progress
    has_reflogs: bool = False  # among those, since a command was about to shorten them
    git_folders: dict[str, str] = field(default_factory=dict)  # the id of each one's mirror, by its path
    own_git_folders: list[str] = field(default_factory=list)
    checkouts: dict[str, str] = field(default_factory=dict)  # of linked worktrees, by their git folders
    files_version: str = ""  # changes whenever `files` does
    files: ScannedFiles = field(default_factory=ScannedFiles)
