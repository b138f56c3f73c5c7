"""What the journal holds. Field names are the stored format; paths are from the worktree's root."""

import math
import os
import stat
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

Kind = Literal["turn", "revert", "squash", "tidy", "land", "sync", "restore", "undo", "redo"]
# agent: made by a command of the turn, and so it may hold the user's lines too.
# shared: turns together with the user's work, under the user's name. user: the user's own, made again.
Role = Literal["ai", "dirty", "revert", "agent", "shared", "user"]
# The paths of the rows that give a change of HEAD, refs or the index its place in the log. The second is for
# commits, refs and settings that no running command names.
GIT_STATE, UNNAMED_GIT_STATE = ".git", ".git/unnamed"
BY_HAND = "by hand"
CANCELLED = "cancelled"  # in place of a commit: a tidy found that later work had taken it all back
EFFECT_IN_PROGRESS = "effect under way"  # the journal's note that holds an `AtomicChange` while it is applied
DETACHED = "HEAD"
_ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"


def new_id(length: int = 6) -> str:
    """Return a random id. It is never all hexadecimal, so that it cannot be taken for a commit."""
    while True:
        name = "".join(_ID_LETTERS[byte % 32] for byte in os.urandom(length))
        if max(name) > "f":
            return name


class FileState(Struct, frozen=True, omit_defaults=True):
    """A file, symlink or folder on disk. Where there is none, None stands in its place."""

    mode: int  # st_mode
    blob: str = ""  # in our store

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


FOLDER = FileState(stat.S_IFDIR | 0o755)


def file_only(state: FileState | None) -> FileState | None:
    return None if state is None or state.is_folder else state


def differs(old: FileState | None, new: FileState | None) -> bool:
    """Return whether two states differ. Two folders count as equal, whatever their modes."""
    return old != new and not (old and new and old.is_folder and new.is_folder)


class FileWrite(Struct, frozen=True, omit_defaults=True):
    """One change of one path. A path outside the worktree is absolute, and its changes are `ignored`."""

    path: str
    before: FileState | None = None
    after: FileState | None = None
    time: float = 0.0  # when it was saved; only `sequence` gives the order
    moved_to: str = ""  # when set, this is a rename of ignored or large data
    committed_in: str = field(default="", name="held_by")  # a commit, BY_HAND or CANCELLED
    left_out: bool = False  # that commit settled it, but does not hold the file
    uncertain: bool = False  # the evidence does not say whether the turn made it or the user did
    # What a command did to an ignored or large file. It is never merged, shown or committed.
    ignored: bool = False
    new: bool = False  # an ignored file with no earlier copy, being new or too large; undo leaves it
    moved: bool = False  # git brought this content, as by a pull or a stash pop, so it keeps its author
    inferred: bool = False  # its label comes from evidence, and so may change with more
    only_in_git: bool = False  # the user's checkout or pull: its blobs are git's own, and were not copied
    sequence: int = 0  # its place in the worktree's log; 0 until it is there

    @property
    def is_file(self) -> bool:
        """Whether it is work on a file, such as a diff shows and a commit holds."""
        return not self.ignored and bool(file_only(self.before) or file_only(self.after))

    @property
    def is_folder_mode(self) -> bool:
        """Whether it changes only a folder's permissions."""
        return bool(self.before and self.after and self.before.is_folder and self.after.is_folder)

    @property
    def is_certain_work(self) -> bool:
        return self.is_file and not (self.uncertain or self.moved)

    @property
    def is_taken_back(self) -> bool:
        """Whether a plain undo reverses it. Bringing back a removed file destroys nobody's work."""
        return not self.uncertain or bool(self.before and not self.after and not self.moved)

    @property
    def is_lost(self) -> bool:
        """Whether it removed or overwrote a file of which no copy was kept.

        A file that only grew lost nothing.
        """
        if not (self.new and self.before and not self.before.is_folder):
            return False
        # Such a file's name is its inode, size and time.
        was, now = (state.blob.split(".") if state else [] for state in (self.before, self.after))
        return not (len(was) == len(now) == 3 and was[0] == now[0] and int(was[1]) < int(now[1]))

    def blobs(self) -> list[str]:
        """Return the blobs that undo requires. An ignored file needs none: with no copy it is left alone."""
        return [] if self.ignored else self.copies()

    def copies(self) -> list[str]:
        return [state.blob for state in (self.before, self.after) if state and state.blob]


