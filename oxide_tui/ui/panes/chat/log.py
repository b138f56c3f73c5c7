"""The conversation. The transcript holds all of it; only a few turns at a time are widgets."""

import asyncio
from collections.abc import Sequence

from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from oxide_tui.agent.events import Level, Notice
from oxide_tui.base.text import count
from oxide_tui.git import GitContext
from oxide_tui.session.attached_feed import AttachedAgentFeed
from oxide_tui.session.events import Event, Landed, OwnCommand, TurnEnded, TurnStarted
from oxide_tui.session.storage.transcript import SessionTranscript
from oxide_tui.ui.messages import TurnSelected
from oxide_tui.ui.panes.chat.blocks import FoldableLine, OwnCommandLine, notice
from oxide_tui.ui.panes.chat.edit import EditLine
from oxide_tui.ui.panes.chat.ending import TurnOutcomeView
from oxide_tui.ui.panes.chat.turn import TurnView
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.prose import StreamingText
from oxide_tui.ui.working import attempt

PAGE = 5
MOST_MOUNTED = 8  # each frame lays all of them out, in view or not
_EVENTS_AT_ONCE = 20
_MOST_WAITS = 25
_WHEEL_LINES = 4
_WELCOME = Content.assemble(
    ("Ask for a change.", "bold $foreground"),
    "\nEach turn becomes a commit that you can take back.\n\n",
    *(
        Content.assemble((f"{sign:<8}", "$primary"), f"{meaning}\n")
        for sign, meaning in (
            ("@", "attach a file or a picture"),
            ("/", "list the commands"),
            ("!", "run a command of your own"),
            ("/undo", "take the last turn back"),
            ("/quit", "leave"),
        )
    ),
).rstrip()


