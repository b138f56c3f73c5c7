"""The `delegate` tool, which hands a question to a read-only helper."""

from typing import Annotated, Any, cast

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.events import AgentEvent, MessageAdded, Notice, Spent, ToolOutput, ToolStarted
from oxide_tui.agent.output_limits import MAX_BYTES
from oxide_tui.agent.protocol import AgentHost, TurnRequest
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.base.text import count, one_line

_BRIEF = "Another agent asks this of you, and sees only your last reply. Put all that it needs there."


class _DelegateHost:
    """A helper's host. Its steps show as the output of the call that started it, and its words are kept."""

    def __init__(self, host: AgentHost, call: str) -> None:
        self._host, self._call = host, call
        self.steps: list[str] = []
        self.answer = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def emit(self, event: AgentEvent) -> None:
        match event:
            case ToolStarted():
                self.steps.append(f"{event.verb} {one_line(event.subject, 200)}\n")
                self._host.emit(ToolOutput(self._call, self.steps[-1]))
            case MessageAdded(message={"role": "assistant"}):
                self.answer = (event.message.get("content") or "").strip()
            case Spent() | Notice(level="error"):
                self._host.emit(event)


@tool("reads", "Delegate", "task")
async def delegate(
    context: ToolContext,
    task: Annotated[str, "What to find out. The helper sees nothing of this conversation."],
) -> ToolResult:
    """Have a read-only helper explore the code, and get only its answer. For wide questions that would
    fill your context. Several in one reply run at once."""
    if not task.strip():
        raise ToolError("The task is empty.", "malformed call")
    aside = _DelegateHost(context.host, context.call)
    await context.agent.run(
        TurnRequest(task, [_BRIEF], read_only=True, sender=context.call), cast(AgentHost, aside)
    )
    if not aside.answer:
        raise ToolError("The helper gave no answer. Ask again, or look for yourself.", "no answer")
    answer = aside.answer[:MAX_BYTES] + "\n[The rest is cut for length.]" * (len(aside.answer) > MAX_BYTES)
    return ToolResult(
        answer, count(len(aside.steps), "step"), shown=f"{task}\n\n{''.join(aside.steps)}\n{answer}"
    )
