"""Expanding a shell word as far as its line tells: braces, the home folder, and variables that it sets."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from oxide_tui.calls.shell_syntax import read_word

_MOST_VALUES = 200
_LONGEST_WORD = 1000
# The first two parts pass over what is quoted. Single quotes count only outside double ones.
_VARIABLE = re.compile(r"""'[^']*'(?=(?:[^"]*"[^"]*")*[^"]*$)|\\.|\$(\w+)|\$\{(\w+)(?::?\?[^}]*)?\}""")
_BRACES = re.compile(r"(?<![$\\])\{([^{}]*,[^{}]*)\}")
_MARK = "\ue000"  # stands for a variable while the quotes are taken off


def expand(written: str, variables: Mapping[str, str]) -> list[str]:
    """List the words that one becomes. An empty one stands for a value that the line does not tell."""
    if len(written) > _LONGEST_WORD:
        word = read_word(written)
        return [word.value if word.known else ""]
    return [_with_variables(word, variables) for word in islice(_with_braces(written), _MOST_VALUES)]


def _with_braces(written: str) -> Iterator[str]:
    found = _BRACES.search(written)
    if not found or read_word(written).known:
        yield written
        return
    for choice in found[1].split(","):
        yield from _with_braces(written[: found.start()] + choice + written[found.end() :])


def _with_variables(written: str, variables: Mapping[str, str]) -> str:
    values: list[str] = []

    def marked(found: re.Match[str]) -> str:
        if not (name := found[1] or found[2]):
            return found[0]
        values.append(variables.get(name, "")[:_LONGEST_WORD])
        return _MARK

    word = read_word(_VARIABLE.sub(marked, re.sub(r"^~(?=/|$)", "${HOME}", written)))
    if not (word.known and all(values)) or word.value.count(_MARK) != len(values):
        return ""
    return re.sub(_MARK, lambda _: values.pop(0), word.value)
