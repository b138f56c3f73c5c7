"""`oxide run`."""

import asyncio
import signal
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from oxide_tui.cli import INTERRUPTED
from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import context, models_for, run_on, session_to_resume
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.llm.model import Models

if TYPE_CHECKING:
    from oxide_tui.session.events import TurnEnded
    from oxide_tui.session.session import Session

_MOST_PIPED = 4_000_001


def run(options: Namespace) -> int:
    git = context(options)
    models = models_for(git)
    if git.config.settings.model and not git.config.settings.agent:
        models.start()  # first of all: it loads while the rest of this process does
    return run_on(git, lambda: _turn(options, git, models))


async def _turn(options: Namespace, git: GitContext, models: Models) -> int:
    from oxide_tui.cli.batch import Batch, batch_session
    from oxide_tui.session.committer import exit_status

    prompt = options.prompt
    if prompt == "-":
        prompt = sys.stdin.buffer.read(_MOST_PIPED).decode("utf-8-sig", errors="replace")
    frontend = Batch(quiet=options.json)
    async with batch_session(git, frontend, models, session_to_resume(options, git)) as session:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, session.interrupt)
        ended = await session.run_turn(prompt)
    if options.json:
        out.json(_result(session, ended, frontend.reply))
    return {"failed": OxideError.exit_status, "interrupted": INTERRUPTED}.get(
        ended.ending, exit_status(ended.outcome)
    )


def _result(session: "Session", ended: "TurnEnded", reply: str) -> dict[str, object]:
    outcome, info = ended.outcome, session.info
    return {
        "session": info.id,
        "turn": ended.turn,
        "ending": ended.ending,
        "error": ended.error,
        "reply": reply,
        "files": ended.files,
        "status": outcome.status,
        "reason": outcome.reason,
        "commit": outcome.commit,
        "subject": outcome.subject,
        "dirty_commit": outcome.dirty_commit,
        "hook_output": outcome.output,
        "notes": outcome.notes,
        "pushed": outcome.pushed,
        "push_error": outcome.push_error,
        "session_usage": {
            "input_tokens": info.input_tokens,
            "output_tokens": info.output_tokens,
            "cost": info.cost,
        },
    }
