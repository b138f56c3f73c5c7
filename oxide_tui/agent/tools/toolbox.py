"""The tools of one turn, and the way from a model's call to the text that answers it."""

from itertools import count

from oxide_tui.agent.events import Notice, ToolFinished, ToolStarted
from oxide_tui.agent.protocol import Host, Request
from oxide_tui.agent.tools import TOOLS
from oxide_tui.agent.tools.base import Context, Result, Tool, ToolError
from oxide_tui.agent.tools.seen import Seen
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import sendable
from oxide_tui.llm.model import ToolCall
from oxide_tui.text import one_line


class Toolbox:
    def __init__(self, host: Host, request: Request) -> None:
        self._host = host
        self._seen = Seen(host, request.seen)
        self._numbers = count(1)  # some providers give every call the same id
        self._offered = {
            tool.name: tool for tool in TOOLS if not request.read_only or tool.kind in ("read", "search")
        }
        self.schemas = [tool.schema() for tool in self._offered.values()]

    async def answer(self, call: ToolCall, *, truncated: bool) -> str:
        """Carry out a call and show it. Whatever goes wrong with it is the answer, not an exception."""
        context = Context(self._host, self._seen, f"call-{next(self._numbers)}")
        result = Result("", "interrupted", ok=False)
        try:
            result = await self._attempt(call, context, truncated)
        except ToolError as error:
            result = Result(f"Error: {error}", error.summary, ok=False)
        except (OxideError, OSError) as error:
            self._host.emit(Notice(str(error), "error"))
            result = Result(f"Error: {error}", "failed", ok=False)
        finally:
            text = sendable(result.text)
            self._host.emit(ToolFinished(context.call, result.ok, result.summary, text))
        return text

    async def _attempt(self, call: ToolCall, context: Context, truncated: bool) -> Result:
        try:
            tool = self._parse(call, truncated)
        except ToolError:
            self._host.emit(ToolStarted(context.call, "other", "Call", one_line(call.name, 80)))
            raise
        self._host.emit(ToolStarted(context.call, tool.kind, tool.verb, tool.subject))
        return await tool.run(context)

    def _parse(self, call: ToolCall, truncated: bool) -> Tool:
        if truncated:
            raise ToolError(
                "Your reply ran into the output limit, so none of its calls was made. Send less at once: "
                "write the start of a long file, then add to it with edit_file.",
                "cut short",
            )
        if call.name in self._offered:
            return self._offered[call.name].parse(call.arguments)
        offer = f"Use one of: {', '.join(self._offered)}."
        if any(tool.name == call.name for tool in TOOLS):
            raise ToolError(f"This turn is read-only, so {call.name} was not run. {offer}", "read-only turn")
        raise ToolError(f"There is no tool named `{one_line(call.name, 80)}`. {offer}", "unknown tool")
