"""The diff pane: what can be done with the lines of a diff."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

from textual.binding import Binding, BindingType

from oxide_tui.base.text import count, visible_name
from oxide_tui.errors import OxideError
from oxide_tui.git.types.patch import DiffSelection, OfBranch, OfOwnEdits, OfSession, OfUncommitted
from oxide_tui.ui.actions import in_diff
from oxide_tui.ui.diff import excerpts
from oxide_tui.ui.diff.search import DiffSearch
from oxide_tui.ui.diff.sheet import DiffRow
from oxide_tui.ui.diff.words import ABSENT
from oxide_tui.ui.messages import EditorWanted, LinesCommented, StepWanted, TurnWanted, VersionsWanted
from oxide_tui.ui.panes.diff.live import LiveDiff
from oxide_tui.ui.widgets.entry import InputHandlers, PaneInputLine
from oxide_tui.ui.working import attempt, attempt_command, is_working, toast


class DiffPane(LiveDiff):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "clear", show=False),
        Binding("enter", "open_file", show=False),
        Binding("shift+up", "extend(-1)", show=False),
        Binding("shift+down", "extend(1)", show=False),
    ]

    @cached_property
    def _entry(self) -> PaneInputLine:
        return PaneInputLine(self, self.view)

    @cached_property
    def _search(self) -> DiffSearch:
        return DiffSearch(self.view)

    @property
    def delays_keys(self) -> bool:
        return self.shown != self.target or is_working(self, "search")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # With nothing to clear, Esc is the app's, which goes back.
        return action != "clear" or bool(self._entry.display or self.view.selection or self.files.display)

    def on_row_view_moved(self, event: object) -> None:
        self.label_border()

    def action_clear(self) -> None:
        if self._entry.display:
            self._entry.action_cancel()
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

        def submit(text: str) -> None:
            self._entry.action_cancel()
            answered(text)

        self._end_search()
        handlers = InputHandlers(submit, cancelled=lambda: self.view.select_from(None))
        await self._entry.open(label, placeholder, handlers)

    @in_diff("slash", "Search", "Search the diff; Enter goes to the next match")
    async def action_search(self) -> None:
        def look_for(text: str) -> None:
            self._search.look_for(text)
            seek(0)

        def seek(direction: int) -> None:
            attempt(self, go(direction), replaces="search")

        async def go(direction: int) -> None:
            self._entry.remark.update(await self._search.go(direction))

        if self._row():
            self._search.begin()
            handlers = InputHandlers(lambda _: seek(1), look_for, seek, self._end_search)
            await self._entry.open("Search", "Enter or ↓ next, ↑ previous", handlers, self._search.text)

    def _end_search(self) -> None:
        self.workers.cancel_group(self, "search")
        self.view.search = None
        self.view.repaint()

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
            from oxide_tui.ui.dialogs.blame import BlameScreen
            from oxide_tui.ui.dialogs.why import why_dialog

            try:
                blame = await BlameScreen.of(self.git, path, line, target, is_old) if whole_file else None
                origin = None if blame else await self.git.why(path, line, target, is_old)
            except OxideError as error:
                toast(self, str(error))
                return
            finally:
                self.label_border()
            if blame and (chosen := await blame.asked_in(self.app)):
                self.post_message(TurnWanted.behind(chosen))
            elif origin and await why_dialog(path, line, origin).asked_in(self.app):
                self.post_message(TurnWanted.behind(origin))

        self.border_subtitle = "tracing…"
        attempt_command(self, ask(), replaces="why")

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
