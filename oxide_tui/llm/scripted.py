"""A model that plays a script, for the demo and for tests. It runs in-process and contacts nothing."""

import asyncio
import inspect
import json
import re
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from msgspec import Struct

from oxide_tui.llm.model import (
    CHARACTERS_PER_TOKEN,
    ChatModel,
    Message,
    ModelError,
    ModelInfo,
    ModelReply,
    StreamItem,
    TextDelta,
    ThoughtDelta,
    TokenUsage,
    ToolCall,
    ToolSchema,
)


class ScriptedAnswer(Struct, frozen=True):
    """One answer. A call is a tool's name with its arguments, as a mapping or as raw text."""

    text: str = ""
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    thought: str = ""


Step = ScriptedAnswer | BaseException | StreamItem | Callable[[], object]
Script = list[Step] | Callable[[Sequence[Message]], ScriptedAnswer]


class ScriptedModel:
    """Answers from a function of the messages, or from a list of steps, which it consumes.

    A request takes steps up to the first that ends it: a `ScriptedAnswer`, a `ModelReply` or an exception.
    On the way, a stream item is yielded and a callable is run. An empty list answers "Done."
    """

    def __init__(self, name: str, script: Script, *, delay: float = 0.0, context: int | None = None) -> None:
        self.name = name
        self.script = script
        self.delay = delay
        self.context = context
        self.requests: list[tuple[list[Message], list[ToolSchema]]] = []

    async def stream(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), *, retry: bool = True
    ) -> AsyncGenerator[StreamItem, None]:
        self.requests.append((deepcopy(list(messages)), list(tools)))
        while not isinstance(step := self._next_step(messages), ScriptedAnswer):
            if isinstance(step, BaseException):
                raise step
            if callable(step):
                if inspect.isawaitable(result := step()):
                    await result
                continue
            yield step
            if isinstance(step, ModelReply):
                return
        deltas: list[StreamItem] = [*map(ThoughtDelta, _words(step.thought))]
        deltas += map(TextDelta, _words(step.text))
        for delta in deltas:
            await asyncio.sleep(self.delay)
            yield delta
        await asyncio.sleep(self.delay)
        yield _reply(step, messages)

    async def info(self) -> ModelInfo:
        return ModelInfo(self.name, self.context)

    def _next_step(self, messages: Sequence[Message]) -> Step:
        if callable(self.script):
            return self.script(messages)
        return self.script.pop(0) if self.script else ScriptedAnswer("Done.")


class ScriptedModels:
    """A `ModelSource` that has only the given models."""

    def __init__(self, *models: ChatModel, weak: ChatModel | None = None) -> None:
        self._models = {model.name: model for model in (*models, *([weak] if weak else []))}
        self._weak = weak

    def start(self) -> None:
        """There is nothing to load."""

    def get(self, name: str) -> ChatModel:
        def refuse(_messages: Sequence[Message]) -> ScriptedAnswer:
            raise ModelError(f"There is no scripted model named {name}. Choose another with /model.", "model")

        return self._models.get(name) or ScriptedModel(name, refuse)

    def under(self, settings: object) -> "ScriptedModels":
        return self

    async def weak_for(self, name: str) -> ChatModel | None:
        return self._weak

    async def catalog(self) -> list[ModelInfo]:
        return [await model.info() for model in self._models.values()]

    async def close(self) -> None:
        """There is nothing to release."""


def _words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _tokens(data: object) -> int:
    return len(json.dumps(data)) // CHARACTERS_PER_TOKEN + 1


def _reply(say: ScriptedAnswer, messages: Sequence[Message]) -> ModelReply:
    calls = tuple(
        ToolCall(
            f"call_{uuid.uuid4().hex[:24]}", name, given if isinstance(given, str) else json.dumps(given)
        )
        for name, given in say.calls
    )
    message: Message = {"role": "assistant", "content": say.text}
    if calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in calls
        ]
    return ModelReply(message, say.text, calls, TokenUsage(_tokens(list(messages)), _tokens(message)))
