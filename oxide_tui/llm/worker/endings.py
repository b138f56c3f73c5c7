"""How a reply ended, in the provider's own word. litellm turns many failures into "stop"."""

import re
from typing import Any

from oxide_tui.llm.child import Event
from oxide_tui.llm.model import Fault
from oxide_tui.llm.worker.failures import Unfinished

_COMPLETE = re.compile(
    r"stop(_sequence|_token)?|end(_turn)?|eos(_token)?|completed?|(tool|function)_(calls?|use)"
)
_TRUNCATED = re.compile(r"(model_)?length|max_(output_)?tokens|pause_turn|continuation")
_FAULTS: dict[Fault, str] = {
    "context": "context_window",
    "refused": "refusal|filter|safety|recitation|block|prohibited|spii|language|sensitive|guardrail|toxic",
    "garbled": "malformed|unexpected_tool_call|too_many_tool_calls",
    "reasoning": "signature",
    "server": "error|abort|resource|other|unspecified",
}


class Ending:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._word = ""
        self._refusal = False
        # The routes that have no parser of litellm's hand on their word unchanged.
        if parse := getattr(stream.completion_stream, "chunk_parser", None):

            def overhear(chunk: Any) -> Any:
                self._hear(chunk)
                return parse(chunk)

            stream.completion_stream.chunk_parser = overhear

    def _hear(self, chunk: Any) -> None:
        match chunk if isinstance(chunk, dict) else chunk.model_dump(mode="json", warnings=False):
            case {"promptFeedback": {"blockReason": str(word)}}:
                raise Unfinished("refused", f"the prompt was blocked: {word}")
            case {"type": "response.refusal.delta"}:
                self._refusal = True
            case (
                {"candidates": [{"finishReason": str(word)}]}
                | {"delta": {"stop_reason": str(word)}}
                | {"done_reason": str(word)}
                | {"choices": [{"finish_reason": str(word)}]}
                | {"response": {"incomplete_details": {"reason": str(word)}}}
            ):
                self._word = word or self._word

    def is_truncated(self, deltas: list[Event]) -> bool:
        """Raises `Unfinished` unless the reply is complete, or ran into the output limit."""
        if (refusal := "".join(delta.get("refusal", "") for delta in deltas)) or self._refusal:
            raise Unfinished("refused", refusal)
        # The chunks cannot tell: where the provider sent no finish reason, litellm makes up "stop".
        word = self._word or self._stream.received_finish_reason or self._stream.intermittent_finish_reason
        if not word:
            raise Unfinished("cut")
        if _TRUNCATED.fullmatch(word.lower()):
            return True
        if _COMPLETE.fullmatch(word.lower()):
            return False
        known = (fault for fault, words in _FAULTS.items() if re.search(words, word.lower()))
        raise Unfinished(next(known, "other"), f"it ended with `{word}`")
