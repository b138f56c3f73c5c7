"""The full-screen frame around a review."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from oxide_tui.base.text import count
from oxide_tui.ui.actions import bindings_like, hint_for
from oxide_tui.ui.dialogs.base import BaseDialog, T
from oxide_tui.ui.dialogs.help import help_dialog
from oxide_tui.ui.diff.browser import totals
from oxide_tui.ui.messages import EditorWanted, TurnWanted, VersionsWanted
from oxide_tui.ui.screens.review.pane import ReviewPane
from oxide_tui.ui.screens.review.unread import UnreadPane
from oxide_tui.ui.styles import beside
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.widgets.hints import Hint, fitting

_BAR_CELLS = 10
_FRAME_CELLS = 4


class ReviewScreen(BaseDialog[T]):
    DEFAULT_CSS = beside(__file__)
    AUTO_FOCUS = "ReviewDiffView"
    CLOSES_ON_CLICK = False
    DECIDING_ACTIONS = ("accept", "accept_file", "accept_prompt", "reject", "reject_file")
    BINDINGS: ClassVar[list[BindingType]] = [*bindings_like("help", "help")]

    def __init__(self, title: str, pane: ReviewPane) -> None:
        super().__init__(title)
        self.pane = pane

    def contents(self) -> ComposeResult:
        yield self.pane

    def keys(self) -> list[Hint]:
        """List the keys for the foot of the screen, the most useful first."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        return []

    def on_mount(self) -> None:
        self.app.clear_notifications()

    def on_resize(self) -> None:
        self.relabel()

    def on_review_pane_progressed(self) -> None:
        self.relabel()

    def relabel(self) -> None:
        progress, outline = self.pane.progress, self.pane.view.outline
        done = len(progress.accepted | progress.rejected)
        total = done + len(progress.open_among(outline.hunks))
        filled = _BAR_CELLS * done // max(1, total)
        label = Content.assemble(
            *((f"{remark} · ", "$warning") for remark in self.remarks()),
            totals(outline.diff) + " · " if outline.sections else "",
            ("━" * filled, "$success"),
            ("━" * (_BAR_CELLS - filled), "$rule"),
            f" {done:,} of {count(total, 'hunk')}",
        )
        self.frame.border_subtitle = label if total else ""
        self.hints.show(*fitting([*self.keys(), hint_for("help")], self.app.size.width - _FRAME_CELLS))

    def action_help(self) -> None:
        self.app.push_screen(help_dialog("review", self.size.width))


class UnreadScreen(ReviewScreen[TurnWanted]):
    """The review of unread work. It answers with the turn that the user wants to go to, if any."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "close"),
        *bindings_like("unread", "close"),
    ]
    pane: UnreadPane

    def __init__(self, view: WorkspaceView) -> None:
        super().__init__("Review", UnreadPane(view.workspace))
        self._view = view

    def keys(self) -> list[Hint]:
        pane, leave = self.pane, ("escape", "Close")
        back = [hint_for("review-take-back")] * bool(pane.taken)
        why = [hint_for("review-give-reason")] * (pane.last_rejection is not None)
        if not pane.progress.open_among(pane.view.outline.hunks):
            return [leave, *why, *back]
        grouping = hint_for("review-regroup", "By file" if pane.by_prompt else "By prompt")
        deciding = (
            hint_for("review-accept"),
            hint_for("review-reject"),
            *why,
            hint_for("review-note"),
            leave,
            *back,
        )
        return [
            *deciding,
            hint_for("review-accept-file"),
            grouping,
            hint_for("review-open-turn"),
            hint_for("diff-toggle-split"),
            hint_for("diff-more-context", "Context"),
        ]

    def remarks(self) -> list[str]:
        return ["with your changes"] * self.pane.with_users

    async def action_close(self) -> None:  # type: ignore[override]
        await self.pane.saved()
        self.answer(None)

    async def on_turn_wanted(self, message: TurnWanted) -> None:
        await self.pane.saved()
        self.call_later(self.answer, message)

    def on_versions_wanted(self, message: VersionsWanted) -> None:
        self._view.post_message(VersionsWanted(message.path))

    def on_editor_wanted(self, message: EditorWanted) -> None:
        self._view.post_message(EditorWanted(message.file, message.line))
