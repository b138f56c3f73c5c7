"""Leaving in good order on a signal or a lost terminal."""

import asyncio
import select
import signal
import threading
from collections.abc import Callable


def leave_on_signals(leave: Callable[[int], object]) -> None:
    """Call `leave` on the event loop, with an exit status, on a signal or when the terminal goes."""
    loop, main_thread = asyncio.get_running_loop(), threading.get_ident()

    def signalled(number: int, _frame: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(leave, 128 + number)

    def wait_for_hang_up() -> None:
        # No SIGHUP comes to a process outside the terminal's session, and Textual would read on for ever.
        terminal = select.poll()
        terminal.register(0, select.POLLHUP)
        if any(events & select.POLLHUP for _, events in terminal.poll()):
            signal.pthread_kill(main_thread, signal.SIGHUP)

    # Not the loop's own handlers, which would also hear a Ctrl+C that is meant for `!command`.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signalled)
    threading.Thread(target=wait_for_hang_up, name="hang-up", daemon=True).start()
