"""The protocols and records through which the rest of the program uses a language model."""

import operator
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import astuple

from oxide_tui.errors import OxideError

if TYPE_CHECKING:
    from oxide_tui.config import Settings

# One chat message in OpenAI's shape, as plain JSON data. Its `content` is text; that of a user or a tool
# may have `images` beside it, as `data:` URLs.
Message = dict[str, Any]
ToolSchema = Mapping[str, Any]  # the `name`, `description` and `parameters` of a function

CHARACTERS_PER_TOKEN = 4

Fault = Literal[
    "key", "model", "rate", "quota", "oversized", "network", "context", "cut", "timeout", "server",
    "refused", "garbled", "endless", "reasoning", "effort", "other",
]  # fmt: skip


class ModelError(OxideError):
    """A request failed for good. The message is plain, names the next step, and holds no key."""

    def __init__(self, message: str, fault: Fault = "other") -> None:
        super().__init__(message)
        self.fault = fault


class TokenUsage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0  # US dollars; 0 where the price is unknown
    cached_tokens: int = 0  # those of the input that the provider read from its cache

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return TokenUsage(*map(operator.add, astuple(self), astuple(other)))


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so possibly malformed


class AgentEventBase(Struct, frozen=True, kw_only=True, omit_defaults=True):
    sender: str = ""  # empty for the agent that the user talks to


class TextDelta(AgentEventBase, frozen=True):
    text: str


class ThoughtDelta(AgentEventBase, frozen=True):
    text: str


class Retrying(AgentEventBase, frozen=True):
    """The request starts again in `seconds`. Deltas that came before it are void."""

    seconds: float
    attempt: int
    reason: str


class ModelReply(Struct, frozen=True):
    """The whole answer, last in every stream. A stream that broke off raises and never gives one."""

    message: Message  # to send back unchanged in later requests
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: TokenUsage = TokenUsage()
    truncated: bool = False  # it ran into the output limit, so its calls may be incomplete


StreamItem = TextDelta | ThoughtDelta | Retrying | ModelReply


class ModelInfo(Struct, frozen=True):
    name: str
    context: int | None = None  # input tokens
    input_price: float | None = None  # US dollars per million tokens
    output_price: float | None = None
    vision: bool | None = None  # None where only trying will tell


class ChatModel(Protocol):
    """A language model that can be sent a conversation and tools."""

    @property
    def name(self) -> str: ...

    def stream(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), *, retry: bool = True
    ) -> AsyncGenerator[StreamItem, None]:
        """Stream the model's reply. Raises `ModelError`.

        Closing or cancelling the stream cancels the request.
        """

    async def info(self) -> ModelInfo: ...


async def ask_once(model: ChatModel, task: str, material: str, *, retry: bool = True) -> ModelReply:
    messages = [{"role": "system", "content": task}, {"role": "user", "content": material}]
    return [item async for item in model.stream(messages, retry=retry) if isinstance(item, ModelReply)][-1]


class ModelSource(Protocol):
    """The source of models."""

    def start(self) -> None:
        """Begin loading in the background, so that the first request waits less. Contacts nothing."""

    def get(self, name: str) -> ChatModel: ...

    def under(self, settings: "Callable[[], Settings]") -> "ModelSource":
        """Return models that share this process but use other settings. Only the original needs closing."""

    async def weak_for(self, name: str) -> ChatModel | None:
        """A small model of the same provider as `name`, where one is known."""

    async def catalog(self) -> list[ModelInfo]:
        """List the chat models that litellm knows. Contacts nothing."""

    async def close(self) -> None: ...
