"""`oxide run`."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from oxide_tui.base.mentions import pictures_in
from oxide_tui.base.text import did_you_mean
from oxide_tui.cli.output import errors, fields, out
from oxide_tui.cli.parsing.arguments import command_names
from oxide_tui.cli.workspace import pictures_given, run_on, session_to_resume, workspace_for
from oxide_tui.errors import UsageError
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace

if TYPE_CHECKING:
    from oxide_tui.agent.extensions.templates import PromptTemplate
    from oxide_tui.session.events import TurnEnded
    from oxide_tui.session.storage.catalog import SessionInfo

_MOST_PIPED = 4_000_001


def run(options: Namespace) -> int:
    workspace = workspace_for(options)
    settings = workspace.config.settings
    if settings.model and not settings.agent:
        workspace.models.start()  # first of all: it loads while the rest of this process does
    prompt = _piped() if options.prompt == "-" else options.prompt
    return run_on(workspace, lambda stop: _turn(options, workspace, stop, prompt))


def _piped() -> str:
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        errors.line("Type the prompt, then Ctrl+D.", "dim")
    return sys.stdin.buffer.read(_MOST_PIPED).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


async def _turn(options: Namespace, workspace: OpenWorkspace, stop: StopSignal, prompt: str) -> int:
    from oxide_tui.cli.batch import BatchPrinter, turn_status

    pictures = pictures_given(options)
    if options.prompt != "-":  # what is piped in may be anyone's text
        pictures += pictures_in(prompt, workspace.location.workspace)
    template = (
        await stop.cancels(_called_template(workspace, prompt)) if options.prompt.startswith("/") else None
    )
    view = BatchPrinter(workspace, quiet=options.json)
    session = workspace.open(session_to_resume(options, workspace))
    ended = await session.run_turn(stop, prompt, plan="plan" in options, pictures=pictures, template=template)
    if options.json:
        out.json(_result(session.info, ended, view.reply))
    return turn_status(ended)


async def _called_template(workspace: OpenWorkspace, prompt: str) -> "PromptTemplate | None":
    """Return the skill or command that a `/NAME` prompt calls, if any.

    A prompt such as `/tmp is full` calls nothing, and is sent as it is.
    """
    library, name = await workspace.library(), prompt.split()[0][1:]
    if (template := library.called(prompt, ())) and name in command_names():
        raise UsageError(
            f"/{name} is built in: use `oxide {name}`. To run {template.source}, use /{template.full_name}."
        )
    if not template and (hint := did_you_mean(name, library.typed_as(()), "/{}", 0.75)):
        errors.line(f"There is no command /{name}, so this goes to the model as it is. {hint}", "yellow")
    return template


def _result(info: "SessionInfo", ended: "TurnEnded", reply: str) -> dict[str, object]:
    outcome = ended.outcome
    return {
        "session": info.id,
        **fields(ended, "turn ending error files checks"),
        "reply": reply,
        **fields(outcome, "status reason commit subject dirty_commit notes pushed push_error"),
        "hook_output": outcome.output,
        "session_usage": fields(info, "input_tokens output_tokens cost"),
    }
