"""The child's life: load litellm, serve requests side by side, and end the moment the parent does."""

import asyncio
import gc
import json
import os
import socket
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from oxide_tui.llm.child import Event
from oxide_tui.llm.worker.lazy_exports import defer_exports

Send = Callable[[Event], None]
Answer = Callable[[Event, Send], Awaitable[Event]]
_NICENESS = 5


def _listen(channel: socket.socket, deliver: Callable[[Event], object]) -> None:
    try:
        for line in channel.makefile("rb"):
            deliver(json.loads(line))
    finally:
        os._exit(0)  # with no teardown, and even in the middle of loading


def _load() -> Answer:
    # httpx does without its command line, which would load click, rich and pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # The openai package builds over a thousand pydantic classes, of which a request needs few.
    defer_exports("openai.types")
    try:
        from oxide_tui.llm.worker.answers import answer
    except Exception as error:
        failure = {"fault": "other", "detail": f"{type(error).__name__}: {error}"}
        traceback.print_exc()

        async def refuse(request: Event, send: Send) -> Event:
            return {"failure": failure}

        return refuse
    return answer


def _give_way() -> None:
    """Where cores are short, the screen goes first. Not while loading, which the user waits for."""
    os.nice(_NICENESS)
    with suppress(OSError):  # Linux may share the time among sessions first, and this is one
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


async def _serve(channel: socket.socket) -> None:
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
            _give_way()

    def deliver(request: Event) -> None:
        loop.call_soon_threadsafe(requests.put_nowait, request)

    threading.Thread(target=_listen, args=(channel, deliver), daemon=True).start()
    answer = _load()
    while True:
        request = await requests.get()
        if request["do"] != "cancel":
            running[request["id"]] = asyncio.create_task(run(request))
        elif task := running.pop(request["id"], None):  # every request ends with one, finished or not
            task.cancel()


if __name__ == "__main__":
    gc.disable()  # loading makes many objects and almost no garbage
    _channel = socket.socket(fileno=int(sys.argv[1]))
    _channel.set_inheritable(False)
    asyncio.run(_serve(_channel))
