"""The `search` tool."""

import asyncio
import json
import os
from asyncio.subprocess import PIPE
from pathlib import Path
from typing import Annotated, Any

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.output_limits import MAX_FILE_BYTES
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.agent.tools.listing import Glob, files_for, format_page
from oxide_tui.base.text import count
from oxide_tui.system.supervised import BARE_PYTHON, run_supervised

SECONDS = 20
_MATCHES_SHOWN = 200
_SEARCH_SCRIPT = str(Path(__file__).with_name("search_process.py"))


@tool("reads", "Search", "pattern", "path")
async def search(
    context: ToolContext,
    pattern: Annotated[str, "A Python regular expression, tried on each line."],
    path: Annotated[str, "The file or folder to search, from the workspace. Default: the workspace."] = ".",
    glob: Glob = "",
    ignore_case: Annotated[bool, "Default: false."] = False,
    offset: Annotated[int, "The number of the first match to show. Default: 1."] = 1,
) -> ToolResult:
    """Find the lines that match a regular expression, as path:line:text.
    Binary files and files that git ignores are left out."""
    host, first = context.host, max(offset, 1)
    names = await files_for("search", host, path, glob)
    job = {"pattern": pattern, "ignore_case": ignore_case, "names": names, "first": first}
    found = await _scan(host.workspace, job | {"most": _MATCHES_SHOWN, "max_bytes": MAX_FILE_BYTES})
    lines = count(found["total"], "line")
    nothing = f"[{lines} matched in {count(len(names), 'file')}.]"
    return ToolResult(format_page(found["rows"], first, found["total"]) or nothing, lines)


async def _scan(workspace: Path, job: dict[str, Any]) -> Any:
    """Run the search in its own process: a match in progress holds the GIL, and only a kill can stop it."""
    try:
        async with (
            run_supervised([*BARE_PYTHON, _SEARCH_SCRIPT], workspace, os.environ, stdin=PIPE) as process,
            asyncio.timeout(SECONDS),
        ):
            answer, complaint = await process.communicate(json.dumps(job).encode())
    except TimeoutError:
        raise ToolError(
            f"The search was stopped after {SECONDS:g} s. Avoid nested repeats such as (a+)+, "
            "or narrow it with path or glob.",
            "timed out",
        ) from None
    if process.returncode:
        raise ToolError(f"The search failed: {complaint.decode(errors='replace').strip()[-500:]}", "failed")
    return json.loads(answer)
