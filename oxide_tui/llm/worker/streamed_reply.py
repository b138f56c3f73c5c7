"""Collects the parts of a streamed reply that litellm loses in joining chunks, and stops endless replies."""

import json
import re

from oxide_tui.llm.worker.failures import UnfinishedReply
from oxide_tui.llm.worker_process import Event

_LONGEST_REPLY = 1_000_000  # characters: about twice the largest output limit of a hosted model
_LONGEST_REPETITION = 20_000
_REPEATED = re.compile(r"(.{1,2000}?)\1++.{0,2000}", re.DOTALL)
_EXTRAS = "provider_specific_fields", "extra_content"  # Gemini's signature, on each of its routes


class StreamedReply:
    """The deltas of one reply so far."""

    def __init__(self) -> None:
        self._deltas: list[Event] = []
        self._size = 0
        self._unchecked = ""

    def add(self, delta: Event) -> None:
        """Record a delta. Raise `UnfinishedReply` once the reply is plainly not going to end."""
        self._deltas.append(delta)
        arguments = [call.get("function", {}).get("arguments", "") for call in delta.get("tool_calls", ())]
        text = "".join((delta.get("reasoning_content", ""), delta.get("content", ""), *arguments))
        self._size += len(text)
        self._unchecked += text
        if self._size > _LONGEST_REPLY:
            raise UnfinishedReply("endless", f"it passed {_LONGEST_REPLY:,} characters")
        # What comes all at once was not written token by token, so it is no model caught in a loop.
        if len(text) > _LONGEST_REPETITION // 10:
            self._unchecked = ""
        elif len(self._unchecked) > _LONGEST_REPETITION:
            if _REPEATED.fullmatch(self._unchecked):
                raise UnfinishedReply("endless", "it kept repeating itself")
            self._unchecked = ""

    def calls(self) -> list[Event]:
        """Join the deltas into whole tool calls.

        Servers leave out or repeat both ids and indexes, so neither alone tells where a call begins.
        """
        calls: list[Event] = []
        newest: dict[int | None, Event] = {}
        for piece in (piece for delta in self._deltas for piece in delta.get("tool_calls", ())):
            call, function = newest.get(piece.get("index")), piece.get("function", {})
            if call is None or _begins_another(piece, call):
                call = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
                calls.append(call)
                newest[piece.get("index")] = call
            call["id"] = call["id"] or piece.get("id", "")
            call["function"]["name"] = call["function"]["name"] or function.get("name", "")
            call["function"]["arguments"] += function.get("arguments", "")
            call |= {key: piece[key] for key in _EXTRAS if piece.get(key)}
        for call in calls:
            call["function"]["arguments"] = call["function"]["arguments"] or "{}"
        return calls

    def reasoning_details(self) -> list[Event]:
        """Join OpenRouter's reasoning blocks, which stream in parts. A signature covers a whole block."""
        blocks: list[Event] = []
        for part in (part for delta in self._deltas for part in delta.get("reasoning_details", ())):
            last = blocks[-1] if blocks else {}
            field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type"))
            if field and all(last.get(key) == part.get(key) for key in ("type", "index")):
                joined = (last.get(field) or "") + (part.get(field) or "")
                last |= {key: value for key, value in part.items() if value} | {field: joined}
            else:
                blocks.append(dict(part))
        return blocks


def _begins_another(piece: Event, call: Event) -> bool:
    function, so_far = piece.get("function", {}), call["function"]
    if not (function.get("name") and so_far["name"]):
        return False
    if function["name"] != so_far["name"]:
        return True
    try:
        json.loads(so_far["arguments"], strict=False)
    except ValueError:  # some servers name the tool again in each piece of one call
        return not so_far["arguments"] and piece.get("id", "") not in ("", call["id"])
    return bool(function.get("arguments")) or piece.get("id", "") != call["id"] or not call["id"]
