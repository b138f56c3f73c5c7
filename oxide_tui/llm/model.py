"""What a language model is to the rest of the program."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from oxide_tui.errors import OxideError

# One chat message in OpenAI's shape, as plain JSON data.
Message = dict[str, Any]
# One function that the model may call, in OpenAI's shape.
ToolSchema = Mapping[str, Any]

Fault = Literal["key", "model", "rate", "network", "context", "cut", "timeout", "server", "other"]


class ModelError(OxideError):
    """A request failed for good. The message is plain, names the next step, and holds no key."""

    def __init__(self, message: str, fault: Fault = "other") -> None:
        super().__init__(message)
        self.fault = fault


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0  # US dollars; 0 where the price is unknown


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so possibly malformed


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ThoughtDelta:
    text: str


@dataclass(frozen=True)
class Retrying:
    """The request starts again in `seconds`. Deltas that came before it are void."""

    seconds: float
    attempt: int
    reason: str


@dataclass(frozen=True)
class Reply:
    """The whole answer, last in every stream. A stream that broke off raises and never gives one."""

    message: Message  # to send back unchanged in later requests
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()
    truncated: bool = False  # it ran into the output limit, so its calls may be incomplete


StreamItem = TextDelta | ThoughtDelta | Retrying | Reply


@dataclass(frozen=True)
class ModelInfo:
    name: str
    context: int | None = None  # input tokens
    input_price: float | None = None  # US dollars per million tokens
    output_price: float | None = None


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def stream(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), *, retry: bool = True
    ) -> AsyncGenerator[StreamItem, None]:
        """Closing or cancelling the stream cancels the request. Raises `ModelError`."""

    async def info(self) -> ModelInfo: ...


class Models(Protocol):
    """The source of models."""

    def start(self) -> None:
        """Begin loading in the background, so that the first request waits less. Contacts nothing."""

    def get(self, name: str) -> Model: ...

    async def weak_for(self, name: str) -> Model | None:
        """A small model of the same provider as `name`, where one is known."""

    async def catalog(self) -> list[ModelInfo]:
        """The chat models that litellm knows. Contacts nothing."""

    async def close(self) -> None: ...
