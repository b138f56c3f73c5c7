"""The providers that we offer by name. Any other that litellm knows works through its own variables."""

import os

from msgspec import Struct


class ModelProvider(Struct, frozen=True):
    """A provider's names, addresses, key variables and suggested models."""

    name: str  # its key in `api_bases` and `oxide auth`
    title: str
    default_base: str  # empty where the user has to give one
    suggested: tuple[str, ...] = ()
    needs_key: bool = True
    small: str = ""  # the default model for commit subjects
    other_key_variables: tuple[str, ...] = ()
    other_base_variables: tuple[str, ...] = ()  # litellm prefers these
    route: str = ""  # litellm's name for it, where that is another

    @property
    def prefix(self) -> str:
        return f"{self.route or self.name}/"

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, self.route or self.name

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def base_variable(self) -> str:
        return f"{self.name.upper()}_API_BASE"

    def variable_in_use(self) -> str | None:
        """Return the name of the environment variable that holds this provider's key, if one is set."""
        names = self.key_variable, *self.other_key_variables
        return next((name for name in names if os.environ.get(name, "").strip()), None)


_ALL = (
    ModelProvider(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com",
        ("anthropic/claude-sonnet-5-5", "anthropic/claude-opus-5-5", "anthropic/claude-haiku-5-5"),
        small="anthropic/claude-haiku-5-5",
        other_base_variables=("ANTHROPIC_BASE_URL",),
    ),
    ModelProvider(
        "openai",
        "OpenAI",
        "https://api.openai.com/v1",
        ("openai/gpt-6.2-sol", "openai/gpt-6.2-astra", "openai/gpt-6-luna"),
        small="openai/gpt-6-luna",
        other_base_variables=("OPENAI_BASE_URL",),
    ),
    ModelProvider(
        "gemini",
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta",
        ("gemini/gemini-pro-latest", "gemini/gemini-flash-latest"),
        small="gemini/gemini-flash-lite-latest",
        other_key_variables=("GOOGLE_API_KEY",),
    ),
    ModelProvider(
        "openrouter",
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        (
            "openrouter/openai/gpt-6.2-sol",
            "openrouter/anthropic/claude-fable-5.2",
            "openrouter/google/gemini-4-hydrogen",
        ),
    ),
    ModelProvider(
        "deepseek",
        "DeepSeek",
        "https://api.deepseek.com",
        ("deepseek/deepseek-v4-pro", "deepseek/deepseek-flash"),
        small="deepseek/deepseek-flash",
    ),
    ModelProvider(
        "mistral",
        "Mistral",
        "https://api.mistral.ai/v1",
        ("mistral/mistral-large-latest", "mistral/mistral-medium-latest"),
        small="mistral/mistral-small-latest",
    ),
    ModelProvider(
        "groq",
        "Groq",
        "https://api.groq.com/openai/v1",
        ("groq/openai/gpt-oss-120b", "groq/qwen/qwen3.8-27b"),
        small="groq/openai/gpt-oss-20b",
    ),
    ModelProvider(
        "xai",
        "xAI",
        "https://api.x.ai/v1",
        ("xai/grok-4.7", "xai/grok-build-latest"),
        small="xai/grok-4.20-non-reasoning",
    ),
    ModelProvider("ollama", "Ollama", "http://localhost:11434", needs_key=False, route="ollama_chat"),
    ModelProvider("lm_studio", "LM Studio", "http://localhost:1234/v1", needs_key=False),
    ModelProvider("custom_openai", "An OpenAI-compatible server", "", needs_key=False),
)
PROVIDERS = {provider.name: provider for provider in _ALL}


def is_claude(model: str) -> bool:
    """Return whether `model` is a Claude model, through any provider."""
    return "claude" in model or model.startswith("anthropic/")


def provider_of(model: str) -> ModelProvider | None:
    """The provider that a full model name starts with."""
    name, is_full, _ = model.partition("/")
    return next((each for each in _ALL if is_full and name in each.names), None)
