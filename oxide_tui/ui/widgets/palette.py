"""The theme's variables as styles, for widgets that draw their own lines."""

from typing import Any

from rich.style import Style
from textual.app import App
from textual.color import Color


class Palette:
    def __init__(self, app: App[Any]) -> None:
        def colour(name: str) -> Color:
            return Color.parse(app.theme_variables[name])

        def ink(name: str) -> Style:
            return Style(color=colour(name).rich_color)

        def paper(name: str) -> Style:
            return Style(bgcolor=colour(name).rich_color)

        self.plain = Style()
        self.strong = Style(bold=True)
        self.muted = ink("muted")
        self.faint = Style(color=colour("muted").blend(colour("rule"), 0.4).rich_color)
        self.rule = ink("rule")
        self.accent = ink("primary")
        self.second = ink("secondary")
        self.warning = ink("warning")
        self.band = paper("panel")
        self.quiet_band = paper("surface")
        self.sign = {"+": ink("success"), "-": ink("error"), " ": self.faint}
        self.line = {"+": paper("added"), "-": paper("removed"), " ": self.plain}
        # Two shades of grey are too close to tell a changed word by.
        stress = Style(bold=True, underline=True) if app.no_color else self.plain
        self.word = {"+": paper("added-word") + stress, "-": paper("removed-word") + stress}
        self.match = self.warning + Style(reverse=True)
        self.syntax = {
            "": self.plain,
            "keyword": self.accent,
            "string": self.second,
            "constant": self.warning,
            "name": self.strong,
            "comment": self.muted + Style(italic=True),
        }
