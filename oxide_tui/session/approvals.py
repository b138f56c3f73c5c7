"""Leave for what an agent wants to do."""

from oxide_tui.agent.protocol import Answer, Approval
from oxide_tui.config import Config
from oxide_tui.session.questions import Questions


class Approvals:
    """Asks the user, unless a setting or an earlier "for this session" has answered already."""

    def __init__(self, questions: Questions, config: Config) -> None:
        self._questions = questions
        self._config = config
        self._granted: set[tuple[str, str]] = set()

    async def ask(self, approval: Approval) -> Answer:
        # In the sandbox, one leave covers every command. Outside it, only the same words again.
        key = (approval.kind, "" if approval.kind == "command" else approval.subject)

        def known() -> Answer | None:
            granted = approval.repeatable and key in self._granted
            return Answer("once") if granted or self._is_allowed(approval.kind) else None

        answer: Answer = known() or await self._questions.ask(approval, known)
        if answer.choice == "session" and approval.repeatable:
            self._granted.add(key)
        return answer

    def _is_allowed(self, kind: str) -> bool:
        settings = self._config.settings
        covered = ("command", "action") if settings.sandbox.enabled else ("command", "action", "unsandboxed")
        return settings.commands.allow and kind in covered
