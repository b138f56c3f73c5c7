"""Editing a plan before it is carried out."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from oxide_tui.base.text import visible
from oxide_tui.session.prompting.plans import ProposedPlan
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.text_box import TextBox


class PlanScreen(BaseDialog[bool]):
    """An editor for a plan. It answers whether to start, and the edits are kept either way."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "start")]

    def __init__(self, plan: ProposedPlan) -> None:
        super().__init__("Edit the plan", ("ctrl+s", "Start"), ("escape", "Keep for later"))
        self._plan = plan
        self._box = TextBox(compact=True)
        self._box.text = visible(plan.text)

    def contents(self) -> ComposeResult:
        yield self._box

    def on_text_area_changed(self, message: TextArea.Changed) -> None:
        self._plan.text = self._box.text

    def action_start(self) -> None:
        self._plan.text = self._box.text
        self.answer(True)
