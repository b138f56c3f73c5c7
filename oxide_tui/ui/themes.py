"""The dark and light themes. Styles use these variables, never colours of their own.

A terminal with 256 colours rounds each colour to its palette, which turns a dark green into black. So each
depth has its own column, with colours that the terminal really has.
"""

from textual.theme import Theme

_DEPTHS = {"truecolor": 0, "256": 1}  # any other gets the 16 that every terminal has
_DARK = {
    # name: (24-bit, 256 colours, 16 colours)
    "foreground": ("#e4dfd8", "#e4e4e4", "ansi_default"),
    "background": ("#15161a", "#121212", "ansi_default"),
    # What is behind a dialog is dimmed only where the dimmed colours can be shown.
    "backdrop": ("#15161a 70%", "transparent", "transparent"),
    "surface": ("#1b1d22", "#1c1c1c", "ansi_default"),
    "panel": ("#262930", "#303030", "ansi_bright_black"),
    "primary": ("#f0883e", "#ffaf5f", "ansi_yellow"),
    "secondary": ("#5fb8ad", "#87d7d7", "ansi_cyan"),
    "success": ("#7fc98a", "#87d787", "ansi_green"),
    "warning": ("#e5c07b", "#d7d787", "ansi_yellow"),
    "error": ("#f07880", "#ff8787", "ansi_bright_red"),
    "muted": ("#8d9099", "#b2b2b2", "ansi_default"),
    "faint": ("#6a6e77", "#808080", "ansi_default"),
    "rule": ("#363a44", "#444444", "ansi_bright_black"),
    "selected": ("#30343e", "#3a3a3a", "ansi_bright_black"),
    "selected-prompt": ("#452f22", "#4e4e4e", "ansi_blue"),
    "added": ("#17291f", "#005f00", "ansi_default"),
    "added-word": ("#235236", "#008700", "ansi_default"),
    "removed": ("#311c21", "#5f0000", "ansi_default"),
    "removed-word": ("#632b34", "#af0000", "ansi_default"),
}
_LIGHT = {
    "foreground": ("#2b2926", "#262626", "ansi_default"),
    "background": ("#fbf9f5", "#ffffff", "ansi_default"),
    "backdrop": ("#fbf9f5 70%", "transparent", "transparent"),
    "surface": ("#f4f0e9", "#eeeeee", "ansi_default"),
    "panel": ("#e9e3d8", "#dadada", "ansi_white"),
    "primary": ("#b84d0e", "#af5f00", "ansi_blue"),
    "secondary": ("#16756b", "#005f5f", "ansi_magenta"),
    "success": ("#22753a", "#005f00", "ansi_green"),
    "warning": ("#8a6200", "#875f00", "ansi_red"),
    "error": ("#bb2d3b", "#af0000", "ansi_red"),
    "muted": ("#6f6a62", "#585858", "ansi_default"),
    "faint": ("#979086", "#808080", "ansi_default"),
    "rule": ("#d2cabb", "#bcbcbc", "ansi_bright_black"),
    "selected": ("#e2dacb", "#d0d0d0", "ansi_white"),
    "selected-prompt": ("#ecd3c2", "#ffd7af", "ansi_bright_cyan"),
    "added": ("#e2f3e2", "#d7ffd7", "ansi_default"),
    "added-word": ("#b2e2b7", "#87ff87", "ansi_default"),
    "removed": ("#fbe6e3", "#ffd7d7", "ansi_default"),
    "removed-word": ("#f4bbb5", "#ffafaf", "ansi_default"),
}


def themes_for(color_system: str | None) -> dict[str, Theme]:
    """Return both themes for one of rich's colour systems. None stands for no colour at all."""
    depth = _DEPTHS.get(color_system or "", 2)
    return {
        name: _theme(name, {key: each[depth] for key, each in table.items()}, has_colour=bool(color_system))
        for name, table in (("dark", _DARK), ("light", _LIGHT))
    }


def _theme(name: str, colours: dict[str, str], *, has_colour: bool) -> Theme:
    text, ground, selected = colours["foreground"], colours["background"], colours["selected"]
    is_ansi = text.startswith("ansi_")
    # Quiet scrollbars, cursors and selections, in place of those that Textual derives from the accent.
    variables = {
        **colours,
        "scrollbar": colours["rule"],
        **dict.fromkeys(("scrollbar-hover", "scrollbar-active"), colours["muted"]),
        **{f"scrollbar-background{state}": "transparent" for state in ("", "-hover", "-active")},
        "scrollbar-corner-color": "transparent",
        **dict.fromkeys(("block-cursor-background", "block-cursor-blurred-background"), selected),
        **dict.fromkeys(("block-cursor-foreground", "block-cursor-blurred-foreground"), text),
        "block-cursor-text-style": "bold" if has_colour else "bold reverse",
        "block-cursor-blurred-text-style": "none" if has_colour else "reverse",
    }
    if is_ansi:
        variables |= {
            **dict.fromkeys(("ansi-foreground", "input-cursor-foreground"), text),
            **dict.fromkeys(("input-selection-foreground", "screen-selection-foreground"), text),
            **dict.fromkeys(("input-selection-background", "screen-selection-background"), selected),
            **dict.fromkeys(("ansi-background", "input-cursor-background"), ground),
            "input-cursor-text-style": "reverse",
        }
    return Theme(
        name=f"oxide-{name}",
        dark=name == "dark",
        ansi=is_ansi,
        primary=colours["primary"],
        secondary=colours["secondary"],
        accent=colours["primary"],
        foreground=text,
        background=ground,
        surface=colours["surface"],
        panel=colours["panel"],
        success=colours["success"],
        warning=colours["warning"],
        error=colours["error"],
        variables=variables,
    )
