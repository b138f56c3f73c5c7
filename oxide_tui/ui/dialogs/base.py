"""The frame that the app's dialogs share, and the two smallest dialogs."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, Static

from oxide_tui.base.text import visible
from oxide_tui.ui import wording
from oxide_tui.ui.key_queue import KeyQueue
from oxide_tui.ui.styles import beside
from oxide_tui.ui.typing_guard import TypingGuard
from oxide_tui.ui.widgets.controls import text_field
from oxide_tui.ui.widgets.hints import Hint, KeyHints
from oxide_tui.ui.working import WorkFailed

T = TypeVar("T")


class BaseDialog(ModalScreen[T | None]):
    """A titled box with a line of keys. Esc or a click outside it answers None."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close"),
        # A dialog hides the app's keys. The second is tried when there is nothing to copy.
        Binding("ctrl+c", "screen.copy_text"),
        Binding("ctrl+c", "app.help_quit"),
    ]
    CLOSES_ON_CLICK: ClassVar[bool] = True
    DECIDING_ACTIONS: ClassVar[tuple[str, ...]] = ()  # that the user may take only on what they have seen

    def __init__(self, title: str, *hints: Hint) -> None:
        super().__init__()
        self.hints = KeyHints(*hints)
        self.frame = Vertical(id="frame")
        self.frame.border_title = Content(title)
        self.shown_at = math.inf  # when what it asks about appeared
        self._kind = type(self), title
        self._remark = Static(id="remark", markup=False)
        self._remark.display = False
        self._over = self._saw_typing = False
        self._typing_guard = TypingGuard()
        self._pause: Timer | None = None

    def is_open_in(self, app: App[Any]) -> bool:
        """Say whether a dialog like this one is open already, as after a key that was pressed twice."""
        return any(isinstance(each, BaseDialog) and each._kind == self._kind for each in app.screen_stack)

    async def asked_in(self, app: App[Any], *, again: bool = False) -> T | None:
        """Show it until it is answered. Cancelling the wait takes it away."""
        if self._over or (self.is_open_in(app) and not again):
            return None
        answers: asyncio.Queue[T | None] = asyncio.Queue()
        app.push_screen(self, answers.put_nowait)
        try:
            return await answers.get()
        finally:
            self.leave()

    def leave(self) -> None:
        """Go away: now, or when a screen on top of this one has gone."""
        self._over = True
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._over and self.app.is_running:
            self.answer(None)

    def contents(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.contents()
            with Vertical(id="foot"):
                yield self._remark
                yield self.hints

    def after_pause(self, seconds: float, then: Callable[[], None]) -> None:
        """Call `then` after a wait, which each new call starts again."""
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(seconds, then)

    def say(self, text: str = "", *, problem: bool = False) -> None:
        self._remark.update(wording.beginning(text, 4, 400))
        self._remark.set_class(problem, "problem")
        self._remark.display = bool(text)

    def mention_more_of(self, text: VerticalScroll) -> None:
        """Say in the border how to read on, whenever `text` does not fit."""

        def mention(is_cut: bool) -> None:
            self.frame.border_subtitle = "PgDn shows more" if is_cut else ""

        self.watch(text, "show_vertical_scrollbar", mention)

    def decides(self, key: str) -> bool:
        """Say whether the key agrees to something, and so may not be typed ahead."""
        active = self.active_bindings.get(key)
        return active is not None and active.binding.action in self.DECIDING_ACTIONS

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Mount):
            self.shown_at = time.monotonic()
        if isinstance(event, events.Key) and event.time < self.shown_at and self.decides(event.key):
            KeyQueue.of(self).waiting.clear()  # the keys behind it counted on its effect
            self.say("You typed ahead of this, so those keys were ignored. Read it first.", problem=True)
        else:
            await super().on_event(event)

    def ignores_typing(self, event: events.Key, *, has_meaning: bool = False) -> bool:
        """Stop a key that belongs to words meant for the input, and say whether it did.

        However long the pause, the Enter that ends those words confirms nothing.
        """
        is_known = has_meaning or event.key in self.active_bindings
        ends_words = self._saw_typing and event.key == "enter"
        if not (self._typing_guard.swallows(event, has_meaning=is_known) or ends_words):
            return False
        event.stop()
        self._saw_typing = event.key != "enter"
        self.say("You are typing in a dialog, so those keys were ignored. Esc closes it.", problem=True)
        return True

    def answer(self, result: T | None) -> None:
        # A second key can arrive before the first one's dismissal has taken effect.
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.answer(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and self.CLOSES_ON_CLICK:
            self.action_close()

    @on(WorkFailed)
    def _say_failure(self, message: WorkFailed) -> None:
        message.stop()
        self.say(wording.for_the_app(str(message.error)), problem=True)


def paragraph(text: str | Content, classes: str = "") -> Static:
    """Return a part of a dialog's text. base.tcss has the classes."""
    return Static(Content(visible(text)) if isinstance(text, str) else text, classes=classes)


class TextDialog(BaseDialog[bool]):
    """Something to read, which scrolls if it is long. It answers True for the key of `agree`."""

    def __init__(
        self, title: str, *body: str | Widget, agree: Hint | None = None, otherwise: str = "", width: int = 76
    ) -> None:
        leave = ("escape", otherwise or ("Cancel" if agree else "Close"))
        super().__init__(title, *filter(None, (agree, leave)))
        self.frame.styles.width = width
        self.body = VerticalScroll(*(paragraph(p) if isinstance(p, str) else p for p in body), id="text")
        self._answers: dict[str, bool | None] = dict.fromkeys(("enter", "q", "f1", "question_mark"))
        if agree:
            self._answers = {agree[0]: True, "n": None}

    def contents(self) -> ComposeResult:
        yield self.body

    def on_mount(self) -> None:
        self.mention_more_of(self.body)

    def decides(self, key: str) -> bool:
        return bool(self._answers.get(key))

    def on_key(self, event: events.Key) -> None:
        if event.key in self._answers:
            event.stop()
            self.answer(self._answers[event.key])


class TextInputDialog(BaseDialog[str]):
    def __init__(self, title: str, value: str, verb: str) -> None:
        super().__init__(title, ("enter", verb), ("escape", "Cancel"))
        self._value = value

    def contents(self) -> ComposeResult:
        yield text_field(self._value)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.answer(message.value.strip() or None)
