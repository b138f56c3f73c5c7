"""What the panes ask of the app."""

from dataclasses import dataclass
from pathlib import Path

from textual.message import Message

from oxide_tui.git.types.patch import DiffSelection, OfEdit, Target
from oxide_tui.git.types.views import Action, HistoryRow, LineOrigin


@dataclass
class RowSelected(Message):
    """The history's selection is on `row`; None when there are no rows."""

    row: HistoryRow | None
    by_user: bool


@dataclass
class EditWanted(Message):
    """Show an edit of the chat in the diff pane, and go there."""

    edit: OfEdit


@dataclass
class TurnSelected(Message):
    """The user selected a turn in the chat."""

    turn: str


@dataclass
class StepWanted(Message):
    """Preview a step through history. Rewind and squash name a `turn`, revert a `target`.

    A restore names a version as its `turn`, and the file as its `pick`.
    """

    action: Action
    turn: str | None = None
    target: Target | None = None
    pick: DiffSelection | None = None


@dataclass
class AuthorCorrected(Message):
    """The user says who made the changes of a row."""

    row: HistoryRow
    by_agent: bool


@dataclass
class VersionsWanted(Message):
    path: str


@dataclass
class ForkWanted(Message):
    session: str
    turn: str


@dataclass
class TurnWanted(Message):
    """Show this turn in the chat and the history."""

    turn: str
    commit: str | None = None  # to show where the turn has no row, as after a commit by hand
    began: float = 0.0

    @classmethod
    def behind(cls, origin: LineOrigin) -> "TurnWanted":
        turn = "" if origin.caveat else origin.turn
        return cls(turn or origin.commit or "", origin.commit, origin.time)


@dataclass
class LinesCommented(Message):
    """A comment on lines of a diff, with its place, ready to go into the next prompt."""

    text: str


@dataclass
class EditorWanted(Message):
    file: Path
    line: int
