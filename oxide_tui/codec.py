"""Dataclasses to and from JSON, for the stored formats. A field at its default is left out.

Loading cattrs for this would take a fifth of `oxide log`.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
Reader = Callable[[Any], Any]


def to_json(value: object) -> str:
    """ASCII only, so that file names which are not UTF-8 survive."""
    return json.dumps(value, separators=(",", ":"), default=opened)


def opened(value: Any) -> Any:
    """The outermost layer of a value that JSON does not know."""
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Mapping):
        return dict(value)
    return {
        name: held
        for name, default in _defaults(value.__class__)
        if (held := getattr(value, name)) != default
    }


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [
        (f.name, f.default if f.default_factory is MISSING else f.default_factory()) for f in fields(kind)
    ]


def from_json(text: str | bytes, kind: type[T]) -> T:
    return from_data(json.loads(text), kind)


def from_data(data: Any, kind: type[T]) -> T:
    """Raises `ValueError` where the data does not fit. Fields that are not known are passed over."""
    read = reader(kind)  # type: ignore[arg-type]
    try:
        value: T = read(data)
    except Exception as error:  # whatever a constructor or look-up raised
        raise ValueError(f"not a stored {kind.__name__}") from error
    return value


@cache
def reader(kind: Any) -> Reader:
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda data: data
    if kind in (str, int, float, bool):
        return kind  # type: ignore[no-any-return]
    if isinstance(kind, type) and is_dataclass(kind):
        named = {name: reader(hint) for name, hint in get_type_hints(kind).items()}
        return lambda data: kind(**{name: named[name](each) for name, each in data.items() if name in named})
    if origin is Literal:
        return {choice: choice for choice in parts}.__getitem__
    if origin in (Union, UnionType) and parts[1:] == (NoneType,):
        present = reader(parts[0])
        return lambda data: None if data is None else present(data)
    if origin in (dict, Mapping):
        key, value = map(reader, parts)
        return lambda data: {key(name): value(each) for name, each in data.items()}
    if origin is tuple and parts[-1] is not ...:
        readers = [*map(reader, parts)]
        return lambda data: tuple([read(each) for read, each in zip(readers, data, strict=True)])
    if origin in (tuple, list, set, frozenset):
        item = reader(parts[0])
        return lambda data: origin(map(item, data))
    raise TypeError(f"{kind} cannot be stored")
