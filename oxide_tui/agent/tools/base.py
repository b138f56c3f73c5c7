"""What a tool is: a dataclass whose fields are its parameters. They give both its schema and its checks."""

import json
import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, ClassVar, Self

from oxide_tui.agent.events import ToolKind
from oxide_tui.agent.protocol import Host
from oxide_tui.agent.tools.seen import Seen
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import ToolSchema

_JSON_TYPES: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


class ToolError(OxideError):
    """A call that cannot be carried out. The message is for the model, the summary for the chat."""

    def __init__(self, message: str, summary: str) -> None:
        super().__init__(message)
        self.summary = summary


@dataclass(frozen=True)
class Result:
    text: str
    summary: str
    ok: bool = True


@dataclass(frozen=True)
class Context:
    host: Host
    seen: Seen
    call: str


def parameter(meaning: str, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Tool(ABC):
    name: ClassVar[str]
    description: ClassVar[str]
    kind: ClassVar[ToolKind]  # "read" and "search" are offered in a read-only turn
    verb: ClassVar[str]

    @property
    @abstractmethod
    def subject(self) -> str:
        """What the chat shows after the verb."""

    @abstractmethod
    async def run(self, context: Context) -> Result: ...

    @classmethod
    def schema(cls) -> ToolSchema:
        properties = {
            each.name: {"type": _JSON_TYPES[each.type], "description": each.metadata["meaning"]}
            for each in fields(cls)
        }
        parameters = {"type": "object", "properties": properties, "required": cls._required()}
        function = {"name": cls.name, "description": cls.description, "parameters": parameters}
        return {"type": "function", "function": function}

    @classmethod
    def _required(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.default is MISSING]

    @classmethod
    def parse(cls, arguments: str) -> Self:
        """The call that the model's JSON describes. Raises `ToolError`."""
        known = {each.name: each for each in fields(cls)}
        try:
            given = json.loads(arguments.strip() or "{}", strict=False)
            if not isinstance(given, dict):
                raise ValueError("they must be a JSON object")
            given = {name: value for name, value in given.items() if value is not None}
            if unknown := [name for name in given if name not in known]:
                raise ValueError(f"`{unknown[0]}` is not a parameter")
            if missing := [name for name in cls._required() if name not in given]:
                raise ValueError(f"`{missing[0]}` is missing")
            return cls(**{name: _checked(known[name], value) for name, value in given.items()})
        except (ValueError, RecursionError) as error:
            cause = f"they are not valid JSON ({error})" if isinstance(error, json.JSONDecodeError) else error
            raise ToolError(
                f"Bad arguments, so nothing was done: {cause}. {cls.name} takes {', '.join(known)}.",
                "malformed call",
            ) from error


def _checked(parameter: Field[Any], value: Any) -> Any:
    if parameter.type is str:
        if isinstance(value, str):
            value.encode()  # JSON can spell half a surrogate pair, which no file can hold
            return value
        raise ValueError(f"`{parameter.name}` must be a string")
    if isinstance(value, str):  # small models quote their numbers and booleans
        with suppress(ValueError):
            value = json.loads(value.lower())
    if parameter.type is bool:
        if isinstance(value, bool):
            return value
        raise ValueError(f"`{parameter.name}` must be true or false")
    if type(value) in (int, float) and 0 <= value < math.inf:
        return int(value) if parameter.type is int else value
    raise ValueError(f"`{parameter.name}` must be a number, 0 or more")
