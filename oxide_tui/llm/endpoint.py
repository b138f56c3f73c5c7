"""Where a model's requests go, and with which key."""

import asyncio
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from oxide_tui.base.text import is_address, one_line
from oxide_tui.config import Settings
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.llm import keys
from oxide_tui.llm.model import ModelError
from oxide_tui.llm.providers import ModelProvider, provider_of

# Given no key, litellm would send OpenAI's to other providers' servers.
NO_KEY = "no-key"


@dataclass(frozen=True)
class ModelEndpoint:
    """The address and key for one model's requests."""

    model: str  # as the user named it
    route: str  # in full, with litellm's prefix
    provider: ModelProvider | None  # None for the providers that litellm alone knows
    base: str | None  # None for litellm's choice
    key: str | None = field(repr=False)

    @property
    def title(self) -> str:
        if self.base:
            return f"the server at {urlsplit(self.base).netloc.rpartition('@')[2]}"
        return self.provider.title if self.provider else self.route.partition("/")[0]


def custom_base(provider: ModelProvider, settings: Settings) -> str | None:
    """The address that the user chose in place of the provider's own."""
    variables = *provider.other_base_variables, provider.base_variable
    given = (*map(settings.api_bases.get, provider.names), *map(os.environ.get, variables))
    base = next(filter(None, given), "").strip().rstrip("/")
    return base if base and base != provider.default_base else None


async def find_endpoint(model: str, route: str, settings: Settings) -> ModelEndpoint:
    """Find the address and key for a model. Raises `ModelError`.

    `route` is empty where litellm cannot tell the provider.
    """
    if not route:
        raise ModelError(
            f"The model `{one_line(model, 100)}` is unknown. Name it as PROVIDER/MODEL, "
            "or choose another with /model or --model.",
            "model",
        )
    provider = provider_of(route)
    if provider is None:
        name = route.partition("/")[0]
        return ModelEndpoint(model, route, None, _checked(settings.api_bases.get(name) or None, name), None)
    base = custom_base(provider, settings)
    if not (base or provider.needs_key):
        base = provider.default_base
    key = await _key(provider, required=base is None)
    return ModelEndpoint(model, route, provider, _checked(base, provider.name), key)


def _checked(base: str | None, name: str) -> str | None:
    if base is None or is_address(base):
        return base
    raise ModelError(
        f"The server address for {name} is missing, or is not a URL such as http://localhost:8000/v1. "
        f"Set `api_bases.{name}` with `oxide config`.",
        "network",
    )


async def _key(provider: ModelProvider, *, required: bool) -> str:
    remedy = f"Run `oxide auth set {provider.name}`, or set {provider.key_variable}."
    try:
        key = await asyncio.wrap_future(keys.in_background(lambda: keys.find_key(provider)))
    except UsageError as error:
        raise ModelError(str(error), "key") from None
    except OxideError as error:
        key, remedy = None, f"`oxide auth set {provider.name}` needs the keyring. {error}"
        remedy += " In the app, /setup takes a key for as long as it runs."
    if required and not key:
        raise ModelError(f"There is no key for {provider.title}. {remedy}", "key")
    return key or NO_KEY
