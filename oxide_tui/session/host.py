"""The host that an agent is handed for one turn."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from oxide_tui.agent.events import AgentEvent, Notice
from oxide_tui.agent.protocol import Answer, Approval
from oxide_tui.config import Settings
from oxide_tui.git import GitContext
from oxide_tui.git.context import Turn
from oxide_tui.git.views import Edit
from oxide_tui.session.committer import Committer
from oxide_tui.session.events import Event, FilesChanged, Frontend, Landed, Outcome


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


class EditCommits:
    """With `commit.per = edit`: writes that wait for their commit, oldest first."""

    def __init__(
        self, git: GitContext, committer: Committer, turn: str, emit: Callable[[Event], None]
    ) -> None:
        self._git = git
        self._committer = committer
        self._turn = turn
        self._emit = emit
        self._waiting: dict[tuple[str, ...], float] = {}
        self._last: Outcome | None = None

    @property
    def active(self) -> bool:
        settings = self._git.config.settings.commit
        return settings.auto and settings.per == "edit" and not settings.review

    def add(self, paths: tuple[str, ...]) -> None:
        self._waiting.setdefault(paths, time.monotonic())

    async def commit_due(self) -> None:
        debounce = self._git.config.settings.commit.debounce
        for paths, since in list(self._waiting.items()):
            stopped = self._last is not None and self._last.status == "stopped"
            if self.active and not stopped and time.monotonic() - since >= debounce:
                await self._commit(paths)

    async def finish(self) -> Outcome | None:
        """Commit what still waits. Returns the turn's last word, if any commit was tried."""
        for paths in list(self._waiting):
            if await self._commit(paths) == "stopped":
                break
        last, self._last = self._last, None
        return last

    def report(self) -> None:
        """Show the newest commit. It is held back until then, since the last one ends the turn."""
        last, self._last = self._last, None
        if last and last.status != "stopped":
            self._emit(Landed(last))

    async def _commit(self, paths: tuple[str, ...]) -> str:
        outcome = await self._committer.commit(self._turn, paths=paths)
        if outcome.status != "stopped":
            del self._waiting[paths]
        if outcome.status != "nothing" or self._last is None:
            self.report()
            self._last = outcome
        elif outcome.notes:
            self._emit(Notice(" ".join(outcome.notes)))
        return outcome.status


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
