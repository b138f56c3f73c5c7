"""The status line: where we are, which model answers, whether turns are committed, and what it has cost."""

import asyncio
from contextlib import suppress

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from oxide_tui.base.text import one_line
from oxide_tui.config.layers import SWITCH
from oxide_tui.errors import OxideError
from oxide_tui.session.commands.switches import switches
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui import wording
from oxide_tui.ui.styles import beside

_NEARLY_FULL = 0.7
_REST_SECONDS = 0.3
_GAP = Content("   ")


def _opens(command: str, label: Content) -> Content:
    return label.stylize(Style.from_meta({"command": command}))


class StatusLine(Widget):
    DEFAULT_CSS = beside(__file__)
    ALLOW_SELECT = False

    def __init__(self, workspace: OpenWorkspace, *, demo: bool) -> None:
        super().__init__()
        self._workspace = workspace
        self._demo = demo
        self._branch = self._divergence = ""
        self._unread = 0

    async def reload(self) -> None:
        self.refresh()
        status = await self._workspace.git.status()
        self._branch = status.branch or ("detached HEAD" if status.has_repository else "no repository")
        found = await self._workspace.git.divergence()
        counts = ("↑", found.ahead), ("↓", found.behind)
        self._divergence = "".join(f" {sign}{commits:,}" for sign, commits in counts if commits)
        self.refresh()

    async def count_unread(self) -> None:
        """Update the count of unread hunks.

        It waits until no turn runs, since it may replay a long record.
        """
        jobs = self._workspace.jobs
        while True:
            await jobs.idle()
            await asyncio.sleep(_REST_SECONDS)
            if not jobs.busy:
                break
        with suppress(OxideError):  # the review itself says what is wrong
            unread = sum(len(file.hunks) for file in await self._workspace.git.review.unread())
            if unread != self._unread:
                self._unread = unread
                self.refresh()

    def render(self) -> Content:
        # Each level says the same in fewer characters.
        for level in range(5):
            left, right = self._place(level), _GAP.join(self._state(level))
            room = self.size.width - left.cell_length - right.cell_length
            if room >= 2:
                break
        return Content.assemble(left, " " * max(room, 2), right)

    async def on_click(self, event: events.Click) -> None:
        if command := event.style.meta.get("command"):
            await self.screen.run_action(f"command('{command}')")

    def _place(self, level: int) -> Content:
        longest = (40, 40, 24, 14, 9)[level]
        location = self._workspace.location
        # A task's folder would only repeat its branch.
        folder = location.repository if self._branch.startswith("oxide/") else location.root
        return Content.assemble(
            ("◆ oxide  " if level < 1 else "◆ ", "bold $primary"),
            (one_line(folder.name or "/", longest), "bold $foreground"),
            " · " if self._branch else "",
            (one_line(self._branch, longest + 4), "$secondary"),
            _opens("push", Content.styled(self._divergence, "$success")),
            _opens("review", Content.styled(f"  {self._unread:,} unread", "$warning"))
            if self._unread
            else "",
        )

    def _state(self, level: int) -> list[Content]:
        if not hasattr(self._workspace, "session"):
            return []
        if watching := self._workspace.watching:
            return [Content(f"watching {watching.agent}".strip()), _opens("auto_commit", self._chip(level))]
        ledger, agent = self._workspace.session.ledger, self._workspace.agent_name
        info, name = ledger.info, agent if level < 1 else agent.rpartition("/")[2]
        model = "scripted model" if self._demo else one_line(name, (60, 40, 28, 18, 12)[level]) or "no model"
        parts = [_opens("choose_model", Content(model)), _opens("auto_commit", self._chip(level))]
        spent = []
        if used := info.input_tokens + info.output_tokens:
            spent.append(Content(wording.tokens(used) + (" tokens" if level < 2 else "")))
        if info.cached_tokens and level < 4:
            spent.append(Content(f"{wording.tokens(info.cached_tokens)} cached"))
        if info.cost:
            spent.append(Content(wording.dollars(info.cost)))
        if ledger.context_size:
            full = ledger.context_used / ledger.context_size
            label = f"{full:.0%}" + (" context", " context", " ctx", "", "")[level]
            spent.append(Content.styled(label, "bold $warning" if full > _NEARLY_FULL else ""))
        return [*parts, Content(" · ").join(spent)] if spent else parts

    def _chip(self, level: int) -> Content:
        commit, push = switches(self._workspace)
        on = commit.on and not commit.disabled and (commit.source == SWITCH or not self._workspace.watching)
        label = f"{'auto-commit' if level < 3 else 'auto'} {'on' if on else 'off'}"
        pushing = " + push" if push.on and not push.disabled else ""
        sign = (" ● ", "$success") if on else (" ○ ", "$muted")
        return Content.assemble(sign, (f"{label}{pushing} ", "$foreground")).stylize_before("on $panel")
