"""The dialog of a step through history: what it will do, or why it cannot be done."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from textual import events
from textual.app import App
from textual.content import Content

from oxide_tui.base.text import visible
from oxide_tui.git.types.patch import Diff
from oxide_tui.ui.dialogs.base import paragraph
from oxide_tui.ui.dialogs.preview_frame import DiffDialog
from oxide_tui.ui.widgets.hints import Hint

T = TypeVar("T")
Paragraph = tuple[str | Content, str]  # with its CSS classes
EDITING: tuple[Hint, ...] = (("ctrl+j", "New line"), ("tab", "Message or diff"))  # which answer no page
_PATIENCE_SECONDS = 0.2


class PreviewDismissed(Exception):
    """The user left the dialog."""


class PreviewPage(Struct, frozen=True):
    title: str
    paragraphs: Sequence[Paragraph]
    hints: Sequence[Hint]  # the keys that answer it, with Esc, and those of `EDITING`
    diff: Diff | None = None
    message: str | None = None  # a commit message to edit
    refusal: bool = False
    other_keys: Sequence[str] = ()  # that answer it too, and that its paragraphs name


class PreviewScreen(DiffDialog[None]):
    def __init__(self) -> None:
        super().__init__("")
        self.page: PreviewPage | None = None  # while it waits for an answer
        self.frame.visible = False
        self._keys: list[str] = []
        self._key: asyncio.Future[str] | None = None

    async def ask(self, page: PreviewPage) -> str:
        """Show a page, and return the key that the user answers with. Esc raises `PreviewDismissed`."""
        await self._draw(page)
        self.page, self.shown_at = page, time.monotonic()
        key = await self._listen([hint[0] for hint in page.hints if hint not in EDITING] + [*page.other_keys])
        self.page = None
        self.say()
        if key == "escape":
            raise PreviewDismissed
        return key

    async def work_out(self, title: str, remark: str, work: Coroutine[Any, Any, T]) -> T:
        """Wait for something that changes nothing, so that Esc may give it up."""
        task, escape = asyncio.create_task(work), self._listen(["escape"])
        either: list[asyncio.Future[Any]] = [task, escape]
        try:
            await asyncio.wait(either, timeout=_PATIENCE_SECONDS, return_when="FIRST_COMPLETED")
            if not (task.done() or escape.done()):
                await self._draw(PreviewPage(title, [(remark, "muted")], [("escape", "Cancel")]))
                await asyncio.wait(either, return_when="FIRST_COMPLETED")
            if escape.done():
                raise PreviewDismissed
            return task.result()
        finally:
            task.cancel()

    async def carry_out(self, work: Coroutine[Any, Any, T], interrupt: Callable[[], None]) -> T:
        """Wait for a change to be made. Esc calls `interrupt`, and the wait goes on."""
        self.hints.show(("escape", "Stop this step"))
        self._listen(["escape"]).add_done_callback(lambda _: interrupt())
        try:
            return await work
        finally:
            self._keys = []

    @property
    def delays_keys(self) -> bool:
        return self.page is None

    def decides(self, key: str) -> bool:
        return key in self._keys and key not in ("escape", "left", "right")

    def on_key(self, event: events.Key) -> None:
        if self.ignores_typing(event, has_meaning=event.key in self._keys):
            return
        if event.key in self._keys or event.key == "escape":
            event.stop()
            if event.key in self._keys and self._key and not self._key.done():
                self._key.set_result(event.key)

    def _listen(self, keys: list[str]) -> asyncio.Future[str]:
        self._keys, self._key = keys, asyncio.get_running_loop().create_future()
        return self._key

    async def _draw(self, page: PreviewPage) -> None:
        with self.app.batch_update():
            self.frame.border_title = Content(visible(page.title))
            self.set_class(page.refusal, "refusal")
            self.hints.show(*page.hints)
            await self.fill([paragraph(*each) for each in page.paragraphs], page.diff, page.message)
            self.frame.visible = True
            body = self.browser.view if self.browser.display else self.summary
            self.set_focus(self.editor if self.editor.display else body)


async def in_preview(app: App[Any], work: Callable[[PreviewScreen], Awaitable[T]]) -> T | None:
    """Open a preview for `work` to fill. Return its result, or None if the user closes the preview."""
    screen = PreviewScreen()
    if screen.is_open_in(app):
        return None
    try:
        await app.push_screen(screen)
        return await work(screen)
    except PreviewDismissed:
        return None
    finally:
        screen.leave()
