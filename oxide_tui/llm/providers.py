"""The providers that we offer by name. Any other that litellm knows works through its own variables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    name: str  # its key in `api_bases` and `oxide auth`
    title: str
    key_variable: str
    base_variable: str
    default_base: str  # empty where the user has to give one
    prefix: str  # what goes before a bare model name
    suggested: tuple[str, ...] = ()
    needs_key: bool = True
    small: str = ""  # the default model for commit subjects
    other_key_variables: tuple[str, ...] = ()
    other_base_variables: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """Ollama goes by two: `ollama` and `ollama_chat`."""
        return self.name, self.prefix.removesuffix("/")

    @property
    def key_variables(self) -> tuple[str, ...]:
        return self.key_variable, *self.other_key_variables

    @property
    def base_variables(self) -> tuple[str, ...]:
        """In litellm's order of precedence."""
        return *self.other_base_variables, self.base_variable


_ALL = (
    Provider(
        "anthropic",
        "Anthropic",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_API_BASE",
        "https://api.anthropic.com",
        "anthropic/",
        ("anthropic/claude-sonnet-5-5", "anthropic/claude-opus-5-5", "anthropic/claude-haiku-5-5"),
        small="anthropic/claude-haiku-5-5",
        other_base_variables=("ANTHROPIC_BASE_URL",),
    ),
    Provider(
        "openai",
        "OpenAI",
        "OPENAI_API_KEY",
        "OPENAI_API_BASE",
        "https://api.openai.com/v1",
        "openai/",
        ("openai/gpt-6.2-sol", "openai/gpt-6.2-astra", "openai/gpt-6-luna"),
        small="openai/gpt-6-luna",
        other_base_variables=("OPENAI_BASE_URL",),
    ),
    Provider(
        "gemini",
        "Gemini",
        "GEMINI_API_KEY",
        "GEMINI_API_BASE",
        "https://generativelanguage.googleapis.com/v1beta",
        "gemini/",
        ("gemini/gemini-pro-latest", "gemini/gemini-flash-latest"),
        small="gemini/gemini-flash-lite-latest",
        other_key_variables=("GOOGLE_API_KEY",),
    ),
    Provider(
        "openrouter",
        "OpenRouter",
        "OPENROUTER_API_KEY",
        "OPENROUTER_API_BASE",
        "https://openrouter.ai/api/v1",
        "openrouter/",
        (
            "openrouter/openai/gpt-6.2-sol",
            "openrouter/anthropic/claude-fable-5.2",
            "openrouter/google/gemini-4-hydrogen",
        ),
    ),
    Provider(
        "deepseek",
        "DeepSeek",
        "DEEPSEEK_API_KEY",
        "DEEPSEEK_API_BASE",
        "https://api.deepseek.com",
        "deepseek/",
        ("deepseek/deepseek-v4-pro", "deepseek/deepseek-flash"),
        small="deepseek/deepseek-flash",
    ),
    Provider(
        "mistral",
        "Mistral",
        "MISTRAL_API_KEY",
        "MISTRAL_API_BASE",
        "https://api.mistral.ai/v1",
        "mistral/",
        ("mistral/mistral-large-latest", "mistral/mistral-medium-latest"),
        small="mistral/mistral-small-latest",
    ),
    Provider(
        "groq",
        "Groq",
        "GROQ_API_KEY",
        "GROQ_API_BASE",
        "https://api.groq.com/openai/v1",
        "groq/",
        ("groq/openai/gpt-oss-120b", "groq/qwen/qwen3.8-27b"),
        small="groq/openai/gpt-oss-20b",
    ),
    Provider(
        "xai",
        "xAI",
        "XAI_API_KEY",
        "XAI_API_BASE",
        "https://api.x.ai/v1",
        "xai/",
        ("xai/grok-4.7", "xai/grok-build-latest"),
        small="xai/grok-4.20-non-reasoning",
    ),
    Provider(
        "ollama",
        "Ollama",
        "OLLAMA_API_KEY",
        "OLLAMA_API_BASE",
        "http://localhost:11434",
        "ollama_chat/",
        needs_key=False,
    ),
    Provider(
        "lm_studio",
        "LM Studio",
        "LM_STUDIO_API_KEY",
        "LM_STUDIO_API_BASE",
        "http://localhost:1234/v1",
        "lm_studio/",
        needs_key=False,
    ),
    Provider(
        "custom_openai",
        "An OpenAI-compatible server",
        "CUSTOM_OPENAI_API_KEY",
        "CUSTOM_OPENAI_API_BASE",
        "",
        "custom_openai/",
        needs_key=False,
    ),
)
PROVIDERS = {provider.name: provider for provider in _ALL}


def provider_of(model: str) -> Provider | None:
    """The provider that a full model name starts with."""
    name, is_full, _ = model.partition("/")
    return next((each for each in _ALL if is_full and name in each.names), None)
