"""Keeping Python's full garbage collections short, and away from the moments when the screen moves."""

import asyncio
import gc
import sys
import time
from functools import cache, partial

from textual import strip
from textual._styles_cache import StylesCache

_REST_SECONDS = 3
_RESTING_CPU_SECONDS = 0.03
_USUAL_THRESHOLD = 10
_LAST_RESORT_THRESHOLD = 30  # higher, and turns that follow without a rest would pile up garbage
_MODULES_WORTH_FREEZING = 40


class _NoCache:
    def get(self, key: object) -> None:
        return None

    def __setitem__(self, key: object, value: object) -> None:
        pass


@cache
def make_less() -> None:
    """Textual gives each line seven caches that save nothing, and keeps the lines of 1,024 dead widgets."""
    shared = _NoCache()
    vars(strip)["FIFOCache"] = lambda _size: shared
    StylesCache.get_inner_outer = staticmethod(partial(StylesCache.get_inner_outer, None))  # type: ignore[assignment]


@cache
def collect_rarely() -> None:
    """Call it once the modules are loaded: they live as long as the process, and need never be scanned."""
    gc.freeze()
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _LAST_RESORT_THRESHOLD)


async def collect_at_rest() -> None:
    """Runs until cancelled. At rest means next to no CPU time: no turn, no keys and no drawing."""
    frozen = len(sys.modules)
    while True:
        before = time.process_time()
        await asyncio.sleep(_REST_SECONDS)
        if len(sys.modules) > frozen + _MODULES_WORTH_FREEZING:
            gc.collect()
            gc.freeze()
            frozen = len(sys.modules)
        elif time.process_time() - before < _RESTING_CPU_SECONDS and gc.get_count()[2] >= _USUAL_THRESHOLD:
            gc.collect()
