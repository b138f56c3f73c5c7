"""How a prompt names a file: `@path`, `@path:10-40` or `@"a path"`."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,1000})"(\S{0,40})|(\S{1,1000}))')
_LINES = r"(?::(\d{1,9})(?:[-–](\d{1,9}))?)?"
_PUNCTUATION = r"(?:['’]s)?[.,;:!?)\]'\"`。，、？！]{0,9}"
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class FileMention(NamedTuple):
    path: str
    first: int = 0  # 0 for the whole file
    last: int = 0

    def __str__(self) -> str:
        if not self.first:
            return self.path
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def is_picture(path: str) -> bool:
    return path.lower().endswith(_PICTURE_SUFFIXES)


def from_home(path: str) -> str:
    return f"{Path.home()}{path[1:]}" if path.startswith("~/") else path


def is_file(folder: Path, path: str) -> bool:
    return os.path.isfile(folder / from_home(path))  # noqa: PTH113 - pathlib raises on a name that is too long


def mention_of(path: str) -> str:
    return f'@"{path}"' if re.search(r"\s", path) else f"@{path}"


def mentions_in(text: str, folder: Path) -> list[FileMention]:
    """Find the distinct `@` mentions in `text`. Blocks.

    Many may name no file at all, such as a decorator or a user's name.
    """
    found = []
    for quoted, after, bare in dict.fromkeys(_MENTION.findall(text)):
        if bare and is_file(folder, bare):
            found.append(FileMention(bare))
        elif parts := re.fullmatch(f"({'' if quoted else '.+?'}){_LINES}{_PUNCTUATION}", after or bare):
            lines = sorted(max(int(number), 1) for number in parts.groups()[1:] if number) or [0]
            found.append(FileMention(quoted or parts[1], lines[0], lines[-1]))
    return [*dict.fromkeys(found)]


def pictures_in(text: str, folder: Path) -> list[str]:
    """Return the pictures that `text` mentions, in any folder. Use only on what the user typed. Blocks."""
    return [each.path for each in mentions_in(text, folder) if is_picture(each.path)]


def without_pictures(text: str, folder: Path) -> str:
    """Remove the `@` from each mention of a picture, so that it is named but not attached. Blocks."""
    return _MENTION.sub(lambda each: each[0][1:] if pictures_in(each[0], folder) else each[0], text)


def dropped_pictures(pasted: str) -> list[str]:
    """Return the paths of the pictures that were dropped on the terminal, if `pasted` is such a drop.

    A terminal pastes a dropped file as its path: bare, quoted, escaped or as a `file:` address.
    """
    if len(pasted) > 10_000:
        return []
    try:
        words = shlex.split(pasted)
    except ValueError:
        words = []
    for spelling in ([pasted.strip()], words):
        paths = [unquote(each[7:]) if each.startswith("file:///") else each for each in spelling]
        if paths and all(
            each.startswith("/") and is_picture(each) and is_file(Path(), each) for each in paths
        ):
            return paths
    return []
