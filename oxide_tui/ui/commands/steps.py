"""Undo, redo, revert, rewind and squash in the app: plan, preview, and apply on Enter."""

import re
from dataclasses import replace
from functools import partial
from typing import TypeVar

from msgspec import structs

from oxide_tui.errors import OxideError, UsageError
from oxide_tui.git.types.drafts import StepOptions
from oxide_tui.git.types.patch import Diff, OfTurn
from oxide_tui.git.types.views import PlanRefused, SpansUsersWork, StepPlan
from oxide_tui.ui.commands.authorship import tell_author
from oxide_tui.ui.dialogs import preview_pages as pages
from oxide_tui.ui.dialogs.preview import PreviewScreen, in_preview
from oxide_tui.ui.messages import StepWanted
from oxide_tui.ui.view import WorkspaceView

T = TypeVar("T")
_TURN_ID = re.compile(r"\b[a-z\d]{6}\b")  # a word of that length matches too, and then names no turn
_PLANNING = {
    "undo": "Checking the files, and whether the turn has been pushed…",
    "redo": "Checking the files…",
    "revert": "Working out the reverse change…",
    "rewind": "Checking the files, and whether any turn has been pushed…",
    "restore": "Checking the file…",
    "squash": "Checking whether any turn has been pushed, and writing a message…",
}


async def take_step(view: WorkspaceView, wanted: StepWanted) -> str:
    """Preview a step until the user answers. For one that conflicts, it may return a prompt to send."""
    view.jobs.require_idle()

    async def steps(screen: PreviewScreen) -> str:
        outcome: StepWanted | str = wanted
        while isinstance(outcome, StepWanted):
            outcome = await _PreviewedStep(screen, view, outcome).run()
        return outcome

    return await in_preview(view.app, steps) or ""


async def apply(screen: PreviewScreen, view: WorkspaceView, plan: StepPlan) -> None:
    message = screen.editor.edited.strip() if plan.message else ""
    work = partial(view.session.apply, plan=plan, message=message)
    await screen.carry_out(view.jobs.run(work), view.jobs.interrupt)


