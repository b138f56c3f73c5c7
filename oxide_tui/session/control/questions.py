"""The queue of approvals and reviews."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from oxide_tui.session.control.updates import PendingQuestion

if TYPE_CHECKING:
    from oxide_tui.agent.protocol import ApprovalRequest
    from oxide_tui.session.events import CommitReview


class QuestionQueue:
    """Puts questions to the user one at a time, each once those before it are answered."""

    def __init__(self, put: Callable[[PendingQuestion], None]) -> None:
        self._put = put
        self._in_line = asyncio.Lock()

    async def ask(
        self, subject: "ApprovalRequest | CommitReview", known: Callable[[], object] = lambda: None
    ) -> Any:
        """Ask the user and return the answer, unless `known` has one by the time the question is due."""
        async with self._in_line:
            if answer := known():
                return answer
            question = PendingQuestion(subject, asyncio.get_running_loop().create_future())
            self._put(question)
            return await question.answer
