"""Keeping Python's full garbage collections away from the moments when the screen moves.

Textual holds some ten objects for each line that it has drawn, so one takes 100 ms or more, and by default a
streaming reply would set one off every second.
"""

import asyncio
import gc
import time
from functools import cache

_REST_SECONDS = 3
_RESTING_CPU_SECONDS = 0.03
_USUAL_THRESHOLD = 10
_LAST_RESORT_THRESHOLD = 150  # higher, and turns that follow without a rest would pile up garbage


@cache
def collect_rarely() -> None:
    """Call it once the modules are loaded: they live as long as the process, and need never be scanned."""
    gc.freeze()
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _LAST_RESORT_THRESHOLD)


async def collect_at_rest() -> None:
    """Runs until cancelled. At rest means next to no CPU time: no turn, no keys and no drawing."""
    while True:
        before = time.process_time()
        await asyncio.sleep(_REST_SECONDS)
        if time.process_time() - before < _RESTING_CPU_SECONDS and gc.get_count()[2] >= _USUAL_THRESHOLD:
            gc.collect()
