"""Decides whether a tool may go ahead, by the rules or by asking the user."""

import asyncio

from msgspec.structs import replace

from oxide_tui.agent.protocol import AgentHost, ApprovalAnswer, ApprovalRequest
from oxide_tui.agent.rules.decisions import PermissionRules, ToolUse
from oxide_tui.agent.rules.globs import origin_of
from oxide_tui.errors import OxideError

_GO_ON = "Do not work around that. Go on without it, or tell the user what you need."


class ToolDenied(OxideError):
    """A rule or the user said no. The message is for the model."""

    def __init__(self, message: str, rule: str = "", reason: str = "") -> None:
        super().__init__(message)
        self.rule, self.reason = rule, reason
        self.summary = f"denied by {rule}" if rule else "denied"


async def require_permission(
    host: AgentHost, use: ToolUse, usual: ApprovalRequest | None = None, *, agreed: bool = False
) -> ApprovalAnswer:
    """Return if `use` may go ahead, and raise `ToolDenied` otherwise.

    `usual` is the question to put when no rule speaks. With none, a URL asks and all else goes ahead.
    `agreed`: the user has just said yes to this very thing, so only a deny rule stops it.
    """
    rules = PermissionRules.of(host)
    ruling = await asyncio.to_thread(rules.judge, use)
    what = "The command was denied and did not run" if use.command else "The call was denied and not made"
    if ruling.verdict == "deny":
        reason = f"the rule {ruling.why} forbids it."
        raise ToolDenied(f"{what}: {reason}\n{_GO_ON}", ruling.why, reason)
    if use.url and not usual:
        usual = ApprovalRequest("fetch", use.url, covers=origin_of(use.url))
    if agreed or (ruling.verdict != "ask" and not usual):
        return ApprovalAnswer("once")
    question = usual or ApprovalRequest("action", " ".join((use.tool, *map(str, (*use.reads, *use.writes)))))
    if ruling.verdict == "ask":
        question = replace(question, insisted=ruling.why, repeatable=False)
    elif question.repeatable:
        if ruling.verdict == "allow":
            return ApprovalAnswer("once")
        question = replace(question, rules=ruling.would_allow)
    answer = await host.approve(question)
    if answer.choice == "no":
        reason = f" Reason: {answer.reason}" if answer.reason else ""
        raise ToolDenied(f"{what}.{reason}\n{_GO_ON}", reason=answer.reason)
    return answer
