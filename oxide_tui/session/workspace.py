"""A folder that is being worked in, with no screen. It imports little, so that the app paints at once."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxide_tui.base.listeners import ListenerList
from oxide_tui.config import LayeredConfig
from oxide_tui.config.folders import folder_for
from oxide_tui.git import GitContext
from oxide_tui.git.opening import open_folder
from oxide_tui.session.commits.hook_sandbox import AgentHookSandbox
from oxide_tui.session.control.jobs import LONGEST_PROMPT, JobQueue, SteeringMessage
from oxide_tui.session.control.questions import QuestionQueue
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.control.updates import SessionOpened, Update
from oxide_tui.system import locks

if TYPE_CHECKING:
    from oxide_tui.agent.extensions.templates import PromptTemplate, TemplateLibrary
    from oxide_tui.llm.model import ModelSource
    from oxide_tui.session.attached_feed import AttachedAgentFeed
    from oxide_tui.session.events import Event
    from oxide_tui.session.session import ChatSession
    from oxide_tui.session.turns.mcp_servers import McpServerPool

NO_REPOSITORY = "This folder is not a git repository. Run `git init` to get commits. Undo works without them."
_POLL_SECONDS = 0.4


def _sandbox_problem() -> str | None:
    from oxide_tui.agent.sandbox import sandbox_problem

    return sandbox_problem()


class OpenWorkspace:
    """A folder with its settings, git context, jobs and session.

    A view listens to `updates` and calls methods. `models` that are handed in may be shared.
    """

    session: ChatSession  # from the first `open` on

    def __init__(
        self,
        folder: str | Path,
        flags: Mapping[str, Any] | None = None,
        models: ModelSource | None = None,
        *,
        batch: bool = False,
    ) -> None:
        self.location = open_folder(folder)
        self.config = LayeredConfig(self.location.root, self.location.repository, flags, batch=batch)
        self.git = GitContext(self.location, self.config, AgentHookSandbox(self.location.root, self.config))
        self.config.changes.add(self.git.publish)
        self.updates: ListenerList[[Event | Update]] = ListenerList()
        self.jobs = JobQueue(self.updates.tell)
        self.questions = QuestionQueue(self.updates.tell)
        self.watching: AttachedAgentFeed | None = (
            None  # `oxide watch` shows attached agents in place of a chat
        )
        self.planning = False  # each prompt that is sent asks for a plan
        self._turn_plans = False  # whether the newest turn to start asked for one
        self._models = models
        self._closing = AsyncExitStack()
        self._closing.push_async_callback(self.git.close)
        is_linked = self.location.git_folder != self.location.common_folder
        if lock := is_linked and locks.on_folder(self.location.root, alone=False):
            self._closing.callback(lock.release)  # a task that is open is not dropped

    @property
    def models(self) -> ModelSource:
        if self._models is None:
            from oxide_tui.llm.litellm_models import LitellmModels

            self._models = LitellmModels(lambda: self.config.settings)
            self._closing.push_async_callback(self._models.close)
        return self._models

    def share_models_of(self, other: OpenWorkspace) -> None:
        """Use another workspace's model process.

        Call it before a session is opened. `other` has to stay open for as long as this one.
        """
        self._models = other.models.under(lambda: self.config.settings)

    @property
    def has_had_tasks(self) -> bool:
        """Whether the repository has ever had a task. Unlike listing them, this is cheap at each change."""
        return (folder_for("repositories", self.location.repository) / "tasks").exists()

    @cached_property
    def servers(self) -> McpServerPool:
        """MCP servers, which outlast a session."""
        from oxide_tui.session.turns.mcp_servers import McpServerPool

        servers = McpServerPool(self.git, self.config)
        self._closing.push_async_callback(servers.close)
        return servers

    @property
    def agent_name(self) -> str:
        """The hosted agent or model that the next turn would use; empty when none is set."""
        return self.config.settings.agent or self.config.settings.model

    def open(self, resume: str | None = None) -> ChatSession:
        """Open a stored session, or else a new one."""
        from oxide_tui.session.session import ChatSession

        self.session = ChatSession(
            self.git, self.config, self.models, self.servers, self.questions, self.updates.tell, resume
        )
        self.updates.tell(SessionOpened())
        return self.session

    def only_watch(self) -> None:
        """Show attached agents in place of a chat. No model is started, not even for a commit's subject."""
        from oxide_tui.session.attached_feed import AttachedAgentFeed

        for key, value in (("model", ""), ("agent", ""), ("weak_model", "none")):
            self.config.set_for_session(key, value)
        self.watching = AttachedAgentFeed(self.git)

    async def switch(self, resume: str | None) -> None:
        """Leave the open session for another."""
        self.jobs.require_idle()
        left = self.session
        self.open(resume)
        await left.close()

    def send(
        self,
        prompt: str,
        *,
        read_only: bool = False,
        pictures: Sequence[str] = (),
        steer: bool = False,
        template: PromptTemplate | None = None,
        may_plan: bool = True,
    ) -> None:
        """Queue a turn. With `steer`, one that is running takes the prompt, if it has a step left.

        `may_plan` is false for a repair that the user chose with a key, which has to edit files.
        """
        plan = self.planning and may_plan and not read_only
        steer &= plan == self._turn_plans  # or a request for a plan would reach a turn that writes
        steer = steer and not self.config.settings.agent and len(prompt) <= LONGEST_PROMPT
        typed = f"/ask {prompt}" if read_only else prompt

        async def take_turn(stop: StopSignal) -> None:
            self._turn_plans = plan
            try:
                ended = await self.session.run_turn(
                    stop,
                    prompt,
                    read_only=read_only,
                    plan=plan,
                    pictures=pictures,
                    steering=self.jobs.take_steering,
                    template=template,
                )
            except Exception:
                self.jobs.hand_back(typed)
                raise
            if ended.ending != "finished":
                self.jobs.hand_back()

        steers = SteeringMessage(prompt, pictures) if steer else None
        self.jobs.add(typed, "Starting", take_turn, is_prompt=not read_only, steers=steers)

    async def library(self) -> TemplateLibrary:
        """Read the skills and commands as they are on disk now."""

        def read() -> TemplateLibrary:
            from oxide_tui.agent.extensions.reader import ExtensionReader
            from oxide_tui.agent.extensions.templates import TemplateLibrary

            return TemplateLibrary(
                ExtensionReader(self.location.root, self.location.workspace, self.config.settings)
            )

        return await asyncio.to_thread(read)

    def set_model(self, name: str) -> None:
        """Use this model until the workspace closes, in place of any hosted agent."""
        self.session.ledger.context_size = 0
        self.config.set_for_session("model", name)
        self.config.set_for_session("agent", "")
        self.models.start()

    async def notices(self) -> list[str]:
        """List what the user should know about this folder and machine before the first turn."""
        notes = [] if self.location.git_folder else [NO_REPOSITORY]
        if self.watching:
            return notes
        if not self.config.settings.sandbox.enabled:
            notes.append(
                "The sandbox is turned off, so the model's commands can change anything that you can."
            )
        elif problem := await asyncio.to_thread(_sandbox_problem):
            notes.append(f"{problem} Until then, each of the model's commands asks first.")
        if await self.git.untrusted_hooks():
            notes.append(
                "A turn changed a git hook, so commits wait until you agree to run it. /hooks shows it."
            )
        return notes

    async def follow(self) -> None:
        """Take in what other programs do to the repository and the settings, until cancelled."""
        following = asyncio.create_task(self.git.follow(all_worktrees=bool(self.watching)))
        try:
            while not following.done():
                self.config.refresh()
                await asyncio.wait([following], timeout=_POLL_SECONDS)
            await following
        finally:
            following.cancel()

    async def aclose(self) -> None:
        """Close the workspace. A running turn is interrupted, and keeps its edits."""
        async with self._closing:
            self.jobs.interrupt()
            await self.jobs.idle()
            if hasattr(self, "session"):
                await self.session.close()
