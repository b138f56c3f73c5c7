"""The two ways to the tidy screen: from the app, and alone as `oxide tidy -i`."""

from collections.abc import Sequence
from functools import partial

from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.git.rewriting.tidy import TidyProposal
from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
from oxide_tui.git.types.views import StepPlan
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.control.updates import PendingQuestion, Update
from oxide_tui.session.events import Event, ProgressUpdate
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.base_app import ConfiguredApp
from oxide_tui.ui.screens.tidy.screen import TidyScreen
from oxide_tui.ui.view import WorkspaceView


async def tidy_in_app(view: WorkspaceView, base: str | None) -> None:
    view.jobs.require_idle()
    tidier, scope = view.session.tidier(), TidyScope(base)
    proposal = await view.jobs.run(lambda stop: stop.cancels(tidier.propose(scope)))

    async def make(outlines: Sequence[CommitOutline], check: bool) -> StepPlan:
        return await view.jobs.run(
            partial(tidier.make, scope=scope, outlines=outlines, work=proposal.work, check=check)
        )

    if plan := await TidyScreen(view.git, proposal, make, view.jobs.interrupt).asked_in(view.app):
        view.tell(" ".join((f"{plan.title}: done." if plan.step else f"{plan.title}.", *plan.notes)))


class TidyApp(ConfiguredApp[StepPlan | None]):
    """The screen with no chat behind it. It ends with the plan that was taken, if any."""

    TITLE = "oxide tidy"

    def __init__(self, workspace: OpenWorkspace, proposal: TidyProposal, *, check: bool) -> None:
        super().__init__(workspace.config)
        self._workspace, self._proposal, self._stop = workspace, proposal, StopSignal()
        self._tidy_screen = TidyScreen(
            workspace.git, proposal, self._make, lambda: self._stop.request(), check=check
        )
        workspace.updates.add(self._hear)

    def on_mount(self) -> None:
        self.push_screen(self._tidy_screen, self.exit)

    def action_help_quit(self) -> None:
        """Take Ctrl+C for Esc."""
        self.simulate_key("escape")

    async def _make(self, outlines: Sequence[CommitOutline], check: bool) -> StepPlan:
        self._stop, proposal = StopSignal(), self._proposal
        tidier = self._workspace.session.tidier()
        return await tidier.make(self._stop, proposal.scope, outlines, proposal.work, check=check)

    def _hear(self, event: Event | Update) -> None:
        if isinstance(event, ProgressUpdate):
            self._tidy_screen.say(f"{event.text}…")
        elif isinstance(
            event, PendingQuestion
        ):  # as with no screen: what needs approval is agreed to in the app
            event.answer.set_result(ApprovalAnswer("no"))
