"""One turn in the chat, drawn from its events."""

from dataclasses import dataclass
from typing import TypeVar

from textual import events
from textual.containers import VerticalGroup
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from oxide_tui.agent.events import Notice, PlanStep, PlanUpdated, ToolFinished, ToolOutput, ToolStarted
from oxide_tui.base.text import count
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.llm.model import Retrying, TextDelta, ThoughtDelta
from oxide_tui.session.events import (
    Compacted,
    Event,
    FilesChanged,
    Landed,
    OwnCommand,
    Steered,
    TurnEnded,
    TurnStarted,
)
from oxide_tui.ui.actions import key_for
from oxide_tui.ui.messages import TurnSelected
from oxide_tui.ui.panes.chat import blocks
from oxide_tui.ui.panes.chat.edit import EditLine
from oxide_tui.ui.panes.chat.ending import TurnOutcomeView
from oxide_tui.ui.widgets.prose import StreamingText

Block = TypeVar("Block", bound=Widget)


class UnloadedTurns(Static):
    """Stands for the turns before this one that are not loaded."""

    @dataclass
    class Requested(Message):
        before: str

    def __init__(self, before: str) -> None:
        super().__init__()
        self._before = before
        self.display = False

    def stand_for(self, turns: int) -> None:
        self.display = turns > 0
        if turns > 0:
            self.update(f"↑ {count(turns, 'earlier turn')} · click or PgUp")

    def on_click(self, event: events.Click) -> None:
        event.stop()
        self.post_message(self.Requested(self._before))


class TurnView(VerticalGroup):
    """The widgets of one turn. It has to be mounted before it takes events."""

    def __init__(self, turn: str) -> None:
        super().__init__()
        self.turn = turn
        self.gap = UnloadedTurns(turn)
        self._tools: dict[str, blocks.ToolLine] = {}
        # The text and thoughts of the reply that is arriving, which a retry makes void.
        self._reply: list[StreamingText | blocks.ThoughtLine] = []
        self._steps: tuple[PlanStep, ...] = ()  # pinned above the input until the turn ends
        self._plans = False
        self._ending: TurnOutcomeView | None = None
        self._later: dict[str | None, TurnOutcomeView] = {}  # commits made after the turn had ended

    def show_event(self, event: Event) -> None:
        if not self.children:  # not at `TurnStarted`, which a damaged transcript may lack
            self.mount(self.gap)
        match event:
            case TurnStarted():
                self._plans = event.plan
                self.mount(blocks.PromptBlock(event.prompt, event.read_only, event.plan))
            case Steered():
                self._add(blocks.PromptBlock(event.text).add_class("steered"))
            case TextDelta() | ThoughtDelta() | Retrying():
                self._take_reply(event)
            case ToolStarted() | ToolOutput() | ToolFinished():
                self._take_tool(event)
            case FilesChanged() if event.diff.files:
                line = self._tools.get(event.call)
                self._add(EditLine(event.diff, event.target, line.hand_over() if line else ""))
            case PlanUpdated():
                self._steps = event.steps
            case Notice():
                self._add(blocks.notice(event.text, event.level))
            case OwnCommand():
                self._add(blocks.OwnCommandLine(event))
            case Compacted():
                self._add(
                    blocks.notice(
                        "The model now sees a summary of the older turns. You still see all of them."
                    )
                )
            case Landed():
                shown = self._add(TurnOutcomeView(event.outcome))
                if self._ending and event.outcome.commit:
                    self._later[event.outcome.commit] = shown
            case TurnEnded():
                self._end(event)

    def learn(self, turn: TurnInfo) -> None:
        self.set_class(turn.is_undone, "undone")
        if self._ending and (landed := self._later.pop(turn.commit, None)):
            self._ending.remove()
            self._ending = landed
        if self._ending:
            self._ending.learn(turn)

    def toggle_folds(self) -> None:
        folds = [fold for fold in self.query_children(blocks.FoldableLine) if fold.display]
        wanted = not all(fold.unfolded for fold in folds)
        for fold in folds:
            fold.unfold(wanted)

    def unfold_to(self, words: str) -> None:
        """Unfold the calls and thoughts that hold these words."""
        for fold in self.query_children(blocks.FoldableLine):
            if fold.display and not fold.unfolded and words.casefold() in fold.whole_text().casefold():
                fold.unfold(True)

    def line_of(self, words: str) -> int:
        """Return how far down in the turn these words first show, or 0."""
        for block in self.query_children():
            if isinstance(block, StreamingText):
                lines = block.shown_lines()
            else:
                lines = [strip.text for strip in block.render_lines(block.outer_size.region)]
            for number, line in enumerate(lines):
                if words.casefold() in line.casefold():
                    return block.virtual_region.y + number
        return 0

    def on_click(self) -> None:
        if not self.screen.selections:
            self.post_message(TurnSelected(self.turn))

    def _add(self, block: Block) -> Block:
        if isinstance(block, StreamingText | blocks.ThoughtLine):
            self._reply.append(block)
        else:
            self._reply.clear()
        self.mount(block)
        return block

    def _take_reply(self, event: TextDelta | ThoughtDelta | Retrying) -> None:
        last = self._reply[-1] if self._reply else None
        if isinstance(event, Retrying):
            while self._reply:
                block = self._reply.pop()
                if isinstance(block, blocks.ThoughtLine):
                    block.unfold(False)
                block.remove()
        elif isinstance(event, ThoughtDelta):
            (last if isinstance(last, blocks.ThoughtLine) else self._add(blocks.ThoughtLine())).think(
                event.text
            )
        elif isinstance(last, StreamingText):
            last.append(event.text)
        elif event.text.strip():
            self._add(StreamingText(event.text))

    def _take_tool(self, event: ToolStarted | ToolOutput | ToolFinished) -> None:
        if isinstance(event, ToolStarted):
            self._tools[event.call] = self._add(blocks.ToolLine(event))
        elif (line := self._tools.get(event.call)) and isinstance(event, ToolOutput):
            line.stream(event.text)
        elif line and isinstance(event, ToolFinished):
            line.finish(event)

    def _end(self, ended: TurnEnded) -> None:
        if self._plans and self._reply and ended.ending == "finished" and not ended.files:
            start, edit = ((key_for(name), "bold $foreground") for name in ("start-plan", "edit-plan"))
            keys = Content.assemble(start, " starts this plan, and ", edit, " edits it.")
            self._add(blocks.SignedText("→", keys, "quiet"))
            return
        if self._steps:
            self._add(Static(blocks.plan(self._steps), classes="plan"))
        if ended.error:
            self._add(blocks.notice(ended.error, "error"))
        elif ended.ending == "interrupted" and not ended.files:
            self._add(blocks.notice("Interrupted."))
        # Under an error or an interruption, "No files changed" would only be noise.
        if ended.ending == "finished" or ended.outcome.status != "nothing" or ended.outcome.notes:
            self._ending = self._add(TurnOutcomeView(ended.outcome, len(ended.files), ended.seconds))
