"""The front end for when there is no screen: it prints what happens, and denies what needs approval."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from oxide_tui.agent.events import Notice, PlanUpdated, ToolFinished, ToolOutput, ToolStarted
from oxide_tui.agent.protocol import Answer, Approval
from oxide_tui.cli.output import errors, out
from oxide_tui.cli.workspace import models_for
from oxide_tui.errors import NotCommitted
from oxide_tui.git import GitContext
from oxide_tui.llm.model import Models, Retrying, TextDelta
from oxide_tui.session.events import (
    Compacted,
    Event,
    FilesChanged,
    Landed,
    Outcome,
    Progress,
    Review,
    TurnEnded,
    Verdict,
)
from oxide_tui.session.session import Session
from oxide_tui.text import one_line

_LEVELS = {"info": "dim", "warning": "yellow", "error": "red"}
_ADVICE = {
    "command": "--allow-commands allows it",
    "action": "--allow-commands allows it",
    "network": "-c sandbox.network=true allows the network",
    "unsandboxed": "--allow-commands with --no-sandbox runs commands outside the sandbox",
}


class Batch:
    """The model's words go to standard output unless `quiet`, and all else to standard error."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.reply = ""
        self._quiet = quiet
        self._progress: Event | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self.reply += event.text
            out.stream("" if self._quiet else event.text)
            return
        if event == self._progress:
            return
        self._progress = event if isinstance(event, Progress) else self._progress
        if isinstance(event, ToolStarted | Retrying):
            self.reply = ""
        if isinstance(event, ToolStarted | Retrying | Notice | Progress | TurnEnded):
            out.end_line()
        _report(event)

    async def approve(self, approval: Approval) -> Answer:
        errors.line(f"Denied, since nobody can be asked: {_ADVICE[approval.kind]}.", "yellow")
        return Answer("no", "This run has no screen, so nobody can approve that. Go on without it.")

    async def review(self, review: Review) -> Verdict:
        return Verdict("commit")


def _report(event: Event) -> None:
    match event:
        case ToolStarted(verb=verb, subject=subject):
            errors.spans((f"{verb} ", "bold"), (one_line(subject, 200), ""))
        case ToolOutput(text=text):
            errors.stream(text, "dim")
        case ToolFinished(ok=False, summary=summary):
            errors.line(f"  {summary}", "red")
        case FilesChanged(diff=diff):
            (errors.diff if errors.is_terminal else errors.counts)(diff)
        case PlanUpdated(steps=steps):
            for step in steps:
                errors.line(f"[{'x' if step.status == 'completed' else ' '}] {step.text}", "dim")
        case Retrying(seconds=seconds, reason=reason):
            errors.line(f"{reason.rstrip('.')}. Trying again in {seconds:.0f} s.", "yellow")
        case Notice(text=text, level=level):
            errors.line(text, _LEVELS[level])
        case Progress(text=text) if errors.is_terminal:
            errors.line(f"{text}…", "dim")
        case Compacted():
            errors.line("Summarised the older turns for the model.", "dim")
        case Landed(outcome=outcome):
            report_outcome(outcome)
        case TurnEnded(outcome=outcome, error=error):
            if error:
                errors.line(error, "red")
            report_outcome(outcome)


def report_outcome(outcome: Outcome) -> None:
    if outcome.dirty_commit:
        errors.spans(
            ("Saved your work as ", ""),
            (outcome.dirty_commit[:7], "yellow"),
            (f" {outcome.dirty_subject}", ""),
        )
    if outcome.commit:
        errors.spans(("Committed ", "green"), (outcome.commit[:7], "yellow"), (f" {outcome.subject}", "bold"))
    elif outcome.status == "stopped":
        errors.line(f"Not committed. {outcome.reason}", "red")
    else:
        errors.line(outcome.reason, "dim")
    for text in filter(None, (outcome.output, *outcome.notes, outcome.push_error)):
        errors.line(text.rstrip(), "yellow")
    if outcome.pushed:
        errors.line("Pushed.", "green")


def exit_status(outcome: Outcome) -> int:
    return NotCommitted.exit_status if outcome.status == "stopped" or outcome.push_error else 0


@asynccontextmanager
async def batch_session(
    git: GitContext, frontend: Batch, models: Models | None = None, resume: str | None = None
) -> AsyncIterator[Session]:
    models = models or models_for(git)
    try:
        session = Session(git, models, frontend, resume)
        try:
            yield session
        finally:
            await session.close()
    finally:
        await models.close()
