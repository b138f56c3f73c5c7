import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from oxide_tui.agent.limits import MAX_LINES, cut_line, fitting
from oxide_tui.agent.tools.base import Context, Result, Tool, ToolError, parameter
from oxide_tui.agent.tools.textfile import TextFile, load_existing, split_lines
from oxide_tui.text import count


def numbered(lines: Sequence[str], indexes: range) -> list[str]:
    """As many of these lines as a model is shown at once, each behind its number and a tab."""
    return fitting(f"{index + 1}\t{cut_line(lines[index])}" for index in indexes)


@dataclass(frozen=True)
class ReadFile(Tool):
    name = "read_file"
    description = (
        "Read a text file. Each line comes after its number and a tab, which are not part of the file. "
        f"Gives at most {MAX_LINES} lines or 50 KB, and says how to continue."
    )
    kind = "read"
    verb = "Read"

    path: str = parameter("The file, from the workspace.")
    offset: int = parameter("The number of the first line to read. Default: 1.", 1)
    limit: int = parameter("How many lines to read. Default: as many as fit.", 0)

    @property
    def subject(self) -> str:
        return self.path

    async def run(self, context: Context) -> Result:
        file = await asyncio.to_thread(load_existing, context.host.workspace, self.path)
        result = await asyncio.to_thread(self._page, file)
        context.seen.note(file.place.name, file.digest)
        return result

    def _page(self, file: TextFile) -> Result:
        lines = split_lines(file.text)
        if not lines:
            return Result("[The file is empty.]", "empty")
        first = max(self.offset, 1)
        if first > len(lines):
            raise ToolError(f"{self.path} has only {count(len(lines), 'line')}.", "past the end")
        shown = numbered(lines, range(len(lines))[first - 1 :][: self.limit or MAX_LINES])
        last = first + len(shown) - 1
        if last < len(lines):
            shown.append(f"[Lines {first}-{last} of {len(lines)}. Continue with offset={last + 1}.]")
        if not file.is_utf8:
            shown.append(
                "[This file is not UTF-8. Bytes shown as \ufffd cannot be matched, and edits keep them.]"
            )
        whole = first == 1 and last == len(lines)
        summary = count(last, "line") if whole else f"lines {first:,}–{last:,} of {len(lines):,}"
        return Result("\n".join(shown), summary)
