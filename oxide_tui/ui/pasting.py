"""Keeping a paste in one piece.

Textual takes an escape character in a paste for the start of a key, and then replays the text behind it as
keys. Each line of a coloured log would be sent as a prompt, or after a `!` run as a command.

That is a fault, not a matter of speed, and Textual has no public way to mend it. So this is the one module
that imports a private one of Textual's.
"""

from collections.abc import Iterable

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.drivers import linux_driver
from textual.events import Paste
from textual.message import Message

from oxide_tui.base.text import visible


class InputParser(XTermParser):
    """Cuts each paste out of the terminal's input, and leaves the rest to Textual."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._tail = ""  # may be the first half of the mark that ends the paste

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                keys, began, data = data.partition(BRACKETED_PASTE_START)
                yield from super().feed(keys) if keys else ()
                self._pasted = [] if began else None
                continue
            text, ended, data = (self._tail + data).partition(BRACKETED_PASTE_END)
            if ended:
                whole, self._pasted, self._tail = "".join((*self._pasted, text)), None, ""
                yield Paste(visible(whole.replace("\r\n", "\n").replace("\r", "\n")))
            else:
                self._pasted.append(text[: -len(BRACKETED_PASTE_END)])
                self._tail = text[-len(BRACKETED_PASTE_END) :]


def keep_pastes_whole() -> None:
    """Call it before the app runs. Textual's driver offers no way to choose its parser but this."""
    linux_driver.XTermParser = InputParser  # type: ignore[attr-defined]
