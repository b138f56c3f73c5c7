"""What is loaded for the model: instructions, skills, commands and MCP servers."""

from collections.abc import Iterator

from textual.content import Content
from textual.widget import Widget

from oxide_tui.base.text import visible
from oxide_tui.session.commands.loaded_context import LoadedContext
from oxide_tui.session.turns.mcp_servers import NO_SERVERS, McpServerPool, ServerStatus
from oxide_tui.ui.dialogs.base import TextDialog, paragraph
from oxide_tui.ui.widgets.table import TextTable


def context_dialog(loaded: LoadedContext) -> TextDialog:
    body: list[Widget] = [paragraph(warning, "warning") for warning in loaded.warnings]
    name_width = max((len(entry.name) for entry in loaded.entries), default=0)
    columns = (min(max(name_width, 12), 30) + 2, ""), (22, ""), (0, "$muted")
    for kind, entries in loaded.by_kind.items():
        body.append(TextTable([(kind, "Tokens", "From")], *columns, classes="heading"))
        body.append(TextTable(((entry.name, entry.cost, entry.origin) for entry in entries), *columns))
    return TextDialog("Context", loaded.summary, *body, width=104)


async def server_report(servers: McpServerPool) -> Content:
    """Start the servers, and describe each one's state and tools."""
    statuses, warnings = await servers.survey()
    parts = [Content("\n").join(_lines(each)) for each in statuses] or [Content(NO_SERVERS)]
    parts += (Content.styled(visible(warning), "$warning") for warning in warnings)
    return Content("\n\n").join(parts)


def _lines(status: ServerStatus) -> Iterator[Content]:
    state = status.state, "$warning" if status.remark else "$success"
    yield Content.assemble((visible(status.entry.name), "bold"), "  ", state)
    yield Content.styled(visible(status.lines[0]), "$muted")
    tools = ", ".join(name.split("__", 2)[2] for name in status.tools)
    if rest := status.remark or tools:
        yield Content(visible(rest))
