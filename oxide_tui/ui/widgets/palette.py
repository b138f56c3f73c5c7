"""The theme's variables as styles, for widgets that draw their own lines."""

from typing import Any

from rich.style import Style
from textual.app import App
from textual.color import Color


class ThemeStyles:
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
        self.faint = ink("faint")
        self.rule = ink("rule")
        self.accent = ink("primary")
        self.second = ink("secondary")
        self.warning = ink("warning")
        self.band = paper("panel")
        self.quiet_band = paper("surface")
        self.sign = {"+": ink("success"), "-": ink("error"), " ": self.faint}
        self.line = {"+": paper("added"), "-": paper("removed"), " ": self.plain}
        # Among 256 colours a changed word's background is so strong that only plain text reads well on it.
        text = ink("foreground") if app.console.color_system == "256" else self.plain
        self.word = {"+": paper("added-word") + text, "-": paper("removed-word") + text}
        self.match = self.warning + Style(reverse=True)
        self.syntax = {
            "": self.plain,
            "keyword": self.accent,
            "string": self.second,
            "constant": self.warning,
            "name": self.strong,
            "comment": self.muted + Style(italic=True),
        }
        if app.current_theme.ansi:
            # 16 colours have no pale backgrounds, so a changed line is told by its text's colour, as in git.
            self.line |= {sign: self.sign[sign] for sign in "+-"}
            self.word = dict.fromkeys("+-", Style(reverse=True))
            self.syntax = dict.fromkeys(self.syntax, self.plain) | {"keyword": self.strong}
            self.match = Style(reverse=True, bold=True, underline=True)
