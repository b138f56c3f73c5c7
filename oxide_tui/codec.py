"""Dataclasses to and from JSON, for the stored formats."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")


@cache
def _converter() -> "Converter":
    from cattrs import Converter  # slow to import, and not needed until something is stored or read

    return Converter(
        omit_if_default=True, detailed_validation=False, unstruct_collection_overrides={set: sorted}
    )


def prepare(kind: type) -> None:
    _converter().get_structure_hook(kind)
    _converter().get_unstructure_hook(kind)


def to_data(value: object) -> Any:
    return _converter().unstructure(value)


def from_data(data: Any, kind: type[T]) -> T:
    """Raises `ValueError` where the data does not fit."""
    try:
        return _converter().structure(data, kind)
    except Exception as error:  # cattrs passes on whatever a constructor or look-up raised
        raise ValueError(f"not a stored {kind.__name__}") from error


def to_json(value: object) -> str:
    """ASCII only, so that file names which are not UTF-8 survive."""
    return json.dumps(to_data(value), separators=(",", ":"))


def from_json(text: str | bytes, kind: type[T]) -> T:
    return from_data(json.loads(text), kind)
