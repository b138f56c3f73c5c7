"""One conversation, and the sequence of a turn in it."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from oxide_tui.agent.events import AgentSessionOpened, MessageAdded, Notice, Spent
from oxide_tui.agent.protocol import Agent, Request
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.context import Turn
from oxide_tui.git.secrets import mask
from oxide_tui.git.views import Ending, Plan, TurnInfo
from oxide_tui.llm.model import Models
from oxide_tui.session import catalog, memory
from oxide_tui.session.agents import Agents
from oxide_tui.session.catalog import Catalog, SessionInfo
from oxide_tui.session.committer import Committer
from oxide_tui.session.events import (
    ChatCut,
    ChatRestored,
    Compacted,
    Event,
    Frontend,
    Landed,
    Outcome,
    Progress,
    TurnEnded,
    TurnStarted,
)
from oxide_tui.session.host import Approvals, EditCommits, TurnHost
from oxide_tui.session.privacy import without_keys
from oxide_tui.session.transcript import Transcript
from oxide_tui.text import count, one_line

if TYPE_CHECKING:
    from filelock import BaseFileLock

T = TypeVar("T")
LONGEST_PROMPT = 1_000_000
_COMPACT_AT = 0.8
_TURNS_KEPT_WHOLE = 2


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
        self.context_used = self.context_size = 0  # tokens; 0 until a reply has told
        self._frontend = frontend
        self._agents = Agents(git.config, models)
        self._approvals = Approvals(frontend, lambda: git.config.settings)
        self._committer = Committer(git, models, frontend, self._emit)
        self._work: asyncio.Task[Any] | None = None
        self._lock: BaseFileLock | None = None
        self._storage_failed = False
        self.info = self._claim(resume) if resume else self.catalog.new(git.location.workspace)
        self.transcript = Transcript(self.catalog.new_file(self.info.id), without_keys)
        self._take_up()

    @property
    def busy(self) -> bool:
        return self._work is not None

    @property
    def agent_name(self) -> str:
        """The hosted agent or model that the next turn would use; empty when none is set."""
        settings = self.git.config.settings
        return settings.agent or settings.model

    def interrupt(self) -> None:
        """Stop the running turn, commit or compaction. Whoever awaits it gets its result as usual."""
        if self._work and not self._work.cancelling():
            self.git.interrupt()
            self._work.cancel()

    async def close(self) -> None:
        """Leaves `git` and `models` open, for the next session."""
        if work := self._work:
            self.interrupt()
            await asyncio.wait([work])
        await self._agents.close()
        if self._lock:
            self._lock.release()
            self._lock = None

    async def run_turn(self, prompt: str, *, read_only: bool = False) -> TurnEnded:
        """One prompt and all that follows from it. A failure of the agent is in the result, not raised."""
        if not prompt.strip():
            raise UsageError("The prompt is empty. Say what you want done.")
        if len(prompt) > LONGEST_PROMPT:
            raise UsageError(
                "The prompt is over 1,000,000 characters. Put the text in a file, and name that."
            )
        return await self._alone(self._turn(without_keys(prompt), read_only))

    async def commit_turns(self, *, trust_hooks: bool = False) -> Outcome:
        """Commit the uncommitted turns as the AI's. `trust_hooks` first agrees to hooks that they changed."""

        async def commit() -> Outcome:
            if trust_hooks:
                await self.git.trust_hooks()
            return await self._committer.push_after(await self._committer.commit(None))

        return self._landed(await self._alone(commit()))

    async def commit_for_user(self, message: str = "", paths: Sequence[str] | None = None) -> Outcome:
        """Commit what is staged, or else `paths`, as the user's. Raises `Refused` when that is nothing."""
        return self._landed(await self._alone(self._committer.commit_for_user(message, paths)))

    def start_branch(self, request: str = "") -> str:
        """Put the next commit on a new branch, named from `request` or else the next prompt. Says so."""
        if self.git.location.git_folder is None:
            raise Refused("This folder is not a git repository, so it has no branches. Run `git init` first.")
        self._committer.branch_request = request
        return "The next commit starts a new branch, named from " + (
            "those words." if request else "its request."
        )

    async def plan_squash(self, turn: str) -> Plan:
        """The plan, with a fresh subject in its message."""
        plan = await self.git.plan_squash(turn)
        return replace(plan, message=await self._committer.squash_message(plan))

    async def apply(
        self, plan: Plan, message: str = "", *, restore_uncertain: bool = False
    ) -> tuple[str, ...]:
        """Take a step through history and say so in the chat. A redo also brings back a rewound chat."""
        self._require_idle()
        branch = (await self.git.status()).branch
        notes = await self.git.apply(plan, message, restore_uncertain=restore_uncertain)
        if (await self.git.status()).branch != branch and (plan.prompt or plan.action == "redo"):
            # Undo removed the branch that a turn started, so the next commit needs one again.
            self._committer.branch_request = None if plan.action == "redo" else ""
        if plan.action == "redo" and self.transcript.last_cut in {turn.id for turn in plan.turns}:
            self._emit(ChatRestored())
            self._count_turns()
        self._emit(Notice(" ".join((f"{plan.title}: done.", *notes))))
        return notes

    async def rewind_chat(self, turn: str) -> str:
        """Take `turn` and all after it out of the conversation, and return its prompt. No file changes."""
        self._require_idle()
        if turn not in self.transcript.turns:
            raise Refused(f"Turn {turn} is not in this conversation. Resume its session to rewind that chat.")
        started = self.transcript.events(turn)[0]
        self._emit(ChatCut(turn))
        self.context_used = 0
        self._count_turns()
        if agent := self.git.config.settings.agent:
            # A hosted agent cannot forget part of a conversation, so it starts a new one.
            await self._agents.close()
            self._emit(AgentSessionOpened(agent, ""))
        return started.prompt if isinstance(started, TurnStarted) else ""

    async def compact(self) -> None:
        """Summarise the older turns for the model. The transcript stays whole."""
        if self.git.config.settings.agent:
            raise Refused("A hosted agent keeps its own context, so there is nothing to compact here.")
        await self._alone(self._compact())

    def set_model(self, name: str) -> None:
        """For the rest of this run of the app, in place of any hosted agent."""
        self.git.config.set_for_session("model", name)
        self.git.config.set_for_session("agent", "")
        self.context_size = 0
        self.git.publish()

    def rename(self, title: str) -> None:
        self._save(title=catalog.clean_title(title))

    async def _alone(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            self._require_idle()
        except Refused:
            work.close()
            raise
        task = asyncio.create_task(work)
        self._work = task
        task.add_done_callback(lambda _: setattr(self, "_work", None))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            self.interrupt()
            await asyncio.wait([task])
            raise
        if task.cancelled():
            raise Refused("Interrupted.")
        return task.result()

    def _require_idle(self) -> None:
        if self.busy:
            raise Refused("A turn is running. Wait for it, or stop it with Esc.")

    async def _turn(self, prompt: str, read_only: bool) -> TurnEnded:
        began, told_until = time.time(), self.info.updated
        agent, warning = await self._agents.current()
        self._lock = self._lock or catalog.claim(self.transcript.file)
        turn = await self.git.snapshot(prompt, model=agent.name, session=self.info.id)
        edits = EditCommits(self.git, self._committer, turn.id, self._emit)
        self._emit(TurnStarted(turn.id, prompt, agent.name, began, read_only))
        self._save(title=self.info.title or one_line(mask(prompt), catalog.TITLE_LENGTH), model=agent.name)
        if warning:
            self._emit(Notice(warning, "warning"))
        try:
            ending, error = await self._run_agent(
                agent, turn, edits, Request(prompt, read_only=read_only), told_until
            )
        finally:
            recorded = await _despite_interruption(turn.finish())
        try:
            outcome = await self._conclude(recorded, ending, edits)
        except asyncio.CancelledError:
            ending = "interrupted"
            outcome = await self._conclude(recorded, ending, edits)
        ended = TurnEnded(turn.id, ending, outcome, recorded.files, error, time.time() - began)
        branch = (await _despite_interruption(self.git.status())).branch
        self._emit(ended)
        self._save(turns=len(self.transcript.turns), branch=branch, updated=began)
        return ended

    async def _run_agent(
        self, agent: Agent, turn: Turn, edits: EditCommits, request: Request, told_until: float
    ) -> tuple[Ending, str]:
        try:
            if self.context_size and self.context_used > _COMPACT_AT * self.context_size:
                await self._compact_in_passing(turn.id)
            request = await self._with_the_past(request, told_until)
            await agent.run(request, TurnHost(self.git, turn, edits, self._emit, self._approvals.ask))
        except asyncio.CancelledError:
            return "interrupted", ""
        except OxideError as error:
            return "failed", str(error)
        return "finished", ""

    async def _with_the_past(self, request: Request, told_until: float) -> Request:
        events = await asyncio.to_thread(memory.live_events, self.transcript)
        seen = memory.seen_files(events)
        reversals = await self.git.reversals_since(told_until) if len(self.transcript.turns) > 1 else []
        changed = await asyncio.to_thread(memory.changed_files_note, self.git.location.workspace, seen)
        notes = [*self._committer.notes_for_model, *map(memory.reversal_note, reversals), changed]
        self._committer.notes_for_model.clear()
        hosted = self.git.config.settings.agent
        return replace(
            request,
            notes=tuple(filter(None, notes)),
            history=memory.messages(self.transcript, events),
            seen=seen,
            agent_session=memory.agent_session(self.transcript, hosted) if hosted else "",
        )

    async def _conclude(self, turn: TurnInfo, ending: Ending, edits: EditCommits) -> Outcome:
        if ending != "finished":
            edits.report()
            if not turn.files:
                return Outcome("nothing", "No files changed.")
            return await self._committer.leave(
                turn, f"The turn {'failed' if ending == 'failed' else 'was interrupted'}."
            )
        if edits.active and (outcome := await edits.finish()):
            return await self._committer.push_after(outcome, turn.id)
        edits.report()
        return await self._committer.end_turn(turn)

    async def _compact_in_passing(self, running: str) -> None:
        if not self.git.config.settings.agent:
            try:
                await self._compact(running)
            except OxideError as error:
                self._emit(Notice(f"The context is nearly full, and was not compacted. {error}", "warning"))

    async def _compact(self, running: str = "") -> None:
        from oxide_tui.agent.compaction import summarise

        events = memory.live_events(self.transcript)
        turns = [event.turn for event in events if isinstance(event, TurnStarted) and event.turn != running]
        older = turns[:-_TURNS_KEPT_WHOLE] or turns
        covered = [event for turn in older for event in self.transcript.events(turn)]
        if not any(isinstance(event, MessageAdded) for event in covered):
            raise Refused("There is nothing to compact yet.")
        self._emit(Progress(f"Summarising {count(len(older), 'turn')}"))
        summary, usage = await summarise(self._agents.model(), memory.messages(self.transcript, covered))
        self._emit(Spent(usage))
        self._emit(Compacted(older[-1], summary))
        self.context_used = 0

    def _claim(self, session: str) -> SessionInfo:
        info = self.catalog.resumable(session)
        self._lock = catalog.claim(self.catalog.new_file(info.id))
        return info

    def _take_up(self) -> None:
        """Pick up a resumed conversation where it stopped, which may be in the middle of a turn."""
        if not self.transcript.turns:
            return
        turn = self.transcript.turns[-1]
        events = self.transcript.events(turn)
        for event in events:
            if isinstance(event, Spent) and event.context_used:
                self.context_used, self.context_size = event.context_used, event.context_size
            elif isinstance(event, Compacted):
                self.context_used = 0
        if not any(isinstance(event, TurnEnded) for event in events):
            left = Outcome(
                "uncommitted", "oxide stopped during this turn. Any edits stay, and can be undone."
            )
            self.transcript.append(TurnEnded(turn, "killed", left))
        if self.transcript.damaged_lines:
            lines = count(self.transcript.damaged_lines, "damaged line")
            self.transcript.note(Notice(f"Skipped {lines} of this conversation's transcript.", "warning"))

    def _landed(self, outcome: Outcome) -> Outcome:
        self._emit(Landed(outcome))
        self._save()
        return outcome

    def _count_turns(self) -> None:
        self._save(turns=len(self.transcript.turns))

    def _emit(self, event: Event) -> None:
        info = self.info
        if isinstance(event, Spent):
            self.info = replace(
                info,
                input_tokens=info.input_tokens + event.usage.input_tokens,
                output_tokens=info.output_tokens + event.usage.output_tokens,
                cost=info.cost + event.usage.cost,
            )
            self.context_used = event.context_used or self.context_used
            self.context_size = event.context_size or self.context_size
        elif isinstance(event, Landed | TurnEnded) and event.outcome.commit:
            self.info = replace(info, commits=info.commits + 1)
        try:
            if self._lock:
                self.transcript.append(event)
        except OxideError as error:
            self._warn_of_storage(error)
        self._frontend.show(event)

    def _save(self, **changes: Any) -> None:
        self.info = replace(self.info, **changes)
        try:
            if self._lock:
                catalog.save(self.transcript.file, self.info)
        except OxideError as error:
            self._warn_of_storage(error)

    def _warn_of_storage(self, error: OxideError) -> None:
        if not self._storage_failed:
            self._storage_failed = True
            self._frontend.show(Notice(f"{error} It may not come back whole after a restart.", "error"))


async def _despite_interruption(work: Coroutine[Any, Any, T]) -> T:
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        return await task
