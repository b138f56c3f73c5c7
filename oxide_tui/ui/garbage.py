"""Moving Python's full garbage collections to the moments when the screen is at rest.

This more than halves the longest stall while a reply streams, in the benchmark's rows `stalls` and `tabs`.
"""

import asyncio
import gc
import sys
import time

_REST_SECONDS = 1  # short enough to fit into the pause between a reply and the next prompt
_RESTING_CPU_SECONDS = 0.02
_USUAL_YOUNG_THRESHOLD = 700  # `cli` raises it while the program loads
_USUAL_THRESHOLD = 10
_LAST_RESORT_THRESHOLD = 30  # higher, and turns that follow without a rest would pile up garbage
_MODULES_WORTH_FREEZING = 40


async def collect_at_rest() -> None:
    """Collect when next to no CPU time is being used, until cancelled."""
    gc.freeze()  # what is loaded lives as long as the process, so no later collection needs to scan it
    gc.set_threshold(_USUAL_YOUNG_THRESHOLD, _USUAL_THRESHOLD, _LAST_RESORT_THRESHOLD)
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
