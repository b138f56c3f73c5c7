"""Runs an agent's command: asks for approval, records its changes, and offers a way past the sandbox."""

import asyncio
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from oxide_tui.agent.commands.output import CommandOutput
from oxide_tui.agent.events import Notice, ToolOutput
from oxide_tui.agent.masking import current_masks, masks_for
from oxide_tui.agent.protocol import AgentHost, ApprovalAnswer, ApprovalRequest
from oxide_tui.agent.rules import PermissionRules, ToolDenied, ToolUse, require_permission
from oxide_tui.agent.sandbox import (
    SandboxPolicy,
    obstacle_in,
    sandbox_problem,
    sandboxed_command,
    unsandboxed_command,
)
from oxide_tui.agent.sandbox.git_folder_guard import GitFolderGuard
from oxide_tui.agent.sandbox.network import PrivateNetwork
from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.base.text import one_line
from oxide_tui.errors import OxideError
from oxide_tui.system.environment import command_environment
from oxide_tui.system.supervised import run_supervised

MAX_SECONDS = 1800
_SECONDS_TO_DRAIN = 1
_LOOPBACK = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]")
_MOST_WORDS = 500
_MOVES_WITH_GIT = re.compile(r"\bgit(\s+-[Cc]\s+\S+|\s+--\S+)*\s+(mv|rm)\s(?![^;&|\n]*--cached)")
_USE_PLAIN_COMMANDS = "Git's index is read-only here. Use plain `mv` or `rm`; the turn's commit records it."

Reach = Literal["sandbox", "network", "outside"]


def _reason(answer: ApprovalAnswer) -> str:
    return f" Reason: {answer.reason}" if answer.reason else ""


def _words_in(text: str) -> list[str]:
    return re.findall(r"~?[\w./@+-]+", text)[:_MOST_WORDS]


class _NeedsConsent(Exception):
    """The command would destroy what has no copy. The message says what."""


