"""Searching for the change after which a command fails. State N is the files after the first N changes."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Literal

from msgspec import Struct

from oxide_tui.errors import OxideError

Verdict = Literal["passes", "fails", "skipped"]
_SKIP, _FIRST_ABORTING = 125, 128
_MOST_EXTRA_TRIES = 32


class BisectResult(Struct, frozen=True):
    passing: int | None  # the newest state that passes, if any does
    failing: int | None  # the state after that which fails; None if the command does not fail now
    tried: int


def verdict_of(status: int | None) -> Verdict:
    """Read an exit status as `git bisect run` does. None is a command that timed out, which is a failure."""
    if status is not None and not 0 <= status < _FIRST_ABORTING:
        raise OxideError(
            f"The command ended with status {status}, which stops a bisect. Nothing was changed."
        )
    return "passes" if status == 0 else "skipped" if status == _SKIP else "fails"


async def search(changes: int, try_state: Callable[[int], Awaitable[Verdict]]) -> BisectResult:
    """Go back in growing strides to a state that passes, and then halve the distance to one that fails.

    Starting from the oldest state would not do: a test often fails there too, because it did not exist yet.
    """
    verdicts: dict[int, Verdict] = {}

    async def verdict(state: int) -> Verdict:
        if state not in verdicts:
            verdicts[state] = await try_state(state)
        return verdicts[state]

    for passing in _backwards(changes):
        if await verdict(passing) == "passes":
            break
    else:
        return BisectResult(None, changes, len(verdicts))
    while True:
        failing = min((n for n, said in verdicts.items() if said == "fails" and n > passing), default=None)
        untried = [n for n in range(passing + 1, failing or changes + 1) if n not in verdicts]
        if not untried:
            return BisectResult(passing, failing, len(verdicts))
        middle = untried[len(untried) // 2]
        passing = middle if await verdict(middle) == "passes" else passing


def _backwards(changes: int) -> Iterator[int]:
    yield changes
    yield from (max(0, changes - 2**power) for power in range(changes.bit_length() + 1))
    # It may have passed only for a while, between two strides.
    yield from range(changes, 0, -max(1, -(-changes // _MOST_EXTRA_TRIES)))
