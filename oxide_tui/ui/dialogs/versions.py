"""A file's versions, to step through and to choose one to restore."""

from collections.abc import Sequence
from typing import ClassVar

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.strip import Strip

from oxide_tui.base.text import age, count, one_line, visible, visible_name
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.views import FileVersion
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.diff.browser import DiffBrowser
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.cells import cut_end
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import attempt

_AUTHOR_WIDTH = 20


class VersionList(RowView):
    def __init__(self, versions: Sequence[FileVersion]) -> None:
        super().__init__()
        self.versions = versions

    def on_mount(self) -> None:
        self.set_row_count(len(self.versions))

    def paint(self, index: int) -> list[Strip]:
        palette, version = self.palette, self.versions[index]
        author = cut_end(one_line(version.author, 60), _AUTHOR_WIDTH).ljust(_AUTHOR_WIDTH)
        left = [
            Segment(f"{version.id:<7} ", palette.muted),
            Segment(f"{author} ", palette.accent if version.by_ai else palette.second),
            Segment(one_line(version.prompt[:1000], 200)),
        ]
        return [self.line(index, left, [Segment(f" {age(version.time)} ", palette.muted)])]


class VersionsScreen(BaseDialog[str]):
    """Shows what each version changed. Answers with the id of the one to restore."""

    DEFAULT_CSS = beside(__file__)
    AUTO_FOCUS = "VersionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "restore")]

    def __init__(self, git: GitContext, path: str, versions: Sequence[FileVersion]) -> None:
        keys = ("down", "Older"), ("up", "Newer"), ("tab", "List or diff"), ("enter", "Restore this version…")
        super().__init__(
            f"{count(len(versions), 'version')} of {visible_name(path)}", *keys, ("escape", "Close")
        )
        self._git, self._path = git, path
        self.list, self.browser = VersionList(versions), DiffBrowser()
        self.list.styles.height = len(versions) + 1

    def contents(self) -> ComposeResult:
        yield from (self.list, self.browser)

    def on_mount(self) -> None:
        self.on_row_view_moved()

    def on_row_view_moved(self) -> None:
        attempt(self, self._show(self.list.cursor), replaces="diff")

    async def _show(self, index: int) -> None:
        version, *older = self.list.versions[index : index + 2]
        caption = f"What {version.id} changed" if older else "The oldest version that is kept"
        diff, empty = Diff(), ("No changes", "This version is the same as the one before it.")
        try:
            diff = await self._git.diff_of_versions(self._path, older[0].id if older else None, version.id)
        except OxideError as error:
            empty = "This version cannot be shown", visible(str(error))
        self.browser.view.show(diff, caption, empty=empty)

    def action_restore(self) -> None:
        self.answer(self.list.versions[self.list.cursor].id)
