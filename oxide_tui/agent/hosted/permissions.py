"""A hosted agent's permission requests, put to the user one at a time."""

import asyncio
import shlex
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from acp import schema

from oxide_tui.agent.events import Notice
from oxide_tui.agent.hosted.calls import READ_ONLY_KINDS, HostedCall
from oxide_tui.agent.protocol import AgentHost, ApprovalRequest
from oxide_tui.agent.rules import PermissionRules, ToolDenied, ToolUse, require_permission
from oxide_tui.base.text import one_line

_Answer = TypeVar("_Answer")


def _use_of(call: HostedCall) -> ToolUse:
    """Describe a call as a use of our equivalent tool. No rule allows what the agent has not spelled out."""
    url = call.raw_input.get("url") if isinstance(call.raw_input, dict) else None
    if call.command:
        return ToolUse("run_command", call.command)
    if call.kind == "fetch" and isinstance(url, str) and url:
        return ToolUse("fetch_url", url=url)
    if call.paths and call.kind in ("read", "search"):
        return ToolUse("read_file", reads=call.paths)
    if call.paths and call.kind in ("edit", "delete", "move"):
        return ToolUse("edit_file", writes=call.paths)
    return ToolUse({"execute": "run_command", "fetch": "fetch_url"}.get(call.kind, ""), is_vague=True)


class PermissionRequests:
    """Answers one turn's permission requests, by the rules or by asking the user."""

    def __init__(self, host: AgentHost, *, read_only: bool) -> None:
        self._host = host
        self._read_only = read_only
        self._one_at_a_time = asyncio.Lock()
        self._questions: set[asyncio.Task[Any]] = set()
        self._withdrawn = False
        self._allowed_commands: list[HostedCall] = []
        self._allowed_paths: set[str] = set()
        self.reasons: list[str] = []  # for denials, as notes to the agent

    async def choose(self, call: HostedCall, options: Sequence[schema.PermissionOption]) -> str | None:
        """Decide on a call, and return the id of the matching option. None if the question was withdrawn."""
        allowed = await self.unless_withdrawn(self._ask(call))
        if allowed is None:
            return None
        call.denied = not allowed
        if allowed and call.kind == "execute":
            self._allowed_commands.append(call)
        # An agent may keep an "always" for ever, so the host remembers "for this session" instead.
        kinds = ("allow_once", "allow_always") if allowed else ("reject_once", "reject_always")
        return next((option.option_id for kind in kinds for option in options if option.kind == kind), None)

    def use_approval_for(self, words: Sequence[str]) -> HostedCall | None:
        """Find the approved call that named this exact command, if there is one, and use up its approval."""
        spellings = {shlex.join(words), " ".join(words)}
        if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc"):
            spellings.add(words[2])
        call = next((call for call in self._allowed_commands if call.subject.strip("`") in spellings), None)
        if call:
            self._allowed_commands.remove(call)
        return call

    async def unless_withdrawn(self, question: Coroutine[Any, Any, _Answer]) -> _Answer | None:
        async def in_turn() -> _Answer | None:
            async with self._one_at_a_time:
                return None if self._withdrawn else await question

        task = asyncio.create_task(in_turn())
        self._questions.add(task)
        task.add_done_callback(lambda _: question.close())
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return None if task.cancelled() else task.result()

    def withdraw(self) -> None:
        """Take open questions off the screen and ask no more, since the turn is over."""
        self._withdrawn = True
        for question in self._questions:
            question.cancel()

    async def _ask(self, call: HostedCall) -> bool:
        if self._read_only and call.kind not in READ_ONLY_KINDS:
            return False
        subject = f"{call.shown_as[1]} {call.subject}"
        try:
            await require_permission(
                self._host, _use_of(call), ApprovalRequest("action", subject, call.particulars)
            )
        except ToolDenied as denial:
            if denial.reason:
                self.reasons.append(f'"{one_line(subject, 120)}" was denied: {denial.reason}')
            if denial.rule:
                self._host.emit(Notice(f"{one_line(subject, 120)}: {denial.summary}.", "warning"))
            return False
        self._allowed_paths.update(call.paths)
        return True

    async def check(self, use: ToolUse) -> None:
        """Check the rules for a file that the agent asks us to read or write. Raises `ToolDenied`."""
        agreed = self._allowed_paths.issuperset((*use.reads, *use.writes))
        if (await asyncio.to_thread(PermissionRules.of(self._host).judge, use)).verdict not in (
            "ask",
            "deny",
        ):
            return  # without waiting in line behind a question
        if not await self.unless_withdrawn(require_permission(self._host, use, agreed=agreed)):
            raise ToolDenied("The turn is over.")
