"""Background work whose failures are told, and passing remarks."""

import asyncio
import weakref
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.dom import DOMNode
from textual.message import Message
from textual.widget import Widget
from textual.worker import Worker

from oxide_tui.errors import OxideError
from oxide_tui.system.log import explained
from oxide_tui.ui import wording
from oxide_tui.ui.key_queue import KeyQueue

if TYPE_CHECKING:
    from oxide_tui.agent.events import Level


@dataclass
class WorkFailed(Message):
    """Carries an error up to the screen, which has a place to say it."""

    error: OxideError


@contextmanager
def telling_failure(owner: DOMNode) -> Iterator[None]:
    try:
        yield
    except (OxideError, OSError) as error:
        owner.post_message(WorkFailed(explained(error)))


def attempt(owner: DOMNode, work: Coroutine[Any, Any, object], *, replaces: str = "") -> Worker[None]:
    """Run `work` for as long as `owner` lives. It cancels earlier work that `replaces` the same."""

    async def telling() -> None:
        with telling_failure(owner):
            await work

    # A worker that is cancelled before its first step never awaits `work`, and Python would warn of that.
    weakref.finalize(telling, work.close)
    return owner.run_worker(telling, group=replaces or "default", exclusive=bool(replaces))


def attempt_command(owner: DOMNode, work: Coroutine[Any, Any, object], *, replaces: str = "") -> None:
    """Run work that may open a dialog or move the focus. The keys typed behind it wait for that."""
    KeyQueue.of(owner).wait_for(attempt(owner, work, replaces=replaces))


def is_working(owner: DOMNode, *groups: str) -> bool:
    """Say whether `owner` has unfinished work in one of these groups, as named by `replaces`."""
    return any(each.node is owner and each.group in groups and not each.is_finished for each in owner.workers)


async def load_modules(*names: str) -> None:
    """Import modules on a thread, since an import would freeze the screen for as long as it takes."""
    await asyncio.to_thread(lambda: [import_module(name) for name in names])


async def while_hidden(widget: DOMNode) -> None:
    """Wait for as long as the widget is in a tab other than the one in front."""
    if front := _in_front(widget):
        await front.wait()


def _in_front(widget: DOMNode) -> asyncio.Event | None:
    is_in_a_tab = isinstance(widget, Widget) and widget.is_attached
    return getattr(widget.screen, "in_front", None) if is_in_a_tab else None


def toast(owner: Widget, text: str, level: "Level" = "info") -> None:
    severity = "information" if level == "info" else level
    if not (front := _in_front(owner)) or front.is_set():
        owner.notify(wording.beginning(text, 6, 400), severity=severity, markup=False)
