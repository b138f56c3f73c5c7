"""The answers to what the parent asks of litellm."""

import uuid
from collections.abc import Callable
from typing import Any

import litellm

from oxide_tui.llm.child import Event
from oxide_tui.llm.worker import table
from oxide_tui.llm.worker.failures import StreamCut, classify

litellm.suppress_debug_info = True
litellm.drop_params = True
# Lets a request with no tools, such as a summary's, hold earlier tool calls.
litellm.modify_params = True
litellm.disable_token_counter = True

# The system prompt, and the conversation so far.
_CACHE_POINTS = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]


async def answer(request: Event, send: Callable[[Event], None]) -> Event:
    """The request's last event."""
    try:
        if request["do"] == "complete":
            return {"reply": await _complete(request["options"], send)}
        return table.describe(request["model"]) if "model" in request else {"models": table.catalog()}
    except Exception as error:
        return {"failure": classify(error)}


async def _complete(options: Event, send: Callable[[Event], None]) -> Event:
    """Sends an event for every chunk, even an empty one, as a sign of life. Returns the reply."""
    if "claude" in options["model"] or options["model"].startswith("anthropic/"):
        options["cache_control_injection_points"] = _CACHE_POINTS
    if options["model"].startswith("ollama_chat/"):
        from oxide_tui.llm.worker import ollama

        ollama.prepare(options["model"])
    stream: Any = await litellm.acompletion(
        **options, stream=True, stream_options={"include_usage": True}, max_retries=0
    )
    chunks = []
    try:
        async for chunk in stream:
            chunks.append(chunk)
            delta = chunk.choices[0].delta if chunk.choices else None
            send({"text": getattr(delta, "content", ""), "thought": getattr(delta, "reasoning_content", "")})
    finally:
        await stream.aclose()
    # The chunks cannot tell: where the provider sent no finish reason, litellm makes up "stop".
    finish = stream.received_finish_reason or stream.intermittent_finish_reason
    if not finish:
        raise StreamCut
    whole: Any = litellm.stream_chunk_builder(chunks)
    return {
        "message": _message(whole.choices[0].message),
        "usage": _usage(whole.usage),
        "truncated": whole.choices[0].finish_reason == "length",
    }


def _message(built: Any) -> Event:
    message = {key: value for key, value in built.model_dump(mode="json", exclude_none=True).items() if value}
    for call in message.get("tool_calls", ()):
        call["id"] = call.get("id") or f"call_{uuid.uuid4().hex[:24]}"
        call["function"] = {"name": "", "arguments": ""} | call["function"]
    return {"role": "assistant", "content": ""} | message


def _usage(usage: Any) -> Event:
    return {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "cost": getattr(usage, "cost", None) or 0.0,
    }
