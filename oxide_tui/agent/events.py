"""What an agent tells its host while it works. Class and field names are part of the transcript format."""

from typing import Literal

from oxide_tui.data import dataclass
from oxide_tui.llm.model import FromAgent, Message, Retrying, TextDelta, ThoughtDelta, Usage

ToolKind = Literal["read", "edit", "search", "command", "check", "other"]
Level = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class ToolStarted(FromAgent):
    call: str  # unique within the turn
    kind: ToolKind
    verb: str  # "Read", "Edit", "Run"
    subject: str  # the path, pattern or command


@dataclass(frozen=True)
class ToolOutput(FromAgent):
    """More output of a running command. It is shown, not stored."""

    call: str
    text: str


@dataclass(frozen=True)
class ToolFinished(FromAgent):
    call: str
    ok: bool
    summary: str  # a few words: "120 lines", "exit 1", "denied"
    output: str = ""  # what the line unfolds to; capped


@dataclass(frozen=True)
class PlanStep:
    text: str
    status: Literal["pending", "in_progress", "completed"]


@dataclass(frozen=True)
class PlanUpdated(FromAgent):
    """The agent's whole plan, in place of its earlier one."""

    steps: tuple[PlanStep, ...]


@dataclass(frozen=True)
class Spent(FromAgent):
    """The cost of one reply, and how full the context is after it."""

    usage: Usage
    context_used: int = 0
    context_size: int = 0  # 0 where unknown


@dataclass(frozen=True)
class Notice(FromAgent):
    text: str
    level: Level = "info"


@dataclass(frozen=True)
class MessageAdded(FromAgent):
    """The conversation that the model sees grew by one message."""

    message: Message


@dataclass(frozen=True)
class FileSeen(FromAgent):
    """The model now knows this file's content, whose SHA-256 is `digest`."""

    path: str  # from the workspace
    digest: str
    unread_from: int = 0  # the first line that it has not been shown whole, if there is one


@dataclass(frozen=True)
class ResultsDropped(FromAgent):
    """From here on, the model sees only the newest `kept` of the tool results so far."""

    kept: int


@dataclass(frozen=True)
class AgentSessionOpened(FromAgent):
    """A hosted agent's own id for this conversation, to resume it by."""

    agent: str
    id: str


AgentEvent = (
    TextDelta
    | ThoughtDelta
    | Retrying
    | ToolStarted
    | ToolOutput
    | ToolFinished
    | PlanUpdated
    | Spent
    | Notice
    | MessageAdded
    | FileSeen
    | ResultsDropped
    | AgentSessionOpened
)
