"""Running a coroutine, also where a sandbox forbids sending on any socket, as Codex's does."""

import asyncio
import selectors
import socket
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.005


class _PollingSelector(selectors.DefaultSelector):
    """A thread wakes the event loop through a socket. Where it cannot, the loop must wake by itself."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        return super().select(_POLL_SECONDS if timeout is None else min(timeout, _POLL_SECONDS))


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    if _can_send():
        return asyncio.run(coroutine)
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(_PollingSelector())) as runner:
        return runner.run(coroutine)


def _can_send() -> bool:
    one, other = socket.socketpair()
    with one, other:
        try:
            return bool(one.send(b"\0"))
        except PermissionError:
            return False
