"""What a rule's glob matches: words, a URL or a path."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oxide_tui.agent.private import real

_USUAL_PORTS = {"http": 80, "https": 443}


def fits_words(glob: str, text: str) -> bool:
    """Only `*` is special, and a last ` *` may stand for nothing."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", glob)) or f"{text} *" == glob


def may_fit_words(glob: str, beginning: str) -> bool:
    """Whether a command that begins so could match. False for a glob that starts with `*`, as any could."""
    head, star, _ = glob.partition("*")
    return bool(head) and (f"{head} ".startswith(beginning) or bool(star and beginning.startswith(head)))


def without_braces(glob: str, most: int) -> list[str]:
    """The globs that `*.{ts,tsx}` stands for. Empty where they are more than `most`."""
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
    """Scheme, host and any unusual port, spelled one way. Empty for what is no URL."""
    try:
        parts = urlsplit(url)
        name, port = (parts.hostname or "").encode("idna").decode().rstrip("."), parts.port
    except ValueError:
        return ""
    name = f"[{name}]" if ":" in name else name
    return name and f"{parts.scheme}://{name}" + (
        "" if port in (None, _USUAL_PORTS.get(parts.scheme)) else f":{port}"
    )


def fits_url(glob: str, url: str) -> bool:
    """Host and path are matched apart, so that no path can pass for a host. Scheme and path are optional."""
    if not (origin := origin_of(url)):
        return False
    scheme, _, rest = glob.partition("://") if "://" in glob else ("*", "", glob)
    site, slash, below = rest.partition("/")
    parts = urlsplit(url)
    path = posixpath.normpath("/" + unquote(parts.path).lstrip("/"))
    path += "/" if parts.path.endswith("/") and path != "/" else ""
    spellings = origin, f"{origin}:{_USUAL_PORTS.get(parts.scheme)}"
    return any(fits_words(f"{scheme}://{site}".lower(), each) for each in spellings) and (
        not slash or any(fits_words(f"/{unquote(below)}", each) for each in (path, f"{path}?{parts.query}"))
    )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def anchored(glob: str, root: Path) -> list[tuple[Path, str]]:
    """Each folder that a path's glob starts from, with the rest of it. `/x` starts from two."""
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


def path_test(glob: str, root: Path) -> Callable[[str], bool]:
    """A test of absolute paths. Case is ignored, and a folder covers all within it."""
    tests = [
        (_folded(str(folder)).rstrip("/") + "/", _below(_folded(rest)))
        for start, rest in anchored(glob, root)
        for folder in {start, real(start)}
    ]

    def fits(path: str) -> bool:
        path = _folded(path)
        return any(f"{path}/".startswith(top) and test(path[len(top) :]) for top, test in tests)

    return fits
