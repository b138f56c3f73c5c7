"""Diffs as data, and the names for what can be diffed. Paths are from the worktree's root."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.types.records import is_under


class Hunk(Struct, frozen=True, omit_defaults=True):
    old_start: int
    old_count: int
    new_start: int
    new_count: int
    heading: str
    # Each starts with " ", "+" or "-", or with "\" for git's remark on a missing final newline.
    # They are outside text: a line of a CRLF file ends in "\r".
    lines: tuple[str, ...]

    @property
    def header(self) -> str:
        ranges = f"-{self.old_start},{self.old_count} +{self.new_start},{self.new_count}"
        return f"@@ {ranges} @@ {self.heading}".rstrip()


class FileDiff(Struct, frozen=True, omit_defaults=True):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str
    added: int = 0
    removed: int = 0
    hunks: tuple[Hunk, ...] = ()
    note: str = ""  # one line on what hunks cannot show: a binary file, a rename, a mode change
    uncertain: bool = False  # in a turn's diff: the user may have made some of these changes


class Diff(Struct, frozen=True, omit_defaults=True):
    files: tuple[FileDiff, ...] = ()
    note: str = ""  # says so when this is not the whole of it
    # The files that shortening left out still count.
    more_files: int = 0
    more_added: int = 0
    more_removed: int = 0

    @property
    def file_count(self) -> int:
        return self.more_files + len(self.files)

    @property
    def added(self) -> int:
        return self.more_added + sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return self.more_removed + sum(file.removed for file in self.files)

    def text(self) -> str:
        """Return it as a unified diff, for reading."""
        lines = []
        for file in self.files:
            lines.append("--- /dev/null" if file.status == "added" else f"--- a/{file.old_path}")
            lines.append("+++ /dev/null" if file.status == "deleted" else f"+++ b/{file.path}")
            lines += [f"# {file.note}"] if file.note else []
            for hunk in file.hunks:
                lines += (hunk.header, *hunk.lines)
        return "".join(f"{line}\n" for line in lines)

    def within(self, paths: Sequence[str]) -> "Diff":
        """Keep only the files at or under these paths. With none, keep all."""
        kept = (f for f in self.files if any(is_under(f.path, p) or is_under(f.old_path, p) for p in paths))
        return replace(self, files=tuple(kept)) if paths else self

    def shortened(self, lines: int = 200, width: int = 500, files: int = 30) -> "Diff":
        """Return the start of the diff, small enough to keep in a transcript."""
        kept = []
        for file in self.files[:files]:
            hunks = []
            for hunk in file.hunks:
                if lines > 0:
                    hunks.append(replace(hunk, lines=tuple(line[:width] for line in hunk.lines[:lines])))
                lines -= len(hunk.lines)
            kept.append(replace(file, hunks=tuple(hunks)))
        if tuple(kept) == self.files:
            return self
        rest = replace(self, files=self.files[files:])
        return Diff(tuple(kept), "Shortened here.", rest.file_count, rest.added, rest.removed)


class OfEdit(Struct, frozen=True, omit_defaults=True):
    """The writes from `start` up to `stop` of one turn: one tool call's work."""

    turn: str
    start: int
    stop: int


class OfTurn(Struct, frozen=True, omit_defaults=True):
    turn: str


class OfCommit(Struct, frozen=True, omit_defaults=True):
    commit: str


class OfSession(Struct, frozen=True, omit_defaults=True):
    """The net changes of a session's turns, without the undone ones."""

    session: str


class OfUncommitted(Struct, frozen=True, omit_defaults=True):
    """The worktree against HEAD; with `mine`, less the lines of uncommitted turns."""

    mine: bool = False


class OfBranch(Struct, frozen=True, omit_defaults=True):
    """The worktree against the commit where this branch left `base`; by default, the main branch."""

    base: str = ""


class OfOwnEdits(Struct, frozen=True, omit_defaults=True):
    """The user's own changes in a stretch of the log: past the sequence `after`, up to `through`."""

    after: int
    through: int


Target = OfEdit | OfTurn | OfCommit | OfSession | OfUncommitted | OfBranch | OfOwnEdits


class DiffSelection(Struct, frozen=True, omit_defaults=True):
    """One file of a diff, or some of its hunks."""

    path: str
    hunks: tuple[Hunk, ...] = ()  # none: the whole file
