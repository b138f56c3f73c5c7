"""Finds how a reply ended, from the provider's own finish reason. litellm turns many failures into "stop"."""

import re
from typing import Any

from oxide_tui.llm.model import Fault
from oxide_tui.llm.worker.failures import UnfinishedReply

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


class FinishReasonTracker:
    """Reads the provider's own finish reason from a stream, before litellm translates it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._word = ""
        self._refusal = ""
        # The first of litellm's functions to see a chunk: the route's own parser, where it has one.
        source = stream.completion_stream
        owner, name = (
            (source, "chunk_parser") if hasattr(source, "chunk_parser") else (stream, "chunk_creator")
        )
        parse = getattr(owner, name)

        def overhear(chunk: Any) -> Any:
            self._note_chunk(chunk)
            return parse(chunk)

        setattr(owner, name, overhear)

    def _note_chunk(self, chunk: Any) -> None:
        said = chunk.model_dump(mode="json", warnings=False) if hasattr(chunk, "model_dump") else chunk
        match said:
            case {"promptFeedback": {"blockReason": str(word)}}:
                raise UnfinishedReply("refused", f"the prompt was blocked: {word}")
            case {"type": "response.refusal.delta", "delta": str(words)} | {
                "choices": [{"delta": {"refusal": str(words)}}]
            }:
                self._refusal += words
        match said:
            case (
                {"candidates": [{"finishReason": str(word)}]}
                | {"delta": {"stop_reason": str(word)}}
                | {"done_reason": str(word)}
                | {"choices": [{"finish_reason": str(word)}]}
                | {"response": {"incomplete_details": {"reason": str(word)}}}
            ):
                self._word = word or self._word

    def is_truncated(self) -> bool:
        """Return whether the reply hit the output limit. Any other early end raises `UnfinishedReply`."""
        if self._refusal:
            raise UnfinishedReply("refused", self._refusal)
        # The chunks cannot tell: where the provider sent no finish reason, litellm makes up "stop".
        word = self._word or self._stream.received_finish_reason or self._stream.intermittent_finish_reason
        if not word:
            raise UnfinishedReply("cut")
        if _TRUNCATED.fullmatch(word.lower()):
            return True
        if _COMPLETE.fullmatch(word.lower()):
            return False
        known = (fault for fault, words in _FAULTS.items() if re.search(words, word.lower()))
        raise UnfinishedReply(next(known, "other"), f"it ended with `{word}`")
