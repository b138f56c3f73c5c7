"""Plan mode: a turn that only plans, and the prompt that then carries its plan out."""

from msgspec import Struct

from oxide_tui.agent.events import ToolStarted
from oxide_tui.llm.model import Retrying, TextDelta
from oxide_tui.session.events import TurnEnded
from oxide_tui.session.storage.transcript import SessionTranscript

PLANNING = (
    "The user wants a plan, and no change yet. Read what you need. Your last reply is the plan alone: "
    "short numbered steps that name the files, how to check the result, and any open question."
)


class ProposedPlan(Struct):
    """A plan that the model wrote, and the request that it answers."""

    request: str
    text: str  # the user may edit it

    @property
    def prompt(self) -> str:
        return f"{self.request}\n\nCarry out this plan, in place of any earlier one:\n\n{self.text}"


class PlanTracker:
    """Finds the plan that waits for the user's approval, and keeps their edits to it."""

    def __init__(self, transcript: SessionTranscript) -> None:
        self._transcript = transcript
        self._of_turn: dict[str, ProposedPlan] = {}

    @property
    def waiting(self) -> ProposedPlan | None:
        """The newest turn's plan, if it made one."""
        turns, request = self._transcript.turns, ""
        for turn in reversed(turns):  # later rounds only amend what the first asked for
            if not ((start := self._transcript.start_of(turn)) and start.plan):
                break
            request = f"{start.prompt}\n{request}".rstrip()
        if request and turns[-1] not in self._of_turn and (text := self._last_reply(turns[-1])):
            self._of_turn[turns[-1]] = ProposedPlan(request, text)
        return self._of_turn.get(turns[-1]) if request else None

    def _last_reply(self, turn: str) -> str:
        reply = ""
        for event in self._transcript.events(turn):
            match event:
                case TextDelta(sender=""):
                    reply += event.text
                case ToolStarted(sender="") | Retrying(sender=""):
                    reply = ""
                case TurnEnded(ending="finished"):
                    return reply.strip()
        return ""
