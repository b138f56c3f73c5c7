"""Asking the user to approve what an agent wants to do, and what a repository proposes."""

from typing import Literal

from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.config import LayeredConfig
from oxide_tui.config.files import PROJECT_FILE
from oxide_tui.session.control.questions import QuestionQueue


class ApprovalGate:
    """Asks the user, unless a setting or an earlier "for this session" has answered already."""

    def __init__(self, questions: QuestionQueue, config: LayeredConfig) -> None:
        self._questions = questions
        self._config = config
        self._granted: set[tuple[str, str]] = set()
        self._declined: set[tuple[str, str]] = set()

    async def ask(self, approval: ApprovalRequest) -> ApprovalAnswer:
        # In the sandbox, one approval covers every command. Outside it, only the same command again.
        key = (approval.kind, "" if approval.kind == "command" else approval.covers or approval.subject)

        def known() -> ApprovalAnswer | None:
            stored = approval.rules and set(approval.rules) <= set(self._config.settings.permissions.allow)
            granted = stored or (approval.repeatable and key in self._granted)
            allowed = granted or self._is_allowed(approval.kind)
            return ApprovalAnswer("once") if allowed and not approval.insisted else None

        answer: ApprovalAnswer = known() or await self._questions.ask(approval, known)
        if answer.choice == "session" and approval.repeatable:
            self._granted.add(key)
        elif answer.choice == "always":
            self._config.allow_here(approval.rules)
        return answer

    async def agree(
        self, name: str, text: str, detail: str, kind: Literal["proposal", "server"] = "proposal"
    ) -> bool:
        """Ask whether the user agrees to `text`, which the repository proposes as `name`.

        A yes is stored for the repository and a no lasts for the session. A changed text is asked anew.
        """
        if not self._config.agreements.has(name, text) and (name, text) not in self._declined:
            if (await self.ask(ApprovalRequest(kind, text, detail, repeatable=False))).choice == "no":
                self._declined.add((name, text))
            else:
                self._config.agree(name, text)
        return self._config.agreements.has(name, text)

    async def ask_about_proposed(self, key: str, purpose: str) -> None:
        """Ask about the command that the repository proposes for a setting. A yes puts it in force."""
        if text := self._config.proposed.get(key):
            await self.agree(key, text, f"{PROJECT_FILE} proposes it as `{key}`, {purpose}.")

    def _is_allowed(self, kind: str) -> bool:
        settings = self._config.settings
        covered = ("command", "action") if settings.sandbox.enabled else ("command", "action", "unsandboxed")
        return settings.commands.allow and kind in covered
