"""Picking the files for a commit of the user's own, when nothing is staged."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from oxide_tui.git.types.views import ChangedFile
from oxide_tui.text import visible_name
from oxide_tui.ui.screens.dialog import Dialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import Options

_MOST_LISTED = 500


class FilePicker(Dialog[list[str]]):
    """Tracked files start out picked. An untracked one may be a secret or litter, so it does not."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pick"),
        Binding("a", "pick_all"),
        Binding("enter", "commit", priority=True),
    ]

    def __init__(self, files: Sequence[ChangedFile]) -> None:
        super().__init__(
            "Commit", ("space", "Pick"), ("a", "All or none"), ("enter", "Commit"), ("escape", "Cancel")
        )
        self._files = sorted(files, key=lambda file: file.status == "untracked")[:_MOST_LISTED]
        self._unlisted = len(files) - len(self._files)
        self._picked = {file.path for file in self._files if file.status != "untracked"}
        self._list = Options(*map(self._row, self._files))

    def contents(self) -> ComposeResult:
        more = f" {self._unlisted:,} more are not listed; stage those with git." if self._unlisted else ""
        yield Static(
            f"Nothing is staged. Pick the files to commit under your own name.{more}", classes="muted"
        )
        yield self._list

    def on_option_list_option_selected(self) -> None:
        self.action_pick()

    def action_pick(self) -> None:
        index = self._list.highlighted or 0
        self._picked ^= {self._files[index].path}
        self._list.replace_option_prompt_at_index(index, self._row(self._files[index]))

    def action_pick_all(self) -> None:
        everything, index = {file.path for file in self._files}, self._list.highlighted
        self._picked = set() if self._picked == everything else everything
        self._list.set_options(map(self._row, self._files))
        self._list.highlighted = index

    def action_commit(self) -> None:
        if self._picked:
            self.answer(sorted(self._picked))
        else:
            self.say("No file is picked. Space picks one.", problem=True)

    def _row(self, file: ChangedFile) -> Content:
        sign = ("● ", "$success") if file.path in self._picked else ("○ ", "$muted")
        return Content.assemble(sign, (f"{file.status:<11}", "$muted"), visible_name(file.path))
