"""`checks.command`: the stages that hold a turn's edits to the user's tests."""

from collections.abc import Awaitable, Callable
from itertools import count

from msgspec import Struct, field

from oxide_tui.agent.events import Notice, ToolFinished, ToolStarted
from oxide_tui.base.text import fenced, one_line
from oxide_tui.config.table import CheckSettings
from oxide_tui.git import GitContext
from oxide_tui.llm.conversation import sendable
from oxide_tui.session.commits.committer import PassedCheck
from oxide_tui.session.control.approvals import ApprovalGate
from oxide_tui.session.events import NoteForModel
from oxide_tui.session.turns.host import TurnHost

_FIX_CHECK_PROMPT = (
    "This is OpenOxide, not the user. The project's check failed after your changes. Mend the cause, and do "
    "not weaken the check or a test. If your work is not the cause, say so. It runs again when you stop."
)
_FAILURE_TAIL_LENGTH = 4000  # characters of a failure that is left for the next turn


class TurnChecker(Struct):
    """Runs the check for one turn. `ask_again` has the agent go on with another prompt."""

    approvals: ApprovalGate
    ask_again: Callable[[TurnHost, str], Awaitable[None]]
    git: GitContext
    _settings: CheckSettings = field(default_factory=CheckSettings)
    _runs: "count[int]" = field(default_factory=lambda: count(1))

    async def before(self, host: TurnHost) -> None:
        """Fix the check command before the turn starts, so that the turn cannot edit its own check away."""
        await self.approvals.ask_about_proposed(
            "checks.command", "to run in the sandbox after the model's edits"
        )
        self._settings = host.settings.checks
        host.edits.await_check = bool(self._settings.command.strip())

    async def after(self, host: TurnHost) -> str | None:
        line, rounds = self._settings.command.strip(), self._settings.rounds
        if not (line and await host.has_changed_files()):
            return None
        for number in count(1):
            summary, report = await self._run(host, line)
            if host.checks == "passed":
                # The commit may hold another tree: less the user's other work, or what a review drops.
                host.passed_check = PassedCheck(line, {tree := await self.git.working_tree()})
                await self.git.note_check(tree, line, passed=True)
                break
            if not report:
                return f"The check `{one_line(line, 60)}` did not run, since there is no sandbox."
            if number > rounds:
                host.emit(
                    NoteForModel(
                        f"Your last turn ended with the check failing:\n{report[-_FAILURE_TAIL_LENGTH:]}"
                    )
                )
                return f"The check `{one_line(line, 60)}` {'still ' * (rounds > 0)}fails ({summary})."
            host.emit(Notice(f"The failure goes back to the model: round {number} of {rounds}."))
            shown = fenced(f"$ {line}\n{report}\n", "console")
            await self.ask_again(host, f"{_FIX_CHECK_PROMPT}\n\n{shown}")
        return None

    async def _run(self, host: TurnHost, line: str, *, again: bool = True) -> tuple[str, str]:
        """Run the check, and return how it ended and its output for the model.

        The output is empty if the check was not allowed to run.
        """
        from oxide_tui.agent.commands.shell import ShellCommand

        job = ShellCommand(host, f"check-{next(self._runs)}", line, host.workspace, self._settings.timeout)
        summary, report = "interrupted", ""
        host.emit(ToolStarted(job.call, "check", "Check", line))
        try:
            if reach := await job.reach_for_users_command():
                await job.run(reach)
                summary, report = job.result(job.transcript())
            else:
                summary = "denied"
            host.checks = "passed" if job.status == 0 else "failed"
        finally:
            passed = job.status == 0
            host.emit(ToolFinished(job.call, passed, "passed" if passed else summary, sendable(report)))
        if job.status and job.changed and again:  # a formatter may fail only because it had work to do
            return await self._run(host, line, again=False)
        return summary, report
