import asyncio
import json
import os
from asyncio.subprocess import PIPE
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oxide_tui.agent.commands.child import BARE_PYTHON, child
from oxide_tui.agent.limits import MAX_FILE_BYTES
from oxide_tui.agent.tools.base import Context, Result, Tool, ToolError, parameter
from oxide_tui.agent.tools.listing import GLOB_MEANING, page, select_files
from oxide_tui.text import count

SECONDS = 20
_MATCHES_SHOWN = 200
_SCANNER = str(Path(__file__).with_name("scanner.py"))


@dataclass(frozen=True)
class Search(Tool):
    name = "search"
    description = (
        "Find the lines that match a regular expression, as path:line:text. "
        "Binary files and files that git ignores are left out."
    )
    kind = "search"
    verb = "Search"

    pattern: str = parameter("A Python regular expression, tried on each line.")
    path: str = parameter("The file or folder to search, from the workspace. Default: the workspace.", ".")
    glob: str = parameter(GLOB_MEANING, "")
    ignore_case: bool = parameter("Default: false.", False)
    offset: int = parameter("The number of the first match to show. Default: 1.", 1)

    @property
    def subject(self) -> str:
        return self.pattern if self.path == "." else f"{self.pattern} in {self.path}"

    async def run(self, context: Context) -> Result:
        names = await select_files(context.host, self.path, self.glob)
        first = max(self.offset, 1)
        job = {"pattern": self.pattern, "ignore_case": self.ignore_case, "names": names}
        limits = {"first": first, "most": _MATCHES_SHOWN, "max_bytes": MAX_FILE_BYTES}
        found = await _scan(context.host.workspace, job | limits)
        lines = count(found["total"], "line")
        nothing = f"[{lines} matched in {count(len(names), 'file')}.]"
        return Result(page(found["rows"], first, found["total"]) or nothing, lines)


async def _scan(workspace: Path, job: dict[str, Any]) -> Any:
    """In a process of its own: a match in progress holds the GIL, and only a kill can stop it."""
    try:
        async with (
            child([*BARE_PYTHON, _SCANNER], workspace, os.environ, stdin=PIPE) as process,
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
