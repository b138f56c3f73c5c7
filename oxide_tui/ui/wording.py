"""Figures and long text, in the few characters that a screen has for them."""

from oxide_tui.text import count, visible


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
