"""A list of callbacks to notify when something happens."""

from collections.abc import Callable
from typing import Generic, ParamSpec

P = ParamSpec("P")


class ListenerList(Generic[P]):
    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def add(self, listener: Callable[P, object]) -> Callable[[], None]:
        """Add a listener, and return the function that removes it."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def tell(self, *arguments: P.args, **keywords: P.kwargs) -> None:
        for listener in tuple(self._listeners):
            listener(*arguments, **keywords)
