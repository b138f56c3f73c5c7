"""The tidy screen's keys, and its way from a proposal to the commits."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.rewriting.editing import ChangeSelection, PlanEditor
from oxide_tui.git.rewriting.placement import UNCOMMITTED, ImpossibleOrder
from oxide_tui.git.rewriting.tidy import TidyProposal
from oxide_tui.git.types.rewrites import CommitOutline
from oxide_tui.git.types.views import StepPlan
from oxide_tui.ui.actions import DeclaresKeys, bindings_like, hint_for, in_tidy
from oxide_tui.ui.dialogs.base import BaseDialog, TextDialog, TextInputDialog
from oxide_tui.ui.dialogs.help import help_dialog
from oxide_tui.ui.screens.tidy.change_diff import ChangeDiffView
from oxide_tui.ui.screens.tidy.commit_list import CommitList, PlanRow, name, summary
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.hints import KeyHints
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import attempt, is_working

CommitsMaker = Callable[[Sequence[CommitOutline], bool], Awaitable[StepPlan]]  # the flag asks for the check
_WILL_CHECK = "checks.command will run on each new commit."


class TidyScreen(DeclaresKeys, BaseDialog[StepPlan]):
    """An editor for the proposed commits. It answers with their plan once they have been made."""

    DEFAULT_CSS = beside(__file__)
    CLOSES_ON_CLICK = False
    AUTO_FOCUS = "CommitList"
    DECIDING_ACTIONS = ("commit",)
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number + 1), f"send({number})") for number in range(9)),
        *bindings_like("help", "help"),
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
        self._is_committing, self._move_hints = False, KeyHints()

    def contents(self) -> ComposeResult:
        yield Horizontal(self.commits, self.diff, id="panes")

    @property
    def delays_keys(self) -> bool:
        return self._is_committing or (self.diff.has_focus and is_working(self, "diff"))

    def on_mount(self) -> None:
        self.query_one("#foot").mount(self._move_hints, before=self.hints)
        self._show(0, "commit", {})
        self.say(" ".join((*self.editor.work.notes, *[_WILL_CHECK] * self._check)))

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
            self._move_hints.show()
            self.hints.show(("escape", "Stop" if self._is_committing else "Cancel"))
        elif self.diff.has_focus:
            moves = _hints("earlier later split leave-out") if self.diff.shown else []
            self._move_hints.show(*_hints("select"), *moves)
            self.hints.show(("tab", "Commits"), *_hints("take-back switch-check commit"))
        else:
            own = "fold reword" if row.kind == "commit" else "split"
            self._move_hints.show(*_hints(f"earlier later {own} leave-out"), ("1", "to 9 Move to commit"))
            ending = *_hints("take-back switch-check commit"), ("escape", "Cancel")
            self.hints.show(*_hints("expand"), ("tab", "Diff"), *ending)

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
                first, second = (name(self.editor, each) for each in (order.change, order.needed))
                refusals.append(f"That cannot be done: {first} {order.verb} {second}.")
            else:
                self.commits.focus()
                return
        self.say(next(iter(refusals), "No changed line is selected."), problem=True)

    @in_tidy(
        "K,shift+up", "Earlier", "Move the commit or the changes up; a digit sends changes to that commit"
    )
    def action_earlier(self) -> None:
        self._shift(-1)

    @in_tidy("J,shift+down", "Later", "Move the commit or the changes down")
    def action_later(self) -> None:
        self._shift(1)

    def _shift(self, direction: int) -> None:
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

    @in_tidy("f", "Fold up", "Join this commit to the one above it")
    def action_fold(self) -> None:
        editor = self.editor
        if row := self.commits.row:
            if row.commit in (0, UNCOMMITTED):
                self.say("Select a commit that has another above it.", problem=True)
            else:
                held = editor.committed_in(row.commit)
                self._make(held, "commit", partial(editor.move, held, row.commit - 1))

    @in_tidy("s", "Split off", "Make a new commit of these changes")
    def action_split(self) -> None:
        if not self.commits.row:
            return
        editor, row, selection, _ = self._chosen()
        if row.commit != UNCOMMITTED and selection == editor.committed_in(row.commit):
            self.say(
                "That is the whole commit. Space lists its hunks, and v in the diff selects lines.",
                problem=True,
            )
            return
        # After its commit, or else before it, where the rest builds on it.
        places = [len(editor.messages)] if row.commit == UNCOMMITTED else [row.commit + 1, row.commit]
        self._make(selection, "commit", *(partial(editor.split, selection, place) for place in places))

    @in_tidy("x", "Leave out", "Leave these changes uncommitted")
    def action_leave_out(self) -> None:
        if (row := self.commits.row) and row.commit != UNCOMMITTED:
            editor, _, selection, _ = self._chosen()
            self._make(selection, row.kind, partial(editor.move, selection, UNCOMMITTED))

    @in_tidy("r", "Reword", "Edit the commit's subject")
    def action_reword(self) -> None:
        row, editor = self.commits.row, self.editor
        if not row or row.commit == UNCOMMITTED:
            return

        def reword(subject: str | None) -> None:
            if subject:
                editor.reword(row.commit, subject)
                self._show(row.commit, row.kind, row.selection)

        subject = editor.messages[row.commit].partition("\n")[0]
        self.app.push_screen(
            TextInputDialog(f"The subject of commit {row.commit + 1}", subject, "Reword"), reword
        )

    @in_tidy("z", "Take back", "Take back your last move")
    def action_take_back(self) -> None:
        if self.editor.is_edited:
            self.editor.take_back()
            self._show(-1, "commit", {})
        else:
            self.say("There is no move to take back.", problem=True)

    # Looking

    def action_help(self) -> None:
        self.app.push_screen(help_dialog("tidy", self.size.width))

    @in_tidy("space", "Hunks", "Show or hide the commit's hunks")
    def action_expand(self) -> None:
        self._show_hunks(None)

    @in_tidy("right,l", "Show hunks", "Show the commit's hunks")
    def action_show_hunks(self) -> None:
        self._show_hunks(True)

    @in_tidy("left,h", "Hide hunks", "Hide the commit's hunks")
    def action_hide_hunks(self) -> None:
        self._show_hunks(False)

    def _show_hunks(self, wanted: bool | None) -> None:
        if self.commits.has_focus:
            self.commits.show_hunks(wanted)

    @in_tidy("right_square_bracket", "Next hunk", "Go to the next hunk")
    def action_next_hunk(self) -> None:
        self.diff.go_to_hunk(1)

    @in_tidy("left_square_bracket", "Previous hunk", "Go to the previous hunk")
    def action_previous_hunk(self) -> None:
        self.diff.go_to_hunk(-1)

    @in_tidy("v", "Select lines", "Start or end a selection of lines in the diff")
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

    @in_tidy("c", "Check", "Switch whether each new commit has to pass checks.command")
    def action_switch_check(self) -> None:
        self._check = not self._check
        self.say(_WILL_CHECK if self._check else "checks.command will not run.")

    @in_tidy("enter", "Commit", "Make the commits")
    def action_commit(self) -> None:
        self._is_committing = True
        self.say("Checking each commit…" if self._check else "Making the commits…")
        self._show_hints()
        attempt(self, self._commit())

    async def _commit(self) -> None:
        try:
            self.answer(await self._make_commits(self.editor.outlines(), self._check))
        except OxideError as error:
            reason, _, output = str(error).partition("\n")
            self.say(reason, problem=True)
            if output:
                dialog = TextDialog("No commit was made", output, otherwise="Back", width=120)
                await self.app.push_screen(dialog)
                dialog.body.scroll_end(animate=False)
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
            question = TextDialog(
                "Leave?", "Your moves would be lost.", agree=("y", "Leave"), otherwise="Stay"
            )
            self.app.push_screen(question, lambda agreed: self.leave() if agreed else None)
        else:
            self.answer(None)


def _hints(commands: str) -> list[tuple[str, str]]:
    return [hint_for(f"tidy-{command}") for command in commands.split()]
