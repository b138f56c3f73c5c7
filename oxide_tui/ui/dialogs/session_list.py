"""The stored sessions as a list, read a page at a time."""

import asyncio

from textual.content import Content
from textual.message import Message

from oxide_tui.base.text import age, count, one_line
from oxide_tui.session.storage.catalog import SessionCatalog, SessionInfo
from oxide_tui.ui import wording
from oxide_tui.ui.widgets.controls import CompactOptionList
from oxide_tui.ui.working import attempt

PAGE = 16


class SessionList(CompactOptionList):
    class Loaded(Message):
        pass

    def __init__(self, catalog: SessionCatalog, current: str) -> None:
        super().__init__()
        self._catalog = catalog
        self._current = current
        self._reading = asyncio.Lock()
        self.sessions: list[SessionInfo] = []
        self.has_more = False
        self.everywhere = False
        self.text = ""

    @property
    def chosen(self) -> SessionInfo | None:
        return None if self.highlighted is None else self.sessions[self.highlighted]

    def reload(self, keep: int = 0) -> None:
        """Read from the start again, and select the row at `keep`."""
        attempt(self, self._read(0, keep + PAGE, keep), replaces="read")

    def on_mount(self) -> None:
        self.reload()
        self.watch(self, "scroll_y", self._read_on, init=False)

    def _read_on(self) -> None:
        if self.has_more and self.scroll_y + 6 >= self.max_scroll_y and not self._reading.locked():
            attempt(self, self._read(len(self.sessions), PAGE), replaces="read")

    async def _read(self, offset: int, limit: int, keep: int | None = None) -> None:
        async with self._reading:
            found = await asyncio.to_thread(
                self._catalog.list, everywhere=self.everywhere, text=self.text, offset=offset, limit=limit
            )
        if not offset:
            self.clear_options()
        self.sessions[offset:] = found
        self.has_more = len(found) == limit
        self.add_options(map(self._row, found))
        if keep is not None and found:
            self.highlighted = min(keep, len(found) - 1)
        self.post_message(self.Loaded())

    def _row(self, info: SessionInfo) -> Content:
        mark = "this one" if info.id == self._current else "open elsewhere" if info.in_use else ""
        facts = (
            age(info.updated),
            one_line(info.workspace.rpartition("/")[2], 20) if self.everywhere else "",
            one_line(info.branch, 20),
            count(info.turns, "turn"),
            count(info.commits, "commit"),
            wording.dollars(info.cost) if info.cost else "",
        )
        return Content.assemble(
            (f"{mark} · " if mark else "", "$primary"),
            one_line(info.title, 200),
            "\n",
            (" · ".join(filter(None, facts)), "not bold $muted"),
        )
