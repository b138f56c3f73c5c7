"""Leave for what an agent wants to do."""

from collections.abc import Callable

from oxide_tui.agent.protocol import Answer, Approval
from oxide_tui.config import Settings
from oxide_tui.session.events import Frontend


class Approvals:
    """Asks the user, unless a setting or an earlier "for this session" has answered already."""

    def __init__(self, frontend: Frontend, settings: Callable[[], Settings]) -> None:
        self._frontend = frontend
        self._settings = settings
        self._granted: set[tuple[str, str]] = set()

    async def ask(self, approval: Approval) -> Answer:
        settings = self._settings()
        covered = ("command", "action") if settings.sandbox.enabled else ("command", "action", "unsandboxed")
        # In the sandbox, one leave covers every command. Outside it, only the same words again.
        key = (approval.kind, "" if approval.kind == "command" else approval.subject)
        if (settings.commands.allow and approval.kind in covered) or (
            approval.repeatable and key in self._granted
        ):
            return Answer("once")
        answer = await self._frontend.approve(approval)
        if answer.choice == "session" and approval.repeatable:
            self._granted.add(key)
        return answer
