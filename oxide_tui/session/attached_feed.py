"""Turning the activity of attached agents, in all worktrees, into the events of a chat."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from oxide_tui.agent.events import Notice, ToolFinished, ToolKind, ToolStarted
from oxide_tui.base.text import count
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.attached import AgentActivity
from oxide_tui.llm.model import TextDelta
from oxide_tui.session.events import CommitOutcome, Event, FilesChanged, Steered, TurnEnded, TurnStarted

_KINDS: dict[str, ToolKind] = {"Run": "command", "Write": "edit", "Edit": "edit"}
_MOST_TURNS = 20


class _WatchedTurn(Struct):
    started: TurnStarted
    source: tuple[str, str, str]  # the agent, its session and the worktree
    events: list[Event] = field(default_factory=list)
    open_calls: list[str] = field(default_factory=list)
    has_ended: bool = False


class AttachedAgentFeed:
    """Collects what attached agents do as turns and events, which a view reads like a transcript."""

    damaged_lines = 0

    def __init__(self, git: GitContext) -> None:
        self.agent = ""  # the last that was heard from
        self.session = ""  # of that agent's newest turn that changed anything
        self._git = git
        self._turns: dict[str, _WatchedTurn] = {}
        self._seen: dict[str, int] = {}  # by worktree

    @property
    def turns(self) -> list[str]:
        return list(self._turns)

    def events(self, turn: str) -> list[Event]:
        return self._turns[turn].events

    async def news(self) -> AsyncIterator[tuple[str, Event]]:
        """Yield each event since the last call, with its turn's id."""
        found = await self._git.all_activity(dict(self._seen))
        recent = list(dict.fromkeys(each.turn for _, _, each in found if each.turn))[-_MOST_TURNS:]
        states = await self._git.all_turn_states(recent) if recent else {}
        self.session = next((states[id].session for id in reversed(recent) if id in states), self.session)
        for worktree, self._seen[worktree], activity in found:
            if activity.turn in recent:
                async for id, event in self._events_of(activity, worktree):
                    self._turns[id].events.append(event)
                    yield id, event
        # An agent that is interrupted sends no closing event, so an undo may be the first sign of the end.
        if unended := [id for id, turn in self._turns.items() if not turn.has_ended]:
            for id, info in (await self._git.all_turn_states(unended)).items():
                for event in await self._end(self._turns[id]) if info.state == "undone" else ():
                    self._turns[id].events.append(event)
                    yield id, event

    async def _events_of(self, activity: AgentActivity, worktree: str) -> AsyncIterator[tuple[str, Event]]:
        id, self.agent = activity.turn, activity.agent or self.agent
        if id not in self._turns:
            source = activity.agent, activity.session, worktree
            own = [each for each in self._turns.values() if each.source == source]
            prompt = activity.text if activity.kind == "prompt" else own[-1].started.prompt if own else "…"
            for event in _close_open_calls(own[-1]) if own else ():
                yield own[-1].started.turn, event
            self._turns[id] = _WatchedTurn(TurnStarted(id, prompt, activity.agent, activity.time), source)
            yield id, self._turns[id].started
            if worktree != str(self._git.location.root):
                yield id, Notice(f"In the worktree {Path(worktree).name.splitlines()[0]}")
        for event in await self._within(self._turns[id], activity):
            yield id, event

    async def _within(self, turn: _WatchedTurn, activity: AgentActivity) -> list[Event]:
        if activity.kind == "before":
            turn.open_calls.append(activity.call)
            return [
                ToolStarted(activity.call, _KINDS.get(activity.verb, "other"), activity.verb, activity.text)
            ]
        if activity.kind == "after":
            turn.open_calls = [call for call in turn.open_calls if call != activity.call]
            shown: list[Event] = [
                ToolFinished(activity.call, not activity.failed, "failed" * activity.failed)
            ]
            with suppress(OxideError):  # it may have been pruned
                if activity.edit:
                    diff = await self._git.diff(activity.edit)
                    shown.append(FilesChanged(activity.call, diff.shortened(), activity.edit))
            return [*shown, *(Notice(note, "warning") for note in activity.notes)]
        if activity.kind in ("message", "reply"):
            return [
                Steered(activity.text) if activity.kind == "message" else TextDelta(f"{activity.text}\n\n")
            ]
        if activity.kind == "landed":
            return [Notice(activity.text, "warning")] if activity.failed else []
        return [] if activity.kind == "prompt" or turn.has_ended else await self._end(turn)

    async def _end(self, turn: _WatchedTurn) -> list[Event]:
        id = turn.started.turn
        turn.has_ended, info = True, (await self._git.all_turn_states([id])).get(id)
        outcome = CommitOutcome("nothing", "No files changed.")
        if info:
            outcome = CommitOutcome("uncommitted", f"{count(len(info.files), 'file')} changed.")
        return [*_close_open_calls(turn), TurnEnded(id, "finished", outcome, info.files if info else ())]


def _close_open_calls(turn: _WatchedTurn) -> Iterator[Event]:
    while turn.open_calls:
        yield ToolFinished(turn.open_calls.pop(), False, "no result was reported")
