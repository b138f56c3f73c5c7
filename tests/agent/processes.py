"""Telling whether the processes that a test started are gone, in any namespace: by a lock they hold."""

import asyncio
import fcntl


def is_held(lock):
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


# A daemon in a session of its own, which holds `lock` and the command's output.
DAEMON = "setsid flock lock sh -c 'touch up; sleep 600' & until [ -e up ]; do sleep 0.01; done; echo started"
