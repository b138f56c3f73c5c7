"""Reading the terminal's input, where Textual misreads an escape character.

Textual takes one in a paste for the start of a key, and then replays the text behind it as keys. Each line of
a coloured log would be sent as a prompt, or after a `!` run as a command. It also drops an Esc that another
key follows closely, so that Esc and Enter would confirm a preview.

These are faults, not matters of speed, and Textual has no public way to mend them. So this is the one module
that imports a private one of Textual's.
"""

import re
from collections.abc import Iterable

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.drivers import linux_driver
from textual.events import Key, Paste
from textual.message import Message

from oxide_tui.base.text import visible

_ESCAPE = "\x1b"
_PLAIN_ESCAPE = re.compile(r"\x1b(?![\t\r])(?=[\x00-\x1f])")  # before another Esc or a Ctrl key
# Left to Textual: the start of a longer sequence, and Alt with Backspace, Tab, b or f, which edit text.
_ESCAPED_KEY = re.compile(r"\x1b([^\[O\x7f\tbf])")
_COMPLETES_ESCAPE = "[27u"  # after an escape character, this is the Esc key's unambiguous sequence


class EscapedKey(Key):
    """Either Alt with the key `plain`, or Esc and then that key: most terminals send the same for both."""

    def __init__(self, plain: Key) -> None:
        name = f"shift+{plain.key.lower()}" if plain.key.isupper() else plain.key
        super().__init__(f"alt+{name}", None)
        self.plain = plain


class InputParser(XTermParser):
    """Cuts each paste and each key behind an Esc out of the input, and leaves the rest to Textual."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._tail = ""  # may be the first half of the mark that ends the paste
        self._has_escape = False  # Textual waits to see whether it starts a sequence

    def tick(self) -> Iterable[Message]:
        for message in super().tick():
            self._has_escape = False
            yield message

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                keys, began, data = data.partition(BRACKETED_PASTE_START)
                yield from self._keys(keys, before_paste=bool(began))
                self._pasted = [] if began else None
                continue
            text, ended, data = (self._tail + data).partition(BRACKETED_PASTE_END)
            if ended:
                whole, self._pasted, self._tail = "".join((*self._pasted, text)), None, ""
                yield Paste(visible(whole.replace("\r\n", "\n").replace("\r", "\n")))
            else:
                self._pasted.append(text[: -len(BRACKETED_PASTE_END)])
                self._tail = text[-len(BRACKETED_PASTE_END) :]

    def _keys(self, data: str, *, before_paste: bool) -> Iterable[Message]:
        # Alt and its key arrive in one piece, so an escape character that came earlier was the Esc key.
        if self._has_escape and not data.startswith(("[", "O")):
            data = _COMPLETES_ESCAPE + data
        data = _PLAIN_ESCAPE.sub(_ESCAPE + _COMPLETES_ESCAPE, data)
        if before_paste and data.endswith(_ESCAPE):
            data += _COMPLETES_ESCAPE
        self._has_escape = data.endswith(_ESCAPE)
        for number, part in enumerate(_ESCAPED_KEY.split(data)):
            for message in super().feed(part) if part else ():
                yield EscapedKey(message) if number % 2 and isinstance(message, Key) else message


def install_input_parser() -> None:
    """Call it before the app runs. Textual's driver offers no way to choose its parser but this."""
    linux_driver.XTermParser = InputParser  # type: ignore[attr-defined]
