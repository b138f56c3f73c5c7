"""The line of tabs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from oxide_tui.base.text import some, visible
from oxide_tui.ui.actions import key_for
from oxide_tui.ui.styles import beside
from oxide_tui.ui.tabs.tab import LOOKS

# How many cells a name may take, and whether every state is spelled out. Each says the same in less.
_LEVELS = ((50, True), (20, True), (14, True), *((room, False) for room in (*range(14, 3, -1), 0)))
_LEAST_IN_FRONT = 14


class TabLabel(NamedTuple):
    name: str
    state: str
    in_front: bool
    rivals: tuple[str, ...] = ()  # the tasks that it conflicts with


def line_of(labels: Sequence[TabLabel], width: int) -> Content:
    for room, spelled in _LEVELS:
        parts = {at: _drawn(at, label, room, spelled=spelled) for at, label in enumerate(labels)}
        if (line := Content("").join(parts.values())).cell_length <= width:
            new = Content.assemble((key_for("task"), "bold $foreground"), " New task ")
            gap = width - line.cell_length - new.cell_length
            return line + " " * gap + new.stylize(Style.from_meta({"new": True})) if gap > 1 else line
    # Those that wait for an answer are the last to be left out.
    spare = [at for at in parts if not labels[at].in_front]
    spare.sort(key=lambda at: labels[at].state != "asking")
    while spare and line.cell_length > width:
        del parts[spare.pop()]
        line = Content("").join([*parts.values(), Content(f" +{len(labels) - len(parts)}")])
    return line


def _drawn(at: int, label: TabLabel, room: int, *, spelled: bool) -> Content:
    sign, word, style = LOOKS[label.state]
    if label.state == "clashing":
        word = f"conflicts with {some(label.rivals, 2)}" if room == _LEVELS[0][0] else "conflicts"
    room = max(room, _LEAST_IN_FRONT) if label.in_front else room
    name = Content.styled(visible(label.name), "bold $foreground" if label.in_front else "")
    parts = [Content.styled(sign, style)] * bool(word or not room)
    parts += [name.truncate(room, ellipsis=True)] if room else []
    if word and (spelled or label.in_front or (label.state == "asking" and room)):
        parts.append(Content.styled(word, style))
    edge = ("▌", "$primary") if label.in_front else ("│" if at else " ", "$rule")
    tab = Content.assemble(edge, " " * spelled, Content(" ").join(parts), " " * (1 + spelled))
    return (tab.stylize_before("on $panel") if label.in_front else tab).stylize(Style.from_meta({"tab": at}))


class TabBar(Widget):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    def __init__(self, clicked: Callable[[int], object]) -> None:
        super().__init__()
        self._clicked = clicked
        self._labels: Sequence[TabLabel] = ()
        self.display = False

    def show(self, labels: Sequence[TabLabel]) -> None:
        if labels != self._labels:
            self._labels, self.display = labels, len(labels) > 1
            self.refresh()

    def render(self) -> Content:
        return line_of(self._labels, self.size.width)

    async def on_click(self, event: events.Click) -> None:
        if "tab" in event.style.meta:
            self._clicked(event.style.meta["tab"])
        elif "new" in event.style.meta:
            await self.app.run_action("task('new_task')")
