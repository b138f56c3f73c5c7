"""Puts a failed request into plain words, with the next step."""

import re

from msgspec import Struct

from oxide_tui.base.text import one_line
from oxide_tui.llm.endpoint import NO_KEY, ModelEndpoint
from oxide_tui.llm.model import Fault, ModelError
from oxide_tui.secrets.secret_patterns import without_keys

_REASONS: dict[Fault, str] = {
    "key": "{server} did not accept the key",
    "model": "{server} does not know the model `{model}`",
    "rate": "{server} is limiting requests: a rate limit was reached",
    "quota": "{server} says that the quota or balance is used up",
    "oversized": "the request is larger than {server} allows this key in a minute",
    "refused": "{server} refused to answer",
    "garbled": "{server} could not make out the model's tool call",
    "endless": "the reply from {server} did not end, and was stopped",
    "reasoning": "{server} did not accept the model's earlier reasoning",
    "effort": "{server} does not take that effort for `{model}`",
    "network": "cannot connect to {server}",
    "context": "the conversation no longer fits the context of `{model}`",
    "cut": "the reply from {server} was cut short",
    "timeout": "{server} stayed silent for too long",
    "server": "{server} had an error",
    "other": "the request to {server} failed",
}
_STEPS: dict[Fault, str] = {
    "model": "Check its name, or choose another with /model or --model.",
    "rate": "Try again later, check your plan, or choose another model with /model.",
    "quota": "Check your plan, or choose another model with /model.",
    "oversized": "Shorten it with /compact, or move to a plan with a higher rate limit.",
    "refused": "None of the reply's calls was made. Reword the request, or choose another model with /model.",
    "garbled": "Tell it to go on in smaller steps, or choose another model with /model.",
    "endless": "Nothing of it was used. Send the message again, or choose another model with /model.",
    "reasoning": "Start afresh with /compact, or choose another model with /model.",
    "effort": "Set it to `auto` with /effort or --effort.",
    "network": "Check the network, the address, and that the server is running.",
    "context": "Shorten it with /compact, or choose a larger model with /model.",
    "cut": "Nothing of it was used. Send the message again.",
    "timeout": "Try again, or raise `limits.reply_timeout`.",
    "server": "Try again later, or choose another model with /model.",
    "other": "Try again, or choose another model with /model.",
}


class RequestFailure(Struct, frozen=True):
    fault: Fault
    detail: str = ""  # the server's words, which may quote a key
    retry_after: float | None = None
    trace: str = ""  # for the log, of a fault that we do not know


def is_transient(failure: RequestFailure) -> bool:
    """Whether the same request may succeed a little later."""
    return failure.fault in ("rate", "network", "cut", "server", "garbled")


def failure_reason(failure: RequestFailure, endpoint: ModelEndpoint) -> str:
    template = _REASONS[failure.fault]
    if failure.fault == "key" and endpoint.key == NO_KEY:
        template = "{server} needs a key, and none is set"
    text = template.format(server=endpoint.title, model=one_line(endpoint.model, 100))
    return text if text.startswith("xAI") else text[0].upper() + text[1:]


def failure_error(failure: RequestFailure, endpoint: ModelEndpoint) -> ModelError:
    cause = failure_reason(failure, endpoint)
    if failure.fault == "key":
        # Providers quote part of a rejected key, which no search for the whole would find.
        return ModelError(f"{cause}. {_key_step(endpoint)}", "key")
    detail = re.sub(r"(?<=://)[^/@\s]+@", "", without_keys(failure.detail, shortest=8))
    if detail := one_line(detail, 300).rstrip("."):
        cause += f" ({detail})"
    if failure.retry_after and is_transient(failure):
        cause += f". It asks for a wait of {failure.retry_after:.0f} s"
    return ModelError(f"{cause}. {_STEPS[failure.fault]}", failure.fault)


def _key_step(endpoint: ModelEndpoint) -> str:
    if (provider := endpoint.provider) is None:
        return "Set the credentials that litellm reads for this provider in the environment."
    command = f"`oxide auth set {provider.name}`"
    if variable := provider.variable_in_use():
        return f"It came from {variable}: correct that, or unset it and run {command}."
    return f"Run {command}, or set {provider.key_variable}."
