"""Asking a model from a test."""

from oxide_tui.config.table import Settings, WorkerSettings
from oxide_tui.llm.model import ModelError

UNSHARED = Settings(worker=WorkerSettings(keep_warm=0))  # leaves no process behind
HELLO = ({"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"})
_PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = ({"name": "read", "description": "Read.", "parameters": _PARAMETERS},)


async def streamed(model, messages=HELLO, tools=TOOLS, **options):
    return [item async for item in model.stream(messages, tools, **options)]


async def reply_of(model, messages=HELLO, tools=TOOLS, **options):
    return (await streamed(model, messages, tools, **options))[-1]


async def failure_of(model, **options):
    """The error that ends the stream, and the items before it."""
    items = []
    try:
        async for item in model.stream(HELLO, TOOLS, **options):
            items.append(item)
    except ModelError as error:
        return error, items
    raise AssertionError(f"The request succeeded: {items}")


def results_for(reply, text):
    return [
        reply.message,
        *({"role": "tool", "tool_call_id": call.id, "content": text} for call in reply.calls),
    ]
