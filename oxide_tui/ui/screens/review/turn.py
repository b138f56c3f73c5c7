"""The turn behind a hunk: its whole prompt, and all that it changed."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from oxide_tui.base.text import age
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.review import ReviewHunk
from oxide_tui.ui.screens.preview_frame import DiffDialog, paragraph
from oxide_tui.ui.wording import beginning


class TurnDialog(DiffDialog[bool]):
    """Answers True when the user wants to go to the turn in the history."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "go")]

    def __init__(self, hunk: ReviewHunk, diff: Diff) -> None:
        super().__init__(f"Turn {hunk.turn}")
        self._hunk, self._diff = hunk, diff

    async def on_mount(self) -> None:
        hunk = self._hunk
        when = "just now" if age(hunk.time) == "now" else f"{age(hunk.time)} ago"
        facts = " · ".join(filter(None, dict.fromkeys((hunk.agent, hunk.model, when))))
        self.hints.show(("enter", "Go to it in the history"), ("escape", "Back"))
        prompt = paragraph(beginning(hunk.prompt, 200, 20_000), "quote")
        await self.fill([prompt, paragraph(facts, "note")], self._diff, None)
        self.set_focus(self.browser.view if self.browser.display else self.summary)

    def action_go(self) -> None:
        self.answer(True)
