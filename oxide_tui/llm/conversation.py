"""A stored conversation made fit for the model that is to read it."""

import json
import re
from collections.abc import Sequence
from typing import Any

from oxide_tui.llm.model import Message

_AUTHOR = "oxide_model"
_SURROGATE = re.compile("[\ud800-\udfff]")


def sendable(text: str) -> str:
    """`text` less the lone surrogates that stand for bytes that are not UTF-8. No request can carry them."""
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def is_whole(message: Message) -> bool:
    """Whether a stored message has every part that a request needs."""
    match message:
        case {"role": "user", "content": str()} | {"role": "tool", "tool_call_id": str(), "content": str()}:
            return isinstance(message.get("images", []), list)
        case {"role": "assistant"}:
            return all(map(_is_whole_call, message.get("tool_calls") or ()))
    return False


def _is_whole_call(call: object) -> bool:
    match call:
        case {"id": str(), "function": {"name": str(), "arguments": str()}}:
            return True
    return False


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
        fitted.append(_encodable(_with_parts(message) if "images" in message else message))
    return fitted


def _with_parts(message: Message) -> Message:
    parts: list[Message] = [{"type": "text", "text": message["content"]}] if message["content"] else []
    parts += [{"type": "image_url", "image_url": {"url": url}} for url in message["images"]]
    return {key: value for key, value in message.items() if key != "images"} | {"content": parts}


def _plain_call(call: Message, new_id: str) -> Message:
    function = {key: call["function"][key] for key in ("name", "arguments")}
    return {"id": new_id, "type": "function", "function": function}


def _readable(call: Message) -> Message:
    """Most routes parse the arguments, so one malformed call would fail every later request."""
    try:
        # Tools take a raw line break inside a string, so a call that ran must not lose its arguments to one.
        parsed = json.loads(call["function"]["arguments"], strict=False)
    except (ValueError, RecursionError):
        parsed = None
    arguments = json.dumps(_encodable(parsed) if isinstance(parsed, dict) else {}, ensure_ascii=False)
    return call | {"function": call["function"] | {"arguments": arguments}}


def _encodable(data: Any) -> Any:
    if isinstance(data, str):
        return sendable(data)
    if isinstance(data, dict):
        return {_encodable(key): _encodable(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_encodable(item) for item in data]
    return data
