"""Keeping Python's full garbage collections away from the moments when the screen moves.

Textual holds some ten objects for each line that it has drawn, so one takes 100 ms or more, and by default a
streaming reply would set one off every second.
"""

import gc
from functools import cache

_USUAL_THRESHOLD = 10
_LAST_RESORT_THRESHOLD = 100


@cache
def collect_rarely() -> None:
    """Call it once the modules are loaded: they live as long as the process, and need never be scanned."""
    gc.freeze()
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _LAST_RESORT_THRESHOLD)


def collect_if_due() -> None:
    if gc.get_count()[2] >= _USUAL_THRESHOLD:
        gc.collect()
