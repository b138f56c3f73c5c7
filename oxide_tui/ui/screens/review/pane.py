"""A review's tree and diff, with the keys that accept, reject and comment."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from textual.message import Message

from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.review import ReviewHunk, ReviewNote
from oxide_tui.ui.actions import in_review
from oxide_tui.ui.panes.diff.pane import DiffPane
from oxide_tui.ui.screens.review.widgets import ReviewDiffView, ReviewProgress, ReviewTree
from oxide_tui.ui.styles import beside
from oxide_tui.ui.working import attempt, toast

Change = Callable[[], Awaitable[object]]


class TakenAction(NamedTuple):
    take_back: Callable[[], None]
    time: float


class ReviewPane(DiffPane):
    """The hunks of a review. A key shows its result at once, and it is stored afterwards, in order."""

    DEFAULT_CSS = beside(__file__)
    view: ReviewDiffView
    files: ReviewTree

    class Progressed(Message):
        """A hunk's state, or the list of hunks, has changed."""

    def __init__(self, git: GitContext) -> None:
        self.progress = ReviewProgress()
        super().__init__(git, ReviewDiffView(self.progress), ReviewTree(self.progress))
        self.files.display = True
        self.border_title = ""
        self.taken: list[TakenAction] = []
        self._unsaved = self._saves = 0
        self._saving = asyncio.Lock()

    def label_border(self) -> None:
        """Do nothing, since the screen's frame has the labels."""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear":
            return bool(self._entry.display or self.view.selection)
        return action != "cycle_range"

    def action_toggle_files(self) -> None:
        self.focus_content()
        self.files.display = not self.files.display

    def on_diff_view_laid_out(self) -> None:
        if self.files.outline is not self.view.outline:
            self.files.show_outline(self.view.outline)
            self.files.point_at(row.file if (row := self.view.row) else 0)
            self._show_progress()

    async def saved(self) -> None:
        """Wait until all that the keys have asked for is stored."""
        while self._unsaved:
            await asyncio.sleep(0.01)

    # Accepting

    @in_review("a", "Accept", "Accept the hunk, the selected lines or the tree's entry, and move on")
    def action_accept(self) -> None:
        if self.view.selection:
            self._accept_lines(self._selected_lines())
        else:
            self._accept(self._chosen_hunks())

    @in_review("A", "Accept file", "Accept the whole file")
    def action_accept_file(self) -> None:
        self._accept(self._hunks_of_file())

    @in_review("P", "Accept prompt", "Accept all that this hunk's prompt did")
    def action_accept_prompt(self) -> None:
        turns = {hunk.turn for hunk in self.view.section[-1:]}
        self._accept([hunk for hunk in self.view.outline.hunks if hunk.turn in turns])

    def _accept(self, hunks: Sequence[ReviewHunk]) -> None:
        if hunks := self.progress.open_among(hunks):
            ids, marks = {hunk.id for hunk in hunks}, set[str]().union(*(hunk.marks() for hunk in hunks))

            def take_back() -> None:
                self.progress.accepted -= ids
                self._save(partial(self.git.review.accept, marks, take_back=True))
                self._go_back_to(hunks[0])

            self.progress.accepted |= ids
            self._did(take_back)
            self._save(
                partial(self.git.review.accept, marks), lambda: self.progress.accepted.difference_update(ids)
            )
        self._move_on()

    def _accept_lines(self, chosen: Sequence[tuple[ReviewHunk, list[int]]]) -> None:
        toast(self, "Here, a hunk is accepted or rejected as a whole.")

    # Rejecting

    @in_review("r", "Reject", "Take the hunk, the selected lines or the tree's entry out of the files")
    def action_reject(self) -> None:
        if self.view.selection:
            self._reject_lines(self._selected_lines())
        elif hunks := self._chosen_hunks():
            self._reject(hunks)

    @in_review("R", "Reject file", "Take all the file's unread changes out")
    def action_reject_file(self) -> None:
        if hunks := self._hunks_of_file():
            self._reject(hunks)

    def _reject(self, hunks: Sequence[ReviewHunk]) -> None:
        raise NotImplementedError

    def _reject_lines(self, chosen: Sequence[tuple[ReviewHunk, list[int]]]) -> None:
        self._accept_lines(chosen)

    # Commenting

    @in_review("c", "Comment", "Comment on the hunk or the selected lines, for the next prompt")
    async def action_note(self) -> None:
        hunk, lines = next(iter(self._selected_lines()), (next(iter(self.view.section), None), None))
        if hunk:
            await self.ask(
                "Comment", "goes to the agent with your next prompt", partial(self._comment, hunk, lines)
            )

    def _comment(self, hunk: ReviewHunk, lines: list[int] | None, text: str) -> None:
        if not text:
            return
        stored: list[ReviewNote] = []

        async def store() -> None:
            stored.append(await self.git.review.comment(hunk, text, lines))

        async def withdraw() -> None:
            for note in stored:
                await self.git.review.withdraw(note)

        def take_back() -> None:
            self.progress.comments.pop(hunk.id, None)
            self._save(withdraw)

        self.progress.comments[hunk.id] = text
        self._did(take_back)
        self._save(store, lambda: self.progress.comments.pop(hunk.id, None))

    @in_review("u", "Take back", "Take back your last accept, rejection or comment")
    def action_take_back(self) -> None:
        if self.taken:
            self.taken.pop().take_back()
            self._show_progress()
        else:
            toast(self, "You have done nothing here to take back.")

    # What the keys share

    def _chosen_hunks(self) -> Sequence[ReviewHunk]:
        if self.files.has_focus and self.files.row_count:
            return self.files.outline.hunks_in(self.files.outline.entries[self.files.cursor].files)
        return self.view.section

    def _hunks_of_file(self) -> list[ReviewHunk]:
        paths = {hunk.path for hunk in self.view.section}
        return [hunk for hunk in self.view.outline.hunks if hunk.path in paths]

    def _selected_lines(self) -> list[tuple[ReviewHunk, list[int]]]:
        found: dict[int, list[int]] = {}
        for row in map(self.view.sheet.__getitem__, self.view.selection):
            if row.is_code:
                found.setdefault(self.view.position(row), []).extend(row.lines)
        return [(self.view.outline.sections[at][0], lines) for at, lines in found.items()]

    def _move_on(self) -> None:
        self.view.selected_from = None
        self.view.go_to_next_open()
        if row := self.view.row:
            self.files.point_at(row.file)
        self._show_progress()

    def _go_back_to(self, hunk: ReviewHunk) -> None:
        for at, section in enumerate(self.view.outline.sections):
            if any(each.id == hunk.id for each in section):
                self.view.go_to_section(at)

    def _did(self, take_back: Callable[[], None]) -> None:
        self.taken.append(TakenAction(take_back, time.monotonic()))
        self._show_progress()

    def _show_progress(self) -> None:
        self.view.repaint()
        self.files.repaint()
        self.post_message(self.Progressed())

    def _save(self, change: Change, on_failure: Callable[[], object] | None = None) -> None:
        """Store a change. If that fails, `on_failure` undoes what the last action showed."""
        action = self.taken[-1] if on_failure and self.taken else None

        async def save() -> None:
            try:
                async with self._saving:
                    await change()
            except OxideError as error:
                toast(self, str(error), "warning")
                self.taken = [each for each in self.taken if each is not action]
                if on_failure:
                    on_failure()
                self._show_progress()
            finally:
                self._unsaved -= 1
                self._changed()

        self._unsaved, self._saves = self._unsaved + 1, self._saves + 1
        attempt(self, save())
