"""The view for when there is no screen: it prints what happens, and denies what needs approval."""

from oxide_tui.agent.commands.progress_frames import ProgressFrameFilter
from oxide_tui.agent.events import Notice, PlanUpdated, ToolFinished, ToolOutput, ToolStarted
from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.base.text import one_line
from oxide_tui.cli.output import errors, out
from oxide_tui.errors import Interrupted, NotCommitted, OxideError
from oxide_tui.llm.model import Retrying, TextDelta
from oxide_tui.session.control.updates import PendingQuestion, Update
from oxide_tui.session.events import (
    CommitOutcome,
    Compacted,
    Event,
    FilesChanged,
    Landed,
    ProgressUpdate,
    ReviewVerdict,
    TurnEnded,
)
from oxide_tui.session.workspace import OpenWorkspace

_LEVELS = {"info": "dim", "warning": "yellow", "error": "red"}
_ADVICE = {
    "command": "--allow-commands allows it",
    "action": "--allow-commands allows it",
    "network": "-c sandbox.network=true allows the network",
    "unsandboxed": "--allow-commands with --no-sandbox runs commands outside the sandbox",
    "fetch": "a rule in permissions.allow, such as fetch_url(https://example.com/*), allows it",
}
_CHECK_FAILED = 5
_HEADLESS_DENIAL = ApprovalAnswer(
    "no", "This run has no screen, so nobody can approve that. Go on without it."
)


class BatchPrinter:
    """Prints a workspace's events when there is no screen.

    The model's words go to standard output unless `quiet`, and all else to standard error.
    """

    def __init__(self, workspace: OpenWorkspace, *, quiet: bool = False) -> None:
        workspace.updates.add(self._show)
        self.reply = ""
        self._checked = False
        self._quiet = quiet
        self._frames = ProgressFrameFilter()
        self._progress: Event | None = None

    def _show(self, event: Event | Update) -> None:
        if isinstance(event, TextDelta):
            self.reply, self._checked = ("" if self._checked else self.reply) + event.text, False
            out.stream("" if self._quiet else event.text)
            return
        if isinstance(event, ToolOutput):
            _show_output(self._frames.feed(event.text.encode(errors="replace")))
        if isinstance(event, ToolFinished | TurnEnded):
            _show_output(self._frames.flush())
        if event == self._progress:
            return
        self._progress = event if isinstance(event, ProgressUpdate) else self._progress
        if isinstance(event, ToolStarted) and event.kind == "check":
            self._checked = True  # the reply stands, unless the model has to go on
        elif isinstance(event, ToolStarted | Retrying):
            self.reply = ""
        if isinstance(event, ToolStarted | Retrying | Notice | ProgressUpdate | TurnEnded):
            out.end_line()
        _report(event)


def _why_denied(approval: ApprovalRequest) -> str:
    if approval.kind == "proposal":
        advice = "Agree to it once in the app, or set it yourself."
        return f"Not run: {one_line(approval.subject, 200)}\n{approval.detail} {advice}"
    if approval.kind == "server":
        return f"Not started: {one_line(approval.subject, 200)}\n{approval.detail} Run `oxide mcp trust`."
    if approval.insisted:
        return f"Denied, since nobody can be asked. {approval.insisted}"
    if approval.kind == "tool":
        rule = approval.subject.split()[0]
        return f"Denied, since nobody can be asked: {rule} in permissions.allow allows it."
    rules = f" So does {' with '.join(approval.rules)} in permissions.allow." if approval.rules else ""
    return f"Denied, since nobody can be asked: {_ADVICE[approval.kind]}.{rules * (approval.kind != 'fetch')}"


def _show_output(output: bytes) -> None:
    """Print a command's output. Nothing can be drawn over, so each frame of a progress bar gets a line."""
    first, *frames = output.decode().replace("\r\n", "\n").split("\r")
    errors.stream(first, "dim")
    for frame in frames:
        errors.end_line()
        errors.stream(frame, "dim")


def _report(event: Event | Update) -> None:
    match event:
        case PendingQuestion(subject=ApprovalRequest() as approval, answer=answer):
            errors.line(_why_denied(approval), "yellow")
            answer.set_result(_HEADLESS_DENIAL)
        case PendingQuestion(answer=answer):
            answer.set_result(ReviewVerdict("commit"))
        case ToolStarted(verb=verb, subject=subject):
            errors.spans((f"{verb} ", "bold"), (one_line(subject, 200), ""))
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
        case ProgressUpdate(text=text) if errors.is_terminal:
            errors.line(f"{text}…", "dim")
        case Compacted():
            errors.line("Summarised the older turns for the model.", "dim")
        case Landed() | TurnEnded():
            _report_outcome(event.outcome, event.error if isinstance(event, TurnEnded) else "")


def _report_outcome(outcome: CommitOutcome, error: str) -> None:
    if error:
        errors.line(error, "red")
    if saved := outcome.dirty_commit:
        errors.spans(("Saved your work as ", ""), (saved[:7], "yellow"), (f" {outcome.dirty_subject}", ""))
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


def exit_status(outcome: CommitOutcome) -> int:
    return NotCommitted.exit_status if outcome.status == "stopped" or outcome.push_error else 0


def turn_status(ended: TurnEnded) -> int:
    if ended.ending == "finished" and ended.outcome.status != "undone":
        return _CHECK_FAILED if ended.checks == "failed" else exit_status(ended.outcome)
    return (Interrupted if ended.ending == "interrupted" else OxideError).exit_status
