"""oxide, with each stall of its event loop written to the file named first: when it ended, and its length."""

import asyncio
import sys
import time
from pathlib import Path

from oxide_tui.cli import main
from oxide_tui.ui.app import OxideApp

_TICK = 0.005


async def watch():
    with Path(sys.argv[1]).open("w", buffering=1) as log:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(_TICK)
            if (stall := time.perf_counter() - before - _TICK) > _TICK:
                print(time.perf_counter(), stall, file=log)


def on_load(app):
    app.watcher = asyncio.create_task(watch())


OxideApp.on_load = on_load
main(sys.argv[2:])
