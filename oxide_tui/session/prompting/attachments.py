"""The files that a prompt mentions, read for the model as `read_file` would."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.events import Notice, ToolFinished, ToolStarted
from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.files.seen_files import SeenFiles
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.rules import ToolDenied, ToolUse, require_permission
from oxide_tui.agent.tools.base import ToolResult
from oxide_tui.agent.tools.pictures import read_picture
from oxide_tui.agent.tools.reading import read_for_model
from oxide_tui.base.mentions import FileMention, from_home, is_file, is_picture, mentions_in
from oxide_tui.git.types.records import new_id
from oxide_tui.llm.conversation import sendable

MOST_ATTACHED = 20


async def attach_files(
    text: str, host: AgentHost, seen: SeenFiles, pictures: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """Return `text` followed by the files that it mentions, and the pictures among them as `data:` URLs.

    Mentions reach only into the workspace, so `text` may be anyone's. `pictures` are paths that the user
    gave, and may lie anywhere.
    """
    mentioned = await asyncio.to_thread(_files_in, text, host.workspace)
    wanted = dict.fromkeys((*map(FileMention, pictures), *mentioned))
    parts, images = [text], list[str]()
    for mention in islice(wanted, MOST_ATTACHED):
        result = await _read_and_show(mention, host, seen, anywhere=mention.path in pictures)
        parts.append(f'<file path="{mention}">\n{result.text}\n</file>')
        images += result.images
    if len(wanted) > MOST_ATTACHED:
        host.emit(Notice(f"Only the first {MOST_ATTACHED} files are attached.", "warning"))
    return "\n\n".join(parts), [*dict.fromkeys(images)]


def _files_in(text: str, workspace: Path) -> list[FileMention]:
    """Return the mentions of files that exist, and those that plainly mean a file though it is missing."""
    return [
        each
        for each in mentions_in(text, workspace)
        if each.first or is_picture(each.path) or is_file(workspace, each.path)
    ]


async def _read_and_show(
    mention: FileMention, host: AgentHost, seen: SeenFiles, *, anywhere: bool
) -> ToolResult:
    call, result = f"attach-{new_id(8)}", ToolResult("", "interrupted", ok=False)
    host.emit(ToolStarted(call, "read", "Attach", str(mention)))
    try:
        if "\0" in mention.path:
            raise ToolError("A path cannot hold a NUL character.", "bad path")
        path = from_home(mention.path)
        await require_permission(host, ToolUse("read_file", reads=[path]))
        if anywhere:
            result = await asyncio.to_thread(read_picture, real_path(host.workspace / path), mention.path)
        else:
            limit = mention.last - mention.first + 1 if mention.first else 0
            result = await read_for_model(host, seen, path, mention.first, limit)
    except ToolDenied as denial:
        result = ToolResult(f"[Not attached: {denial.summary}.]", denial.summary, ok=False)
    except ToolError as error:
        result = ToolResult(f"[Not attached: {error}]", error.summary, ok=False)
    finally:
        host.emit(ToolFinished(call, result.ok, result.summary, sendable(result.text)))
    if not result.ok:
        host.emit(Notice(result.text[1:-1], "warning"))
    return result
