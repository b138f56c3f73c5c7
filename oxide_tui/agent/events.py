"""What an agent tells its host while it works. Class and field names are part of the transcript format."""

from typing import Literal

from msgspec import Struct

from oxide_tui.llm.model import AgentEventBase, Message, Retrying, TextDelta, ThoughtDelta, TokenUsage

ToolKind = Literal["read", "edit", "search", "command", "check", "other"]
Level = Literal["info", "warning", "error"]


class ToolStarted(AgentEventBase, frozen=True):
    call: str  # unique within the turn
    kind: ToolKind
    verb: str  # "Read", "Edit", "Run"
    subject: str  # the path, pattern or command


class ToolOutput(AgentEventBase, frozen=True):
    """More output of a running command. It is shown, not stored."""

    call: str
    text: str


class ToolFinished(AgentEventBase, frozen=True):
    call: str
    ok: bool
    summary: str  # a few words: "120 lines", "exit 1", "denied"
    output: str = ""  # what the line unfolds to; capped

    @property
    def was_denied(self) -> bool:
        """Whether the user or a rule refused the call. Stored transcripts have only the summary to say so."""
        return self.summary.startswith("denied")


class PlanStep(Struct, frozen=True, omit_defaults=True):
    text: str
    status: Literal["pending", "in_progress", "completed"]


class PlanUpdated(AgentEventBase, frozen=True):
    """The agent's whole plan, in place of its earlier one."""

    steps: tuple[PlanStep, ...]


class Spent(AgentEventBase, frozen=True):
    """The cost of one reply, and how full the context is after it."""

    usage: TokenUsage
    context_used: int = 0
    context_size: int = 0  # 0 where unknown


class Notice(AgentEventBase, frozen=True):
    text: str
    level: Level = "info"


class MessageAdded(AgentEventBase, frozen=True):
    """The conversation that the model sees grew by one message."""

    message: Message


class FileSeen(AgentEventBase, frozen=True):
    """The model now knows this file's content, whose SHA-256 is `digest`."""

    path: str  # from the workspace
    digest: str
    unread_from: int = 0  # the first line that it has not been shown whole, if there is one


class ResultsDropped(AgentEventBase, frozen=True):
    """From here on, the model sees only the newest `kept` of the tool results so far."""

    kept: int


class AgentSessionOpened(AgentEventBase, frozen=True):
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
