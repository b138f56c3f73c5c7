"""Our side of one turn of a hosted agent: showing what it says, and serving what it asks."""

import asyncio
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from acp import schema
from msgspec.structs import replace

from oxide_tui.agent.commands.shell import MAX_SECONDS, ShellCommand
from oxide_tui.agent.events import MessageAdded, Notice, PlanStep, PlanUpdated, Spent
from oxide_tui.agent.files.text_files import load_file
from oxide_tui.agent.files.workspace_paths import resolve_path
from oxide_tui.agent.hosted.calls import LONGEST_DELAY, HostedCall, HostedCallTracker, text_of
from oxide_tui.agent.hosted.permissions import PermissionRequests
from oxide_tui.agent.hosted.terminals import HostedTerminal, HostedTerminals
from oxide_tui.agent.masking import current_masks, masks_for
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.rules import ToolDenied, ToolUse
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import sendable
from oxide_tui.llm.model import TextDelta, ThoughtDelta, TokenUsage


class HostedTurn:
    """Shows one turn of a hosted agent, and serves its reads, writes and commands."""

    def __init__(self, host: AgentHost, *, read_only: bool) -> None:
        self._host = host
        self._read_only = read_only
        # The library handles each message in a task of its own. This keeps their effects in order.
        self._in_order = asyncio.Lock()
        self._said: list[str] = []
        self._message: str | None = None
        self._spent = Spent(TokenUsage())
        self._over = False
        self.calls = HostedCallTracker(host)
        self.permissions = PermissionRequests(host, read_only=read_only)
        self.terminals = HostedTerminals()

    async def show(self, update: object) -> None:
        arrived = time.time()
        async with self._in_order:
            match update:
                case schema.AgentMessageChunk():
                    self._say(update)
                case schema.AgentThoughtChunk():
                    self._host.emit(ThoughtDelta(sendable(text_of(update.content))))
                case schema.AgentPlanUpdate():
                    steps = tuple(PlanStep(entry.content, entry.status) for entry in update.entries)
                    self._host.emit(PlanUpdated(steps))
                case schema.ToolCallStart() | schema.ToolCallProgress():
                    await self.calls.update(update, arrived)

    def _say(self, chunk: schema.AgentMessageChunk) -> None:
        text = sendable(text_of(chunk.content))
        if self._said and chunk.message_id != self._message:
            text = f"\n\n{text}"
        self._message = chunk.message_id
        self._said.append(text)
        self._host.emit(TextDelta(text))

    def notify(self, text: str) -> None:
        self._host.emit(Notice(text))

    def note_usage(self, update: schema.UsageUpdate, cost: float) -> None:
        self._spent = Spent(TokenUsage(cost=cost), update.used, update.size)
        self._host.emit(self._spent)

    def account_for(self, usage: object) -> None:
        match usage:
            case {"inputTokens": int(taken), "outputTokens": int(given)}:
                self._host.emit(replace(self._spent, usage=TokenUsage(taken, given)))

    async def permit(
        self, patch: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]
    ) -> str | None:
        arrived = time.time()
        async with self._in_order:
            call = await self.calls.update(patch, arrived, asks=True)
            call.is_asking = True
            self.calls.pause_after(call)
        try:
            return await self.permissions.choose(call, options)
        finally:
            async with self._in_order:
                call.is_asking, call.may_run_from = False, time.time()
                await self.calls.end_pause()

    async def read(self, path: str, line: int, limit: int | None) -> str | None:
        await self.permissions.check(ToolUse("read_file", reads=[path]))
        _, file = await asyncio.to_thread(load_file, self._host.workspace, path)
        if not file:
            return None
        masks = await current_masks(self._host, [path])
        await asyncio.to_thread(masks.learn, file.text)
        *ended, last = sendable(await asyncio.to_thread(masks.hide, file.text)).split("\n")
        return "".join([*(f"{each}\n" for each in ended), last][line - 1 :][:limit])

    async def write(self, path: str, text: str) -> None:
        try:
            await self.permissions.check(ToolUse("write_file", writes=[path]))
            await self._write(path, sendable(text))
        except OxideError as error:
            self._host.emit(Notice(f"A write by the agent was refused. {error}", "warning"))
            raise

    async def _write(self, path: str, text: str) -> None:
        workspace = self._host.workspace
        place, file = await asyncio.to_thread(load_file, workspace, path)
        text = await asyncio.to_thread(masks_for(self._host.root).restore, text, file.text if file else "")
        content = await asyncio.to_thread(file.rewritten, text) if file else text.encode()
        if file and file.content == content:
            return
        async with self._in_order:
            self._check_may_act()
            await self.calls.end_pause()
            edits = self.calls.running("edit")
            named = [call for call in edits if path in call.paths]
            if call := next(reversed(named or edits), None):
                self.calls.start(call)
            try:
                await self._host.write(
                    call.id if call else "", place.path, content, file.content if file else None
                )
            except OxideError:
                # OpenCode asks us to write a file while it writes the same itself, and may be first.
                _, now = await asyncio.to_thread(load_file, workspace, path)
                if not now or now.content != content:
                    raise

    async def start(
        self, words: Sequence[str], variables: Mapping[str, str], folder: Path, byte_limit: int | None
    ) -> str:
        """Start a command once it is approved, and return its terminal's id."""
        place = await asyncio.to_thread(resolve_path, self._host.workspace, str(folder))
        # Agents send either a program with its arguments, or a whole shell line as the program.
        line = shlex.join(words) if len(words) > 1 else words[0]
        if variables:
            line = f"export {shlex.join(map('='.join, variables.items()))}; {line}"
        masks_for(self._host.root).refuse_masks(line)
        name = self.terminals.new_id()
        async with self._in_order:
            self._check_may_act()
            allowed = self.permissions.use_approval_for(words)
            call = allowed or next(reversed(self.calls.running("command")), None)
            if call is None or call.finished:
                announcement = schema.ToolCallUpdate(tool_call_id=name, kind="execute", title=line)
                call = await self.calls.update(announcement)
            self.calls.start(call)
            call.has_our_terminal = True
            call.commands += 1
            await self.calls.end_pause()
        command = ShellCommand(self._host, call.id, line, place.path, MAX_SECONDS)
        try:
            reach = await self.permissions.unless_withdrawn(command.ask(allowed=allowed is not None))
        except ToolDenied:
            call.denied = True
            self._command_ended(call, command, own_line=call.id == name)
            raise
        self._check_may_act()
        assert reach  # a question is withdrawn only when the turn is over
        self.terminals[name] = HostedTerminal(
            command, reach, byte_limit, lambda: self._command_ended(call, command, own_line=call.id == name)
        )
        return name

    def _command_ended(self, call: HostedCall, command: ShellCommand, *, own_line: bool) -> None:
        call.commands -= 1
        call.terminal_output, call.exit_status = command.transcript(), command.status
        if own_line and not call.finished:
            failure = "stopped" if command.status is None else f"exit {command.status}"
            self.calls.finish(call, "denied" if call.denied else "done" if command.status == 0 else failure)

    def _check_may_act(self) -> None:
        if self._over:
            raise OxideError("The turn is over.")
        if self._read_only:
            raise OxideError("This turn is read-only.")

    async def has_own_command(self) -> bool:
        """Whether the agent has begun a command itself and not told of its end."""
        async with self._in_order:
            return any(
                call.status == "in_progress" and not call.has_our_terminal for call in self.calls.running()
            )

    def interrupt(self) -> None:
        self._over = True
        self.permissions.withdraw()
        self.terminals.stop_all()

    async def finish(self) -> None:
        async with self._in_order:  # after the requests that came before the end
            self.interrupt()
            await self.calls.end_pause(time.time() - LONGEST_DELAY)  # its own hooks run as its turn ends
        await self.terminals.wait_for_all()
        for call in self.calls.running():
            self.calls.finish(call, "denied" if call.denied else "interrupted")
        if said := "".join(self._said).strip():
            self._host.emit(MessageAdded({"role": "assistant", "content": said}))