@dataclass
class ShellCommand:
    """One command of an agent. `output` and `status` are those of its latest run."""

    host: AgentHost
    call: str
    line: str
    folder: Path
    seconds: float
    network: PrivateNetwork = field(default_factory=PrivateNetwork)  # joined if it is open
    background: bool = False
    scratch_mounts: Sequence[ScratchMount] = ()  # scratch folders that it sees in place of real ones
    status: int | None = field(init=False, default=None)  # None while it runs, and when it was stopped
    remark: str = field(init=False, default="")  # what the agent should know besides the output
    changed: set[Path] = field(init=False, default_factory=set)
    _asks_about_loss: bool = field(init=False, default=False)  # a check of the user's own never does
    output: CommandOutput = field(init=False)
    started: asyncio.Event = field(init=False, default_factory=asyncio.Event)
    stopped: asyncio.Event = field(init=False, default_factory=asyncio.Event)

    def __post_init__(self) -> None:
        self.output = CommandOutput(self._show)

    def _show(self, text: str) -> None:
        if not self.background:
            self.host.emit(ToolOutput(self.call, text))

    def stop(self) -> None:
        """Have `run` end as it does at the time limit."""
        self.stopped.set()

    def transcript(self) -> str:
        """Its output and our remark on it, with secrets masked."""
        masks, output = masks_for(self.host.root), self.output.text()
        masks.learn(output, printed=True)
        return "\n".join(filter(None, (masks.hide(output), self.remark)))

    def result(self, output: str) -> tuple[str, str]:
        """Return how the command ended in a few words, and the full text for the model."""
        if self.status is None and self.stopped.is_set():
            ending, summary = "[Stopped.]", "stopped"
        elif self.status is None:
            ending, summary = f"[Stopped at the time limit of {self.seconds:g} s.]", "timed out"
        else:
            ending, summary = f"[Exit status {self.status}.]", f"exit {self.status}"
        return summary, f"{output}\n{ending}".removeprefix("\n")

    async def reach_for_users_command(self) -> Reach | None:
        """Decide how far a command from the user's settings may reach.

        It asks only where the sandbox is missing, and returns None if the user declines.
        """
        sandbox = self.host.settings.sandbox
        if not sandbox.enabled:
            return "outside"
        if problem := await asyncio.to_thread(sandbox_problem):
            answer = await self.host.approve(ApprovalRequest("unsandboxed", self.line, problem))
            return None if answer.choice == "no" else "outside"
        return "network" if sandbox.network else "sandbox"

    async def ask(self, *, allowed: bool = False) -> Reach:
        """Get approval for the command, and return how far it may reach.

        `allowed` means that the host has approved it already, as an action.
        """
        settings, self._asks_about_loss = self.host.settings, True
        problem = await asyncio.to_thread(sandbox_problem) if settings.sandbox.enabled else None
        if problem:
            meanwhile = "Until then every command asks first, and --allow-commands needs --no-sandbox too."
            self.host.emit(Notice(f"{problem} {meanwhile}", "warning"))
            approval = ApprovalRequest("unsandboxed", self.line, problem, repeatable=False)
            # `commands.allow` approves actions unseen, and that is not enough to run with no sandbox.
            allowed = allowed and not settings.commands.allow
        elif settings.sandbox.enabled:
            approval = ApprovalRequest("command", self.line)
        else:
            approval = ApprovalRequest("unsandboxed", self.line, "The sandbox is turned off.")
        answer = await require_permission(
            self.host, ToolUse("run_command", self.line), approval, agreed=allowed
        )
        if approval.kind == "unsandboxed":
            return "outside"
        return "network" if answer.network or settings.sandbox.network else "sandbox"

    async def run(self, reach: Reach) -> None:
        """Run the command. If the sandbox stopped it and the user agrees, run it again with more access."""
        if not await self._run_if_agreed(reach) or reach == "outside" or self.status is None:
            return
        # A server of this turn that does not answer is within reach, and the network would not help.
        is_local = bool(self.network.entry and _LOOPBACK.search(self.line + self.output.text()))
        obstacle = obstacle_in(self.output.text(), network=reach == "network" or is_local)
        if not obstacle:
            return
        if "index.lock" in self.output.text() and _MOVES_WITH_GIT.search(self.line):
            self.remark = _USE_PLAIN_COMMANDS
            return
        rules = PermissionRules.of(self.host)
        if obstacle.remedy == "unsandboxed" and (
            rule := await asyncio.to_thread(rules.guarding, self._words(obstacle.signs), self.folder)
        ):
            self.remark = f"The rule {rule} keeps commands from that path. Do not work around that."
            return
        if self.background:
            self.remark = (
                f"The sandbox may be why it ended: {obstacle.cause}. "
                "Run it in the foreground, and the user is offered a way past."
            )
            return
        if self.status == 0:  # as after `… | tail`; or the output merely quotes an error
            self.remark = (
                f"If part of this failed, the sandbox may be why: {obstacle.cause}. "
                "Run that part alone, with no pipe, and the user is offered a way past."
            )
            return
        blame = f"The sandbox is the likely reason that `{one_line(self.line, 60)}` failed: {obstacle.cause}."
        self.host.emit(Notice(blame, "warning"))
        answer = await self.host.approve(ApprovalRequest(obstacle.remedy, self.line, blame, repeatable=False))
        way = "with the network" if obstacle.remedy == "network" else "outside the sandbox"
        if answer.choice == "no":
            self.remark = f"{blame} Running it {way} was denied.{_reason(answer)} Do not work around that."
        else:
            self.remark = f"The sandbox stopped a first run. This is a second, which the user allowed {way}."
            await self.run("network" if obstacle.remedy == "network" else "outside")

    def _words(self, signs: str) -> list[str]:
        """Return the words of the command and of its error lines, any of which may be a path."""
        complaints = [row for row in self.output.text().split("\n") if re.search(signs, row, re.IGNORECASE)]
        return _words_in(" ".join((*complaints[:10], self.line)))

    async def _run_if_agreed(self, reach: Reach) -> bool:
        try:
            return await self._run_watched(reach)
        except _NeedsConsent as loss:
            # Asked outside the watched block, so that what the user saves meanwhile stays theirs.
            why = f"Undo cannot take this command back: {loss}."
        answer = await self.host.approve(ApprovalRequest("action", self.line, repeatable=False, insisted=why))
        if answer.choice == "no":
            denial = f"The command was denied and did not run. {why}{_reason(answer)}"
            raise ToolDenied(f"{denial} Do not work around that.", reason=answer.reason)
        self._asks_about_loss = False
        return await self._run_watched(reach)

    async def _run_watched(self, reach: Reach) -> bool:
        """Run the command, and return whether its changes were recorded. Raises only if nothing has run."""
        launch = [shutil.which("bash") or "sh", "-c", self.line], command_environment()
        try:
            async with self.host.watch(
                self.call,
                sandboxed=reach != "outside",
                background=self.background,
                command=self.line,
                folder=self.folder,
            ) as watch:
                if watch.unkept and self._asks_about_loss:
                    raise _NeedsConsent(watch.unkept)
                if reach != "outside":
                    entry = self.network.entry if reach == "sandbox" else []
                    host, network = self.host, reach == "network" or bool(entry)
                    policy = SandboxPolicy(
                        host.root,
                        host.workspace,
                        host.settings,
                        watch.git_folders,
                        network,
                        self.scratch_mounts,
                    )
                    arguments, environment = await asyncio.to_thread(
                        sandboxed_command, *launch, policy, self.folder
                    )
                    launch = [*entry, *arguments], environment
                elif self.scratch_mounts:
                    launch = (
                        await asyncio.to_thread(
                            unsandboxed_command, launch[0], self.scratch_mounts, self.folder
                        ),
                        launch[1],
                    )
                guard = GitFolderGuard(self.host.root)
                try:
                    await self._execute(*launch)
                finally:
                    if reach != "outside" and (said := guard.undo_tampering()):
                        self.remark = said
                        self.host.emit(Notice(said, "warning"))
                await current_masks(self.host, _words_in(self.line))  # it may have made a secret file
        except (OxideError, OSError) as error:
            if not self.started.is_set():
                raise
            self.remark = "The command ran, but OpenOxide then failed, and may not have recorded its changes."
            self.changed.clear()
            self.host.emit(Notice(f"{self.remark} {error}", "error"))
            return False
        self.changed.update(watch.changed)
        # No mount can guard a path that does not exist yet.
        if rule := await asyncio.to_thread(
            PermissionRules.of(self.host).guarding, watch.changed, self.folder
        ):
            self.remark = f"The command changed a path that the rule {rule} denies."
            self.host.emit(Notice(f"{self.remark} Undo takes that back with the turn.", "warning"))
        return True

    async def _execute(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        self.output, self.status = CommandOutput(self._show), None
        # A pipe of our own: asyncio would wait for whoever holds its pipes, not just for the command.
        reading, writing = os.pipe()
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: self.output, os.fdopen(reading, "rb", buffering=0)
        )
        try:
            with os.fdopen(writing, "wb"):
                async with run_supervised(
                    arguments, self.folder, environment, stdout=writing, stderr=writing
                ) as process:
                    self.started.set()
                    ends = [asyncio.create_task(end.wait()) for end in (process, self.stopped)]
                    try:
                        await asyncio.wait(ends, timeout=self.seconds, return_when=asyncio.FIRST_COMPLETED)
                    finally:
                        for end in ends:
                            end.cancel()
                    self.status = process.returncode
            with suppress(TimeoutError):
                await asyncio.wait_for(self.output.drained.wait(), _SECONDS_TO_DRAIN)
        finally:
            transport.close()
