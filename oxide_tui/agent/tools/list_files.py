from dataclasses import dataclass

from oxide_tui.agent.tools.base import Context, Result, Tool, parameter
from oxide_tui.agent.tools.listing import GLOB_MEANING, page, select_files
from oxide_tui.text import count


@dataclass(frozen=True)
class ListFiles(Tool):
    name = "list_files"
    description = "List the files under a folder, at any depth. Files that git ignores are left out."
    kind = "search"
    verb = "List"

    path: str = parameter("The folder, from the workspace. Default: the workspace.", ".")
    glob: str = parameter(GLOB_MEANING, "")
    offset: int = parameter("The number of the first file to list. Default: 1.", 1)

    @property
    def subject(self) -> str:
        return f"{self.glob} in {self.path}" if self.glob else self.path

    async def run(self, context: Context) -> Result:
        names = await select_files(context.host, self.path, self.glob)
        first = max(self.offset, 1)
        found = count(len(names), "file")
        return Result(page(names[first - 1 :], first, len(names)) or f"[Found {found}.]", found)
