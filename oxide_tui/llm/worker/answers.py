"""Answers the parent process's requests by calling litellm."""

import asyncio
from collections.abc import Callable
from typing import Any

import litellm

from oxide_tui.llm.providers import is_claude
from oxide_tui.llm.worker import model_table
from oxide_tui.llm.worker.failures import UnfinishedReply, classify
from oxide_tui.llm.worker.finish_reasons import FinishReasonTracker
from oxide_tui.llm.worker.streamed_reply import StreamedReply
from oxide_tui.llm.worker_process import Event

litellm.suppress_debug_info = True
litellm.drop_params = True
# Lets a request with no tools, such as a summary's, hold earlier tool calls.
litellm.modify_params = True
litellm.disable_token_counter = True

# The system prompt, and the conversation so far.
_CACHE_POINTS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]
_FREE_OLLAMA_MODEL = {
    "litellm_provider": "ollama",
    "mode": "chat",
    "input_cost_per_token": 0.0,
    "output_cost_per_token": 0.0,
}
_SILENCES_PER_REPLY = 12  # a whole reply may take this many times `limits.reply_timeout`


async def answer(request: Event, send: Callable[[Event], None]) -> Event:
    """Carry out one request, and return its last event."""
    try:
        if request["do"] == "complete":
            return {"reply": await _complete(request["options"], send)}
        return (
            model_table.describe(request["model"])
            if "model" in request
            else {"models": model_table.catalog()}
        )
    except Exception as error:
        return {"failure": classify(error)}


async def _complete(options: Event, send: Callable[[Event], None]) -> Event:
    """Stream a completion and return the reply. Every chunk sends an event, even if empty, to show life."""
    _adapt(options)
    stream: Any = await litellm.acompletion(
        **options, stream=True, stream_options={"include_usage": True}, max_retries=0
    )
    chunks, pieces, seconds = [], StreamedReply(), options["timeout"] * _SILENCES_PER_REPLY
    try:
        async with asyncio.timeout(seconds) as limit:
            await stream.fetch_stream()
            ending = FinishReasonTracker(stream)
            async for chunk in stream:
                chunks.append(chunk)
                delta = chunk.choices[0].delta.model_dump(exclude_none=True) if chunk.choices else {}
                pieces.add(delta)
                send({"text": delta.get("content"), "thought": delta.get("reasoning_content")})
    except TimeoutError:
        if limit.expired():
            raise UnfinishedReply("endless", f"it went on for {seconds:g} s") from None
        raise
    finally:
        await stream.aclose()
    truncated = ending.is_truncated()
    whole: Any = litellm.stream_chunk_builder(chunks)
    message = whole.choices[0].message.model_dump(mode="json", exclude_none=True)
    message |= {"tool_calls": pieces.calls(), "reasoning_details": pieces.reasoning_details()}
    message = {"role": "assistant", "content": ""} | {key: value for key, value in message.items() if value}
    return {"message": message, "usage": _usage(whole.usage), "truncated": truncated}


def _adapt(options: Event) -> None:
    model = options["model"]
    if is_claude(model):
        options["cache_control_injection_points"] = _CACHE_POINTS
    if model.startswith("ollama_chat/"):
        # For a model that it does not list, litellm asks the default address, and blocks while it does.
        litellm.model_cost.setdefault(model, _FREE_OLLAMA_MODEL)
    elif model_table.can_reason(model) is None:
        # For a model that it does not list, litellm drops the effort, and streams no Responses reply.
        has_effort = "reasoning_effort" in options
        if model.startswith("openai/responses/") or (
            has_effort and model.startswith(("anthropic/", "gemini/"))
        ):
            model_table.register_unknown_model(model)
        elif has_effort:
            options["allowed_openai_params"] = ["reasoning_effort"]
    if model.startswith("groq/qwen/"):  # Groq takes reasoning back from these alone, and by this name
        for message in options["messages"]:
            if "reasoning_content" in message:
                message["reasoning"] = message.pop("reasoning_content")
    if model.startswith(("openai/", "azure/")) and ("/responses/" in model or model_table.can_reason(model)):
        # These may go to the Responses API, which otherwise has the model fill in every optional argument.
        for tool in options.get("tools", ()):
            tool["function"]["strict"] = False
    if model.startswith("openai/responses/"):
        # With nothing stored at OpenAI, reasoning is carried only by sending it back.
        options["extra_body"] = {"store": False, "include": ["reasoning.encrypted_content"]}


def _usage(usage: Any) -> Event:
    return {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "cost": getattr(usage, "cost", None) or 0.0,
        "cached_tokens": getattr(usage.prompt_tokens_details, "cached_tokens", None) or 0,
    }
