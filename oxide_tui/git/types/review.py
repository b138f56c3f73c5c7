"""The agents' work that the user has not accepted yet, and what the user said about it."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from oxide_tui.git.types.patch import Hunk

NO_LINES = Hunk(0, 0, 0, 0, "", ())


class ReviewHunk(Struct, frozen=True):
    """Neighbouring changes by one turn, or one change of a whole file, such as a rename.

    A mark names one changed line or one change of the file. Accepting stores it.
    """

    id: str  # the same for as long as its changes are
    path: str
    hunk: Hunk  # it has no lines where `note` says it all
    line_marks: tuple[str, ...] = ()  # one for each of `hunk.lines`; empty for context
    file_marks: tuple[str, ...] = ()
    note: str = ""
    turn: str = ""  # empty for a change that no agent made
    prompt: str = ""
    agent: str = ""  # an attached or hosted one
    model: str = ""
    time: float = 0.0
    uncertain: bool = False

    def marks(self, lines: Collection[int] | None = None) -> set[str]:
        """Return the marks of the whole hunk, or of only some of its lines."""
        every = {mark for mark in self.line_marks if mark}
        chosen = every if lines is None else every.intersection(self.line_marks[at] for at in lines)
        return chosen.union(self.file_marks) if chosen == every else chosen

    @property
    def first_line(self) -> int:
        """The line of its first change in the current file. Accepting another hunk does not move it."""
        context = next((at for at, line in enumerate(self.hunk.lines) if line[0] != " "), 0)
        return self.hunk.new_start + (not self.hunk.new_count) + context

    @property
    def author(self) -> str:
        return self.agent or self.model.rpartition("/")[2] or "AI"

    @property
    def patch(self) -> str:
        lines = [f"# {self.note}"] * bool(self.note)
        lines += (self.hunk.header, *self.hunk.lines) if self.hunk.lines else ()
        return "".join(f"{line}\n" for line in lines)


class ReviewFile(Struct, frozen=True):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str
    hunks: tuple[ReviewHunk, ...]
    generated: bool = False  # a lock file, or one that a program writes


class ReviewNote(Struct, frozen=True, omit_defaults=True):
    """A comment or a rejection that waits for the next prompt."""

    id: str
    hunk_id: str
    path: str
    hunk: Hunk  # the lines that it is about
    text: str = ""
    about: str = ""  # the change of the whole file, where it is about that
    rejection: str = ""  # the step that took those lines out
