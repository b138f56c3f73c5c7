"""Running the check on a tree that is not the working one, such as a commit that is yet to be made."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar, cast

from msgspec import Struct

from oxide_tui.agent.events import Notice
from oxide_tui.base.text import one_line
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.git.types.bisect import PastFiles
from oxide_tui.git.types.views import CommitStopped, PlanRefused, StepPlan, UncheckedTree
from oxide_tui.session.control.approvals import ApprovalGate
from oxide_tui.session.control.stop import StopSignal, run_to_completion
from oxide_tui.session.events import Event, ProgressUpdate

T = TypeVar("T")
_MOST_TREES = 4  # for one commit: a hook may reformat the files, and the user may commit meanwhile


class CheckResult(Struct, frozen=True):
    """How a command ended on one tree."""

    status: int | None  # the command's exit status, or None if it ran past `checks.timeout`
    summary: str  # such as "exit 1" or "timed out"
    output: str
    caveats: tuple[str, ...] = ()  # why the answer may differ from a real checkout's; show these

    @property
    def passed(self) -> bool:
        return self.status == 0


class TreeChecker:
    """Runs a command on any git tree, and never touches the working folder.

    The tree is checked out in a scratch folder, which the sandbox mounts at the worktree's own path with
    the ignored folders in place. So an editable install tests that tree, and not the live files.
    """

    def __init__(
        self, git: GitContext, config: LayeredConfig, approvals: ApprovalGate, emit: Callable[[Event], None]
    ) -> None:
        self._git, self._config, self._approvals, self._emit = git, config, approvals, emit
        self._may_run_outside: set[str] = set()

    async def configured_command(self) -> str:
        """Return `checks.command`, or "", after asking about one that the repository proposes."""
        await self._approvals.ask_about_proposed("checks.command", "to run in the sandbox before a commit")
        return self._config.settings.checks.command.strip()

    async def run(self, tree: str | PastFiles, line: str) -> CheckResult:
        """Run the shell command `line` on a tree or commit of the repository. Cancelling stops it at once.

        Raises `Refused` where there is no sandbox and the user does not allow it to run without one.
        """
        from oxide_tui.agent.commands.shell import ShellCommand
        from oxide_tui.agent.protocol import AgentHost
        from oxide_tui.agent.sandbox import scratch_mount_caveats
        from oxide_tui.session.control.unrecorded_host import UnrecordedHost

        location, settings = self._git.location, self._config.settings
        host = UnrecordedHost(location.workspace, location.root, settings, self._show, self._approvals.ask)
        command = ShellCommand(
            cast(AgentHost, host), "check", line, location.workspace, settings.checks.timeout
        )
        reach = "outside" if line in self._may_run_outside else await command.reach_for_users_command()
        if not reach:
            raise Refused(
                f"`{one_line(line, 60)}` did not run, since there is no sandbox. "
                "`-c sandbox.enabled=false` runs it outside the sandbox."
            )
        if reach == "outside":
            self._may_run_outside.add(line)
        scratch = tempfile.TemporaryDirectory(prefix="oxide-check-", ignore_cleanup_errors=True)
        try:
            checkout = await run_to_completion(self._git.check_out(tree, Path(scratch.name).resolve()))
            host.git_folders, command.scratch_mounts = checkout.git_folders, (checkout.files, checkout.index)
            await command.run(reach)
            caveats = await asyncio.to_thread(scratch_mount_caveats, checkout.files, command.status != 0)
        finally:
            await run_to_completion(asyncio.to_thread(scratch.cleanup))
        summary, _ = command.result("")
        if isinstance(tree, str) and line == settings.checks.command.strip():
            await self._git.note_check(tree, line, passed=command.status == 0)
        return CheckResult(command.status, summary, command.transcript(), (*checkout.caveats, *caveats))

    async def commit_if_passing(
        self,
        line: str,
        passed: set[str],
        commit: Callable[[UncheckedTree | None], Awaitable[T]],
        stop: StopSignal,
    ) -> T:
        """Call `commit` until the tree that it would commit is among `passed`, checking each that is not.

        `commit` raises `UncheckedTree`, and gets that back on its next call. This way no lock is held while
        the check runs. Raises `CommitStopped` with the output if the check fails.
        """
        unchecked = None
        for _ in range(_MOST_TREES):
            try:
                return await commit(unchecked)
            except UncheckedTree as error:
                unchecked = error
            self._emit(ProgressUpdate("Checking the commit"))
            result = await stop.cancels(self.run(unchecked.tree, line))
            for caveat in result.caveats:
                self._emit(Notice(caveat, "warning"))
            if not result.passed:
                said = (
                    f"The check `{one_line(line, 60)}` fails ({result.summary}) on what would be committed."
                )
                raise CommitStopped(said, "check", result.output)
            passed.add(unchecked.tree)
        raise CommitStopped("What would be committed kept changing while it was checked.", "failed")

    def _show(self, event: Event) -> None:
        if isinstance(event, Notice):  # the output is returned instead
            self._emit(event)


async def apply_plan(
    git: GitContext,
    checker: TreeChecker,
    stop: StopSignal,
    plan: StepPlan,
    message: str,
    restore_uncertain: bool,
) -> tuple[str, ...]:
    """Apply a plan. A landing that makes commits is refused if its result fails the check."""
    is_held = plan.action == "land" and bool(plan.step and plan.step.commits)
    line = await stop.cancels(checker.configured_command()) if is_held else ""
    passed: set[str] = set()

    def try_applying(earlier: UncheckedTree | None) -> Awaitable[tuple[str, ...]]:
        current = (earlier and earlier.plan) or plan
        taking = git.apply(
            current, message, restore_uncertain=restore_uncertain, passed=passed if line else None
        )
        return stop.hurries(taking, git.interrupt)

    try:
        notes = await checker.commit_if_passing(line, passed, try_applying, stop)
    except CommitStopped as stopped:
        advice = "Sync the task with this branch, fix it there, and land it again."
        raise PlanRefused(f"{stopped} Nothing was changed. {advice}\n{stopped.output}".strip()) from stopped
    return (f"The check `{one_line(line, 60)}` passes.", *notes) if line else notes
