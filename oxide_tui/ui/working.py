"""Background work whose failures are told, passing remarks, and questions that any task can await."""

import asyncio
import weakref
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from textual.app import App
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from oxide_tui.errors import OxideError, explain
from oxide_tui.ui import wording

if TYPE_CHECKING:
    from oxide_tui.agent.events import Level

T = TypeVar("T")


@dataclass
class Failed(Message):
    """Goes up to the screen, which has a place to say it."""

    error: OxideError


@contextmanager
def telling_failure(owner: Widget) -> Iterator[None]:
    try:
        yield
    except OxideError as error:
        owner.post_message(Failed(error))
    except OSError as error:
        owner.post_message(Failed(OxideError(explain(error))))


def attempt(owner: Widget, work: Coroutine[Any, Any, object], *, replaces: str = "") -> None:
    """Run `work` for as long as `owner` lives. It cancels earlier work that `replaces` the same."""

    async def telling() -> None:
        with telling_failure(owner):
            await work

    # A worker that is cancelled before its first step never awaits `work`, and Python would warn of that.
    weakref.finalize(telling, work.close)
    owner.run_worker(telling, group=replaces or "default", exclusive=bool(replaces))  # type: ignore[arg-type]


async def load_modules(*names: str) -> None:
    """On a thread, since an import would freeze the screen for as long as it takes."""
    await asyncio.to_thread(lambda: [import_module(name) for name in names])


def toast(owner: Widget, text: str, level: "Level" = "info") -> None:
    severity = "information" if level == "info" else level
    owner.notify(wording.beginning(text, 6, 400), severity=severity, markup=False)


def is_open(app: App[Any], kind: type[object]) -> bool:
    """A key that is pressed twice asks for its screen again before the first one has taken the keys."""
    return any(type(screen) is kind for screen in app.screen_stack)


async def answer_to(app: App[Any], question: Screen[T | None]) -> T | None:
    """Show a screen until it is dismissed. Cancelling the wait takes the screen away."""
    if is_open(app, type(question)):
        return None
    answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def answered(result: T | None) -> None:
        if not answer.done():
            answer.set_result(result)

    app.push_screen(question, answered)
    try:
        return await answer
    except asyncio.CancelledError:
        while app.is_running and question in app.screen_stack:
            app.screen.dismiss()
        raise
