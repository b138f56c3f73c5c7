"""The pieces of a turn in the chat."""

from collections.abc import Sequence

from textual import events
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from oxide_tui.agent.events import Level, PlanStep, ToolFinished, ToolStarted
from oxide_tui.base.text import one_line, visible
from oxide_tui.session.events import OwnCommand
from oxide_tui.ui import wording
from oxide_tui.ui.widgets.prose import verbatim

_RUNS = ("command", "check")
_LIVE_LINES = 6
_OWN_LINES = 15
_LINES_OF_SUCCESS = 2
_LIVE_CHARACTERS = 4000
_PLAN_SIGNS = {"completed": ("✓", "$success"), "in_progress": ("●", "$primary"), "pending": ("○", "$muted")}


class SignedText(VerticalGroup):
    """Text that wraps beside a sign in the margin."""

    def __init__(self, sign: str, text: Content | Widget, classes: str = "") -> None:
        body = text if isinstance(text, Widget) else Static(text)
        super().__init__(Static(sign, classes="sign"), body.add_class("text"), classes=classes)


def notice(text: str, level: Level = "info") -> Widget:
    return SignedText({"info": "·", "warning": "!", "error": "✗"}[level], verbatim(text), f"notice {level}")


def plan(steps: Sequence[PlanStep]) -> Content:
    return Content("\n").join(
        Content.assemble(
            _PLAN_SIGNS[step.status],
            " ",
            (one_line(step.text, 200), "$foreground" if step.status == "in_progress" else "$muted"),
        )
        for step in steps[:50]
    )


class FoldableLine(Widget):
    """One line that unfolds to the whole of something, and shows its last lines while that arrives."""

    def __init__(self, live_lines: int = _LIVE_LINES) -> None:
        super().__init__()
        self._most_live = live_lines
        self._live = ""
        self._whole: Widget | None = None

    @property
    def unfolded(self) -> bool:
        return self._whole is not None

    def heading(self, width: int) -> Content:
        raise NotImplementedError

    def whole_text(self) -> str:
        return ""

    def whole(self) -> Widget:
        """Return what it unfolds to."""
        return verbatim(self.whole_text().strip("\n") or "No output.", "unfolded")

    def render(self) -> Content:
        width = self.size.width
        lines = [Content.assemble(("▾ " if self.unfolded else "▸ ", "$muted"), self.heading(width - 2))]
        lines += (
            Content.assemble(("│ ", "$rule"), (visible(line[:width]).expandtabs(4), "$muted"))
            for line in self._live_lines()
        )
        return Content("\n").join(lines)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return 1 + len(self._live_lines())

    def on_click(self, event: events.Click) -> None:
        event.stop()
        self.unfold(not self.unfolded)

    def unfold(self, wanted: bool) -> None:
        if self._whole:
            self._whole.remove()
            self._whole = None
        if wanted and isinstance(self.parent, Widget):
            self._whole = self.whole()
            self.parent.mount(self._whole, after=self)
        self.refresh(layout=True)

    def stream(self, text: str) -> None:
        height = len(self._live_lines())
        self._live = (self._live + text)[-_LIVE_CHARACTERS:]
        self.refresh(layout=len(self._live_lines()) != height)

    def end(self) -> None:
        self._live = ""
        self.unfold(self.unfolded)

    def _live_lines(self) -> list[str]:
        lines = self._live.rstrip().split("\n")[-self._most_live :] if self._live.strip() else []
        return _as_last_drawn(lines)


def _as_last_drawn(lines: list[str]) -> list[str]:
    """Keep each line's text after its last carriage return, as a progress bar leaves it."""
    return [line.rstrip("\r").rpartition("\r")[2] for line in lines]


def _last_lines(finished: ToolFinished) -> list[str]:
    """Pick the last lines of output: more for a failure, and none that only repeats the summary."""
    lines = [line for line in finished.output[-_LIVE_CHARACTERS:].split("\n") if line.strip()]
    if lines and lines[-1].startswith(("[Exit status", "[Stopped", "[Started", "[Still running")):
        lines.pop()
    return _as_last_drawn(lines[-(_LINES_OF_SUCCESS if finished.ok else _LIVE_LINES) :])


class ToolLine(FoldableLine):
    def __init__(self, started: ToolStarted) -> None:
        # Helpers read side by side, so each shows only its newest step.
        super().__init__(1 if started.kind == "read" else _LIVE_LINES)
        self._started = started
        self._finished: ToolFinished | None = None
        self._last_lines: list[str] = []

    def finish(self, finished: ToolFinished) -> None:
        self._finished = finished
        self.display |= not finished.ok
        if self._started.kind in _RUNS and not finished.was_denied:
            self._last_lines = _last_lines(finished)
        self.end()

    def hand_over(self) -> str:
        """Hide an edit's line so that its diff can take the place, and return its verb. A command stays."""
        if self._started.kind != "edit" or (self._finished and not self._finished.ok):
            return ""
        self.display = False
        return one_line(self._started.verb, 20)

    def _live_lines(self) -> list[str]:
        return super()._live_lines() or ([] if self.unfolded else self._last_lines)

    def heading(self, width: int) -> Content:
        verb, done = one_line(self._started.verb, 20), self._finished
        result = Content.styled("…", "$muted")
        if done:
            summary = one_line(done.summary, 30)
            result = (
                Content.styled(summary, "$muted") if done.ok else Content.styled(f"✗ {summary}", "$error")
            )
        subject = Content(one_line(self._started.subject[:1000], 500))
        room = max(width - len(verb) - result.cell_length - 3, 8)
        gap = "  " if subject else " "
        return Content.assemble((verb, "bold"), " ", subject.truncate(room, ellipsis=True), gap, result)

    def whole_text(self) -> str:
        output = self._finished.output if self._finished else self._live
        return f"$ {self._started.subject}\n{output}" if self._started.kind in _RUNS else output


class OwnCommandLine(ToolLine):
    """A command of the user's, with more of its output than one of the model's gets."""

    def __init__(self, command: OwnCommand) -> None:
        super().__init__(ToolStarted("", "command", "$", command.line))
        self._finished = ToolFinished("", not command.status, f"exit {command.status}", command.output)
        self._last_lines = command.output.rstrip().splitlines()[-_OWN_LINES:]


class ThoughtLine(FoldableLine):
    def __init__(self) -> None:
        super().__init__()
        self._text = ""

    def think(self, text: str) -> None:
        self._text += text
        self.refresh()

    def heading(self, width: int) -> Content:
        newest = self._text[-2000:].strip().rpartition("\n")[2]
        return Content.assemble(("Thought ", "$muted"), (one_line(newest, 500), "italic $muted"))

    def whole_text(self) -> str:
        return self._text


class PromptBlock(SignedText):
    def __init__(self, prompt: str, read_only: bool = False, plan: bool = False) -> None:
        mode = ("/plan " if plan else "/ask " if read_only else "", "$primary")
        super().__init__("❯", Content.assemble(mode, wording.beginning(prompt.strip())))
