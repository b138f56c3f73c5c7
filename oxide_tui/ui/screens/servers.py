"""Each MCP server's state and tools."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from oxide_tui.base.text import visible
from oxide_tui.session.turns.mcp_servers import NO_SERVERS, McpServerPool, ServerStatus
from oxide_tui.ui.screens.dialog import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.working import attempt


class ServersScreen(BaseDialog[None]):
    DEFAULT_CSS = beside(__file__)

    def __init__(self, servers: McpServerPool) -> None:
        super().__init__("MCP servers", ("escape", "Close"))
        self._servers = servers
        self._text = Static("Starting them…")

    def contents(self) -> ComposeResult:
        yield VerticalScroll(self._text)

    def on_mount(self) -> None:
        attempt(self, self._fill())

    async def _fill(self) -> None:
        standings, warnings = await self._servers.survey()
        parts = [Content("\n").join(_lines(each)) for each in standings] or [Content(NO_SERVERS)]
        parts += (Content.styled(visible(warning), "$warning") for warning in warnings)
        self._text.update(Content("\n\n").join(parts))


def _lines(standing: ServerStatus) -> Iterator[Content]:
    state = standing.state, "$warning" if standing.remark else "$success"
    yield Content.assemble((visible(standing.entry.name), "bold"), "  ", state)
    yield Content.styled(visible(standing.lines[0]), "$muted")
    tools = ", ".join(name.split("__", 2)[2] for name in standing.tools)
    if rest := standing.remark or tools:
        yield Content(visible(rest))
