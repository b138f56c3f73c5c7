"""Handling signals while a command runs or another program has the terminal."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def handling_signals(handler: Callable[[int], object], *numbers: signal.Signals) -> Iterator[None]:
    """Call `handler` on these signals. One that is ignored, as under nohup, stays so for children too."""
    earlier = {
        number: signal.signal(number, lambda caught, _frame: handler(caught))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, action in earlier.items():
            signal.signal(number, action)
