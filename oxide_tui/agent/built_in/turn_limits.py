"""Stops a turn that reaches its cost limit, or that keeps repeating a failing call."""

from collections import Counter

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.tools.base import ToolResult
from oxide_tui.base.text import one_line
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import ModelInfo, ToolCall

_TOLD_AFTER, _STOPPED_AFTER = 3, 5
_TOLD = (
    "[This very call has now failed {} times, with nothing new tried in between. Do something else, "
    "or tell the user what is in the way. If you keep repeating it, the turn is stopped.]"
)


class TurnLimits:
    """Counts one turn's cost and failing calls, and stops the turn at a limit."""

    def __init__(self, host: AgentHost, model: ModelInfo) -> None:
        self._host = host
        self._made: set[tuple[str, str]] = set()
        self._failures: Counter[tuple[str, str]] = Counter()  # since the last call that was new
        self._failed_in_step: set[tuple[str, str]] = set()
        if host.settings.limits.cost and model.input_price is None:
            unpriced = f"The price of {model.name} is unknown, so `limits.cost` may not stop this turn."
            host.emit(Notice(unpriced, "warning"))

    def check(self) -> None:
        """Raise `OxideError` if the turn must stop. Call it before each request."""
        self._failed_in_step.clear()
        if 0 < (limit := self._host.settings.limits.cost) <= self._host.cost:
            raise OxideError(
                f"Stopped at ${self._host.cost:.3g}, since a turn may cost ${limit:g}. "
                "Tell the model to continue, or raise `limits.cost`."
            )
        for (name, _), times in self._failures.items():
            if times >= _STOPPED_AFTER:
                raise OxideError(
                    f"Stopped, since the model made one failing call of {one_line(name, 80)} {times} times. "
                    "Tell it what to do instead, or choose another model with /model."
                )

    def text_for_model(self, call: ToolCall, result: ToolResult) -> str:
        """Count the call's failures, and return the result's text, with a warning if it keeps failing."""
        key = call.name, call.arguments
        if key not in self._made:
            self._made.add(key)
            self._failures.clear()
        if result.ok:
            del self._failures[key]
        elif key not in self._failed_in_step:  # within one reply, the model has seen no failure yet
            self._failed_in_step.add(key)
            self._failures[key] += 1
        times = self._failures[key]
        return result.text if times < _TOLD_AFTER else f"{result.text}\n\n{_TOLD.format(times)}"
