"""The host that an agent, and every other stage, is handed for one turn."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Unpack

from msgspec import Struct

from oxide_tui.agent.events import Notice, Spent, ToolStarted
from oxide_tui.agent.protocol import ApprovalRequest, WatchedWork
from oxide_tui.base.requested_change import FileChangeRequest
from oxide_tui.base.text import visible_name
from oxide_tui.config import Settings
from oxide_tui.errors import OxideError
from oxide_tui.git.turn import RunningTurn, WatchedCommand
from oxide_tui.git.types.patch import OfTurn
from oxide_tui.git.types.views import RecordedEdit
from oxide_tui.llm.model import TextDelta
from oxide_tui.session.commits.committer import PassedCheck, TurnCommitter
from oxide_tui.session.commits.edit_commits import EditCommits
from oxide_tui.session.control.approvals import ApprovalGate
from oxide_tui.session.control.stop import run_to_completion
from oxide_tui.session.events import Checked, Event, FilesChanged


class _CommandWatch(Struct):
    git_folders: Sequence[Path]
    changed: Sequence[Path] = ()
    unkept: str = ""


_REPLY_KEPT = 2000


class TurnHost:
    """The `AgentHost` of one turn. It records, shows and commits what the turn changes."""

    def __init__(self, turn: RunningTurn, committer: TurnCommitter, approvals: ApprovalGate) -> None:
        self.turn = turn
        self.workspace = committer.git.location.workspace
        self.root = committer.git.location.root
        self.reply = ""  # the start of what the model has said since its last tool call
        self.cost = 0.0
        self.approve = approvals.ask
        self.list_files = committer.git.list_files
        self.stop = committer.stop.for_part()
        self.edits = EditCommits(committer, turn.id)
        self.checks: Checked = None
        self.passed_check: PassedCheck | None = None
        self.run_by_git: Sequence[Path] = ()  # files that git runs outside the sandbox, such as a filter
        self.warnings: set[str] = set()
        self.unrecorded: OxideError | None = None  # why a command's changes are missing from the record
        self._emit = committer.emit
        self._git = committer.git
        self._config = committer.config
        self._open_watches = 0

    @property
    def settings(self) -> Settings:
        return self._config.settings

    def emit(self, event: Event) -> None:
        if isinstance(event, Spent):
            self.cost += event.usage.cost
        elif isinstance(event, TextDelta) and len(self.reply) < _REPLY_KEPT:
            self.reply += event.text
        elif isinstance(event, ToolStarted) and event.kind != "check":
            self.reply = ""
        self._emit(event)

    async def write(self, call: str, path: Path, content: bytes, expected: bytes | None) -> None:
        await self.write_all(call, [FileChangeRequest(path, content, expected)])

    async def write_all(self, call: str, changes: Sequence[FileChangeRequest]) -> None:
        for path in (change.path for change in changes if change.path in self.run_by_git):
            await self._ask_to_change_program(visible_name(str(path.relative_to(self.root))))
        await self._commit_due()
        await self._show(call, await self.turn.write_all(changes))

    @asynccontextmanager
    async def watch(
        self, call: str, *, sandboxed: bool, **work: Unpack[WatchedWork]
    ) -> AsyncIterator[_CommandWatch]:
        await self._commit_due()
        watched, view = None, _CommandWatch(())
        self._open_watches += 1
        try:
            async with self.recording(sandboxed=sandboxed, **work) as watched:
                view.git_folders = [*watched.git_folders, *self.run_by_git]
                view.unkept = watched.unkept
                yield view
        finally:
            self._open_watches -= 1
            if watched and watched.edit:
                view.changed = [self.root / path for path in watched.edit.paths]
                await self._show(call, watched.edit)

    @asynccontextmanager
    async def recording(
        self, *, sandboxed: bool, **work: Unpack[WatchedWork]
    ) -> AsyncIterator[WatchedCommand]:
        """Record the block's changes as the turn's.

        If that fails, stop the turn even if the agent would go on.
        """
        watching = AsyncExitStack()
        watched = await watching.enter_async_context(self.turn.watch(sandboxed=sandboxed, **work))
        try:
            self.warn(*watched.warnings)
            yield watched
        finally:
            try:
                await watching.aclose()
            except OxideError as error:
                self.unrecorded = error
                self.stop.request()
                raise

    async def has_changed_files(self) -> bool:
        return self.edits.were_made and bool((await self._git.diff(OfTurn(self.turn.id))).files)

    def warn(self, *warnings: str) -> None:
        self.warnings.update(warnings)
        for warning in warnings:
            self.emit(Notice(warning, "warning"))

    async def _ask_to_change_program(self, name: str) -> None:
        why = f"Your git config runs {name} as a program, outside the sandbox."
        if self.settings.sandbox.enabled:
            answer = await self.approve(
                ApprovalRequest("action", f"Change {name}", repeatable=False, insisted=why)
            )
            if answer.choice == "no":
                raise OxideError(f"{why} The user did not agree to a change of it. {answer.reason}".strip())

    async def _commit_due(self) -> None:
        # A hook that ran beside a command would have its changes taken for the command's.
        if not self._open_watches:
            await run_to_completion(self.edits.commit_due())

    async def _show(self, call: str, edit: RecordedEdit | None) -> None:
        if edit is None:
            return
        if edit.paths:
            self.edits.add(edit.paths)
            self.emit(FilesChanged(call, (await self._git.diff(edit.target)).shortened(), edit.target))
        self.warn(*edit.notes)
