"""The tools of a session."""

from oxide_tui.agent.tools import BUILT_IN
from oxide_tui.agent.tools.base import Tool


class Registry(dict[str, Tool]):
    """By name. A turn that is under way sees a change with its next request."""

    def __init__(self, tools: tuple[Tool, ...] = BUILT_IN) -> None:
        super().__init__((tool.name, tool) for tool in tools)
