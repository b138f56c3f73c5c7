"""Ranks tools or skills by how well their names and descriptions fit a few words."""

import math
import re
from collections.abc import Sequence
from typing import Protocol, TypeVar


class DescribedItem(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...


_Item = TypeVar("_Item", bound=DescribedItem)


def best_matches(query: str, items: Sequence[_Item]) -> list[_Item]:
    """Return the matching items, best first. A word counts for more in a name, and when it is rare."""
    texts = [(_words(each.name), _words(each.description)) for each in items]
    scores = [100.0 * (each.name in query.split()) for each in items]
    for word in _words(query[:500]):
        weights = [3 * (word in name) + (word in description) for name, description in texts]
        rarity = math.log(1 + len(items) / (sum(map(bool, weights)) or 1))
        scores = [score + weight * rarity for score, weight in zip(scores, weights, strict=True)]
    ranked = sorted(zip(scores, items, strict=True), key=lambda pair: -pair[0])
    return [each for score, each in ranked if score]


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", spaced)}
