"""Converts records to and from the JSON that is stored.

msgspec's own encoder and decoder refuse file names that are not UTF-8, so `json` handles the text.
"""

import json
from typing import TypeVar

import msgspec

T = TypeVar("T")


def to_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def from_json(text: str | bytes, kind: type[T]) -> T:
    """Decode JSON into `kind`, ignoring unknown fields. Raise `ValueError` if the text does not fit."""
    return msgspec.convert(json.loads(text), kind)
