"""Choosing among the workspace's files, and paging a list of results."""

import asyncio
import fnmatch
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.private_paths import private_within
from oxide_tui.agent.files.workspace_paths import not_found, resolve_path
from oxide_tui.agent.output_limits import lines_that_fit
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.rules import PermissionRules
from oxide_tui.agent.rules.globs import expand_braces
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.base.text import count

Glob = Annotated[str, "Only files that match, such as `*.py`, `*.{ts,tsx}` or `src/**/test_*`."]
_MAX_ALTERNATIVES = 256


@tool("reads", "List", "glob", "path")
async def list_files(
    context: ToolContext,
    path: Annotated[str, "The folder, from the workspace. Default: the workspace."] = ".",
    glob: Glob = "",
    offset: Annotated[int, "The number of the first file to list. Default: 1."] = 1,
) -> ToolResult:
    """List the files under a folder, at any depth. Files that git ignores are left out."""
    host, first = context.host, max(offset, 1)
    names = await files_for("list_files", host, path, glob)
    found = count(len(names), "file")
    return ToolResult(format_page(names[first - 1 :], first, len(names)) or f"[Found {found}.]", found)


async def files_for(tool: str, host: AgentHost, path: str, glob: str) -> list[str]:
    """List the files under `path` that match `glob`, except those that the rules keep from `tool`."""
    names = await asyncio.to_thread(_select, host.workspace, await host.list_files(), path, glob)
    return await asyncio.to_thread(PermissionRules.of(host).readable, tool, names, path)


def _select(workspace: Path, names: list[str], path: str, glob: str) -> list[str]:
    """Select the names at or under `path` that match `glob`. A file named outright may be an ignored one."""
    place = resolve_path(workspace, path)
    if not place.path.exists():
        raise not_found(workspace, path)
    if not place.path.is_dir():
        return [place.name]
    prefix = "" if place.path == workspace else f"{place.name}/"
    private = tuple(f"{each.relative_to(workspace)}/" for each in private_within(workspace))
    matches = _matcher(glob.removeprefix("./") or "*")
    return [
        name
        for name in names
        if name.startswith(prefix)
        and not f"{name}/".startswith(private)
        and (matches(name) or matches(name[len(prefix) :]))
    ]


def _matcher(glob: str) -> Callable[[str], object]:
    """Compile a glob. With no slash it matches a name at any depth, and `**/` may stand for no folder."""
    anywhere = (glob if "/" in glob else f"**/{glob}").replace("**/", "{,*/}")
    if not (plain := expand_braces(anywhere, _MAX_ALTERNATIVES)):
        raise ToolError("The glob has too many alternatives. Use a simpler one.", "bad glob")
    return re.compile("|".join(map(fnmatch.translate, plain))).match


def format_page(rows: Sequence[str], first: int, total: int) -> str:
    """Join as many of `rows` as fit, and say how to continue. They start at number `first` of `total`."""
    shown = lines_that_fit(rows)
    last = first + len(shown) - 1
    if last < total:
        shown.append(f"[{first}-{last} of {total}. Narrow it down, or continue with offset={last + 1}.]")
    return "\n".join(shown)
