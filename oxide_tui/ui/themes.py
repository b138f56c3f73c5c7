"""The two themes. Styles use these variables, never colours of their own."""

from textual.theme import Theme


def _chrome(rule: str, muted: str, selected: str, text: str) -> dict[str, str]:
    """Quiet scrollbars, cursors and selections, in place of those that Textual derives from the accent."""
    return {
        "muted": muted,
        "rule": rule,
        "scrollbar": rule,
        "scrollbar-hover": muted,
        "scrollbar-active": muted,
        "scrollbar-background": "transparent",
        "scrollbar-background-hover": "transparent",
        "scrollbar-background-active": "transparent",
        "scrollbar-corner-color": "transparent",
        "block-cursor-background": selected,
        "block-cursor-foreground": text,
        "block-cursor-text-style": "bold",
        "block-cursor-blurred-background": selected,
        "block-cursor-blurred-foreground": text,
    }


DARK = Theme(
    name="oxide-dark",
    dark=True,
    primary="#f0883e",
    secondary="#5fb8ad",
    accent="#f0883e",
    foreground="#e4dfd8",
    background="#15161a",
    surface="#1b1d22",
    panel="#262930",
    success="#7fc98a",
    warning="#e5c07b",
    error="#f07880",
    variables={
        **_chrome(rule="#363a44", muted="#8d9099", selected="#30343e", text="#e4dfd8"),
        "added": "#17291f",
        "added-word": "#235236",
        "removed": "#311c21",
        "removed-word": "#632b34",
    },
)

LIGHT = Theme(
    name="oxide-light",
    dark=False,
    primary="#b84d0e",
    secondary="#16756b",
    accent="#b84d0e",
    foreground="#2b2926",
    background="#fbf9f5",
    surface="#f4f0e9",
    panel="#e9e3d8",
    success="#22753a",
    warning="#8a6200",
    error="#bb2d3b",
    variables={
        **_chrome(rule="#d2cabb", muted="#6f6a62", selected="#e2dacb", text="#2b2926"),
        "added": "#e2f3e2",
        "added-word": "#b2e2b7",
        "removed": "#fbe6e3",
        "removed-word": "#f4bbb5",
    },
)

THEMES = {"dark": DARK, "light": LIGHT}
