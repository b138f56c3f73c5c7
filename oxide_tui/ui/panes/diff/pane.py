"""The diff pane: what can be done with the lines of a diff."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType

from oxide_tui.base.text import count, visible_name
from oxide_tui.errors import OxideError
from oxide_tui.git.types.patch import DiffSelection, OfBranch, OfOwnEdits, OfSession, OfUncommitted
from oxide_tui.git.types.views import LineOrigin
from oxide_tui.ui.actions import in_diff
from oxide_tui.ui.messages import EditorWanted, LinesCommented, StepWanted, TurnWanted, VersionsWanted
from oxide_tui.ui.panes.diff import excerpts
from oxide_tui.ui.panes.diff.live import LiveDiff
from oxide_tui.ui.panes.diff.search import DiffSearch
from oxide_tui.ui.panes.diff.sheet import DiffRow
from oxide_tui.ui.panes.diff.words import ABSENT
from oxide_tui.ui.working import attempt, toast

if TYPE_CHECKING:
    from textual.widgets import Input

    from oxide_tui.ui.widgets.entry import PaneInputLine

_SEARCH = "Search"


class DiffPane(LiveDiff):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "clear", show=False),
        Binding("enter", "open_file", show=False),
        Binding("shift+up", "extend(-1)", show=False),
        Binding("shift+down", "extend(1)", show=False),
    ]

    _entry: "PaneInputLine | None" = None
    _answered: Callable[[str], None] | None = None  # takes the entry's text, unless that is a search

    @cached_property
    def _search(self) -> DiffSearch:
        return DiffSearch(self.view)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # With nothing to clear, Esc is the app's, which goes back.
        return action != "clear" or bool(self._entry or self.view.selection or self.files.display)

    def on_row_view_moved(self, event: object) -> None:
        self.label_border()

    def action_clear(self) -> None:
        if self._entry:
            self.on_pane_input_line_closed()
        elif self.view.selection:
            self.view.select_from(None)
        else:
            self.action_toggle_files()

    @in_diff("f", "Files", "Show or hide the tree of files", footer=True)
    def action_toggle_files(self) -> None:
        if self.files.display:
            self.focus_content()
            self.files.display = False
        elif self._row():
            self.files.display = True
            self.screen.set_focus(self.files)

    def action_open_file(self) -> None:
        self.focus_content()

    @in_diff("v", "Select", "Start or end a selection of lines")
    def action_select_lines(self) -> None:
        if self._row():
            self.view.select_from(None if self.view.selection else self.view.cursor)

    def action_extend(self, direction: int) -> None:
        if self.view.row:
            if not self.view.selection:
                self.view.select_from(self.view.cursor)
            self.view.action_step(direction)

    @in_diff("y", "Copy", "Copy the selected lines, or else the hunk")
    def action_copy(self) -> None:
        if self.view.selection:
            lines = excerpts.copied(self.view.sheet, rows) if (rows := self._chosen_rows()) else []
        elif row := self._row_in_hunk("copy"):
            hunk = self.view.sheet.hunk(row)
            lines = [hunk.header, *(line.removesuffix("\r") for line in hunk.lines)]
        else:
            return
        if lines:
            self.app.copy_to_clipboard("\n".join(lines).encode(errors="replace").decode())
            toast(self, f"Copied {count(len(lines), 'line') if self.view.selection else 'the hunk'}.")
            self.view.select_from(None)

    @in_diff("c", "Comment", "Put a comment on the selected lines into the next prompt", footer=True)
    async def action_comment(self) -> None:
        if rows := self._chosen_rows():
            quote = excerpts.quoted(self.view.sheet, rows, self.git.location.prefix)
            self.view.select_from(rows[0] if self.view.cursor == rows[-1] else rows[-1])

            def post(text: str) -> None:
                self.post_message(LinesCommented(f"{quote}\n{text}".rstrip()))

            await self.ask("Comment", "goes into your next prompt", post)

    async def ask(self, label: str, placeholder: str, answered: Callable[[str], None]) -> None:
        """Open a line to type in at the foot of the pane. Enter hands its text to `answered`."""
        self._answered = answered
        await self._open_entry(label, placeholder)

    @in_diff("slash", "Search", "Search the diff; Enter goes to the next match")
    async def action_search(self) -> None:
        if self._row():
            self._search.begin()
            await self._open_entry(_SEARCH, "Enter or ↓ next, ↑ previous", self._search.text)

    @in_diff("e", "Edit", "Open $EDITOR at this line")
    async def action_edit(self) -> None:
        if not (row := self._row()):
            return
        sheet = self.view.sheet
        path = sheet.file(row).path
        file, number = self.git.location.root / path, max(1, row.new_number)
        if not file.is_file():
            toast(self, f"{visible_name(path)} is not on disk now, so there is nothing to edit.")
            return
        if row.is_code and not row.is_old_only:
            with suppress(OSError):  # the editor will say what is wrong with the file
                text = sheet.hunk(row).lines[row.new][1:]
                number = await asyncio.to_thread(excerpts.line_now, file, text, number)
        self.post_message(EditorWanted(file, number))

    @in_diff("w,i", "Why", "Show the turn or person behind this line", footer=True)
    def action_why(self) -> None:
        if self.view.row and not self.view.row.is_code:
            toast(self, "Move to a line of code to ask who wrote it.")
        else:
            self._trace(whole_file=False)

    @in_diff("b", "Blame", "Show the turn or person behind each line of this file")
    def action_blame(self) -> None:
        self._trace(whole_file=True)

    @in_diff("V", "Versions", "Step through this file's earlier versions, and restore one")
    def action_versions(self) -> None:
        if row := self._row():
            self.post_message(VersionsWanted(self.view.sheet.file(row).path))

    def _trace(self, *, whole_file: bool) -> None:
        if not (row := self._row()):
            return
        file, target = self.view.sheet.file(row), self.shown
        is_old = file.status == "deleted" or (row.is_code and row.is_old_only)
        if is_old and target is None:  # a review's old side is no version of the file
            toast(self, "That line is no longer in the file. Ask about one that is.")
            return
        path, line = (file.old_path, row.old_number) if is_old else (file.path, row.new_number)

        async def ask() -> None:
            from oxide_tui.ui.screens.blame import BlameScreen
            from oxide_tui.ui.screens.why import WhyScreen

            try:
                screen = (
                    await BlameScreen.of(self.git, path, line, target, is_old)
                    if whole_file
                    else WhyScreen(path, line, await self.git.why(path, line, target, is_old))
                )
            except OxideError as error:
                toast(self, str(error))
                return
            finally:
                self.label_border()
            self.app.push_screen(screen, go_to)

        def go_to(origin: LineOrigin | None) -> None:
            if origin:
                self.post_message(TurnWanted.behind(origin))

        self.border_subtitle = "tracing…"
        attempt(self, ask(), replaces="why")

    @in_diff("r", "Revert hunk", "Preview reversing this hunk", footer=True)
    def action_revert_hunk(self) -> None:
        if self._can_revert() and (row := self._row_in_hunk("revert")):
            pick = DiffSelection(self.view.sheet.file(row).path, (self.view.sheet.hunk(row),))
            self.post_message(StepWanted("revert", target=self.shown, pick=pick))

    @in_diff("R", "Revert file", "Preview reversing this file's changes")
    def action_revert_file(self) -> None:
        if self._can_revert() and (row := self._row()):
            pick = DiffSelection(self.view.sheet.file(row).path)
            self.post_message(StepWanted("revert", target=self.shown, pick=pick))

    def _can_revert(self) -> bool:
        if mixed := isinstance(self.shown, OfOwnEdits | OfSession | OfUncommitted | OfBranch):
            toast(self, "Revert works on one edit, turn or commit. Select one in the history.")
        return not mixed

    def _row(self) -> DiffRow | None:
        if not self.view.row:
            toast(self, "There is no diff here yet. Select a row in the history.")
        return self.view.row

    def _row_in_hunk(self, verb: str) -> DiffRow | None:
        """Return the cursor's row, within a hunk. A file's heading stands for its first hunk."""
        if not (row := self._row()):
            return None
        if not self.view.sheet.file(row).hunks:
            toast(self, f"This file has no hunk to {verb}.")
            return None
        return row._replace(hunk=0) if row.hunk == ABSENT else row

    def _chosen_rows(self) -> range:
        """Return the selection, or else the cursor's row. If unusable, tell the user why and return none."""
        if not self._row():
            return range(0)
        rows = self.view.selection or range(self.view.cursor, self.view.cursor + 1)
        if len(rows) > excerpts.MOST_ROWS:
            toast(self, f"Select at most {excerpts.MOST_ROWS:,} lines.")
        elif not any(self.view.sheet[index].is_code for index in rows):
            toast(self, "Move to a line of code first, or select some with v.")
        else:
            return rows
        return range(0)

    async def _open_entry(self, label: str, placeholder: str, value: str = "") -> None:
        from oxide_tui.ui.widgets.entry import PaneInputLine

        if self._entry:
            await self._entry.remove()
        self.view.search = None
        self._entry = PaneInputLine(label, placeholder, value)
        await self.mount(self._entry)
        self._entry.take_focus()

    def on_pane_input_line_closed(self) -> None:
        if entry := self._entry:
            self.workers.cancel_group(self, "search")
            self._entry = self.view.search = None
            self.focus_content()
            self.view.select_from(self.view.selected_from if entry.label == _SEARCH else None)
            entry.remove()

    def on_input_changed(self, event: "Input.Changed") -> None:
        event.stop()
        if self._entry and self._entry.label == _SEARCH:
            self._search.look_for(event.value)
            self._seek(0)

    def on_input_submitted(self, event: "Input.Submitted") -> None:
        event.stop()
        if self._entry and self._entry.label == _SEARCH:
            self._seek(1)
        elif self._entry and self._answered:
            self.on_pane_input_line_closed()
            self._answered(event.value.strip())

    def on_pane_input_line_stepped(self, event: "PaneInputLine.Stepped") -> None:
        if self.view.search:
            self._seek(event.direction)

    def _seek(self, direction: int) -> None:
        async def seek() -> None:
            remark = await self._search.go(direction)
            if self._entry:
                self._entry.remark.update(remark)

        attempt(self, seek(), replaces="search")
