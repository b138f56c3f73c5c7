"""The `write_file` and `edit_file` tools."""

import asyncio
import re
from typing import Annotated

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.seen_files import SeenFiles, digest_of
from oxide_tui.agent.files.text_files import (
    TextFile,
    load_existing,
    load_file,
    split_lines,
    with_unix_line_ends,
)
from oxide_tui.agent.masking import masks_for
from oxide_tui.agent.output_limits import CUT_NOTICE
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.agent.tools.matching import nearest_lines, replace_spans
from oxide_tui.agent.tools.reading import FilePath, numbered_lines
from oxide_tui.base.text import count

_PLACES_NAMED = 10
_CONTEXT_LINES = 2


@tool("writes", "Write", "path")
async def write_file(
    context: ToolContext,
    path: FilePath,
    content: Annotated[str, "The whole content. It is written as given, so leave nothing out."],
) -> ToolResult:
    """Create a file, with any missing folders, or replace one that you have read all of."""
    if path.endswith("/"):
        raise ToolError(f"{path} names a folder. Write a file in it to create it.", "a folder")
    place, file = await asyncio.to_thread(load_file, context.host.workspace, path)
    check_known(file, content, context.seen)
    known = context.seen.get(place.name)
    if file and file.text and (unread := known.unread_from if known else 1):
        raise ToolError(
            f"You have not seen all of {place.name}, so nothing was written. Edit it, or read it again "
            f"from offset={unread} to its end. A file with a line that is shown cut can only be edited.",
            "not read whole",
        )
    content = await asyncio.to_thread(
        masks_for(context.host.root).restore, content, file.text if file else ""
    )
    new = await asyncio.to_thread(file.rewritten, content) if file else content.encode()
    if file and new == file.content:
        return ToolResult(
            f"{place.name} already has this content. Its line ends are always kept.", "unchanged"
        )
    await context.host.write(context.call, place.path, new, file.content if file else None)
    context.seen.note(place.name, digest_of(new))
    lines = count(len(split_lines(content)), "line")
    return ToolResult(f"{'Replaced' if file else 'Created'} {place.name} ({lines}).", lines)


@tool("writes", "Edit", "path")
async def edit_file(
    context: ToolContext,
    path: FilePath,
    old_string: Annotated[str, "The text to replace_spans, copied from the file without the line numbers."],
    new_string: Annotated[str, "The text to put in its place. Empty to delete it."],
    replace_all: Annotated[bool, "Replace every match, as for a rename. Default: false."] = False,
) -> ToolResult:
    r"""Replace text in a file. old_string must match exactly, indentation included, and in one place only:
    take in neighbouring lines until it is unique. Write \n for line ends; the file keeps its own."""
    file = await asyncio.to_thread(load_existing, context.host.workspace, path)
    check_known(file, new_string, context.seen)
    restore = masks_for(context.host.root).restore
    old_string, new_string = [
        await asyncio.to_thread(restore, each, file.text) for each in (old_string, new_string)
    ]
    content, result = await asyncio.to_thread(
        _edited, file, with_unix_line_ends(old_string), with_unix_line_ends(new_string), replace_all
    )
    await context.host.write(context.call, file.place.path, content, file.content)
    context.seen.note_own_change(file.place.name, digest_of(content))
    return result


def check_known(file: TextFile | None, new: str, seen: SeenFiles) -> None:
    if file and file.place.name in seen and seen[file.place.name].digest != file.digest:
        raise ToolError(
            f"{file.place.name} has changed since you read it, so nothing was written. The user may have "
            "edited it: read it again, and keep what they changed.",
            "changed since it was read",
        )
    if any(not file or notice not in file.text for notice in CUT_NOTICE.findall(new)):
        message = 'The "line cut" notice stands for text that you have not seen, so nothing was written.'
        raise ToolError(f"{message} Edit around that line, or copy it with a command.", "a cut line")


def check_encodable(file: TextFile, text: str) -> None:
    if not file.is_unicode and not text.isascii():
        raise ToolError(
            f"{file.place.name} is not UTF-8, so an edit can hold only ASCII; other characters would mix two "
            "encodings. Nothing was changed. Edit around them, or convert the file with iconv first.",
            "not UTF-8",
        )


def _edited(file: TextFile, old: str, new: str, everywhere: bool) -> tuple[bytes, ToolResult]:
    text, name = with_unix_line_ends(file.text), file.place.name
    if not old:
        raise ToolError("old_string is empty. To fill a file, use write_file.", "malformed call")
    if old == new:
        raise ToolError("old_string and new_string are the same, line ends aside.", "no change")
    check_encodable(file, old + new)
    starts = [match.start() for match in re.finditer(re.escape(old), text)]
    if not starts and old.strip() and old.endswith("\n") and text.endswith(old[:-1]):
        # The model cannot see that the last line has no end.
        old, new = old[:-1], new.removesuffix("\n")
        starts = [len(text) - len(old)]
    if not starts:
        raise ToolError(
            f"old_string is not in {name}, so nothing was changed. {nearest_text_hint(text, old)}", "no match"
        )
    lines = [str(text.count("\n", 0, start) + 1) for start in starts[:_PLACES_NAMED]]
    more = ", …" if len(starts) > len(lines) else ""
    where = f"line{'s' if len(set(lines)) > 1 else ''} {', '.join(dict.fromkeys(lines))}{more}"
    if not everywhere and text.find(old, starts[0] + 1) >= 0:
        raise ToolError(
            f"old_string matches more than once in {name} ({where}), so nothing was changed. "
            "Take in more of the lines around it, or set replace_all.",
            "not unique",
        )
    content = file.encoded(replace_spans(file.text, starts, len(old), new))
    return content, ToolResult(f"Edited {name} at {where}.", count(len(starts), "replacement"))


def nearest_text_hint(text: str, old: str) -> str:
    lines = split_lines(text)
    if not (near := nearest_lines(lines, old)):
        return "Nothing there is like it; read the file."
    around = range(max(near.start - _CONTEXT_LINES, 0), min(near.stop + _CONTEXT_LINES, len(lines)))
    return "\n".join(["The nearest text follows; copy it exactly.", *numbered_lines(lines, around)])
