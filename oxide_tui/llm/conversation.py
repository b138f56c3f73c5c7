"""Adapts a stored conversation to the model that is to read it."""

import json
import re
from collections.abc import Sequence
from hashlib import sha256
from itertools import chain, count
from typing import Any

from oxide_tui.llm.model import Message, ToolSchema
from oxide_tui.llm.providers import is_claude

_MARKS = _AUTHOR, _PREFIX, _AFRESH = "oxide_model", "oxide_prefix", "oxide_afresh"
# Gemini refuses a call with no signature, and documents this one for calls that have none.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_SURROGATE = re.compile("[\ud800-\udfff]")


def sendable(text: str) -> str:
    """Replace the lone surrogates that stand for bytes that are not UTF-8. No request can carry them."""
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def message_of(role: str, text: str, images: Sequence[str] = (), **more: str) -> Message:
    """Build a chat message that any provider can be sent."""
    return {"role": role, **more, "content": sendable(text)} | ({"images": [*images]} if images else {})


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


class RequestMessages:
    """The `messages` of one request, adapted to its model. Only a message's author gets its reasoning back.

    Claude's reasoning is also bound to the tools and all the messages before it. So each reply is marked
    with a digest of those, and goes without its reasoning once they have changed.
    `afresh` leaves out all reasoning so far, in this request and in those that follow its reply.
    """

    def __init__(
        self,
        model: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSchema] = (),
        *,
        afresh: bool = False,
    ) -> None:
        self.messages: list[Message] = []
        self._model, self._afresh = model, afresh
        self._digest = sha256(json.dumps([dict(tool) for tool in tools]).encode())
        self._ids: set[str] = set()
        self._open: list[tuple[str, str]] = []  # each call that awaits its result: its stored id, and ours
        fresh = (place for place, each in enumerate(messages) if each.get(_AFRESH) and each[_AUTHOR] == model)
        start = len(messages) if afresh else max(fresh, default=0)
        for place, message in enumerate(messages):
            if message["role"] == "tool":
                message = message | {"tool_call_id": self._answered(message["tool_call_id"])}
            elif message["role"] == "assistant":
                if not (message.get("tool_calls") or message.get("content")):
                    continue  # most providers reject an empty message
                message = (
                    self._own(message) if place >= start and self._is_own(message) else self._plain(message)
                )
            self.messages.append(_encodable(_with_parts(message) if "images" in message else message))
            if is_claude(model):
                self._digest.update(json.dumps(self.messages[-1], sort_keys=True).encode())

    def marked(self, reply: Message) -> Message:
        """Mark this request's reply with its author, for storing, and give each of its calls a unique id."""
        for call in reply.get("tool_calls", ()):
            call["id"] = self._unused(call["id"])
        bound = {_PREFIX: self._digest.hexdigest()[:16]} if is_claude(self._model) else {}
        return reply | {_AUTHOR: self._model} | bound | ({_AFRESH: True} if self._afresh else {})

    def _is_own(self, message: Message) -> bool:
        unmoved = not is_claude(self._model) or message.get(_PREFIX) == self._digest.hexdigest()[:16]
        return message.get(_AUTHOR) == self._model and unmoved

    def _own(self, message: Message) -> Message:
        calls = message.get("tool_calls") or []
        self._open = [(call["id"], self._unused(call["id"])) for call in calls]
        return self._calling({key: message[key] for key in message if key not in _MARKS}, calls)

    def _plain(self, message: Message) -> Message:
        calls = message.get("tool_calls") or []
        self._open = [(call["id"], self._unused("")) for call in calls]
        plain = [_plain_call(call, signed=message.get(_AUTHOR) == self._model) for call in calls]
        return self._calling({"role": "assistant", "content": message.get("content") or ""}, plain)

    def _calling(self, message: Message, calls: list[Message]) -> Message:
        sent = [_readable(call | {"id": ours}) for call, (_, ours) in zip(calls, self._open, strict=True)]
        return message | {"tool_calls": sent} if sent else message

    def _unused(self, wanted: str) -> str:
        # Nine letters and digits are the one shape of id that every provider takes.
        choices = chain([wanted], (f"call{number:05}" for number in count(len(self._ids))))
        self._ids.add(chosen := next(each for each in choices if each and each not in self._ids))
        return chosen

    def _answered(self, stored: str) -> str:
        for place, (theirs, _) in enumerate(self._open):
            if theirs == stored:
                return self._open.pop(place)[1]
        return stored


def _with_parts(message: Message) -> Message:
    parts: list[Message] = [{"type": "text", "text": message["content"]}] if message["content"] else []
    parts += [{"type": "image_url", "image_url": {"url": url}} for url in message["images"]]
    return {key: value for key, value in message.items() if key != "images"} | {"content": parts}


def _plain_call(call: Message, *, signed: bool) -> Message:
    function = {key: call["function"][key] for key in ("name", "arguments")}
    return {"type": "function", "function": function} | (
        _UNSIGNED if signed and "extra_content" in call else {}
    )


def _readable(call: Message) -> Message:
    """Repair a tool call's name and arguments.

    Most routes check both, so one malformed call would fail every later request.
    """
    try:
        # Tools take a raw line break inside a string, so a call that ran must not lose its arguments to one.
        parsed = json.loads(call["function"]["arguments"], strict=False)
    except (ValueError, RecursionError):
        parsed = None
    arguments = json.dumps(_encodable(parsed) if isinstance(parsed, dict) else {}, ensure_ascii=False)
    name = re.sub(r"[^\w-]", "_", call["function"]["name"][:64], flags=re.ASCII) or "unnamed"
    return call | {"function": call["function"] | {"name": name, "arguments": arguments}}


def _encodable(data: Any) -> Any:
    if isinstance(data, str):
        return sendable(data)
    if isinstance(data, dict):
        return {_encodable(key): _encodable(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_encodable(item) for item in data]
    return data
