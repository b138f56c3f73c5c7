"""One tab, and the sign and word for each of its states."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from oxide_tui.git.types.tasks import TaskInfo
from oxide_tui.ui.main_screen import MainScreen


class TabAppearance(NamedTuple):
    sign: str  # each state has its own, so that colour is never needed
    word: str
    style: str


LOOKS = {
    "asking": TabAppearance("?", "needs you", "bold $warning"),
    "working": TabAppearance("●", "working", "$primary"),
    "failed": TabAppearance("!", "failed", "bold $error"),
    "conflict": TabAppearance("✗", "conflict", "$error"),
    "clashing": TabAppearance("≠", "conflicts with a task", "$warning"),
    "ready": TabAppearance("✓", "ready", "$success"),
    "missing": TabAppearance("∅", "missing", "$error"),
    "dropped": TabAppearance("↶", "dropped", "$muted"),
    "empty": TabAppearance("·", "", "$muted"),
}


def state_of(task: TaskInfo) -> str:
    """Return a task's key in `LOOKS`. One that could land now may still conflict with another task."""
    return "clashing" if task.state == "ready" and task.clashes else task.state


@dataclass(eq=False)
class TaskTab:
    name: str  # empty for the user's own checkout
    info: TaskInfo | None = None
    view: MainScreen | None = None  # from its first use on
    mode: str = ""
    starting: bool = False
    failed: bool = False  # while it was hidden, and not looked at since
    unlisted: bool = False  # it has worked since `info` was read
    was_shown: bool = False
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)  # held while it is made, opened or dropped

    @property
    def busy(self) -> bool:
        return self.starting or bool(self.view and self.view.jobs.busy)

    @property
    def state(self) -> str:
        if self.view and self.view.questions:
            return "asking"
        if self.failed and not self.busy:
            return "failed"
        if self.busy or self.unlisted:
            return "working"
        return state_of(self.info) if self.info else "empty"
