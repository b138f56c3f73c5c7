"""Committing an attached agent's turn, in a process that can outlast the hook which starts it."""

import asyncio
import sys
from contextlib import aclosing

from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.events import CommitOutcome
from oxide_tui.session.workspace import OpenWorkspace


async def commit(folder: str, turn: str) -> None:
    async def job(stop: StopSignal) -> CommitOutcome:
        return await workspace.open().commit_turn(stop, turn)

    async with aclosing(OpenWorkspace(folder, batch=True)) as workspace:
        outcome = await workspace.jobs.run(job)
        said = f"Committed {outcome.commit[:7]} {outcome.subject}" if outcome.commit else outcome.reason
        lines = said, outcome.output[-2000:], *outcome.notes, outcome.push_error
        trouble = outcome.status == "stopped" or bool(outcome.push_error)
        await workspace.git.note_landing(turn, "\n".join(filter(None, lines)), failed=trouble)


if __name__ == "__main__":
    asyncio.run(commit(*sys.argv[1:]))
