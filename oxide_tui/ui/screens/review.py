"""The review at a turn's end: keep or drop each file and hunk, then commit, leave uncommitted or undo."""

from dataclasses import replace
from typing import ClassVar, Literal

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content

from oxide_tui.git.types.patch import Pick
from oxide_tui.session.events import Review, Verdict
from oxide_tui.text import count
from oxide_tui.ui.panes.diff.browser import totals
from oxide_tui.ui.panes.diff.painter import Look
from oxide_tui.ui.panes.diff.sheet import Kind, Row
from oxide_tui.ui.panes.diff.view import DiffView
from oxide_tui.ui.panes.diff.words import ABSENT
from oxide_tui.ui.screens.preview_frame import DiffDialog
from oxide_tui.ui.styles import beside

QUIET_SECONDS = 0.7
_DECIDING = (
    ("enter", "Commit"),
    ("escape", "Keep uncommitted"),
    ("u", "Undo"),
    ("space", "Drop"),
    ("x", "Drop file"),
)
_EDITING = (("enter", "Commit"), ("ctrl+j", "New line"), ("escape", "Back to the diff"))
_CONFIRMING = (("enter", "Undo the whole turn"), ("escape", "Back"))


class HunkChooser(DiffView):
    EVERY_HUNK = True

    def __init__(self) -> None:
        super().__init__()
        self.dropped: dict[int, set[int]] = {}  # by file; a file with no hunks counts as one

    def toggle(self, *, whole_file: bool) -> None:
        if row := self.row:
            hunks = self._all_hunks(row.file) if whole_file or row.hunk == ABSENT else {row.hunk}
            dropped = self.dropped.get(row.file, set())
            self.dropped[row.file] = dropped - hunks if hunks <= dropped else dropped | hunks
            self.repaint()

    def picks(self) -> tuple[Pick, ...]:
        picks = []
        for number, dropped in sorted(self.dropped.items()):
            file = self.diff.files[number]
            if dropped == self._all_hunks(number):
                picks.append(Pick(file.path))
            elif dropped:
                picks.append(Pick(file.path, tuple(file.hunks[hunk] for hunk in sorted(dropped))))
        return tuple(picks)

    def look(self, index: int) -> Look:
        row, palette = self.sheet[index], self.palette
        dropped = self._is_dropped(row)
        if dropped:
            label = Segment("✗ drop", palette.sign["-"])
        elif row.kind == Kind.FILE and self.dropped.get(row.file):
            label = Segment("◐ part", palette.warning)
        else:
            label = Segment("✓ keep", palette.muted)
        return replace(super().look(index), dropped=dropped, label=label, selected=False)

    def on_click(self, event: events.Click) -> None:
        if self.row and self.row.kind in (Kind.FILE, Kind.HUNK):
            self.app.simulate_key("space")

    def _all_hunks(self, file: int) -> set[int]:
        return set(range(max(1, len(self.diff.files[file].hunks))))

    def _is_dropped(self, row: Row) -> bool:
        dropped = self.dropped.get(row.file, set())
        return dropped == self._all_hunks(row.file) if row.hunk == ABSENT else row.hunk in dropped


class ReviewScreen(DiffDialog[Verdict]):
    """It opens unasked, perhaps mid-word, so it takes no key until the typing has paused."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "confirm"),
        Binding("u", "undo"),
        Binding("space", "drop(False)"),
        Binding("x", "drop(True)"),
    ]

    def __init__(self, review: Review) -> None:
        self.chooser = HunkChooser()
        super().__init__(f"Review turn {review.turn}", self.chooser)
        self.armed = False
        self._review = review
        self._undoing = False

    async def on_mount(self) -> None:
        self.browser.files.can_focus = False
        self._wait_for_a_pause()
        await self.fill([], self._review.diff, self._review.message)

    def _wait_for_a_pause(self) -> None:
        self.armed = self._undoing = False
        self.after_pause(QUIET_SECONDS, self._arm)
        self.set_focus(None)
        self._update_hints()

    def _arm(self) -> None:
        self.armed = True
        if not self.focused:
            self.set_focus(self.chooser)
        self._update_hints()

    def on_key(self, event: events.Key) -> None:
        # A letter that means nothing here is the rest of a prompt, from someone who has not looked up.
        if not self.armed or (event.is_printable and event.key not in self.active_bindings):
            event.stop()
            self._wait_for_a_pause()

    def on_descendant_focus(self) -> None:
        self._update_hints()

    def _update_hints(self) -> None:
        self.set_class(not self.armed, "waiting")
        editing = self.focused is self.editor
        self.editor.border_subtitle = "" if editing else "Tab to edit"
        self.hints.show(*(_CONFIRMING if self._undoing else _EDITING if editing else _DECIDING))
        picks = self.chooser.picks()
        files, hunks = sum(not pick.hunks for pick in picks), sum(len(pick.hunks) for pick in picks)
        dropped = [count(number, noun) for number, noun in ((files, "file"), (hunks, "hunk")) if number]
        remark = f"dropping {' and '.join(dropped)} · " if dropped else ""
        if not self.armed:
            remark = "keys count once your typing pauses · "
        self.frame.border_subtitle = Content.styled(remark, "$warning") + totals(self._review.diff)
        self.fit()

    def action_drop(self, whole_file: bool) -> None:
        self._undoing = False
        self.chooser.toggle(whole_file=whole_file)
        self._update_hints()

    def action_undo(self) -> None:
        self._undoing = True
        self._update_hints()

    def action_confirm(self) -> None:
        self._decide("undo" if self._undoing else "commit")

    def action_close(self) -> None:
        if self._undoing or self.focused is self.editor:
            self._undoing = False
            self.set_focus(self.chooser)
            self._update_hints()
        else:
            self._decide("keep")

    def _decide(self, choice: Literal["commit", "keep", "undo"]) -> None:
        self.answer(Verdict(choice, self.editor.edited, () if choice == "undo" else self.chooser.picks()))
