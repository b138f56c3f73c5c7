"""`oxide run`."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from oxide_tui.cli.output import errors, out
from oxide_tui.cli.workspace import context, models_for, run_on, session_to_resume
from oxide_tui.errors import Interrupted, OxideError
from oxide_tui.git import GitContext
from oxide_tui.llm.model import Models

if TYPE_CHECKING:
    from oxide_tui.session.events import TurnEnded
    from oxide_tui.session.session import Session

_MOST_PIPED = 4_000_001


def run(options: Namespace) -> int:
    git = context(options)
    models = models_for(git)
    settings = git.config.settings
    if settings.model and not settings.agent:
        models.start()  # first of all: it loads while the rest of this process does
    prompt = _piped() if options.prompt == "-" else options.prompt
    return run_on(git, lambda: _turn(options, prompt, git, models))


def _piped() -> str:
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        errors.line("Type the prompt, then Ctrl+D.", "dim")
    return sys.stdin.buffer.read(_MOST_PIPED).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


async def _turn(options: Namespace, prompt: str, git: GitContext, models: Models) -> int:
    from oxide_tui.cli.batch import Batch, batch_session, exit_status
    from oxide_tui.session.interruption import see_through

    frontend = Batch(quiet=options.json)
    async with batch_session(git, frontend, models, session_to_resume(options, git)) as session:
        ended = await see_through(session.run_turn(prompt), session.interrupt)
    if options.json:
        out.json(_result(session, ended, frontend.reply))
    if ended.ending == "finished":
        return exit_status(ended.outcome)
    return (Interrupted if ended.ending == "interrupted" else OxideError).exit_status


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
