"""The events that a session sends to its views. Class and field names are part of the transcript format."""

from typing import Literal

from msgspec import Struct

from oxide_tui.agent.events import AgentEvent
from oxide_tui.git.types.patch import Diff, DiffSelection, OfEdit

Checked = Literal["passed", "failed"] | None  # None where no check ran


class TurnStarted(Struct, frozen=True, omit_defaults=True):
    turn: str
    prompt: str
    model: str
    time: float
    read_only: bool = False
    plan: bool = False


class Steered(Struct, frozen=True, omit_defaults=True):
    """What the user said during the turn, as it reaches the model."""

    text: str


class FilesChanged(Struct, frozen=True, omit_defaults=True):
    """What a tool call changed. `call` may name no `ToolStarted`, as when a hosted agent writes unasked."""

    call: str
    diff: Diff  # shortened; `target` gives the whole
    target: OfEdit


class ProgressUpdate(Struct, frozen=True, omit_defaults=True):
    """What is being waited for, until the next event. It is shown, not stored."""

    text: str


class CommitOutcome(Struct, frozen=True, omit_defaults=True):
    """What became of a turn's edits, or of a commit that was asked for."""

    # nothing: there was nothing to commit. uncommitted: by choice or interruption. undone: at review, or
    # by another process. stopped: a commit was wanted and not made. unknown: the record is unfinished.
    status: Literal["committed", "nothing", "uncommitted", "undone", "stopped", "unknown"]
    reason: str = ""  # a whole sentence or two, for every status but `committed`
    cause: str = ""  # for `stopped`, the `CommitStopped.cause`
    output: str = ""  # of a hook that rejected
    commit: str | None = None
    subject: str = ""
    dirty_commit: str | None = None
    dirty_subject: str = ""
    notes: tuple[str, ...] = ()  # files kept out, a new branch
    pushed: bool = False
    push_error: str = ""


class Landed(Struct, frozen=True, omit_defaults=True):
    """The outcome of a commit that does not end a turn: one per edit, `/commit` or `/auto-commit now`."""

    outcome: CommitOutcome


class TurnEnded(Struct, frozen=True, omit_defaults=True):
    turn: str
    ending: Literal["finished", "interrupted", "failed", "killed"]
    outcome: CommitOutcome
    files: tuple[str, ...] = ()
    error: str = ""  # why it failed
    seconds: float = 0.0
    checks: Checked = None


class Compacted(Struct, frozen=True, omit_defaults=True):
    """For the model, `summary` stands in for every turn up to and including `through`."""

    through: str
    summary: str


class ChatCut(Struct, frozen=True, omit_defaults=True):
    """`turn` and all after it left the conversation. A view draws the chat anew."""

    turn: str


class ChatRestored(Struct, frozen=True, omit_defaults=True):
    """The last `ChatCut` was taken back. A view draws the chat anew."""


class NoteForModel(Struct, frozen=True, omit_defaults=True):
    """Something to tell the agent with its next prompt. It is stored, not shown."""

    text: str


class OwnCommand(Struct, frozen=True, omit_defaults=True):
    """A command that the user ran with `!`. The agent is told of it with the next prompt."""

    line: str
    status: int
    output: str


Event = (
    AgentEvent
    | TurnStarted
    | Steered
    | FilesChanged
    | ProgressUpdate
    | Landed
    | TurnEnded
    | Compacted
    | ChatCut
    | ChatRestored
    | NoteForModel
    | OwnCommand
)


class CommitReview(Struct, frozen=True, omit_defaults=True):
    turn: str
    diff: Diff
    message: str


class ReviewVerdict(Struct, frozen=True, omit_defaults=True):
    choice: Literal["commit", "keep", "undo"]
    message: str = ""  # empty: as offered
    dropped: tuple[DiffSelection, ...] = ()  # taken off the disk for `commit` and `keep`