class _PreviewedStep:
    """One step and its preview. The user may choose another step from it, such as a revert."""

    def __init__(self, screen: PreviewScreen, view: WorkspaceView, wanted: StepWanted) -> None:
        self.screen, self.view, self.wanted = screen, view, wanted
        self.session, self.git = view.session, view.git
        self.options = StepOptions()

    @property
    def _has_model(self) -> bool:
        return bool(self.view.workspace.agent_name) and not self.view.workspace.watching

    async def run(self) -> StepWanted | str:
        while True:
            try:
                return await (self._rewind() if self.wanted.action == "rewind" else self._preview())
            except OxideError as error:
                named = await self.git.turn_states(_TURN_ID.findall(str(error)))
                has_model = self._has_model
                page = pages.of_refusal(self.wanted.action, error, list(named.values()), has_model=has_model)
                if not await self._changes_plan(key := await self.screen.ask(page), error):
                    return await self._way_out(error, key)

    async def _changes_plan(self, key: str, shown: StepPlan | OxideError) -> bool:
        """Act on a key after which the step has to be planned again, and say whether it was one."""
        options = self.options
        if key == pages.UNCERTAIN:
            self.options = structs.replace(options, restore_uncertain=not options.restore_uncertain)
        elif key == pages.FORCE:
            self.options = structs.replace(options, force=True)
        elif key == pages.SKIP and isinstance(shown, PlanRefused):
            self.options = structs.replace(options, skip=(*options.skip, *(c.path for c in shown.conflicts)))
        elif key in (pages.WAS_ME, pages.WAS_AGENT) and isinstance(shown, StepPlan):
            by_agent = key == pages.WAS_AGENT
            for turn in [turn for turn in shown.turns if turn.uncertain] or shown.turns[:1]:
                tell_author(
                    self.view, await self.git.settle_author(turn.id, by_agent=by_agent), by_agent=by_agent
                )
        else:
            return False
        return True

    async def _preview(self) -> StepWanted | str:
        while True:
            plan = await self._planned()
            older = self.wanted.target if plan.action == "undo" else None
            key = await self.screen.ask(pages.of_plan(plan, self.options, revert_instead=bool(older)))
            if key == "enter":
                await self._apply(plan)
                return self._done(plan.prompt if plan.action == "undo" else "")
            if not await self._changes_plan(key, plan):
                return StepWanted("revert", target=older)

    async def _rewind(self) -> StepWanted | str:
        turn, transcript = self._turn(), self.session.transcript
        turns = transcript.turns
        chat_turns = len(turns) - turns.index(turn) if turn in turns else 0
        started = transcript.start_of(turn) if chat_turns else None
        code: StepPlan | OxideError
        try:
            code = await self._planned()
        except OxideError as error:
            if not chat_turns:
                raise
            code = error
        possible = pages.reaches(code, chat_turns)
        reach = possible[0]
        while True:
            page = pages.of_rewind(
                started.prompt if started else turn,
                code,
                chat_turns,
                reach,
                self.options,
                has_model=self._has_model,
            )
            key = await self.screen.ask(page)
            if key == "enter":
                break
            if await self._changes_plan(key, code):
                return await self._rewind()
            if isinstance(code, OxideError) and key in (pages.REVERT, pages.ASK_MODEL):
                return await self._way_out(code, key)
            beside = possible.index(reach) + (key == "right") - (key == "left")
            reach = pages.REACHES.get(key) or possible[beside % len(possible)]
        prompt = ""
        if isinstance(code, StepPlan) and reach != "chat":
            await self._apply(code)
            prompt = code.prompt
        if reach != "code":
            prompt = await self.view.jobs.run(lambda stop: self.session.rewind_chat(stop, turn)) or prompt
        return self._done(prompt)

    def _done(self, prompt: str) -> str:
        chat = self.view.chat
        chat.show_end()
        if self.wanted.action == "redo":
            chat.input.withdraw_offer()
        if not prompt or self.view.workspace.watching:
            return ""
        # The focus follows the prompt, or the words that the user adds to it would be the history's keys.
        self.view.panes.go_to(chat)
        if not chat.input.offer(prompt):
            self.view.tell("What you typed stays in the input. Press Up to get the turn's prompt.")
        return ""

    async def _planned(self) -> StepPlan:
        action = self.wanted.action
        plan = await self.screen.work_out(action.capitalize(), _PLANNING[action], self._plan())
        return plan if self.view.workspace.watching else self.session.with_foreign_turns_note(plan)

    async def _plan(self) -> StepPlan:
        match self.wanted.action:
            case "undo":
                return await self.git.plan_undo(self.wanted.turn, options=self.options)
            case "redo":
                return await self.git.plan_redo()
            case "rewind":
                return await self.git.plan_rewind(self._turn(), self.options)
            case "restore" if self.wanted.pick:
                return await self.git.plan_restore(self._turn(), [self.wanted.pick.path])
            case "squash":
                try:
                    return await self.session.plan_squash(self._turn())
                except SpansUsersWork:  # the preview says whose work goes in, and Enter agrees to it
                    return await self.session.plan_squash(self._turn(), include_mine=True)
            case _:
                target = self.wanted.target or await self.git.resolve(self.wanted.turn)
                self.wanted = replace(self.wanted, target=target)
                return await self.git.plan_revert(target, self.wanted.pick, self.options)

    def _turn(self) -> str:
        if not self.wanted.turn:
            raise UsageError(f"Select the turn to {self.wanted.action} from in the history.")
        return self.wanted.turn

    async def _apply(self, plan: StepPlan) -> None:
        await apply(self.screen, self.view, plan)

    async def _way_out(self, error: OxideError, key: str) -> StepWanted | str:
        if isinstance(error, PlanRefused) and key == pages.REVERT:
            return StepWanted("revert", target=error.revert)
        if isinstance(error, PlanRefused) and key == pages.ASK_MODEL:
            try:
                diff = await self._change_in_question(error)
            except OxideError as failure:
                await self.screen.ask(pages.of_refusal("ask the model", failure))
                return ""
            again = self.wanted.action == "redo"
            return pages.request_for_model(diff, self.wanted.pick, error.conflicts, again=again)
        return ""

    async def _change_in_question(self, refusal: PlanRefused) -> Diff:
        """Return what the step would have reversed, or for a redo brought back, newer turns first."""
        wanted = self.wanted
        if wanted.action == "revert" and wanted.target:
            return await self.git.diff(wanted.target)
        if wanted.action == "redo":
            undone = [row.target for row in (await self.git.history(limit=1)).rows if row.kind == "undone"]
            return await self.git.diff(undone[-1]) if undone else Diff()
        if wanted.action == "undo":
            return await self.git.diff(refusal.revert or await self.git.resolve(wanted.turn))
        turns = [turn.id for turn in await self.git.turns()]
        turns = turns[: turns.index(wanted.turn) + 1] if wanted.turn in turns else [self._turn()]
        diffs = [await self.git.diff(OfTurn(turn)) for turn in turns]
        return Diff(tuple(file for diff in diffs for file in diff.files))
