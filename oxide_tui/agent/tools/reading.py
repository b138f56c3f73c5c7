"""The `read_file` tool."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.extensions.template_folders import skill_folders
from oxide_tui.agent.files.private_paths import private_within, real_path
from oxide_tui.agent.files.seen_files import SeenFiles
from oxide_tui.agent.files.text_files import load_existing, split_lines
from oxide_tui.agent.files.workspace_paths import resolve_path
from oxide_tui.agent.masking import current_masks
from oxide_tui.agent.output_limits import MAX_LINE_LENGTH, MAX_LINES, cut_line, lines_that_fit
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.agent.tools.pictures import read_picture
from oxide_tui.base.mentions import is_picture
from oxide_tui.base.text import count

_LONGEST_KEY = 200  # lines
FilePath = Annotated[str, "The file, from the workspace."]


def numbered_lines(lines: Sequence[str], indexes: range) -> list[str]:
    """Number these lines, and return as many as a model is shown at once. A tab follows each number."""
    return lines_that_fit(f"{index + 1}\t{cut_line(lines[index])}" for index in indexes)


@tool("reads", "Read", "path")
async def read_file(
    context: ToolContext,
    path: FilePath,
    offset: Annotated[int, "The number of the first line to read_for_model. Default: 1."] = 1,
    limit: Annotated[int, "How many lines to read_for_model. Default: as many as fit."] = 0,
) -> ToolResult:
    """Read a text file or a picture. Each line comes after its number and a tab, which are not part of
    the file. Gives at most 2000 lines or 50 KB, and says how to continue."""
    return await read_for_model(context.host, context.seen, path, offset, limit)


def _skill_holding(host: AgentHost, given: str) -> tuple[Path, str] | None:
    """Return the skill's folder and the resolved path, for a skill's file that is otherwise out of reach."""
    path = real_path(host.workspace / given.replace("\0", ""))
    closed = any(map(path.is_relative_to, private_within(host.workspace)))
    folders = (
        skill_folders(host.root, host.workspace) if closed or not path.is_relative_to(host.workspace) else []
    )
    return next(((folder, str(path)) for folder in folders if path.is_relative_to(folder)), None)


async def read_for_model(host: AgentHost, seen: SeenFiles, path: str, offset: int, limit: int) -> ToolResult:
    skill = await asyncio.to_thread(_skill_holding, host, path)
    if is_picture(path):
        place = await asyncio.to_thread(resolve_path, *skill or (host.workspace, path))
        return await asyncio.to_thread(read_picture, place.path, place.name)
    file = await asyncio.to_thread(load_existing, *skill or (host.workspace, path))
    lines, first = await asyncio.to_thread(split_lines, file.text), max(offset, 1)
    if lines and first > len(lines):
        raise ToolError(f"{path} has only {count(len(lines), 'line')}.", "past the end")
    shown = numbered_lines(lines, range(len(lines))[first - 1 :][: limit or MAX_LINES])
    last = first + len(shown) - 1
    # With the lines around them, since a private key is known by its first line.
    masks = await current_masks(host, [path, str(file.place.path)])
    await asyncio.to_thread(masks.learn, "\n".join(lines[max(first - _LONGEST_KEY, 0) : last + 1]))
    known = seen.get(file.place.name)
    unread = known.unread_from if known and known.digest == file.digest else 1
    while first <= unread <= last and len(lines[unread - 1]) <= MAX_LINE_LENGTH:
        unread += 1
    if not skill:
        seen.note(file.place.name, file.digest, unread if unread <= len(lines) else 0)
    if not lines:
        return ToolResult("[The file is empty.]", "empty")
    if last < len(lines):
        shown.append(f"[Lines {first}-{last} of {len(lines)}. Continue with offset={last + 1}.]")
    if not file.is_unicode:
        shown.append(
            "[This file is not UTF-8. Bytes shown as \ufffd cannot be matched, and edits keep them.]"
        )
    whole = first == 1 and last == len(lines)
    summary = count(last, "line") if whole else f"lines {first:,}–{last:,} of {len(lines):,}"
    return ToolResult(await asyncio.to_thread(masks.hide, "\n".join(shown)), summary)
