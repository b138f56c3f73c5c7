"""The child's entry point: load litellm, leave a warm copy behind, and serve one caller until it hangs up."""

import asyncio
import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from oxide_tui.llm.worker_process import Answer, Event, Send
from oxide_tui.system import background

_NICENESS = 5


def _load(channel: socket.socket) -> Answer:
    """Import litellm and return the function that answers requests.

    A timer ends the process if the caller hangs up meanwhile. A thread would not be safe to fork.
    """
    hangup = select.poll()
    hangup.register(channel, select.POLLHUP)
    signal.signal(signal.SIGALRM, lambda *_: hangup.poll(0) and os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    try:
        from oxide_tui.llm.worker.answers import answer
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return answer


def _serve(answer: Answer, channel: socket.socket) -> None:
    with suppress(PermissionError):  # the first one leads a session already
        os.setsid()
    channel.sendall(b"%d\n" % os.getpid())
    (errors,) = socket.recv_fds(channel, 1, 1)[1]
    os.dup2(errors, 2)
    lines = channel.makefile("rb")
    caller = json.loads(lines.readline())
    os.environ.pop("no_proxy", None)  # it was set only for loading, and would hide the caller's NO_PROXY
    os.environ.update(caller["environment"])
    background.keep_for(caller["keep_warm"])
    asyncio.run(_answer_all(answer, channel, lines))


def _lower_priority() -> None:
    """Lower this process's priority, so that the screen goes first when cores are short.

    It is not called while loading, which the user waits for.
    """
    os.nice(_NICENESS)
    with suppress(OSError):  # Linux may share the time among sessions first, and this is one
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


async def _answer_all(answer: Answer, channel: socket.socket, lines: Iterable[bytes]) -> None:
    loop = asyncio.get_running_loop()
    requests: asyncio.Queue[Event] = asyncio.Queue()
    running: dict[int, asyncio.Task[None]] = {}

    async def run(request: Event) -> None:
        def send(event: Event) -> None:
            channel.sendall(json.dumps(event | {"id": request["id"]}).encode() + b"\n")

        send({})
        send(await answer(request, send) | {"last": True})
        if request["do"] == "complete" and not gc.isenabled():
            gc.freeze()  # the first request loads a good deal more
            gc.enable()
            _lower_priority()

    def listen() -> None:
        try:
            for line in lines:
                loop.call_soon_threadsafe(requests.put_nowait, json.loads(line))
        finally:
            os._exit(0)  # with no teardown

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = await requests.get()
        if request["do"] != "cancel":
            running[request["id"]] = asyncio.create_task(run(request))
        # every request is followed by a cancel, finished or not
        elif task := running.pop(request["id"], None):
            task.cancel()


async def _refuse(error: Exception, request: Event, send: Send) -> Event:
    return {"failure": {"fault": "other", "detail": f"{type(error).__name__}: {error}"}}


def _main(handle: str, address: str, idle_seconds: str) -> None:
    gc.disable()  # loading makes many objects and almost no garbage
    channel = socket.socket(fileno=int(handle))
    channel.set_inheritable(False)
    try:
        answer = _load(channel)
    except Exception as error:
        traceback.print_exc()
        answer = partial(_refuse, error)
    else:
        if float(idle_seconds):
            from oxide_tui.llm.worker import preloading

            answer = preloading.reporting_imports(answer)
            # Fork before reading anything from the caller, so that the warm copy holds no key.
            with suppress(OSError):
                serve = partial(_serve, answer)
                background.fork_warm_process(
                    address, float(idle_seconds), serve, preloading.prepare, preloading.learn
                )
    _serve(answer, channel)


if __name__ == "__main__":
    _main(*sys.argv[1:])
