"""The tools of one turn, and the way from a model's call to the result that answers it."""

import asyncio
import logging
import time
from itertools import count
from typing import Any

from oxide_tui.agent.events import Notice, ToolFinished, ToolKind, ToolStarted
from oxide_tui.agent.protocol import Host, Request
from oxide_tui.agent.rules import Denied, Use, permit
from oxide_tui.agent.seen import Seen
from oxide_tui.agent.tools.arguments import parse
from oxide_tui.agent.tools.base import Context, Effect, Result, Tool, ToolError
from oxide_tui.agent.tools.registry import Registry
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import sendable
from oxide_tui.llm.model import Message, ToolCall, ToolSchema
from oxide_tui.text import one_line

_SHOWN_AS: dict[Effect, ToolKind] = {
    "reads": "read",
    "writes": "edit",
    "runs": "command",
    "network": "other",
    "shows": "other",
}
# Each calls `permit`, since only it knows its question, its paths or where a redirect leads.
_ASK_THE_RULES_THEMSELVES = {"run_command", "fetch_url", "apply_patch"}


def _use_of(tool: Tool, arguments: dict[str, Any]) -> Use:
    paths = [arguments.get("path", ".")] if "path" in tool.subject else []
    return Use(tool.name, writes=paths) if tool.effect == "writes" else Use(tool.name, reads=paths)


class Toolbox:
    def __init__(self, tools: Registry, host: Host, request: Request) -> None:
        self._tools, self._host, self._request = tools, host, request
        self._seen = Seen(host, request.seen)
        self._numbers = count(1)  # some providers give every call the same id

    def schemas(self) -> list[ToolSchema]:
        """Of the tools that are on offer now."""
        return [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in self._tools.values()
            if tool.effect == "reads" or not self._request.read_only
        ]

    async def heard(self) -> list[Message]:
        """What the user has said since the last step. The files that it brings count as seen."""
        return await self._request.listen(self._seen) if self._request.listen else []

    async def answer(self, call: ToolCall, *, truncated: bool) -> Result:
        """Carry out a call and show it. Whatever goes wrong with it is the answer, not an exception."""
        context = Context(self._host, self._seen, f"{self._request.sender or 'call'}-{next(self._numbers)}")
        result, began = Result("", "interrupted", ok=False), time.monotonic()
        started = ToolStarted(context.call, "other", "Call", one_line(call.name, 80))
        try:
            try:
                tool = self._find(call.name, truncated)
                arguments = await asyncio.to_thread(parse, tool, call.arguments)
                shown = " in ".join(str(arguments[name]) for name in tool.subject if arguments.get(name))
                subject = (shown or ".") if tool.subject else tool.name * (tool.effect != "shows")
                started = ToolStarted(context.call, _SHOWN_AS[tool.effect], tool.verb, subject)
            finally:
                self._host.emit(started)
            if tool.name not in _ASK_THE_RULES_THEMSELVES:
                await permit(self._host, _use_of(tool, arguments))
            result = await tool.run(context, **arguments)
        except Denied as denial:
            result = Result(str(denial), denial.summary, ok=False)
        except ToolError as error:
            result = Result(f"Error: {error}", error.summary, ok=False)
        except (OxideError, OSError) as error:
            self._host.emit(Notice(str(error), "error"))
            result = Result(f"Error: {error}", "failed", ok=False)
        finally:
            self._host.emit(ToolFinished(context.call, result.ok, result.summary, sendable(result.text)))
            logging.getLogger("oxide").debug("tool %s: %.0f ms", call.name, (time.monotonic() - began) * 1000)
        return result

    def _find(self, name: str, truncated: bool) -> Tool:
        if truncated:
            raise ToolError(
                "Your reply ran into the output limit, so none of its calls was made. Send less at once: "
                "write the start of a long file, then add to it with edit_file.",
                "cut short",
            )
        if name in (offered := [schema["name"] for schema in self.schemas()]):
            return self._tools[name]
        offer = f"Use one of: {', '.join(offered)}."
        if name in self._tools:
            raise ToolError(f"This turn is read-only, so {name} was not run. {offer}", "read-only turn")
        raise ToolError(f"There is no tool named `{one_line(name, 80)}`. {offer}", "unknown tool")
