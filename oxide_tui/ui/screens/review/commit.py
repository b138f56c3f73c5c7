"""The review at a turn's end, for `commit.review`: it ends in a commit, or leaves or undoes the turn."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar, Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from oxide_tui.base.text import count, one_line
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import DiffSelection, FileDiff, Hunk
from oxide_tui.git.types.review import NO_LINES, ReviewFile, ReviewHunk
from oxide_tui.session.events import CommitReview, ReviewVerdict
from oxide_tui.ui.actions import hint_for
from oxide_tui.ui.dialogs.preview_frame import MessageEditor
from oxide_tui.ui.screens.review.outline import ReviewOutline
from oxide_tui.ui.screens.review.pane import ReviewPane
from oxide_tui.ui.screens.review.screen import ReviewScreen
from oxide_tui.ui.widgets.hints import Hint

QUIET_SECONDS = 0.7
_EDITING = [("enter", "Commit"), ("ctrl+j", "New line"), ("escape", "Back to the diff")]
_CONFIRMING = [("enter", "Undo the whole turn"), ("escape", "Back")]
_NOT_HERE = ("edit", "versions", "more_context", "less_context")


class TurnPane(ReviewPane):
    """Shows one turn's diff. What is rejected leaves the files only once the user has decided."""

    def __init__(self, git: GitContext, review: CommitReview) -> None:
        super().__init__(git)
        self._review = review
        self.files.can_focus = False

    def on_mount(self) -> None:
        self._reloader.now()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in (*_NOT_HERE, "open_file") and super().check_action(action, parameters)

    async def _load(self) -> None:
        turn, unread = self._review.turn, {}
        with suppress(OxideError):  # the turn can be decided on all the same
            unread = {file.path: file.hunks for file in await self.git.review.unread()}
        files = [_as_reviewed(file, turn, unread.get(file.path, ())) for file in self._review.diff.files]
        self.view.show_outline(ReviewOutline(files), ("No changes", ""))

    def _reject(self, hunks: Sequence[ReviewHunk]) -> None:
        ids = {hunk.id for hunk in hunks} - self.progress.rejected

        def take_back() -> None:
            self.progress.rejected -= ids
            self._go_back_to(hunks[0])

        self.progress.rejected |= ids
        self._did(take_back)
        self._move_on()

    def picks(self) -> tuple[DiffSelection, ...]:
        found = []
        for hunks in self.view.outline.hunks_of_file:
            dropped = tuple(each.hunk for each in hunks if each.id in self.progress.rejected)
            if dropped:
                found.append(DiffSelection(hunks[0].path, dropped if len(dropped) < len(hunks) else ()))
        return tuple(found)

    def accept_the_rest(self) -> None:
        self._accept(self.view.outline.hunks)


def _as_reviewed(file: FileDiff, turn: str, unread: Sequence[ReviewHunk]) -> ReviewFile:
    """Give each hunk of a turn's diff the marks of the turn's unread hunks that lie in it."""

    def marks_in(hunk: Hunk, is_first: bool) -> tuple[str, ...]:
        span = range(hunk.new_start, hunk.new_start + hunk.new_count + 2)
        own = (each for each in unread if each.turn == turn and not each.uncertain)
        inside = (each for each in own if (each.first_line in span if each.hunk.lines else is_first))
        return tuple(mark for each in inside for mark in each.marks())

    hunks = (
        ReviewHunk(
            f"{at} {file.path}", file.path, hunk, (), marks_in(hunk, not at), file.note * (not at), turn
        )
        for at, hunk in enumerate(file.hunks or (NO_LINES,))
    )
    return ReviewFile(file.path, file.status, file.old_path, tuple(hunks))


class CommitReviewScreen(ReviewScreen[ReviewVerdict]):
    """A turn's diff and message. It opens unasked, so it takes no key until the typing has paused."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "confirm"), Binding("U", "undo")]
    pane: TurnPane

    def __init__(self, git: GitContext, review: CommitReview, prompt: str) -> None:
        super().__init__(f"Review turn {review.turn}: {one_line(prompt[:1000], 80)}", TurnPane(git, review))
        self.editor = MessageEditor()
        self.armed = self._undoing = False
        self._message = review.message

    def contents(self) -> ComposeResult:
        yield self.editor
        yield self.pane

    def on_mount(self) -> None:
        self.editor.offer(self._message)
        self._wait_for_a_pause()

    def _wait_for_a_pause(self) -> None:
        self.armed = self._undoing = False
        self.after_pause(QUIET_SECONDS, self._arm)
        self.set_focus(None)
        self.relabel()

    def _arm(self) -> None:
        if self.pane.busy:  # nothing is decided before it is on the screen
            self.after_pause(QUIET_SECONDS / 10, self._arm)
            return
        self.armed, self.shown_at = True, time.monotonic()
        if not self.focused:
            self.pane.focus_content()
        self.relabel()

    def on_key(self, event: events.Key) -> None:
        # A letter that means nothing here is the rest of a prompt, from someone who has not looked up.
        is_early = not self.armed or event.time < self.shown_at
        if is_early or (event.is_printable and event.key not in self.active_bindings):
            event.stop()
            while self.pane.taken and time.monotonic() - self.pane.taken[-1].time < QUIET_SECONDS:
                self.pane.action_take_back()  # and so were the letters just before it
            self._wait_for_a_pause()

    def on_descendant_focus(self) -> None:
        self.relabel()

    def keys(self) -> list[Hint]:
        if self._undoing or self.focused is self.editor:
            return _CONFIRMING if self._undoing else _EDITING
        return [
            *(("enter", "Commit"), ("escape", "Keep uncommitted")),
            *(hint_for("review-reject"), hint_for("review-note"), ("U", "Undo turn")),
            *map(hint_for, ("review-accept", "review-reject-file", "diff-toggle-split")),
        ]

    def remarks(self) -> list[str]:
        if not self.armed:
            return ["keys are ignored until you stop typing"]
        picks = self.pane.picks()
        files, hunks = sum(not pick.hunks for pick in picks), sum(len(pick.hunks) for pick in picks)
        dropped = [count(number, noun) for number, noun in ((files, "file"), (hunks, "hunk")) if number]
        return [f"dropping {' and '.join(dropped)}"] if dropped else []

    def relabel(self) -> None:
        self.set_class(not self.armed, "waiting")
        self.editor.border_subtitle = "" if self.focused is self.editor else "Tab to edit"
        super().relabel()

    def action_undo(self) -> None:
        self._undoing = True
        self.relabel()

    async def action_confirm(self) -> None:
        if not self._undoing:
            self.pane.accept_the_rest()
        await self._decide("undo" if self._undoing else "commit")

    async def action_close(self) -> None:  # type: ignore[override]
        if self._undoing or self.focused is self.editor:
            self._undoing = False
            self.pane.focus_content()
            self.relabel()
        else:
            await self._decide("keep")

    async def _decide(self, choice: Literal["commit", "keep", "undo"]) -> None:
        await self.pane.saved()
        self.answer(ReviewVerdict(choice, self.editor.edited, () if choice == "undo" else self.pane.picks()))
