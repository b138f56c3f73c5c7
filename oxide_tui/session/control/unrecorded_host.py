"""A host for the user's own commands, which belong to no turn."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from msgspec import Struct

from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.config import Settings
from oxide_tui.session.events import Event


class UnrecordedHost(Struct):
    """The part of an `AgentHost` that a `ShellCommand` needs, for a command that works on a copy."""

    workspace: Path
    root: Path
    settings: Settings
    emit: Callable[[Event], None]
    approve: Callable[[ApprovalRequest], Awaitable[ApprovalAnswer]]
    git_folders: Sequence[Path] = ()
    changed: Sequence[Path] = ()
    unkept: str = ""

    @asynccontextmanager
    async def watch(self, call: str, **how: object) -> AsyncIterator[Self]:
        yield self
