"""The floor for a launch: three panes and an input."""

from textual.app import App
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Footer, Static, TextArea


class Bare(App):
    AUTO_FOCUS = "TextArea"
    CSS = "VerticalScroll { border: round grey; } TextArea { height: 3; }"

    def compose(self):
        with Horizontal():
            with Vertical():
                yield VerticalScroll(Static("Chat"))
                yield TextArea()
            with Vertical():
                yield VerticalScroll(Static("Diff"))
                yield VerticalScroll(Static("History"))
        yield Footer()


Bare().run()
