"""The host that an agent is handed for one turn."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from oxide_tui.agent.events import AgentEvent, Notice
from oxide_tui.agent.protocol import Answer, Approval
from oxide_tui.config import Settings
from oxide_tui.git import GitContext
from oxide_tui.git.context import Turn
from oxide_tui.git.types.views import Edit
from oxide_tui.session.edit_commits import EditCommits
from oxide_tui.session.events import Event, FilesChanged


@dataclass
class _Watch:
    git_folders: Sequence[Path]
    changed: Sequence[Path] = ()


class TurnHost:
    def __init__(
        self,
        git: GitContext,
        turn: Turn,
        edits: EditCommits,
        emit: Callable[[Event], None],
        approve: Callable[[Approval], Awaitable[Answer]],
    ) -> None:
        self.workspace = git.location.workspace
        self.root = git.location.root
        self._git = git
        self._turn = turn
        self._edits = edits
        self._emit = emit
        self._approve = approve
        self._open_watches = 0

    @property
    def settings(self) -> Settings:
        return self._git.config.settings

    def emit(self, event: AgentEvent) -> None:
        self._emit(event)

    async def approve(self, approval: Approval) -> Answer:
        return await self._approve(approval)

    async def list_files(self) -> list[str]:
        return await self._git.list_files()

    async def write(self, call: str, path: Path, content: bytes, expected: bytes | None) -> None:
        await self._commit_due()
        await self._show(call, await self._turn.write(path, content, expected))

    @asynccontextmanager
    async def watch(self, call: str, *, sandboxed: bool) -> AsyncIterator[_Watch]:
        await self._commit_due()
        watched, view = None, _Watch(())
        self._open_watches += 1
        try:
            async with self._turn.watch(sandboxed=sandboxed) as watched:
                view.git_folders = watched.git_folders
                for warning in watched.warnings:
                    self._emit(Notice(warning, "warning"))
                yield view
        finally:
            self._open_watches -= 1
            if watched and watched.edit:
                view.changed = [self.root / path for path in watched.edit.paths]
                await self._show(call, watched.edit)

    async def _commit_due(self) -> None:
        # A hook that ran beside a command would have its changes taken for the command's.
        if not self._open_watches:
            await self._edits.commit_due()

    async def _show(self, call: str, edit: Edit | None) -> None:
        if edit is None:
            return
        if edit.paths:
            self._edits.add(edit.paths)
            self._emit(FilesChanged(call, (await self._git.diff(edit.target)).shortened(), edit.target))
        for note in edit.notes:
            self._emit(Notice(note, "warning"))
