"""Carries out the model's tool calls: checks each one, asks the rules, runs it and shows it."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count, groupby
from typing import Any

from msgspec.structs import replace

from oxide_tui.agent.commands.background import BackgroundCommands
from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.events import Notice, ToolFinished, ToolKind, ToolStarted
from oxide_tui.agent.extensions.instructions import paths_named_in
from oxide_tui.agent.files.seen_files import SeenFiles
from oxide_tui.agent.masking import current_masks, masks_for
from oxide_tui.agent.protocol import AgentHost, CodingAgent, TurnRequest
from oxide_tui.agent.rules import ToolDenied, ToolUse, require_permission
from oxide_tui.agent.tools.arguments import parse_arguments
from oxide_tui.agent.tools.base import Effect, ToolContext, ToolDefinition, ToolResult
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.base.text import one_line
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import sendable
from oxide_tui.llm.model import Message, ToolCall, ToolSchema

_SHOWN_AS: dict[Effect, ToolKind] = {
    "reads": "read",
    "writes": "edit",
    "runs": "command",
    "network": "other",
    "shows": "other",
}
_NOT_FOR_HELPERS = {"delegate"}
_TRAINED_ON_PATCHES = re.compile(r"\bgpt-|codex", re.IGNORECASE)
_MOST_AT_ONCE = 6
# Each calls `permit`, since only it knows its question, its paths or where a redirect leads.
_ASK_THE_RULES_THEMSELVES = {"run_command", "fetch_url", "apply_patch"}


def _use_of(tool: ToolDefinition, arguments: dict[str, Any]) -> ToolUse:
    paths = [arguments.get("path", ".")] if "path" in tool.subject else []
    return ToolUse(tool.name, writes=paths) if tool.effect == "writes" else ToolUse(tool.name, reads=paths)


class ToolRunner:
    """Offers one turn's tools to the model, and carries out its calls."""

    def __init__(
        self, tools: ToolRegistry, host: AgentHost, request: TurnRequest, agent: CodingAgent
    ) -> None:
        self._tools, self._host, self._request = tools, host, request
        self.seen = SeenFiles(host.emit, request.seen)
        # Calls are numbered here, since some providers give every call the same id. A turn goes on after a
        # failed check, so the count goes on too.
        self._numbers = count(1 + sum(message["role"] == "tool" for message in request.history))
        self._agent, self._background = agent, BackgroundCommands()
        style = host.settings.tools.edit_format
        patches = style == "patch" or (style == "auto" and _TRAINED_ON_PATCHES.search(agent.name))
        # The unlisted tool still works, since the conversation may have begun with another model.
        self._unlisted = "edit_file" if patches else "apply_patch"
        self._slots, self._starting = asyncio.Semaphore(_MOST_AT_ONCE), asyncio.Lock()
        self._subject_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def close(self) -> None:
        await self._background.close()

    def schemas(self) -> list[ToolSchema]:
        """Return the schemas of the tools that are on offer now."""
        hide = masks_for(self._host.root).hide
        return [
            {"name": tool.name, "description": hide(tool.description), "parameters": tool.schema}
            for tool in self._tools.values()
            if self._is_usable(tool) and tool.listed and tool.name != self._unlisted
        ]

    async def new_user_messages(self) -> list[Message]:
        """Return what the user has said since the last step. The files that it attaches count as seen."""
        return await self._request.listen(self.seen) if self._request.listen else []

    async def answer_all(
        self, calls: Sequence[ToolCall], tell: Callable[[ToolCall, ToolResult], None], *, truncated: bool
    ) -> None:
        """Run the calls in order, and pass each result to `tell`.

        Neighbours that only read run side by side.
        """

        async def answer(call: ToolCall, results: list[ToolResult]) -> None:
            async with self._slots:  # not returned: a task that is stopped as it ends loses its result
                results.append(await self.answer(call, truncated=truncated))

        for reads, neighbours in groupby(calls, self._only_reads):
            for batch in [[*neighbours]] if reads else ([call] for call in neighbours):
                slots: list[tuple[ToolCall, list[ToolResult]]] = [(call, []) for call in batch]
                tasks = [asyncio.create_task(answer(*slot)) for slot in slots]
                try:
                    await asyncio.gather(*tasks, return_exceptions=True)  # so a cancel waits for them all
                finally:
                    for call, results in slots:
                        for result in results:
                            tell(call, result)
                for task in tasks:
                    task.result()

    async def answer(self, call: ToolCall, *, truncated: bool) -> ToolResult:
        """Carry out a call and show it. Whatever goes wrong with it is the answer, not an exception."""
        name = f"{self._request.sender or 'call'}-{next(self._numbers)}"
        context = ToolContext(self._host, self.seen, name, self._background, self._agent)
        result, began = ToolResult("", "interrupted", ok=False), time.monotonic()
        started = ToolStarted(context.call, "other", "Call", one_line(call.name, 80))
        try:
            try:
                tool = self._find(call.name, truncated)
                async with self._starting:  # so that calls show in their order
                    arguments = await asyncio.to_thread(parse_arguments, tool, call.arguments)
                shown = " in ".join(str(arguments[name]) for name in tool.subject if arguments.get(name))
                subject = (shown or ".") if tool.subject else tool.name * (tool.effect != "shows")
                subject = tool.describe(**arguments) if tool.describe else subject
                started = ToolStarted(context.call, _SHOWN_AS[tool.effect], tool.verb, subject)
            finally:
                self._host.emit(started)
            async with self._subject_locks[subject]:  # the parts of one file are read in order
                masks = await current_masks(self._host, paths_named_in(call.arguments))
                if tool.effect in ("runs", "network"):
                    masks.refuse_masks(str(arguments))
                if tool.name not in _ASK_THE_RULES_THEMSELVES:
                    question = tool.question(arguments) if tool.question else None
                    await require_permission(self._host, _use_of(tool, arguments), question)
                result = await tool.run(context, **arguments)
            # With no await, so that a stop cannot lose the result of a call that has finished.
            masks.learn(result.text, printed=tool.effect == "runs" or tool.name.startswith("mcp__"))
            result = replace(result, text=masks.hide(result.text))
        except ToolDenied as denial:
            result = ToolResult(str(denial), denial.summary, ok=False)
        except ToolError as error:
            result = ToolResult(f"Error: {error}", error.summary, ok=False)
        except (OxideError, OSError) as error:
            self._host.emit(Notice(str(error), "error"))
            result = ToolResult(f"Error: {error}", "failed", ok=False)
        finally:
            self._host.emit(
                ToolFinished(context.call, result.ok, result.summary, sendable(result.shown or result.text))
            )
            logging.getLogger("oxide").debug("tool %s: %.0f ms", call.name, (time.monotonic() - began) * 1000)
        return result

    def _is_usable(self, tool: ToolDefinition) -> bool:
        if self._request.sender and tool.name in _NOT_FOR_HELPERS:
            return False
        return tool.effect == "reads" or not self._request.read_only

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].effect == "reads"

    def _find(self, name: str, truncated: bool) -> ToolDefinition:
        if truncated:
            raise ToolError(
                "Your reply ran into the output limit, so none of its calls was made. Send less at once: "
                "write the start of a long file, then add to it.",
                "cut short",
            )
        if name in self._tools and self._is_usable(self._tools[name]):
            return self._tools[name]
        offer = f"Use one of: {', '.join(schema['name'] for schema in self.schemas())}."
        if name in self._tools:
            raise ToolError(f"This turn is read-only, so {name} was not run. {offer}", "read-only turn")
        raise ToolError(f"There is no tool named `{one_line(name, 80)}`. {offer}", "unknown tool")
