import asyncio
from dataclasses import dataclass

from oxide_tui.agent.digests import digest_of
from oxide_tui.agent.tools.base import Context, Result, Tool, ToolError, parameter
from oxide_tui.agent.tools.seen import Seen
from oxide_tui.agent.tools.textfile import TextFile, load
from oxide_tui.text import count


def check_fresh(file: TextFile, seen: Seen) -> None:
    if seen.is_stale(file.place.name, file.digest):
        raise ToolError(
            f"{file.place.name} has changed since you read it, so nothing was written. The user may have "
            "edited it: read it again, and keep what they changed.",
            "changed since it was read",
        )


@dataclass(frozen=True)
class WriteFile(Tool):
    name = "write_file"
    description = (
        "Create a file, with any missing folders, or replace all of one that you have read. "
        "To change part of a file, use edit_file."
    )
    kind = "edit"
    verb = "Write"

    path: str = parameter("The file, from the workspace.")
    content: str = parameter("The whole content. It is written as given, so leave nothing out.")

    @property
    def subject(self) -> str:
        return self.path

    async def run(self, context: Context) -> Result:
        if self.path.endswith("/"):
            raise ToolError(f"{self.path} names a folder. Write a file in it to create it.", "a folder")
        place, file = await asyncio.to_thread(load, context.host.workspace, self.path)
        if file and file.content and place.name not in context.seen:
            raise ToolError(
                f"{place.name} exists and you have not read it as it is now, so nothing was written. "
                "To replace it, first read it again.",
                "not read yet",
            )
        if file:
            check_fresh(file, context.seen)
        content = await asyncio.to_thread(file.rewritten, self.content) if file else self.content.encode()
        if file and content == file.content:
            return Result(
                f"{place.name} already has this content. Its line ends are always kept.", "unchanged"
            )
        await context.host.write(context.call, place.path, content, file.content if file else None)
        context.seen.note(place.name, digest_of(content))
        lines = count(content.count(b"\n") + (content[-1:] not in b"\n"), "line")
        return Result(f"{'Replaced' if file else 'Created'} {place.name} ({lines}).", lines)
