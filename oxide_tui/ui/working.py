"""Background work whose failures are told, and questions that can be awaited from any task."""

import asyncio
import weakref
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from textual.app import App
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from oxide_tui.errors import OxideError

T = TypeVar("T")


@dataclass
class Failed(Message):
    """Goes up to the screen, which has a place to say it."""

    error: OxideError


def attempt(owner: Widget, work: Coroutine[Any, Any, object], *, replaces: str = "") -> None:
    """Run `work` for as long as `owner` lives. It cancels earlier work that `replaces` the same."""

    async def telling() -> None:
        try:
            await work
        except OxideError as error:
            owner.post_message(Failed(error))

    # A worker that is cancelled before its first step never awaits `work`, and Python would warn of that.
    weakref.finalize(telling, work.close)
    owner.run_worker(telling, group=replaces or "default", exclusive=bool(replaces))  # type: ignore[arg-type]


async def answer_to(app: App[Any], question: Screen[T | None]) -> T | None:
    """Show a screen until it is dismissed. Cancelling the wait takes the screen away."""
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
