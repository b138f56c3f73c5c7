"""The tidy screen's keys, and its way from a proposal to the commits."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.rewriting.editing import ChangeSelection, PlanEditor
from oxide_tui.git.rewriting.placement import UNCOMMITTED, ImpossibleOrder
from oxide_tui.git.rewriting.tidy import TidyProposal
from oxide_tui.git.types.rewrites import CommitOutline
from oxide_tui.git.types.views import Plan
from oxide_tui.ui.screens.dialog import AskText, Confirm, Dialog
from oxide_tui.ui.screens.tidy.change_diff import ChangeDiffView
from oxide_tui.ui.screens.tidy.commit_list import CommitList, PlanRow, summary
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.hints import Hint
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import attempt

CommitsMaker = Callable[[Sequence[CommitOutline], bool], Awaitable[Plan]]  # the flag asks for the check
_MOVES = ("K", "Earlier"), ("J", "Later"), ("s", "Split off"), ("x", "Leave out")
_ON_COMMIT = (*_MOVES[:2], ("f", "Fold up"), ("r", "Reword"), _MOVES[3])
_ALWAYS = ("z", "Back"), ("c", "Check"), ("enter", "Commit"), ("escape", "Cancel")


class TidyScreen(Dialog[Plan]):
    """Answers with the plan once it has been taken. A refusal is shown, and the edits are kept."""

    DEFAULT_CSS = beside(__file__)
    CLOSES_ON_CLICK = False
    AUTO_FOCUS = "CommitList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("K,shift+up", "shift(-1)"),
        Binding("J,shift+down", "shift(1)"),
        *(Binding(str(number + 1), f"send({number})") for number in range(9)),
        Binding("f", "fold"),
        Binding("s", "split"),
        Binding("x", "leave_out"),
        Binding("r", "reword"),
        Binding("c", "switch_check"),
        Binding("z", "take_back"),
        Binding("v", "select"),
        Binding("space", "expand(None)"),
        Binding("right,l", "expand(True)"),
        Binding("left,h", "expand(False)"),
        Binding("right_square_bracket", "hunk(1)"),
        Binding("left_square_bracket", "hunk(-1)"),
        Binding("enter", "commit"),
    ]

    def __init__(
        self,
        git: GitContext,
        proposal: TidyProposal,
        make: CommitsMaker,
        interrupt: Callable[[], None],
        *,
        check: bool = False,
    ) -> None:
        super().__init__(f"Tidy {proposal.work.head.branch}".strip())
        self.commits, self.diff, self.editor = CommitList(), ChangeDiffView(), PlanEditor(proposal)
        self._git, self._make_commits, self._interrupt, self._check = git, make, interrupt, check
        self._is_committing = False

    def contents(self) -> ComposeResult:
        yield Horizontal(self.commits, self.diff, id="panes")

    def on_mount(self) -> None:
        self._show(0, "commit", {})
        self.say(" ".join(self.editor.work.notes))

    def _show(self, commit: int, kind: str, selection: ChangeSelection) -> None:
        self.say()
        self.frame.border_subtitle = summary(self.editor)
        self.commits.show(self.editor)
        self.commits.go_to(commit, kind, selection)

    def on_row_view_moved(self, event: RowView.Moved) -> None:
        if event.view is self.commits and (row := self.commits.row):
            attempt(self, self._show_diff(row), replaces="diff")
        self._show_hints()

    def on_row_view_opened(self, event: RowView.Opened) -> None:
        if event.view is self.commits:
            self.commits.show_hunks(None)

    def on_descendant_focus(self) -> None:
        self._show_hints()

    async def _show_diff(self, row: PlanRow) -> None:
        if row.kind == "commit" and row.commit != UNCOMMITTED:
            diff = await self._git.diff_of_built(self.editor.work, self.editor.built[row.commit])
            self.diff.show_commit(diff, row.title)
        else:
            self.diff.show_changes(row.selection, row.title)

    def _show_hints(self) -> None:
        row = self.commits.row
        if self._is_committing or not row:
            self.hints.show(("escape", "Stop" if self._is_committing else "Cancel"))
        elif self.diff.has_focus:
            moves: Sequence[Hint] = _MOVES if self.diff.shown else ()
            self.hints.show(("v", "Select lines"), *moves, ("tab", "Commits"), *_ALWAYS[::2])
        else:
            moves = _ON_COMMIT if row.kind == "commit" else _MOVES
            self.hints.show(*moves, ("space", "Hunks"), ("tab", "Diff"), *_ALWAYS)

    # Moves

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "close" or not self._is_committing

    def _chosen(self) -> tuple[PlanEditor, PlanRow, ChangeSelection, bool]:
        """Return what a key acts on, and whether that is a whole commit."""
        editor, row = self.editor, self.commits.row
        assert row
        if self.diff.has_focus and self.diff.shown:
            return editor, row, self.diff.chosen(), False
        return editor, row, row.selection, row.kind == "commit" and row.commit != UNCOMMITTED

    def _make(self, selection: ChangeSelection, kind: str, *moves: Callable[[], int]) -> None:
        """Make the first of these moves that is possible, and follow the changes to their new place."""
        refusals = []
        for move in moves if selection else ():
            try:
                self._show(move(), kind, selection)
            except ImpossibleOrder as order:
                refusals.append(f"That cannot be done: {order.reason}.")
            else:
                self.commits.focus()
                return
        self.say(next(iter(refusals), "No changed line is selected."), problem=True)

    def action_shift(self, direction: int) -> None:
        if not self.commits.row:
            return
        editor, row, selection, is_commit = self._chosen()
        last = len(editor.messages) - 1
        target = (last + 1 if row.commit == UNCOMMITTED else row.commit) + direction
        if row.commit == UNCOMMITTED and direction < 0 and last < 0:
            self.action_split()
        elif not 0 <= target <= last:
            self.say(
                f"There is no {'earlier' if direction < 0 else 'later'} commit. s makes a new one.",
                problem=True,
            )
        else:
            move = (
                partial(editor.swap, row.commit, target)
                if is_commit
                else partial(editor.move, selection, target)
            )
            self._make(selection, row.kind, move)

    def action_send(self, number: int) -> None:
        if self.commits.row:
            editor, row, selection, _ = self._chosen()
            if number >= len(editor.messages):
                self.say(f"There is no commit {number + 1}. s makes a new one.", problem=True)
            elif number != row.commit:
                self._make(selection, row.kind, partial(editor.move, selection, number))

    def action_fold(self) -> None:
        editor = self.editor
        if row := self.commits.row:
            if row.commit in (0, UNCOMMITTED):
                self.say("Select a commit that has another above it.", problem=True)
            else:
                held = editor.held_by(row.commit)
                self._make(held, "commit", partial(editor.move, held, row.commit - 1))

    def action_split(self) -> None:
        if not self.commits.row:
            return
        editor, row, selection, _ = self._chosen()
        if row.commit != UNCOMMITTED and selection == editor.held_by(row.commit):
            self.say(
                "That is the whole commit. Space lists its hunks, and v in the diff selects lines.",
                problem=True,
            )
            return
        # After its commit, or else before it, where the rest builds on it.
        places = [len(editor.messages)] if row.commit == UNCOMMITTED else [row.commit + 1, row.commit]
        self._make(selection, "commit", *(partial(editor.split, selection, place) for place in places))

    def action_leave_out(self) -> None:
        if (row := self.commits.row) and row.commit != UNCOMMITTED:
            editor, _, selection, _ = self._chosen()
            self._make(selection, row.kind, partial(editor.move, selection, UNCOMMITTED))

    def action_reword(self) -> None:
        row, editor = self.commits.row, self.editor
        if not row or row.commit == UNCOMMITTED:
            return

        def reword(subject: str | None) -> None:
            if subject:
                editor.reword(row.commit, subject)
                self._show(row.commit, row.kind, row.selection)

        subject = editor.messages[row.commit].partition("\n")[0]
        self.app.push_screen(AskText(f"The subject of commit {row.commit + 1}", subject, "Reword"), reword)

    def action_take_back(self) -> None:
        if self.editor.is_edited:
            self.editor.take_back()
            self._show(-1, "commit", {})
        else:
            self.say("There is no move to take back.", problem=True)

    # Looking

    def action_expand(self, wanted: bool | None) -> None:
        if self.commits.has_focus:
            self.commits.show_hunks(wanted)

    def action_hunk(self, direction: int) -> None:
        self.diff.go_to_hunk(direction)

    def action_select(self) -> None:
        if not (row := self.commits.row):
            return
        if not (self.diff.shown and self.diff.has_focus):
            self.workers.cancel_group(self, "diff")
            self.diff.show_changes(row.selection, row.title)
            self.diff.focus()
            self.say("Go to the first line and press v, then to the last. s splits them off.")
        else:
            self.diff.select_from(self.diff.cursor if self.diff.selected_from is None else None)
        self._show_hints()

    # Ending

    def action_switch_check(self) -> None:
        self._check = not self._check
        self.say(f"Enter {'holds each new commit to' if self._check else 'does not run'} checks.command.")

    def action_commit(self) -> None:
        self._is_committing = True
        self.say("Checking each commit…" if self._check else "Making the commits…")
        self._show_hints()
        attempt(self, self._commit())

    async def _commit(self) -> None:
        try:
            self.answer(await self._make_commits(self.editor.outlines(), self._check))
        except OxideError as error:
            self.say(str(error), problem=True)
        finally:
            self._is_committing = False
            self._show_hints()

    def action_close(self) -> None:
        if self._is_committing:
            self._interrupt()
        elif self.diff.selected_from is not None:
            self.diff.select_from(None)
        elif self.diff.has_focus:
            self.commits.focus()
        elif self.editor.is_edited:
            question = Confirm("Leave?", "Leave", Static("Your moves would be lost."), otherwise="Stay")
            self.app.push_screen(question, lambda agreed: self.leave() if agreed else None)
        else:
            self.answer(None)
