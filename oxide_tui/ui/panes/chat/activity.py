"""The checklist, what is being waited for, and what is queued behind it."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from oxide_tui.agent.events import PlanStep, PlanUpdated, ToolFinished, ToolStarted
from oxide_tui.base.text import one_line
from oxide_tui.llm.model import Retrying, TextDelta, ThoughtDelta
from oxide_tui.session.control.updates import JobRunning, JobStopping, QueueChanged, Update
from oxide_tui.session.events import Event, ProgressUpdate, TurnEnded, TurnStarted
from oxide_tui.ui import wording
from oxide_tui.ui.panes.chat import blocks

_FRAMES = "◐◓◑◒"
_FRAME_SECONDS = 0.25
_QUEUED_SHOWN = 3
_STEPS_SHOWN = 5
_DOING: dict[type, str] = {
    TurnStarted: "Waiting for the model",
    ToolFinished: "Waiting for the model",
    ThoughtDelta: "Thinking",
    TextDelta: "Writing",
    JobStopping: "Stopping",
}


def _doing(event: Event | Update) -> str:
    if isinstance(event, ToolStarted):
        return {"command": "Running a command", "check": "Running the check"}.get(event.kind, "Working")
    return event.text if isinstance(event, ProgressUpdate) else _DOING.get(type(event), "")


class ActivityLine(Widget):
    """Shows the checklist, the current wait and the queued messages. Its clock runs only during a wait."""

    def __init__(self) -> None:
        super().__init__()
        self._doing = ""
        self._began = 0.0
        self._retry: tuple[Retrying, float] | None = None
        self._queued: Sequence[tuple[str, bool]] = ()
        self._steps: Sequence[PlanStep] = ()
        self._calls: set[str] = set()  # that have not finished
        self._clock: Timer | None = None

    def _begin(self, doing: str) -> None:
        """Start timing a new activity, or stop the clock if `doing` is empty."""
        if self._clock:
            self._clock.stop()
        self._doing, self._began, self._retry = doing, time.monotonic(), None
        self._clock = self.set_interval(_FRAME_SECONDS, self.refresh) if doing else None
        self.refresh()

    @contextmanager
    def waiting_for_user(self) -> Iterator[None]:
        """Pause the clock while the user is asked a question, which may stand for hours."""
        doing, clock = self._doing, self._clock
        if clock:
            clock.pause()
        self._doing = ""
        self.refresh()
        try:
            yield
        finally:
            if clock and clock is self._clock:
                self._doing = doing
                clock.resume()

    def show_event(self, event: Event | Update) -> None:
        if isinstance(event, ToolStarted):
            self._calls.add(event.call)
        elif isinstance(event, ToolFinished):
            self._calls.discard(event.call)
            if self._calls:
                return
        if isinstance(event, JobRunning):
            self._calls.clear()
            self._begin(event.doing)
        elif isinstance(event, QueueChanged):
            self._queued = [*zip(event.typed, event.steering, strict=True)]
            self.refresh(layout=True)
        elif isinstance(event, PlanUpdated | TurnEnded):
            self._steps = event.steps if isinstance(event, PlanUpdated) else ()
            self.refresh(layout=True)
        elif isinstance(event, Retrying):
            self._retry = event, time.monotonic() + event.seconds
        elif self._doing and (doing := _doing(event)):
            self._doing, self._retry = doing, None

    def render(self) -> Content:
        lines = [*self._checklist(), self._headline()]
        lines += (
            Content.assemble(
                "↳ next step  " if steers else "↳ queued  ", (one_line(text[:1000], 300), "$foreground")
            )
            for text, steers in self._queued[:_QUEUED_SHOWN]
        )
        if len(self._queued) > _QUEUED_SHOWN:
            lines.append(Content(f"  and {len(self._queued) - _QUEUED_SHOWN} more"))
        return Content("\n").join(lines)

    def _checklist(self) -> list[Content]:
        """Draw the plan's steps. A long plan shows only those around the first that is not done."""
        steps = self._steps
        done = next((n for n, step in enumerate(steps) if step.status != "completed"), len(steps))
        start = max(min(done - 1, len(steps) - _STEPS_SHOWN), 0)
        shown = steps[start : start + _STEPS_SHOWN]
        later = len(steps) - start - len(shown)
        more = [Content(f"  and {later} more")] if later else []
        return [Content(" "), blocks.plan(shown), *more] if steps else []

    def _headline(self) -> Content:
        if not self._doing:
            return Content(" ")
        now = time.monotonic()
        sign = (_FRAMES[int(now / _FRAME_SECONDS) % len(_FRAMES)] + " ", "$primary")
        if self._retry and (left := self._retry[1] - now) > 0:
            retry = self._retry[0]
            wait = f"Trying again in {math.ceil(left)}s"
            return Content.assemble(sign, (wait, "$warning"), f" · {one_line(retry.reason, 200)}")
        waited = f" · {wording.duration(now - self._began)}" if now - self._began >= 1 else ""
        return Content.assemble(sign, (one_line(self._doing, 200), "$foreground"), waited)
