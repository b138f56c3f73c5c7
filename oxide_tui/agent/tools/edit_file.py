import asyncio
from dataclasses import dataclass

from oxide_tui.agent.digests import digest_of
from oxide_tui.agent.tools.base import Context, Result, Tool, ToolError, parameter
from oxide_tui.agent.tools.matching import nearest, occurrences, replace
from oxide_tui.agent.tools.read_file import numbered
from oxide_tui.agent.tools.textfile import TextFile, load_existing, split_lines, unix
from oxide_tui.agent.tools.write_file import check_fresh
from oxide_tui.text import count

_PLACES_NAMED = 10
_CONTEXT_LINES = 2


@dataclass(frozen=True)
class EditFile(Tool):
    name = "edit_file"
    description = (
        "Replace text in a file. old_string must match exactly, indentation included, and in one place only: "
        "take in neighbouring lines until it is unique. Write \\n for line ends; the file keeps its own."
    )
    kind = "edit"
    verb = "Edit"

    path: str = parameter("The file, from the workspace.")
    old_string: str = parameter("The text to replace, copied from the file without the line numbers.")
    new_string: str = parameter("The text to put in its place. Empty to delete it.")
    replace_all: bool = parameter("Replace every match, as for a rename. Default: false.", False)

    @property
    def subject(self) -> str:
        return self.path

    async def run(self, context: Context) -> Result:
        file = await asyncio.to_thread(load_existing, context.host.workspace, self.path)
        check_fresh(file, context.seen)
        content, result = await asyncio.to_thread(self._apply, file)
        await context.host.write(context.call, file.place.path, content, file.content)
        # Editing a line of an unread file does not show the model the rest of it.
        if file.place.name in context.seen:
            context.seen.note(file.place.name, digest_of(content))
        return result

    def _apply(self, file: TextFile) -> tuple[bytes, Result]:
        text, old, new = unix(file.text), unix(self.old_string), unix(self.new_string)
        self._check(file, old, new)
        starts = occurrences(text, old)
        if not starts and old.strip() and old.endswith("\n") and text.endswith(old[:-1]):
            # The model cannot see that the last line has no end.
            old, new = old[:-1], new.removesuffix("\n")
            starts = [len(text) - len(old)]
        if not starts:
            raise ToolError(self._miss(text, old), "no match")
        lines = [str(text.count("\n", 0, start) + 1) for start in starts[:_PLACES_NAMED]]
        more = ", …" if len(starts) > len(lines) else ""
        where = f"line{'s' if len(set(lines)) > 1 else ''} {', '.join(dict.fromkeys(lines))}{more}"
        if not self.replace_all and text.find(old, starts[0] + 1) >= 0:
            raise ToolError(
                f"old_string matches more than once in {self.path} ({where}), so nothing was changed. "
                "Take in more of the lines around it, or set replace_all.",
                "not unique",
            )
        content = file.encoded(replace(file.text, starts, len(old), new))
        return content, Result(f"Edited {self.path} at {where}.", count(len(starts), "replacement"))

    def _check(self, file: TextFile, old: str, new: str) -> None:
        if not old:
            raise ToolError("old_string is empty. To fill a file, use write_file.", "malformed call")
        if old == new:
            raise ToolError("old_string and new_string are the same, line ends aside.", "no change")
        if not file.is_utf8 and not (old + new).isascii():
            raise ToolError(
                f"{self.path} is not UTF-8, so an edit can hold only ASCII; other characters would mix two "
                "encodings. Nothing was changed. Edit around them, or convert the file with iconv first.",
                "not UTF-8",
            )

    def _miss(self, text: str, old: str) -> str:
        message = f"old_string is not in {self.path}, so nothing was changed."
        lines = split_lines(text)
        near = nearest(lines, old)
        if not near:
            return f"{message} Nothing there is like it; read the file."
        around = range(max(near.start - _CONTEXT_LINES, 0), min(near.stop + _CONTEXT_LINES, len(lines)))
        return "\n".join([f"{message} The nearest text follows; copy it exactly.", *numbered(lines, around)])
