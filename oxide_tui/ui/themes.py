"""The two themes. Styles use these variables, never colours of their own."""

from textual.theme import Theme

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
        "muted": "#8d9099",
        "rule": "#363a44",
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
        "muted": "#6f6a62",
        "rule": "#d2cabb",
        "added": "#e2f3e2",
        "added-word": "#b2e2b7",
        "removed": "#fbe6e3",
        "removed-word": "#f4bbb5",
    },
)

THEMES = {"dark": DARK, "light": LIGHT}
