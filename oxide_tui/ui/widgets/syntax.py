"""Syntax colours for a few lines at a time. pygments is loaded on a thread, when first needed."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Token = tuple[int, int, str]  # start, stop, and a key of `ThemeStyles.syntax`
CHUNK_LINES = 40  # how many lines to colour together
_LONGEST_LINE = 300

# The first prefix that matches a token's type gives its role.
ROLES = (
    ("Comment.Preproc", "keyword"),
    ("Comment", "comment"),
    ("Literal.String.Doc", "comment"),
    ("Literal.String", "string"),
    ("Literal.Number", "constant"),
    ("Keyword.Constant", "constant"),
    ("Keyword", "keyword"),
    ("Operator.Word", "keyword"),
    ("Name.Tag", "keyword"),
    ("Name.Decorator", "constant"),
    ("Name.Function", "name"),
    ("Name.Class", "name"),
    ("Generic.Heading", "name"),
    ("Generic.Subheading", "name"),
    ("Generic.Strong", "name"),
)
_OPENS_A_STRING = re.compile(r'([=(,:\[]|\breturn)\s*[a-zA-Z]{0,2}"""$')
_lexers: "dict[str, Lexer | None]" = {}


def is_loaded(path: str) -> bool:
    return PurePosixPath(path).name in _lexers


async def load(paths: Iterable[str]) -> None:
    if names := {PurePosixPath(path).name for path in paths} - _lexers.keys():
        _lexers.update(await asyncio.to_thread(lambda: {name: _find(name) for name in names}))


def _find(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(re.sub(r"\.tcss$", ".scss", name))
    return found() if found else None


def tokens(path: str, lines: Sequence[str], *, from_top: bool) -> list[list[Token]]:
    """Return the coloured spans of each of some consecutive lines. There are none until `load` has run."""
    return _lex(_lexers.get(PurePosixPath(path).name), tuple(lines), from_top)


@lru_cache(64)
def _lex(lexer: "Lexer | None", lines: tuple[str, ...], from_top: bool) -> list[list[Token]]:
    found: list[list[Token]] = [[] for _ in lines]
    if not lexer:
        return found
    opening = '"""' if not from_top and _starts_in_a_string(lines) else ""
    source = opening + "".join(f"{line}\n" if len(line) <= _LONGEST_LINE else "\n" for line in lines)
    row, column = 0, -len(opening)
    for _, kind, text in lexer.get_tokens_unprocessed(source):
        role = _role(str(kind))
        for number, piece in enumerate(text.split("\n")):
            if number:
                row, column = row + 1, 0
            if role and piece and row < len(found):
                found[row].append((max(column, 0), column + len(piece), role))
            column += len(piece)
    return found


def _starts_in_a_string(lines: Sequence[str]) -> bool:
    """Guess whether the lines begin inside a docstring, whose closing quotes would seem to open one."""
    for number, line in enumerate(lines):
        if '"""' in line:
            closes = line.count('"""') == 1 and line.rstrip().endswith('"""')
            return closes and not _OPENS_A_STRING.search("".join(lines[: number + 1])[-200:].rstrip())
    return False


@cache
def _role(kind: str) -> str:
    return next((role for prefix, role in ROLES if kind.startswith(f"Token.{prefix}")), "")
