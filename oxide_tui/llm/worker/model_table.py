"""Looks models up in litellm's bundled table. It is read directly, since litellm's helpers may go online."""

from datetime import date

import litellm

from oxide_tui.llm.providers import provider_of
from oxide_tui.llm.worker_process import Event

_PER_MILLION = 1_000_000
_LISTED = dict(litellm.model_cost)  # a copy, so that the models that we register do not pass for known


def describe(name: str) -> Event:
    route = _route(name)
    provider = provider_of(route)
    small = provider.small if provider and _is_current_chat_model(_entry(provider.small)) else ""
    return {"route": route, "info": _info(name, _entry(route)), "small": small, "reasons": can_reason(route)}


def can_reason(route: str) -> bool | None:
    """Return whether the model supports reasoning, or None if it is not listed."""
    entry = _entry(route)
    return bool(entry.get("supports_reasoning")) if entry else None


def register_unknown_model(route: str) -> None:
    """Register an unknown model as one that streams and reasons.

    It is likely to be new, so it is assumed to reason in the newest way.
    """
    entry = {"litellm_provider": route.partition("/")[0], "mode": "chat", "supports_reasoning": True}
    newest = dict.fromkeys(("supports_adaptive_thinking", "supports_output_config"), "claude" in route)
    litellm.register_model({route.replace("/responses/", "/").removeprefix("anthropic/"): entry | newest})


def catalog() -> list[Event]:
    rows = {}
    for name, entry in _LISTED.items():
        route = _route(name)
        if route and _is_current_chat_model(entry) and "ft:" not in name:
            rows[route] = _info(route, entry)
    return [rows[route] for route in sorted(rows)]


def _route(name: str) -> str:
    """The name with its provider's prefix, or nothing where the provider cannot be told."""
    prefix, _, bare = name.partition("/")
    if prefix in litellm.provider_list:
        provider = provider_of(name)  # turns `ollama/`, which cannot call tools, into `ollama_chat/`
        return (provider.prefix + bare if provider else name) if bare else ""
    listed = _LISTED.get(name, {}).get("litellm_provider")
    if listed in litellm.provider_list:
        return f"{listed}/{name}"
    try:
        bare, prefix, _, _ = litellm.get_llm_provider(name)
    except litellm.exceptions.BadRequestError:
        return ""
    return f"{prefix}/{bare}"


def _entry(route: str) -> Event:
    prefix, _, bare = route.replace("/responses/", "/").partition("/")
    unprefixed = _LISTED.get(bare, {})
    same_provider = unprefixed.get("litellm_provider", "").startswith(prefix)
    return dict(_LISTED.get(route) or (unprefixed if same_provider else {}))


def _info(name: str, entry: Event) -> Event:
    def price(key: str) -> float | None:
        return None if entry.get(key) is None else round(entry[key] * _PER_MILLION, 6)

    context = entry.get("max_input_tokens")
    # Only for these providers does a missing `supports_vision` mean no.
    is_kept_up = entry.get("litellm_provider") in ("openai", "deepseek")
    return {
        "name": name,
        "context": int(context) if context else None,
        "input_price": price("input_cost_per_token"),
        "output_price": price("output_cost_per_token"),
        "vision": entry.get("supports_vision", False if is_kept_up else None),
    }


def _is_current_chat_model(entry: Event) -> bool:
    retired = entry.get("deprecation_date", "9999") <= date.today().isoformat()
    return entry.get("mode") in ("chat", "responses") and not retired
