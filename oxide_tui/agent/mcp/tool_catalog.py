"""Offers the servers' tools to the model: all at once while they are few, and otherwise through a search."""

import asyncio
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

from mcp import types
from msgspec.structs import replace

from oxide_tui.agent.events import ToolOutput
from oxide_tui.agent.masking import current_masks, masks_for
from oxide_tui.agent.mcp.results import result_of
from oxide_tui.agent.mcp.schemas import LONGEST_DESCRIPTION, cut_description, portable_name, portable_schema
from oxide_tui.agent.mcp.server import McpServer
from oxide_tui.agent.protocol import ApprovalRequest
from oxide_tui.agent.tools.base import ToolContext, ToolDefinition, ToolResult, tool
from oxide_tui.agent.tools.ranking import best_matches
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.base.text import count, one_line
from oxide_tui.llm.model import CHARACTERS_PER_TOKEN
from oxide_tui.secrets.secret_values import values_in_variables

_FEW_TOOLS, _FEW_TOKENS = 30, 5000
_FOUND_AT_ONCE, _KEPT = 5, 15


def _tokens(tools: Iterable[ToolDefinition]) -> int:
    sent = (json.dumps([each.name, each.description, each.schema]) for each in tools if each.listed)
    return sum(map(len, sent)) // CHARACTERS_PER_TOKEN


class McpToolCatalog:
    """Keeps a registry in step with the servers."""

    def __init__(self, registry: ToolRegistry) -> None:
        self.registry = registry
        self._by_server: dict[str, list[ToolDefinition]] = {}
        self._found: list[str] = []  # the newest last
        self._added: list[str] = []

    def of(self, server: str) -> list[ToolDefinition]:
        return [self.registry[each.name] for each in self._by_server.get(server, ())]

    def tokens(self, server: str) -> int:
        """Estimate the tokens that a server adds to each request, with its share of the search tool."""
        finder = [self.registry[name] for name in self._added if not name.startswith("mcp__")]
        return _tokens(self.of(server)) + _tokens(finder) // len(self._by_server)

    def update(self, servers: Iterable[McpServer]) -> None:
        self._by_server = {}
        prefixes: set[str] = set()
        for server in servers:
            # With `__` in it, a rule for one server would cover another.
            part = re.sub(r"__+|_$", "-", portable_name(server.entry.name, 30))
            prefixes.add(part := f"{part}-{len(prefixes)}" if part in prefixes else part)
            prefix, names = f"mcp__{part}__", {each.name for each in server.tools}
            tools = self._by_server[server.entry.name] = []
            for each in server.tools:
                names.add(name := portable_name(each.name, 64 - len(prefix), names - {each.name}))
                tools.append(_tool(prefix + name, server, each))
        self._register()

    @property
    def _all(self) -> list[ToolDefinition]:
        return [each for tools in self._by_server.values() for each in tools]

    def _register(self) -> None:
        tools = self._all
        if len(tools) > _FEW_TOOLS or _tokens(tools) > _FEW_TOKENS:
            tools = [self._finder(), *(replace(each, listed=each.name in self._found) for each in tools)]
        for name in self._added:
            del self.registry[name]
        self._added = [each.name for each in tools]
        self.registry.update(zip(self._added, tools, strict=True))

    def _finder(self) -> ToolDefinition:
        @tool("shows", "Find tools", "query")
        async def find_tools(
            context: ToolContext, query: Annotated[str, "A few words for what the tool does, or its name."]
        ) -> ToolResult:
            """Search the tools of the user's MCP servers. Those found can be called from then on."""
            found = best_matches(query, self._all)[:_FOUND_AT_ONCE]
            if not found:
                return ToolResult("No tool matches. Try other words, or a server's name.", "none")
            names = [each.name for each in found]
            self._found = [*(name for name in self._found if name not in names), *names][-_KEPT:]
            self._register()
            lines = (f"{each.name}: {one_line(each.description, 150)}" for each in found)
            return ToolResult("\n".join(["You can now call:", *lines]), count(len(found), "tool"))

        servers = {name: tools for name, tools in self._by_server.items() if tools}
        share = max((LONGEST_DESCRIPTION - len(find_tools.description)) // len(servers) - 1, 20)
        lines = (
            one_line(
                f"{name} ({len(tools)}): {' '.join(each.name.split('__', 2)[2] for each in tools)}", share
            )
            for name, tools in servers.items()
        )
        return replace(find_tools, description=cut_description("\n".join([find_tools.description, *lines])))


def _tool(name: str, server: McpServer, listed: types.Tool) -> ToolDefinition:
    schema, theirs = portable_schema(listed.input_schema)

    def question(arguments: dict[str, Any]) -> ApprovalRequest:
        shown = f"\n{json.dumps(arguments, indent=2, ensure_ascii=False)}" if arguments else ""
        return ApprovalRequest("tool", name + shown, covers=f"any call of {name}")

    async def run(context: ToolContext, /, **arguments: Any) -> ToolResult:
        def show(line: str) -> None:
            context.host.emit(ToolOutput(context.call, f"{line}\n"))

        sent = {theirs.get(key, key): value for key, value in arguments.items()}
        entry = server.entry.filled()  # a server may quote its own token, as in an error
        masks_for(context.host.root).add(values_in_variables({**entry.variables, **entry.headers}))
        async with context.host.watch(context.call, sandboxed=False, command=""):
            answer = await server.call(listed.name, sent, show)
            await current_masks(context.host)  # it may have made a secret file
        return await asyncio.to_thread(result_of, answer)

    def describe(**arguments: Any) -> str:
        return f"{name} {json.dumps(arguments, ensure_ascii=False)[:500]}" if arguments else name

    description = cut_description(listed.description or listed.title or listed.name)
    return ToolDefinition(name, description, schema, "network", run, describe=describe, question=question)
