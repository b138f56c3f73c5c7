"""The review of all that is unread, which keeps up with the repository."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from oxide_tui.base.text import sentences, visible
from oxide_tui.errors import OxideError
from oxide_tui.git.types.patch import OfTurn
from oxide_tui.git.types.review import ReviewFile, ReviewHunk
from oxide_tui.git.types.views import StepPlan
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.actions import in_review
from oxide_tui.ui.dialogs import preview_pages as pages
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.dialogs.preview import in_preview
from oxide_tui.ui.messages import TurnWanted
from oxide_tui.ui.screens.review.outline import ReviewOutline
from oxide_tui.ui.screens.review.pane import ReviewPane
from oxide_tui.ui.working import attempt_command, toast

_ALL_READ = "Nothing is unread", "What the agents do next on this branch shows here."


class UnreadPane(ReviewPane):
    def __init__(self, workspace: OpenWorkspace) -> None:
        super().__init__(workspace.git)
        self.by_prompt = self.with_users = False
        self.last_rejection: list[StepPlan] | None = None  # the list is empty until the step is taken
        self._jobs = workspace.jobs
        self._toggled: set[str] = set()
        self._arranged: object = None  # the options that the diff on the screen was made with
        self._listed: dict[str, int] = {}
        self._return_to: ReviewHunk | None = None
        self.view.show_outline(ReviewOutline(), ("Reading…", ""))

    def on_mount(self) -> None:
        self._reloader.now()

    def _changed(self) -> None:
        self._reloader.soon()

    @property
    def delays_keys(self) -> bool:
        return self._arranged != self._options() or super().delays_keys

    def _options(self) -> tuple[int, bool, bool, frozenset[str]]:
        return self.context, self.by_prompt, self.with_users, frozenset(self._toggled)

    async def _load(self) -> None:
        await self.saved()
        saves, options = self._saves, self._options()
        files: list[ReviewFile] = []
        empty = _ALL_READ
        try:
            files = await self.git.review.unread(
                self.context, with_users=self.with_users, mark_generated=True
            )
            notes = await self.git.review.waiting_notes()
        except OxideError as error:
            empty, notes = ("The review cannot be shown", visible(str(error))), []
        listed = {hunk.id: hunk.first_line for file in files for hunk in file.hunks}
        decided = self.progress.accepted | self.progress.rejected
        is_same = listed == {id: line for id, line in self._listed.items() if id not in decided}
        outline = None
        if not (is_same and options == self._arranged and self.progress.rejected.isdisjoint(self._listed)):
            outline = await asyncio.to_thread(ReviewOutline, files, by_prompt=options[1], toggled=options[3])
        if saves != self._saves:
            return  # it is out of date, and that save asks for another
        self.progress.comments = {note.hunk_id: note.text for note in notes if not note.rejection}
        if outline:
            if self._arranged is None:
                self.query_ancestor(BaseDialog).shown_at = time.monotonic()
            self.progress.accepted -= listed.keys()
            self.progress.rejected -= listed.keys()
            self._listed, self._arranged = listed, options
            self.view.show_outline(outline, empty)
        self._show_progress()

    def on_diff_view_laid_out(self) -> None:
        if self._return_to and self._return_to.id in self._listed:
            hunk, self._return_to = self._return_to, None
            self._go_back_to(hunk)

    def _go_back_to(self, hunk: ReviewHunk) -> None:
        super()._go_back_to(hunk)
        self._return_to = None if hunk.id in self._listed else hunk

    def _accept_lines(self, chosen: Sequence[tuple[ReviewHunk, list[int]]]) -> None:
        self.view.select_from(None)
        if marks := set[str]().union(*(hunk.marks(lines) for hunk, lines in chosen)):
            self._did(lambda: self._save(partial(self.git.review.accept, marks, take_back=True)))
            self._save(partial(self.git.review.accept, marks), lambda: None)

    def _reject(self, hunks: Sequence[ReviewHunk]) -> None:
        if left := self.progress.open_among(hunks):
            self.progress.rejected.update(hunk.id for hunk in left)
            self._take_out(left, None)
            self._move_on()
        else:
            toast(self, "Only what is unread can be rejected. u takes back an accept.")

    def _reject_lines(self, chosen: Sequence[tuple[ReviewHunk, list[int]]]) -> None:
        changed = [(hunk, lines) for hunk, lines in chosen if any(hunk.line_marks[at] for at in lines)]
        if len(changed) == 1:
            self.view.select_from(None)
            self._take_out([changed[0][0]], changed[0][1])
        else:
            toast(self, "Select some of one hunk's changed lines to reject.")

    def _take_out(self, hunks: Sequence[ReviewHunk], lines: list[int] | None) -> None:
        steps: list[StepPlan] = []
        ids, git = {hunk.id for hunk in hunks}, self.git

        async def reject(stop: StopSignal) -> None:
            steps.append(await stop.hurries(git.review.reject(hunks, lines), git.interrupt))
            if steps[0].notes:
                toast(self, sentences(f"{steps[0].title}: done.", *steps[0].notes))

        async def undo(stop: StopSignal) -> None:
            for plan in steps:
                assert plan.step
                await git.undo(plan.step.operation.id)

        def take_back() -> None:
            self.last_rejection = None
            self._save(partial(self._jobs.run, undo))
            self._return_to = hunks[0]

        def failed() -> None:
            self.progress.rejected -= ids
            self.last_rejection = None

        self.last_rejection = steps
        self._did(take_back)
        self._save(partial(self._jobs.run, reject), failed)

    @in_review("w", "Say why", "Tell the agent why you made the last rejection")
    async def action_give_reason(self) -> None:
        async def store(steps: list[StepPlan], text: str) -> None:
            for plan in steps:
                assert plan.step
                await self.git.review.give_reason(plan.step.operation.id, text)

        if (steps := self.last_rejection) is None:
            toast(self, "Reject something first, with r.")
        else:
            placeholder = "goes to the agent with what you rejected"
            await self.ask("Why", placeholder, lambda text: self._save(partial(store, steps, text)))

    @in_review("enter", "Turn", "Open the turn that made this hunk")
    def action_open_turn(self) -> None:
        async def show(hunk: ReviewHunk) -> None:
            page = pages.of_turn(hunk, await self.git.diff(OfTurn(hunk.turn)))
            if await in_preview(self.app, lambda screen: screen.ask(page)):
                self.post_message(TurnWanted(hunk.turn, None, hunk.time))

        if self.files.has_focus:
            self.focus_content()
        elif (section := self.view.section) and section[-1].turn:
            attempt_command(self, show(section[-1]), replaces="turn")

    @in_review("o", "Group", "Group by file or by prompt")
    def action_regroup(self) -> None:
        self.by_prompt = not self.by_prompt
        self._reloader.now()

    @in_review("m", "Mine", "Show or hide what you and others changed in these files meanwhile")
    def action_show_users(self) -> None:
        self.with_users = not self.with_users
        self._reloader.now()

    @in_review("z", "Fold", "Fold or unfold this file")
    def action_fold(self) -> None:
        self._toggled ^= {hunk.path for hunk in self.view.section}
        self._reloader.now()
