"""The types of a tool, and the `@tool` decorator that makes one from a function."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, get_args

from msgspec import Struct

from oxide_tui.agent.commands.background import BackgroundCommands
from oxide_tui.agent.files.seen_files import SeenFiles
from oxide_tui.agent.protocol import AgentHost, ApprovalRequest, CodingAgent

Effect = Literal["reads", "writes", "runs", "network", "shows"]

_SCHEMAS: dict[type, dict[str, Any]] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer", "minimum": 0},
    float: {"type": "number", "minimum": 0},
}


class ToolResult(Struct, frozen=True):
    text: str
    summary: str
    ok: bool = True
    images: Sequence[str] = ()  # `data:` URLs
    shown: str = ""  # what the chat unfolds to, where that is not `text`


class ToolContext(Struct, frozen=True):
    host: AgentHost
    seen: SeenFiles
    call: str
    background: BackgroundCommands
    agent: CodingAgent  # the one that made the call


class ToolDefinition(Struct, frozen=True):
    name: str
    description: str
    schema: Mapping[str, Any]  # a JSON Schema, which the arguments fit by the time that `run` has them
    effect: Effect
    run: Callable[..., Awaitable[ToolResult]]  # takes a `ToolContext`, and the arguments as keywords
    verb: str = "Call"
    subject: Sequence[str] = ()  # the parameters that the chat shows after the verb, in place of the name
    describe: Callable[..., str] | None = None  # or what it shows, from the arguments
    question: Callable[[dict[str, Any]], ApprovalRequest] | None = (
        None  # to put before a call that no rule allows
    )
    listed: bool = True  # otherwise the model is not sent it, but may call it


def tool(effect: Effect, verb: str, *subject: str) -> Callable[[Callable[..., Any]], ToolDefinition]:
    """Make a `ToolDefinition` from a function, whose docstring becomes the description that the model reads.

    The first parameter is a `ToolContext`. Each other is `Annotated` with a description or a schema.
    """

    def define(function: Callable[..., Any]) -> ToolDefinition:
        _, *parameters = inspect.signature(function).parameters.values()
        schema = {
            "type": "object",
            "properties": {each.name: _schema_of(*get_args(each.annotation)) for each in parameters},
            "required": [each.name for each in parameters if each.default is each.empty],
            "additionalProperties": False,
        }
        name, words = function.__name__, " ".join((function.__doc__ or "").split())
        return ToolDefinition(name, words, schema, effect, function, verb, subject)

    return define


def _schema_of(kind: type, meaning: str | dict[str, Any]) -> dict[str, Any]:
    return meaning if isinstance(meaning, dict) else _SCHEMAS[kind] | {"description": meaning}
