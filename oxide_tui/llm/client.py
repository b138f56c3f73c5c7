"""One model behind the child process: its requests, and the one retry policy."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress

from msgspec.structs import replace

from oxide_tui.config import Settings
from oxide_tui.llm.conversation import RequestMessages
from oxide_tui.llm.endpoint import ModelEndpoint, custom_base, find_endpoint
from oxide_tui.llm.failure_messages import RequestFailure, failure_error, failure_reason, is_transient
from oxide_tui.llm.model import (
    Message,
    ModelError,
    ModelInfo,
    ModelReply,
    Retrying,
    StreamItem,
    TextDelta,
    ThoughtDelta,
    TokenUsage,
    ToolCall,
    ToolSchema,
)
from oxide_tui.llm.providers import PROVIDERS, provider_of
from oxide_tui.llm.worker_process import Event, LitellmSupervisor, WorkerDied

RETRY_WAITS = (1.0, 2.0, 4.0, 6.0)
LONGEST_RETRY_AFTER = 60.0
# Ollama's own default of 4,096 drops the start of a conversation without a word.
OLLAMA_CONTEXT = 32_768
_LOOK_UP_TIMEOUT = 60.0
_log = logging.getLogger("oxide")


async def look_up(supervisor: LitellmSupervisor, question: Event) -> Event:
    """Ask the child about litellm's model table. Try twice, since the child may have died unnoticed."""
    for _ in range(2):
        try:
            async with aclosing(supervisor.child().ask(question, _LOOK_UP_TIMEOUT)) as events:
                answer = await anext(events)
        except (WorkerDied, TimeoutError) as error:
            problem = str(error) or "it did not respond"
        else:
            if "failure" not in answer:
                return answer
            problem = answer["failure"]["detail"]
            _log.warning("A look-up in litellm failed. %s", answer["failure"].get("trace") or problem)
    raise ModelError(f"The process that runs litellm failed: {problem}. If this lasts, reinstall oxide.")


class LitellmModel:
    """A `ChatModel` that is served by the litellm process."""

    def __init__(self, name: str, supervisor: LitellmSupervisor, settings: Callable[[], Settings]) -> None:
        self.name = name
        self._supervisor = supervisor
        self._settings = settings
        self._described: Event | None = None

    async def stream(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), *, retry: bool = True
    ) -> AsyncGenerator[StreamItem, None]:
        endpoint = await find_endpoint(self.name, (await self._describe())["route"], self._settings())
        options, afresh = await self.options(endpoint, tools), False
        for attempt, wait in enumerate((*(RETRY_WAITS if retry else ()), None), start=1):
            fitted = RequestMessages(self.name, messages, tools, afresh=afresh)
            async with aclosing(self._attempt(options, fitted)) as items:
                async for item in items:
                    if isinstance(item, RequestFailure):
                        failure = item
                        break
                    yield item
                else:
                    return
            # Providers quote part of a rejected key, which no mask would find.
            words = "" if failure.fault == "key" else failure.trace or failure.detail
            _log.warning("%s. %s", failure_reason(failure, endpoint), words)
            if wait is not None and failure.fault == "reasoning" and not afresh:
                afresh, seconds = True, 0.0  # as after a change of key, to which reasoning is bound too
            elif (
                wait is None or not is_transient(failure) or (failure.retry_after or 0) > LONGEST_RETRY_AFTER
            ):
                raise failure_error(failure, endpoint)
            else:
                seconds = wait if failure.retry_after is None else failure.retry_after
            yield Retrying(seconds, attempt, failure_reason(failure, endpoint))
            await asyncio.sleep(seconds)

    async def info(self) -> ModelInfo:
        described = await self._describe()
        listed = ModelInfo(**described["info"] | {"name": self.name})
        usual = OLLAMA_CONTEXT if provider_of(self.name) is PROVIDERS["ollama"] else listed.context
        return replace(listed, context=self._settings().limits.context or usual)

    async def small_sibling(self) -> str:
        """Name a small model of the same provider, or "" for a private server, which may lack it."""
        with suppress(ModelError):
            small: str = (await self._describe())["small"]
            if (provider := provider_of(small)) and not custom_base(provider, self._settings()):
                return small
        return ""

    async def _describe(self) -> Event:
        if self._described is None:
            self._described = await look_up(self._supervisor, {"do": "describe", "model": self.name})
        return self._described

    async def options(self, endpoint: ModelEndpoint, tools: Sequence[ToolSchema]) -> Event:
        """Return the options that litellm is given beside the messages."""
        limits, effort = self._settings().limits, self._settings().effort
        options: Event = {
            "model": endpoint.route,
            "api_key": endpoint.key,
            "api_base": endpoint.base,
            "timeout": limits.reply_timeout,
        }
        if tools:
            options["tools"] = [{"type": "function", "function": dict(tool)} for tool in tools]
            if effort != "auto":  # a subject or a summary, which has no tools, needs none
                options["reasoning_effort"] = effort
        if endpoint.provider is PROVIDERS["openai"] and not endpoint.base:
            # Only the Responses API carries reasoning across calls. A private server may lack it.
            reasons = (await self._describe())["reasons"]
            if tools and (reasons or (reasons is None and effort != "auto")):
                options["model"] = "openai/responses/" + endpoint.route.removeprefix("openai/").removeprefix(
                    "responses/"
                )
        if endpoint.provider is PROVIDERS["ollama"]:
            options["num_ctx"] = limits.context or OLLAMA_CONTEXT
        return options

    async def _attempt(
        self, options: Event, fitted: RequestMessages
    ) -> AsyncGenerator[StreamItem | RequestFailure, None]:
        request = {"do": "complete", "options": options | {"messages": fitted.messages}}
        silence, began = options["timeout"], time.monotonic()
        try:
            async with aclosing(self._supervisor.child().ask(request, silence)) as events:
                async for event in events:
                    if event.get("thought"):
                        yield ThoughtDelta(event["thought"])
                    if event.get("text"):
                        yield TextDelta(event["text"])
                    if "reply" in event:
                        yield self._reply(fitted, **event["reply"])
                    if "failure" in event:
                        yield RequestFailure(**event["failure"])
        except TimeoutError:
            yield RequestFailure("timeout")
        except WorkerDied as error:
            yield RequestFailure("cut", f"the process that runs litellm failed: {error}")
        finally:
            _log.debug("request to %s: %.0f ms", self.name, (time.monotonic() - began) * 1000)

    def _reply(self, fitted: RequestMessages, message: Message, usage: Event, truncated: bool) -> ModelReply:
        message = fitted.marked(message)
        calls = tuple(
            ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in message.get("tool_calls", ())
        )
        return ModelReply(message, message["content"], calls, TokenUsage(**usage), truncated)
