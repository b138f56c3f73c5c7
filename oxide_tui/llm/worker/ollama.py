"""What litellm's Ollama route needs from us."""

import uuid
from typing import Any

import litellm
from litellm.llms.ollama.chat import transformation

_FREE_CHAT_MODEL = {
    "litellm_provider": "ollama",
    "mode": "chat",
    "input_cost_per_token": 0.0,
    "output_cost_per_token": 0.0,
}


class _Chunks(transformation.OllamaChatCompletionResponseIterator):
    def chunk_parser(self, chunk: dict[str, Any]) -> Any:
        parsed: Any = super().chunk_parser(chunk)
        choice = parsed.choices[0]
        # litellm gives no id to a call with no arguments, and later drops it for having none.
        for call in choice.delta.tool_calls or ():
            call.id = call.id or str(uuid.uuid4())
        # It also reports every reply that holds a call as complete.
        if chunk.get("done_reason") == "length":
            choice.finish_reason = "length"
        return parsed


def prepare(model: str) -> None:
    # Of a model that it does not list, litellm asks the default address, and blocks while it does.
    litellm.model_cost.setdefault(model, _FREE_CHAT_MODEL)
    vars(transformation)["OllamaChatCompletionResponseIterator"] = _Chunks
