"""Matches a rule's glob against words, a URL or a path."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oxide_tui.agent.files.private_paths import real_path

_USUAL_PORTS = {"http": 80, "https": 443}


def matches_words(glob: str, text: str) -> bool:
    """Match text against a glob in which only `*` is special, and a last ` *` may stand for nothing."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", glob)) or f"{text} *" == glob


def may_match_words(glob: str, beginning: str) -> bool:
    """Whether a command with this beginning could match. False if the glob starts with `*`, as any could."""
    head, star, _ = glob.partition("*")
    return bool(head) and (f"{head} ".startswith(beginning) or bool(star and beginning.startswith(head)))


def expand_braces(glob: str, most: int) -> list[str]:
    """Expand the braces in a glob such as `*.{ts,tsx}`. Empty if that gives more than `most` globs."""
    waiting, plain = [glob], list[str]()
    while waiting:
        if len(waiting) + len(plain) > most:
            return []
        if choice := re.search(r"\{([^{}]*,[^{}]*)\}", pattern := waiting.pop()):
            waiting += [
                pattern[: choice.start()] + each + pattern[choice.end() :] for each in choice[1].split(",")
            ]
        else:
            plain.append(pattern)
    return plain


def origin_of(url: str) -> str:
    """Return a URL's scheme, host and any unusual port, normalised. Empty if it is not a URL."""
    try:
        parts = urlsplit(url)
        name, port = (parts.hostname or "").encode("idna").decode().rstrip("."), parts.port
    except ValueError:
        return ""
    name = f"[{name}]" if ":" in name else name
    return name and f"{parts.scheme}://{name}" + (
        "" if port in (None, _USUAL_PORTS.get(parts.scheme)) else f":{port}"
    )


def matches_url(glob: str, url: str) -> bool:
    """Match a URL against a glob, whose scheme and path are optional.

    Host and path are matched separately, so that no path can pass for a host.
    """
    if not (origin := origin_of(url)):
        return False
    scheme, _, rest = glob.partition("://") if "://" in glob else ("*", "", glob)
    site, slash, below = rest.partition("/")
    parts = urlsplit(url)
    path = posixpath.normpath("/" + unquote(parts.path).lstrip("/"))
    path += "/" if parts.path.endswith("/") and path != "/" else ""
    spellings = origin, f"{origin}:{_USUAL_PORTS.get(parts.scheme)}"
    return any(matches_words(f"{scheme}://{site}".lower(), each) for each in spellings) and (
        not slash
        or any(matches_words(f"/{unquote(below)}", each) for each in (path, f"{path}?{parts.query}"))
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def split_into_folder_and_glob(glob: str, root: Path) -> list[tuple[Path, str]]:
    """Split a path's glob into each folder that it starts from and the rest. `/x` starts from two."""
    # As in `.gitignore`, a glob with no slash but a last one names a file or folder at any depth.
    glob = glob if "/" in glob.rstrip("/") or glob.startswith("~") else f"**/{glob}"
    found = []
    for start, rest in _starts(glob, root):
        parts = [part for part in rest.removesuffix("/**").split("/") if part not in ("", ".")]
        plain = next((n for n, part in enumerate(parts) if re.search(r"[*?\[\\]", part)), len(parts))
        found.append((Path(os.path.normpath(start.joinpath(*parts[:plain]))), "/".join(parts[plain:])))
    return found


def _starts(glob: str, root: Path) -> list[tuple[Path, str]]:
    if glob == "~" or glob.startswith("~/"):
        return [(Path.home(), glob[1:])]
    return [(root, glob), (Path("/"), glob)] if glob.startswith("/") else [(root, glob)]


@lru_cache(maxsize=1024)
def _below(rest: str) -> Callable[[str], object]:
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", [f"/{rest}"]).match_file if rest else lambda _: True


def path_matcher(glob: str, root: Path) -> Callable[[str], bool]:
    """Return a function that matches absolute paths. Case is ignored, and a folder covers all within it."""
    tests = [
        (_folded(str(folder)).rstrip("/") + "/", _below(_folded(rest)))
        for start, rest in split_into_folder_and_glob(glob, root)
        for folder in {start, real_path(start)}
    ]

    def fits(path: str) -> bool:
        path = _folded(path)
        return any(f"{path}/".startswith(top) and test(path[len(top) :]) for top, test in tests)

    return fits