# Stands where a change has been given to someone else, so that an operation's others keep their numbers.
RELABELLED = FileWrite("")


class GitEntry(Struct, frozen=True, omit_defaults=True):
    """A path in a tree or in the index."""

    mode: str
    oid: str
    flag: Literal["", "intent", "skip", "assume", "unmerged"] = ""
    copy: str = ""  # the same bytes in our store
    stages: tuple[str, ...] = ()  # of an unmerged path, each as "mode oid stage"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GitEntry) and self._in_git() == other._in_git()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._in_git())

    def _in_git(self) -> tuple[object, ...]:
        """Return what git knows of it, which is the same whether or not we have a copy."""
        return self.mode, self.oid, self.flag, self.stages


class IndexChange(Struct, frozen=True, omit_defaults=True):
    path: str
    before: GitEntry | None = None
    after: GitEntry | None = None


class HeadState(Struct, frozen=True, omit_defaults=True):
    ref: str  # a branch's full name, DETACHED, or empty where there is no repository
    commit: str | None = None

    @property
    def branch(self) -> str:
        return "" if self.ref == DETACHED else self.ref.removeprefix("refs/heads/")


class HeadMove(Struct, frozen=True, omit_defaults=True):
    """A move of HEAD. Between two refs only HEAD itself changes; on one ref, that ref moves."""

    before: HeadState
    after: HeadState


class RefChange(Struct, frozen=True, omit_defaults=True):
    name: str
    before: str | None = None
    after: str | None = None


class NewCommit(Struct, frozen=True, omit_defaults=True):
    commit: str
    role: Role
    turns: tuple[str, ...] = ()
    # Of a rewritten commit: the names that a file had when its new lines were written, each after its own.
    other_names: tuple[tuple[str, str], ...] = ()


class CommitReassignment(Struct, frozen=True, omit_defaults=True):
    """A record that some writes of an operation moved to another commit. An empty id means uncommitted."""

    operation: str
    writes: tuple[int, ...]
    before: str
    after: str


class ConfigChange(Struct, frozen=True, omit_defaults=True):
    """The values of one key in the repository's config."""

    key: str
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class GitFolderChange(Struct, frozen=True, omit_defaults=True):
    """A whole git folder was removed, made or replaced. Each side is the id of its mirror, or empty."""

    path: str
    before: str = ""
    after: str = ""
    is_own: bool = False  # it is, or lies in, a git folder that this worktree cannot do without
    tips: tuple[str, ...] = ()  # of the new one's branches, by which later work in it is noticed
    since: float = 0.0  # when the command began; objects that went after that belong to the old one
    # For a linked worktree:
    branch: str = ""
    checkout: str = ""  # its working folder, if that came or went too and its files are not in the log


