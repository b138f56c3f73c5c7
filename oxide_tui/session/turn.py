"""The sequence of a turn: snapshot, agent, commit, and the last word."""

import asyncio
import time
from dataclasses import dataclass

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import Agent, Request
from oxide_tui.errors import OxideError, explain
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import safe_line
from oxide_tui.git.context import Turn
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.session import compaction, memory
from oxide_tui.session.agents import Agents
from oxide_tui.session.approvals import Approvals
from oxide_tui.session.catalog import TITLE_LENGTH
from oxide_tui.session.committer import INTERRUPTED, Committer
from oxide_tui.session.edit_commits import EditCommits
from oxide_tui.session.events import Outcome, TurnEnded, TurnStarted
from oxide_tui.session.host import TurnHost
from oxide_tui.session.interruption import interrupted, see_through, stop_if_interrupted
from oxide_tui.session.ledger import Ledger


@dataclass(frozen=True)
class TurnRunner:
    git: GitContext
    ledger: Ledger
    agents: Agents
    approvals: Approvals
    committer: Committer

    async def run(self, request: Request) -> TurnEnded:
        git, ledger, began = self.git, self.ledger, time.time()
        agent, warning = await self.agents.current()
        ledger.open()
        turn = await see_through(git.snapshot(request.prompt, model=agent.name, session=ledger.info.id))
        edits = EditCommits(git, self.committer, turn.id, ledger.emit)
        try:
            ledger.emit(TurnStarted(turn.id, request.prompt, agent.name, began, request.read_only))
            title = ledger.info.title or safe_line(request.prompt, TITLE_LENGTH)
            ledger.save(title=title, model=agent.name, updated=began)
            if warning:
                ledger.emit(Notice(warning, "warning"))
            error = await self._run_agent(agent, request, turn, edits)
        finally:
            recorded = await see_through(turn.finish())
        outcome = await self._conclude(recorded, edits, failed=bool(error))
        branch = (await see_through(git.status())).branch
        ended = TurnEnded(
            turn.id,
            "failed" if error else "interrupted" if interrupted() else "finished",
            outcome,
            recorded.files,
            error,
            time.time() - began,
        )
        ledger.emit(ended)
        ledger.save(branch=branch)
        return ended

    async def _run_agent(self, agent: Agent, request: Request, turn: Turn, edits: EditCommits) -> str:
        """Returns why it failed, if it did."""
        try:
            stop_if_interrupted()
            await self._make_room(turn.id)
            request = await memory.with_the_past(request, self.ledger, self.git)
            if damage := self.ledger.new_damage():
                self.ledger.emit(damage)
            await agent.run(request, TurnHost(self.git, turn, edits, self.ledger.emit, self.approvals.ask))
        except asyncio.CancelledError:
            pass  # `interrupted()` goes on saying so
        except OxideError as error:
            return str(error)
        except OSError as error:
            return explain(error)
        return ""

    async def _make_room(self, turn: str) -> None:
        if compaction.is_due(self.ledger) and not self.git.config.settings.agent:
            try:
                await compaction.compact(self.ledger, self.agents.model(), turn)
            except OxideError as error:
                text = f"The context is nearly full, and was not compacted. {error}"
                self.ledger.emit(Notice(text, "warning"))

    async def _conclude(self, turn: TurnInfo, edits: EditCommits, *, failed: bool) -> Outcome:
        if not (failed or interrupted()) and (outcome := await edits.finish()):
            return await self.committer.push_after(outcome, turn.id)
        edits.report()
        if failed or interrupted():
            return await self.committer.leave(turn, "The turn failed." if failed else INTERRUPTED)
        return await self.committer.end_turn(turn)
