"""Choosing the agent for a turn: the built-in loop, or a hosted one that is kept between turns."""

import fnmatch
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from oxide_tui.agent.protocol import CodingAgent
from oxide_tui.base.text import nearest
from oxide_tui.config import LayeredConfig
from oxide_tui.config.folders import state_folder, write_private
from oxide_tui.config.rules import read_rule
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import ChatModel, ModelSource

if TYPE_CHECKING:
    from oxide_tui.agent.tools.registry import ToolRegistry

_MOST_WARNINGS = 3
_NO_MODEL = (
    "No model is set. Pass `--model NAME`, run `oxide config set model NAME`, "
    "or choose one in the app with /model."
)


class AgentChooser:
    """Provides the agent that the settings name for each turn of a session."""

    def __init__(self, config: LayeredConfig, models: ModelSource) -> None:
        self._config = config
        self._models = models
        self._hosted: CodingAgent | None = None
        self._warned: set[str] = set()

    @cached_property
    def tools(self) -> "ToolRegistry":
        """The tools that the built-in agent is offered in this session."""
        from oxide_tui.agent.tools.registry import ToolRegistry

        return ToolRegistry()

    def misnamed_rules(self) -> list[str]:
        """Return a warning for each rule whose glob is on no known tool, and so would guard nothing."""
        lists = self._config.settings.permissions
        rules = filter(None, map(read_rule, (*lists.deny, *lists.ask, *lists.allow)))
        names = ["read", "write", *(name for name in self.tools if not name.startswith("mcp__"))]
        return [
            f"The rule {rule.text} matches nothing. A rule for an MCP tool cannot have a pattern."
            if rule.tool.startswith("mcp__")
            else f"The rule {rule.text} names no tool. Did you mean `{nearest(rule.tool, names)}`?"
            for rule in rules
            if rule.glob and not fnmatch.filter(names, rule.tool)
        ][:_MOST_WARNINGS]

    def model(self) -> ChatModel:
        if not self._config.settings.model:
            raise OxideError(_NO_MODEL)
        return self._models.get(self._config.settings.model)

    async def current(self) -> tuple[CodingAgent, str]:
        """Return the agent that the settings name, and a warning if this is a hosted agent's first use."""
        name = self._config.settings.agent
        if self._hosted and self._hosted.name != name:
            await self.close()
        if not name:
            from oxide_tui.agent.built_in.loop import LoopAgent

            return LoopAgent(self.model(), self.tools, self._warned), ""
        if self._hosted is None:
            from oxide_tui.agent.hosted.agent import HostedAgent
            from oxide_tui.agent.hosted.known_agents import command_for

            self._hosted = HostedAgent(name, command_for(name, self._config.settings))
        return self._hosted, _first_use_warning(name)

    async def close(self) -> None:
        hosted, self._hosted = self._hosted, None
        if hosted:
            await hosted.close()


def _first_use_warning(name: str) -> str:
    marker = state_folder() / "agents-used" / sha256(name.encode()).hexdigest()
    if marker.exists():
        return ""
    write_private(marker, "")
    return (
        f"{name} runs outside oxide's sandbox: it can commit, push, and do other things "
        "that cannot be undone. What you edit by hand during one of its tool calls may count as its work."
    )