class GitChange(Struct, frozen=True, omit_defaults=True):
    """One change of git's state. Its `folders` are exchanged first, and the rest applies to the result."""

    head: HeadMove | None = None
    index: tuple[IndexChange, ...] = ()
    commits: tuple[NewCommit, ...] = ()
    handovers: tuple[CommitReassignment, ...] = ()
    branches: tuple[RefChange, ...] = ()  # with tags; besides what `head` does
    pack: str = ""  # in our store: the commits that this left behind. Only older records have one.
    # Where a command made the change:
    time: float = 0.0
    sequence: int = 0  # of the last change of a file that the same checkpoint found
    brought: tuple[str, ...] = ()  # commits that it put on a branch, and neither made nor fetched
    dropped: dict[str, str] = field(default_factory=dict)  # stash entries, each with its message
    uncertain: bool = False  # as for a write
    restashed: dict[str, str] = field(default_factory=dict)  # by an undo
    stash_order: tuple[str, ...] = ()  # the list that `dropped` or `restashed` are from, oldest first
    files: tuple[FileWrite, ...] = ()  # by their names in the git folder: hooks, or an operation in progress
    config: tuple[ConfigChange, ...] = ()
    folders: tuple[GitFolderChange, ...] = ()
    stashed: tuple[str, ...] = ()  # the stash entries that it made
    # The small files of submodules and nested clones, by git folder:
    nested: dict[str, tuple[FileWrite, ...]] = field(default_factory=dict)
    was_mended: bool = False  # it left the repository unusable, which was mended at once

    @property
    def replaces_repository(self) -> bool:
        return any(each.is_own for each in self.folders)

    @property
    def is_taken_back(self) -> bool:
        """Whether a plain undo reverses it. Bringing back what was removed destroys nobody's work."""
        parts: tuple[GitFolderChange | RefChange | ConfigChange, ...] = (
            *self.folders,
            *self.branches,
            *self.config,
        )
        only_removes = not any(each.after for each in parts)
        removes = self.folders or self.branches or self.dropped
        is_alone = not (self.head or self.index or self.files or self.nested)
        return not self.uncertain or bool(removes and only_removes and is_alone)

    def mirrors(self) -> list[str]:
        return [id for each in self.folders for id in (each.before, each.after) if id]

    @property
    def refs(self) -> tuple[RefChange, ...]:
        if not (move := self.head) or move.before.ref != move.after.ref:
            return self.branches
        return RefChange(move.before.ref, move.before.commit, move.after.commit), *self.branches

    def blobs(self) -> Iterator[str]:
        yield from [self.pack] if self.pack else []
        yield from (blob for write in chain(self.files, *self.nested.values()) for blob in write.copies())
        for change in self.index:
            yield from (entry.copy for entry in (change.before, change.after) if entry and entry.copy)


def inverse(write: FileWrite) -> FileWrite:
    """Return the write that takes this one back."""
    if write.moved_to:
        return FileWrite(write.moved_to, moved_to=write.path)
    return FileWrite(write.path, write.after, write.before, write.time, ignored=write.ignored)


def in_log_order(writes: Iterable[FileWrite]) -> list[FileWrite]:
    """Sort writes as they were made. Those that are not in the log yet come last, in the order given."""
    return sorted(writes, key=lambda write: write.sequence or math.inf)


def coalesce(writes: Iterable[FileWrite]) -> list[FileWrite]:
    """Merge each run of writes to one path into a single write, unless another change came between them.

    Those that cancel out are dropped, and so are ignored files that were not there before the run.
    """
    joined: list[FileWrite] = []
    latest: dict[str, int] = {}
    in_moves: list[str] = []
    for write in in_log_order(writes):
        at = latest.get(write.path)
        if write.new and not write.before and any(is_under(write.path, name) for name in in_moves):
            write = replace(write, new=False)  # it would be in the way of moving back
        if write.moved_to:
            in_moves += write.path, write.moved_to
            latest.clear()
        elif at is not None and (joined[at].after, joined[at].ignored) == (write.before, write.ignored):
            joined[at] = replace(write, before=joined[at].before, new=joined[at].new)
            continue
        else:
            latest[write.path] = len(joined)
        joined.append(write)
    return [write for write in joined if write.moved_to or (write.before != write.after and not write.new)]


def outermost_ignored(writes: Iterable[FileWrite]) -> list[FileWrite]:
    """Return the writes to ignored paths, leaving out those inside a folder that is listed itself."""
    found = {write.path: write for write in coalesce(write for write in writes if write.ignored)}
    return [found[path] for path in sorted(found) if found.keys().isdisjoint(parents(path))]


def parents(path: str) -> Iterator[str]:
    """Yield the folders above `path`, innermost first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")
