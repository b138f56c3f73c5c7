"""A chat session: its turns, its commits, and the steps that are taken from it."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oxide_tui.agent.events import AgentSessionOpened, Notice
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.base.text import some
from oxide_tui.config import LayeredConfig
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import safe_line
from oxide_tui.git.types.patch import DiffSelection
from oxide_tui.git.types.views import StepPlan
from oxide_tui.llm.model import ModelSource
from oxide_tui.secrets.secret_patterns import without_keys
from oxide_tui.session.commits.committer import BranchRequest, TurnCommitter
from oxide_tui.session.commits.messages import CommitMessageWriter
from oxide_tui.session.commits.tree_checks import TreeChecker, apply_plan
from oxide_tui.session.control.approvals import ApprovalGate
from oxide_tui.session.control.jobs import LONGEST_PROMPT, SteeringMessage
from oxide_tui.session.control.questions import QuestionQueue
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.events import (
    ChatCut,
    ChatRestored,
    CommitOutcome,
    Event,
    Landed,
    OwnCommand,
    TurnEnded,
)
from oxide_tui.session.prompting import compaction, history
from oxide_tui.session.prompting.plans import PlanTracker
from oxide_tui.session.prompting.secret_filters import masks_now
from oxide_tui.session.storage.catalog import TITLE_LENGTH, SessionCatalog, SessionInfo, clean_title
from oxide_tui.session.storage.ledger import SessionLedger
from oxide_tui.session.turns.agents import AgentChooser
from oxide_tui.session.turns.checks import TurnChecker
from oxide_tui.session.turns.host import TurnHost
from oxide_tui.session.turns.mcp_servers import McpServerPool
from oxide_tui.session.turns.prompt_inputs import with_prompt_inputs
from oxide_tui.session.turns.turn import Stage, run_turn_stages

if TYPE_CHECKING:
    from oxide_tui.agent.extensions.templates import PromptTemplate
    from oxide_tui.session.commits.tidying import TidyRunner


class ChatSession:
    """A new conversation, or with `resume` a stored one. Nothing is stored before the first turn.

    A method that takes a `StopSignal` is a job, for the workspace's `jobs` to run.
    """

    def __init__(
        self,
        git: GitContext,
        config: LayeredConfig,
        models: ModelSource,
        servers: McpServerPool,
        questions: QuestionQueue,
        show: Callable[[Event], None],
        resume: str | None,
    ) -> None:
        self.catalog = SessionCatalog(git.location.repository)
        self.ledger = SessionLedger(self.catalog, git.location.workspace, show, resume)
        self.transcript = self.ledger.transcript
        self.plans = PlanTracker(self.transcript)
        self.approvals = ApprovalGate(questions, config)
        self._git = git
        self._config = config
        self._questions = questions
        self._servers = servers
        self.agents = AgentChooser(config, models)
        self._messages = CommitMessageWriter(git, config, models, self.ledger.emit)
        self._branching = BranchRequest("" if config.settings.commit.branch else None)

    @property
    def info(self) -> SessionInfo:
        return self.ledger.info

    async def close(self) -> None:
        await self.agents.close()
        self.ledger.close()

    async def run_turn(
        self,
        stop: StopSignal,
        prompt: str,
        *,
        read_only: bool = False,
        plan: bool = False,
        pictures: Sequence[str] = (),
        steering: Callable[[], Iterable[SteeringMessage]] = tuple,
        template: "PromptTemplate | None" = None,
    ) -> TurnEnded:
        """Run one prompt and all that follows from it. A failure of the agent is in the result, not raised.

        `pictures` are paths that the user gave. `steering` is asked before each step for what they have said.
        `template` is the skill or command that the prompt calls as `/NAME words`.
        """
        if not prompt.strip():
            raise UsageError("The prompt is empty. Say what you want done.")
        if len(prompt) > LONGEST_PROMPT:
            raise UsageError(
                f"The prompt is over {LONGEST_PROMPT:,} characters. Put the text in a file, and name that."
            )
        request, ledger = (
            TurnRequest(without_keys(prompt), read_only=read_only or plan, plan=plan),
            self.ledger,
        )
        agent, warning = await self.agents.current()

        hosted = self._config.settings.agent
        handed: list[McpServerEntry] = []

        async def ask_agent(host: TurnHost) -> None:
            informed = await history.add_history(request, ledger, self._git, host.settings)
            host.warn(*filter(None, (warning, ledger.new_damage())), *self.agents.misnamed_rules())
            if hosted:
                handed.extend(await self._servers.for_hosted_agent(host, self.approvals))
                informed = replace(informed, servers=handed)
            elif not request.read_only:
                host.run_by_git = await self._git.note_built_in_turn()
                await self._servers.offer(self.agents.tools, host, self.approvals)
            await agent.run(
                await with_prompt_inputs(informed, host, pictures, steering, template, self.info.id), host
            )

        async def ask_again(host: TurnHost, words: str) -> None:
            """Have the agent go on.

            The words hold a program's output, so no file that they name is attached.
            """
            informed = await history.add_history(
                TurnRequest("", servers=handed), ledger, self._git, host.settings
            )
            listening = await with_prompt_inputs(informed, host, (), steering)
            await agent.run(replace(listening, prompt=without_keys(words)), host)

        ledger.open()
        title = ledger.info.title or safe_line(request.prompt, TITLE_LENGTH)
        folder = str(self._git.location.workspace)
        ledger.info = replace(
            ledger.info, title=title, model=agent.name, updated=time.time(), workspace=folder
        )
        await history.take_review_notes(ledger, self._git, self._config.settings)
        stages: list[Stage] = [self._make_room, ask_agent]
        if not request.read_only:
            checking = TurnChecker(self.approvals, ask_again, self._git)
            stages = [checking.before, *stages, checking.after]
        ended = await run_turn_stages(
            request,
            agent.name,
            stages,
            self._committer(stop),
            self.approvals,
            self.info.id,
            self._idle_prompt(),
        )
        branch = ledger.info.branch
        with suppress(OxideError):
            branch = (await self._git.status()).branch
        ledger.save(branch=branch)
        return ended

    async def record(self, stop: StopSignal, prompt: str, author: str, stage: Stage) -> TurnEnded:
        """Record some program's work as a turn that belongs to no conversation."""
        request = TurnRequest(without_keys(prompt))
        return await run_turn_stages(request, author, [stage], self._committer(stop), self.approvals, "")

    async def commit_turns(self, stop: StopSignal, *, trust_hooks: bool = False) -> CommitOutcome:
        """Commit the uncommitted turns as the AI's. `trust_hooks` first agrees to hooks that they changed."""
        if trust_hooks:
            await self._git.trust_hooks()
        committer = self._committer(stop)
        return self._report_commit(await committer.push_after(await committer.commit_all(self.tidier())))

    async def commit_turn(self, stop: StopSignal, turn: str) -> CommitOutcome:
        """Commit a turn that was recorded elsewhere, and belongs to no conversation here."""
        committer = self._committer(stop)
        return await committer.push_after(await committer.commit(turn), turn)

    async def commit_for_user(
        self, stop: StopSignal, message: str, paths: Sequence[str | DiffSelection] | None = None
    ) -> CommitOutcome:
        """Commit what is staged, or else `paths`, as the user's. Raises `Refused` when that is nothing."""
        return self._report_commit(await self._committer(stop).commit_for_user(message, paths))

    async def remember_command(self, command: OwnCommand) -> None:
        """Keep a command of the user's and its output for the next prompt, with secrets masked."""
        masks = await asyncio.to_thread(masks_now, self._git.location.root, self._config.settings)
        masks.learn(command.output, printed=True)
        line, output = (without_keys(masks.hide(text)) for text in (command.line, command.output))
        self.ledger.keep(OwnCommand(line, command.status, output))

    def start_branch(self, request: str = "") -> str:
        """Put the next commit on a new branch, named from `request` or the next prompt. Returns a notice."""
        if self._git.location.git_folder is None:
            raise Refused("This folder is not a git repository, so it has no branches. Run `git init` first.")
        self._branching.words, self._branching.turn = without_keys(request), ""
        source = "those words" if request else "its request"
        return f"The next commit starts a new branch, named from {source}."

    async def plan_squash(self, turn: str, *, include_mine: bool = False) -> StepPlan:
        """Plan a squash, with a fresh subject in its message."""
        plan = await self._git.plan_squash(turn, include_mine=include_mine)
        return replace(plan, message=await self._messages.for_squash(plan))

    def tidier(self) -> "TidyRunner":
        from oxide_tui.session.commits.tidying import TidyRunner

        return TidyRunner(self._git, self._messages, self.checker(), self.ledger.emit)

    def with_foreign_turns_note(self, plan: StepPlan) -> StepPlan:
        """Add a note to a plan that takes turns of another conversation, since all share one undo stack."""
        turns = [turn for turn in plan.turns if turn.kind == "turn" and turn.session != self.info.id]
        ids = [turn.id for turn in turns if turn.id not in self.transcript.turns]
        note = f"{'Turns' if ids[1:] else 'Turn'} {some(ids)} came from another session, not from this chat."
        return replace(plan, notes=(note, *plan.notes)) if ids else plan

    async def apply(
        self, stop: StopSignal, plan: StepPlan, message: str = "", *, restore_uncertain: bool = False
    ) -> None:
        """Apply a plan and say so in the chat. A redo also brings back a rewound chat."""
        if plan.action == "land" and plan.step:  # so that the session's diff has the task's work
            landing = replace(plan.step.operation, session=self.info.id)
            plan = replace(plan, step=replace(plan.step, operation=landing))
        notes = await apply_plan(self._git, self.checker(), stop, plan, message, restore_uncertain)
        self.ledger.stopped_commit = None
        if plan.action == "redo" and self.transcript.last_cut & {turn.id for turn in plan.turns}:
            self.ledger.emit(ChatRestored())
            self.ledger.save()
        left = (*plan.left, *(() if restore_uncertain else plan.uncertain))
        result = f"only in part. Not taken back: {some(left, 20)}." if left else "done."
        self.ledger.emit(Notice(" ".join((f"{plan.title}: {result}", *notes)), "warning" if left else "info"))

    async def rewind_chat(self, stop: StopSignal, turn: str) -> str:
        """Take `turn` and all after it out of the conversation, and return its prompt. No file changes."""
        if turn not in self.transcript.turns:
            raise Refused(f"Turn {turn} is not in this conversation. Resume its session to rewind that chat.")
        started = self.transcript.start_of(turn)
        self.ledger.context_used, self.ledger.stopped_commit = 0, None
        self.ledger.emit(ChatCut(turn))
        self.ledger.save()
        if agent := self._config.settings.agent:
            # A hosted agent cannot forget part of a conversation, so it starts a new one.
            await self.agents.close()
            self.ledger.emit(AgentSessionOpened(agent, ""))
        return started.prompt if started else ""

    async def compact(self, stop: StopSignal) -> None:
        """Summarise the older turns for the model. The transcript stays whole."""
        if self._config.settings.agent:
            raise Refused("A hosted agent keeps its own context, so there is nothing to compact here.")
        await stop.cancels(self._compact())

    def rename(self, title: str) -> None:
        self.ledger.save(title=clean_title(title))

    def _idle_prompt(self) -> str:
        """Return the last prompt if it changed no file, since the next may be only a yes to it."""
        for turn in self.transcript.live_turns[-1:]:
            started, events = self.transcript.start_of(turn), self.transcript.events(turn)
            if started and not any(isinstance(event, TurnEnded) and event.files for event in events):
                return started.prompt
        return ""

    async def _make_room(self, host: TurnHost) -> None:
        if compaction.is_due(self.ledger) and not self._config.settings.agent:
            try:
                await self._compact(host.turn.id)
            except OxideError as error:
                host.warn(f"The context is nearly full, and was not compacted. {error}")

    async def _compact(self, running_turn: str = "") -> None:
        masks = await asyncio.to_thread(masks_now, self._git.location.root, self._config.settings)
        await compaction.compact(self.ledger, self.agents.model(), masks, running_turn)

    def checker(self) -> TreeChecker:
        return TreeChecker(self._git, self._config, self.approvals, self.ledger.emit)

    def _committer(self, stop: StopSignal) -> TurnCommitter:
        return TurnCommitter(
            self._git,
            self._config,
            self._messages,
            self._questions,
            self._branching,
            self.ledger.emit,
            stop,
            self.checker(),
        )

    def _report_commit(self, outcome: CommitOutcome) -> CommitOutcome:
        self.ledger.emit(Landed(outcome))
        self.ledger.save()
        return outcome