class ChatLog(VerticalScroll, can_focus=False):
    DEFAULT_CSS = beside(__file__)

    def __init__(
        self, git: GitContext, transcript: SessionTranscript | AttachedAgentFeed, welcome: str
    ) -> None:
        super().__init__()
        self._git = git
        self._transcript = transcript
        self._welcome = welcome
        self._views: dict[str, TurnView] = {}
        self._loading = asyncio.Lock()
        self._wheel_loads = False
        self.selected = ""

    def on_mount(self) -> None:
        # Without something as tall as the view, the anchor would pull a short chat down to the bottom.
        self.mount(Static(id="strut"))
        self._greet()

    async def redraw(self, transcript: SessionTranscript | AttachedAgentFeed) -> None:
        async with self._loading:
            self._transcript, self._views, self.selected = transcript, {}, ""
            await self.remove_children([child for child in self.children if child.id != "strut"])
            self._greet()
        await self.load_recent()

    async def load_recent(self) -> None:
        if self._transcript.turns:
            self.anchor()
            await self.load_end()
        if damaged := self._transcript.damaged_lines:
            left_out = f"{count(damaged, 'damaged line')} of this chat could not be read."
            self.tell(f"{left_out} Files, commits and undo do not depend on it.", "warning")

    async def load_end(self) -> None:
        """Load the last turns, some of which may have been unmounted to make room for older ones."""
        if missing := [turn for turn in self._transcript.turns[-PAGE:] if turn not in self._views]:
            await self._load(missing)

    def show_event(self, event: Event, turn: str = "") -> None:
        """Show an event. It belongs to the last turn, unless `turn` names another."""
        if isinstance(event, TurnStarted):
            self._views[event.turn] = TurnView(event.turn)
            self.mount(self._views[event.turn])
            self.select("")
            self._tidy(event.turn)
            self.anchor()
        turn = turn or "".join(self._transcript.turns[-1:])
        if turn in self._views:
            self._views[turn].show_event(event)
        elif isinstance(event, Notice):
            self.mount(notice(event.text, event.level))
            self.anchor()
        elif isinstance(event, OwnCommand):
            self.mount(OwnCommandLine(event))
        elif isinstance(event, Landed):
            self.mount(TurnOutcomeView(event.outcome))
        if isinstance(event, TurnEnded):
            # A welcome that outlasts the first turn gives steps to follow, so it stays in view.
            for welcome in self.query_children("StreamingText.welcome"):
                self.move_child(welcome, after=-1)

    def tell(self, text: str, level: Level = "info") -> None:
        """Add a line that is no part of the transcript."""
        self.show_event(Notice(text, level))
        self.anchor()

    async def mark_undone(self) -> None:
        if self._views:
            for turn, info in (await self._git.turn_states(list(self._views))).items():
                if view := self._views.get(turn):
                    view.learn(info)

    def select(self, turn: str) -> None:
        self.selected = turn
        for view in self._views.values():
            view.set_class(view.turn == turn, "selected")

    def on_turn_selected(self, message: TurnSelected) -> None:
        self.select(message.turn)

    def select_neighbour(self, step: int) -> str:
        """Select the turn before or after, in every pane, and return it."""
        if turn := self._neighbour(step):
            self.select(turn)
            self.screen.post_message(TurnSelected(turn))
        return turn

    def _neighbour(self, step: int) -> str:
        """The turn before or after the selected one; with none selected, the last."""
        turns = self._transcript.turns
        if self.selected not in turns:
            return turns[-1] if turns else ""
        return turns[min(max(turns.index(self.selected) + step, 0), len(turns) - 1)]

    async def reveal(self, turn: str, words: str = "") -> None:
        """Select a turn and scroll to it, or to where it has these words."""
        if turn in self._transcript.turns:
            self.selected = turn
            await self._load([turn])
            self.select(turn)
            if words and (view := self._views.get(turn)):
                view.unfold_to(words)
            await self._scroll_to_turn(turn, words=words)

    async def load_before(self, turn: str, above: int | None = None) -> None:
        """Load the turns before `turn`. `above` is how many of their lines to show; by default a page."""
        turns = self._transcript.turns
        if turn in turns:
            await self._load(turns[: turns.index(turn)][-PAGE:])
            await self._scroll_to_turn(turn, self.size.height - 3 if above is None else above)

    async def page_up(self) -> None:
        if view := self._under_a_gap():
            await self.load_before(view.turn)
        else:
            self.scroll_page_up(animate=False)

    def on_mouse_scroll_up(self) -> None:
        async def load(view: TurnView) -> None:
            try:
                await self.load_before(view.turn, view.region.y - self.content_region.y + _WHEEL_LINES)
            finally:
                self._wheel_loads = False

        if not self._wheel_loads and (found := self._under_a_gap()):
            self._wheel_loads = True
            attempt(self, load(found))

    def _under_a_gap(self) -> TurnView | None:
        """Find a turn in view that has unloaded turns before it."""
        with_gaps = (view for view in self._views.values() if view.gap.display)
        return next((view for view in with_gaps if view.gap.region.overlaps(self.content_region)), None)

    def toggle_folds(self) -> None:
        if view := self._views.get(self._neighbour(0)):
            view.toggle_folds()
        for fold in self.query_children(FoldableLine):
            fold.unfold(not fold.unfolded)

    def show_newest_edits(self, *, whole: bool) -> None:
        if view := self._views.get("".join(self._transcript.turns[-1:])):
            for edit in view.query_children(EditLine):
                edit.unfold(whole)

    def _greet(self) -> None:
        if not self._transcript.turns:
            self.mount(
                (StreamingText(self._welcome) if self._welcome else Static(_WELCOME)).add_class("welcome")
            )

    async def _load(self, wanted: Sequence[str]) -> None:
        # Shielded, so that a newer selection never leaves a turn half drawn.
        await asyncio.shield(self._mount_turns(wanted))
        await self.mark_undone()

    async def _mount_turns(self, wanted: Sequence[str]) -> None:
        async with self._loading:
            for turn in reversed(wanted):
                turns = self._transcript.turns
                if turn in self._views or turn not in turns or not self.is_attached:
                    continue
                later = (self._views[each] for each in turns[turns.index(turn) :] if each in self._views)
                view = TurnView(turn)
                self.mount(view, before=next(later, 0))
                self._views[turn] = view
                self._tidy(turn)
                events = [*self._commands_before(turn), *self._transcript.events(turn)]
                for number, event in enumerate(events, 1):
                    if not view.is_attached:
                        break
                    view.show_event(event)
                    if number % _EVENTS_AT_ONCE == 0:
                        await asyncio.sleep(0)

    def _commands_before(self, turn: str) -> list[OwnCommand]:
        """Return the user's commands from before the first turn, unless they are still on the screen."""
        if isinstance(self._transcript, AttachedAgentFeed) or turn != self._transcript.turns[0]:
            return []
        stored = [] if self.query_children(OwnCommandLine) else self._transcript.events("")
        return [event for event in stored if isinstance(event, OwnCommand)]

    def _tidy(self, around: str) -> None:
        """Unmount the turns that are farthest from `around`, never the last, and label what is missing."""
        turns = self._transcript.turns
        place = {turn: number for number, turn in enumerate(turns)}
        mounted = [turn for turn in self._views if turn in place]
        nearest = sorted(mounted, key=lambda turn: (turn != turns[-1], abs(place[turn] - place[around])))
        for turn in nearest[MOST_MOUNTED:]:
            view = self._views.pop(turn)
            # Textual keeps the painted lines of its last 1,024 widgets, also removed ones. This drops them.
            for widget in view.walk_children(Widget, with_self=True):
                widget.refresh()
            view.remove()
        before = -1
        for turn in sorted(nearest[:MOST_MOUNTED], key=place.__getitem__):
            self._views[turn].gap.stand_for(place[turn] - before - 1)
            before = place[turn]
        if not self._welcome or isinstance(self._transcript, AttachedAgentFeed):
            self.query_children(".welcome").remove()

    async def _scroll_to_turn(self, turn: str, above: int = 0, words: str = "") -> None:
        # Heights are known only once the text is set. A reply that is still arriving is not waited for.
        for _ in range(_MOST_WAITS):
            await asyncio.sleep(0.04)
            if not any(prose.drawing for prose in self.query(StreamingText)):
                break

        def scroll(view: TurnView) -> None:
            within = max(0, view.line_of(words) - self.size.height // 3) if words else 0
            self.scroll_to(y=view.virtual_region.y - above + within, animate=False)

        if view := self._views.get(turn):
            self.call_after_refresh(scroll, view)
