"""The tools of a session."""

import re

from oxide_tui.agent.tools import (
    delegating,
    editing,
    fetching,
    listing,
    patching,
    planning,
    reading,
    running,
    searching,
)
from oxide_tui.agent.tools.base import ToolDefinition
from oxide_tui.errors import OxideError

BUILT_IN = (
    *(reading.read_file, editing.edit_file, patching.apply_patch, editing.write_file),
    *(running.run_command, running.command_output, running.stop_command),
    *(searching.search, listing.list_files, delegating.delegate, fetching.fetch_url),
    planning.update_plan,
)


class ToolRegistry(dict[str, ToolDefinition]):
    """The tools by name. A turn that is under way sees a change with its next request."""

    def __init__(self, tools: tuple[ToolDefinition, ...] = BUILT_IN) -> None:
        for tool in tools:
            self.add(tool)

    def add(self, tool: ToolDefinition) -> None:
        # The one shape of name that every provider takes.
        if tool.name in self or not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name, re.ASCII):
            raise OxideError(f"The tool {tool.name!r} needs a name of its own: up to 64 letters or digits.")
        self[tool.name] = tool
