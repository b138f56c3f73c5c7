"""Figures and long text, in the few characters that a screen has for them."""

import re

from oxide_tui.base.text import count, visible


def tokens(number: int) -> str:
    for unit, size in (("M", 1_000_000), ("k", 1_000)):
        if number >= size * 0.9995:
            return f"{number / size:.{1 if number < 100 * size else 0}f}".removesuffix(".0") + unit
    return str(number)


def dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def beginning(text: str, lines: int = 12, characters: int = 1500) -> str:
    """The start of outside text, and how much was left off."""
    kept = "\n".join(text[:characters].split("\n")[:lines])
    left = len(text.rstrip()) - len(kept)
    return visible(kept.rstrip()) + (f"\n… and {count(left, 'more character')}" if left > 0 else "")


def for_the_app(text: str) -> str:
    """Reword advice that names shell commands and flags, as the git layer gives it, for the app."""
    text = re.sub(r"`oxide task (sync|drop|restore) ([^`\s]+)`", r"/\1 \2", text)
    text = re.sub(r"`oxide undo --task [^`]+`", "/undo in its tab", text)
    text = re.sub(r"`oxide (undo|redo|revert|rewind|versions|tidy)( [^`\s-]+)?`", r"/\1\2", text)
    text = re.sub(r" Add `--skip PATH`[^.]*\.", "", text)  # the preview has keys for that
    return text.replace("`oxide task list`", "/tasks")
