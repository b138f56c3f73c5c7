"""The themes, as a terminal with few colours shows them."""

import pytest
from rich.color import Color as RichColor
from rich.color import ColorSystem
from textual.color import Color

from oxide_tui.ui.themes import themes_for


def _among_256(colour):
    return RichColor.parse(colour).downgrade(ColorSystem.EIGHT_BIT).get_truecolor()


def _luminance(colour):
    linear = (each / 12.92 if each <= 0.04 else ((each + 0.055) / 1.055) ** 2.4 for each in colour.normalized)
    return sum(weight * each for weight, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("name", ["dark", "light"])
def test_among_256_colours_added_is_green_removed_is_red_and_text_is_readable(name):
    colours = {k: _among_256(v) for k, v in themes_for("256")[name].variables.items() if v.startswith("#")}
    for shade in ("", "-word"):
        added, removed = colours[f"added{shade}"], colours[f"removed{shade}"]
        assert added.green > added.red == added.blue and removed.red > removed.green == removed.blue
    grounds = ["background", "surface", "panel", "selected", "added", "added-word", "removed", "removed-word"]
    assert len({colours[each] for each in grounds}) == len(grounds)
    pairs = [("foreground", ground) for ground in grounds]
    inks = "muted", "primary", "secondary", "success", "warning", "error"
    for pair in pairs + [(ink, ground) for ink in inks for ground in ("background", "added", "removed")]:
        darker, lighter = sorted(_luminance(colours[each]) for each in pair)
        assert (lighter + 0.05) / (darker + 0.05) >= 3, pair


def test_16_colours_are_the_terminals_own():
    for theme in themes_for("standard").values():
        assert theme.ansi and theme.background == "ansi_default"
        assert all(
            Color.parse(theme.variables[name]).ansi is not None for name in ("success", "error", "panel")
        )
