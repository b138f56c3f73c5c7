"""One conversation, and all that a front end can ask of it."""

from collections.abc import Sequence
from dataclasses import replace

from oxide_tui.agent.events import AgentSessionOpened, Notice
from oxide_tui.agent.protocol import Request
from oxide_tui.errors import Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.types.views import Plan
from oxide_tui.llm.model import Models
from oxide_tui.secrets import without_keys
from oxide_tui.session import compaction
from oxide_tui.session.agents import Agents
from oxide_tui.session.approvals import Approvals
from oxide_tui.session.catalog import Catalog, SessionInfo, clean_title
from oxide_tui.session.committer import Committer
from oxide_tui.session.events import ChatCut, ChatRestored, Frontend, Landed, Outcome, TurnEnded
from oxide_tui.session.interruption import OneAtATime
from oxide_tui.session.ledger import Ledger
from oxide_tui.session.turn import TurnRunner

LONGEST_PROMPT = 1_000_000


class Session:
    """A new conversation, or with `resume` a stored one. Nothing is stored before the first turn.

    All that happens is told to `frontend.show`, and `transcript` holds it for drawing again.
    Methods raise `OxideError` for what they refuse to start, such as anything while `busy`.
    """

    def __init__(
        self, git: GitContext, models: Models, frontend: Frontend, resume: str | None = None
    ) -> None:
        self.git = git
        self.models = models
        self.catalog = Catalog(git.location.repository)
        self._ledger = Ledger(self.catalog, git.location.workspace, frontend.show, resume)
        self.transcript = self._ledger.transcript
        self._work = OneAtATime()
        self._agents = Agents(git.config, models)
        self._committer = Committer(git, models, frontend, self._ledger.emit)
        approvals = Approvals(frontend, lambda: git.config.settings)
        self._turns = TurnRunner(git, self._ledger, self._agents, approvals, self._committer)

    @property
    def info(self) -> SessionInfo:
        return self._ledger.info

    @property
    def context_used(self) -> int:
        """In tokens, like `context_size`; 0 until a reply has told."""
        return self._ledger.context_used

    @property
    def context_size(self) -> int:
        return self._ledger.context_size

    @property
    def busy(self) -> bool:
        return self._work.busy

    @property
    def agent_name(self) -> str:
        """The hosted agent or model that the next turn would use; empty when none is set."""
        settings = self.git.config.settings
        return settings.agent or settings.model

    def interrupt(self) -> None:
        """Stop the running turn, commit or compaction. What had not begun raises `Interrupted`."""
        self._work.interrupt()

    async def close(self) -> None:
        """Leaves `git` and `models` open, for the next session."""
        await self._work.stop()
        await self._agents.close()
        self._ledger.close()

    async def run_turn(self, prompt: str, *, read_only: bool = False) -> TurnEnded:
        """One prompt and all that follows from it. A failure of the agent is in the result, not raised."""
        if not prompt.strip():
            raise UsageError("The prompt is empty. Say what you want done.")
        if len(prompt) > LONGEST_PROMPT:
            raise UsageError(
                f"The prompt is over {LONGEST_PROMPT:,} characters. Put the text in a file, and name that."
            )
        request = Request(without_keys(prompt), read_only=read_only)
        return await self._work.run(lambda: self._turns.run(request))

    async def commit_turns(self, *, trust_hooks: bool = False) -> Outcome:
        """Commit the uncommitted turns as the AI's. `trust_hooks` first agrees to hooks that they changed."""

        async def commit() -> Outcome:
            if trust_hooks:
                await self.git.trust_hooks()
            return await self._committer.push_after(await self._committer.commit(None))

        return self._landed(await self._work.run(commit))

    async def commit_for_user(self, message: str = "", paths: Sequence[str] | None = None) -> Outcome:
        """Commit what is staged, or else `paths`, as the user's. Raises `Refused` when that is nothing."""
        return self._landed(await self._work.run(lambda: self._committer.commit_for_user(message, paths)))

    def start_branch(self, request: str = "") -> str:
        """Put the next commit on a new branch, named from `request` or else the next prompt. Says so."""
        if self.git.location.git_folder is None:
            raise Refused("This folder is not a git repository, so it has no branches. Run `git init` first.")
        self._committer.start_branch(without_keys(request))
        source = "those words" if request else "its request"
        return f"The next commit starts a new branch, named from {source}."

    async def plan_squash(self, turn: str) -> Plan:
        """The plan, with a fresh subject in its message."""
        plan = await self.git.plan_squash(turn)
        return replace(plan, message=await self._committer.messages.for_squash(plan))

    async def apply(
        self, plan: Plan, message: str = "", *, restore_uncertain: bool = False
    ) -> tuple[str, ...]:
        """Take a step through history and say so in the chat. A redo also brings back a rewound chat."""
        self._work.require_idle()
        notes = await self.git.apply(plan, message, restore_uncertain=restore_uncertain)
        if plan.action == "redo" and self.transcript.last_cut & {turn.id for turn in plan.turns}:
            self._ledger.emit(ChatRestored())
            self._ledger.save()
        self._ledger.emit(Notice(" ".join((f"{plan.title}: done.", *notes))))
        return notes

    async def rewind_chat(self, turn: str) -> str:
        """Take `turn` and all after it out of the conversation, and return its prompt. No file changes."""
        self._work.require_idle()
        if turn not in self.transcript.turns:
            raise Refused(f"Turn {turn} is not in this conversation. Resume its session to rewind that chat.")
        started = self.transcript.start_of(turn)
        self._ledger.context_used = 0
        self._ledger.emit(ChatCut(turn))
        self._ledger.save()
        if agent := self.git.config.settings.agent:
            # A hosted agent cannot forget part of a conversation, so it starts a new one.
            await self._agents.close()
            self._ledger.emit(AgentSessionOpened(agent, ""))
        return started.prompt if started else ""

    async def compact(self) -> None:
        """Summarise the older turns for the model. The transcript stays whole."""
        if self.git.config.settings.agent:
            raise Refused("A hosted agent keeps its own context, so there is nothing to compact here.")
        await self._work.run(lambda: compaction.compact(self._ledger, self._agents.model()))

    def set_model(self, name: str) -> None:
        """For the rest of this run of the app, in place of any hosted agent."""
        self.git.config.set_for_session("model", name)
        self.git.config.set_for_session("agent", "")
        self._ledger.context_size = 0
        self.git.publish()

    def rename(self, title: str) -> None:
        self._ledger.save(title=clean_title(title))

    def _landed(self, outcome: Outcome) -> Outcome:
        self._ledger.emit(Landed(outcome))
        self._ledger.save()
        return outcome
