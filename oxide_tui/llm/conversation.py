"""A stored conversation made fit for the model that is to read it."""

import json
import re
from collections.abc import Sequence
from typing import Any

from oxide_tui.llm.model import Message

_AUTHOR = "oxide_model"
_SURROGATE = re.compile("[\ud800-\udfff]")


def written_by(model: str, message: Message) -> Message:
    """`message` marked with its author, who alone gets its signatures and reasoning back."""
    return message | {_AUTHOR: model}


def for_model(model: str, messages: Sequence[Message]) -> list[Message]:
    fitted = []
    new_ids: dict[str, str] = {}
    calls_renamed = 0
    for message in messages:
        if message["role"] == "tool":
            old_id = message["tool_call_id"]
            message = message | {"tool_call_id": new_ids.get(old_id, old_id)}
        elif message["role"] == "assistant":
            calls = message.get("tool_calls") or []
            if not (calls or message.get("content")):
                continue  # most providers reject an empty message
            new_ids = {}
            if message.get(_AUTHOR) == model:
                message = {key: value for key, value in message.items() if key != _AUTHOR}
            else:
                # Nine letters and digits are the one shape of id that every provider takes.
                new_ids = {call["id"]: f"call{n:05}" for n, call in enumerate(calls, calls_renamed)}
                calls_renamed += len(calls)
                calls = [_plain_call(call, new_ids[call["id"]]) for call in calls]
                message = {"role": "assistant", "content": message.get("content") or ""}
            if calls:
                message["tool_calls"] = [_readable(call) for call in calls]
        fitted.append(_encodable(message))
    return fitted


def _plain_call(call: Message, new_id: str) -> Message:
    function = {key: call["function"][key] for key in ("name", "arguments")}
    return {"id": new_id, "type": "function", "function": function}


def _readable(call: Message) -> Message:
    """Most routes parse the arguments, so one malformed call would fail every later request."""
    try:
        arguments = json.loads(call["function"]["arguments"])
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        arguments = {}
    elif _encodable(arguments) == arguments:
        return call
    return call | {"function": call["function"] | {"arguments": json.dumps(_encodable(arguments))}}


def _encodable(data: Any) -> Any:
    """A copy without lone surrogates, which stand for a file's undecodable bytes and have no UTF-8."""
    if isinstance(data, str):
        return data if data.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", data)
    if isinstance(data, dict):
        return {_encodable(key): _encodable(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_encodable(item) for item in data]
    return data
