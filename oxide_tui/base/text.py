"""Outside text made safe and short enough to show."""

import re
import time
from collections.abc import Iterable, Sequence

# Control characters, direction overrides and undecodable bytes; tab and newline pass.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TYPO_LIKENESS = 0.6


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\N{REPLACEMENT CHARACTER}"


def visible(text: str) -> str:
    """Replace everything in `text` that could control a terminal with a printable sign."""
    return _UNSAFE.sub(_picture, text.replace("\r\n", "\n"))


def without_escapes(text: str) -> str:
    """Remove a terminal's escape sequences, such as those for colours and titles."""
    return re.sub(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))", "", text)


def visible_name(name: str) -> str:
    """Make a file name printable on one line, whatever it holds."""
    return visible(name.replace("\n", "␊").replace("\t", "␉"))


def one_line(text: str, limit: int) -> str:
    """Fit `text` on one line of at most `limit` characters."""
    line = visible(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def is_address(url: str) -> bool:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int = 5) -> str:
    """List the first few names, and say how many more there are."""
    listed = ", ".join(map(visible_name, names[:limit]))
    return listed if len(names) <= limit else f"{listed} and {len(names) - limit:,} more"


def commits_named(commits: Sequence[str]) -> str:
    return f"{'commits' if commits[1:] else 'commit'} {some([commit[:7] for commit in commits])}"


def age(moment: float) -> str:
    """How long ago `moment` was, in a few characters: now, 5m, 3h, 2d, 4mo, 1y."""
    seconds = time.time() - moment
    for unit, length in (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return "now"


def timestamp(moment: float) -> str:
    from datetime import datetime

    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def fenced(code: str, language: str) -> str:
    """Wrap `code` in a Markdown code block that nothing in it can close."""
    fence = backticks(code, 3)
    return f"{fence}{language}\n{code}{fence}"


def backticks(code: str, least: int) -> str:
    """Return a run of at least `least` backticks that is longer than any run in `code`."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def nearest(word: str, choices: Iterable[str], likeness: float = 0) -> str:
    """The choice that is most like `word`; empty where none reaches `likeness`, which goes up to 1."""
    from difflib import get_close_matches

    return "".join(get_close_matches(word[:100].lower(), list(choices), n=1, cutoff=likeness))


def did_you_mean(
    word: str, choices: Iterable[str], form: str = "`{}`", likeness: float = _TYPO_LIKENESS
) -> str:
    """Suggest the choice that is most like `word`, as a question. Empty if none is similar."""
    meant = nearest(word, choices, likeness)
    return meant and f"Did you mean {form.format(meant)}?"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
