"""What a workspace tells its views besides the session's events. None of it is stored."""

import asyncio
from typing import TYPE_CHECKING, Any, NamedTuple

from oxide_tui.errors import OxideError

if TYPE_CHECKING:
    from oxide_tui.agent.protocol import ApprovalRequest
    from oxide_tui.session.events import CommitReview


class SessionOpened(NamedTuple):
    """The workspace has switched to another `session`."""


class JobRunning(NamedTuple):
    doing: str  # empty once the last job has ended


class JobStopping(NamedTuple):
    """The running job has been told to stop."""


class QueueChanged(NamedTuple):
    typed: tuple[str, ...]  # all that waits
    steering: tuple[bool, ...]  # of each, whether the running turn may take it


class HandedBack(NamedTuple):
    """What was typed and will not run, returned to the user.

    Commands are kept apart, since one that was joined to a prompt would take it for its arguments.
    """

    prompts: tuple[str, ...]
    commands: tuple[str, ...]


class JobFailed(NamedTuple):
    error: OxideError


class PendingQuestion(NamedTuple):
    subject: "ApprovalRequest | CommitReview"
    answer: asyncio.Future[Any]  # an `ApprovalAnswer` or a `Verdict`; cancelled if the question is withdrawn


Update = SessionOpened | JobRunning | JobStopping | QueueChanged | HandedBack | JobFailed | PendingQuestion
