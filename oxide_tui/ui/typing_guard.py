"""Noticing words that were meant for the input, but went where letters are commands."""

from textual import events

_PAUSE_SECONDS = 0.8


class TypingGuard:
    """Ignores letters until the user pauses, once one that means nothing here has shown them typing."""

    def __init__(self) -> None:
        self._last_typed = 0.0

    def is_typing(self, event: events.Key) -> bool:
        return event.time - self._last_typed < _PAUSE_SECONDS

    def swallows(self, event: events.Key, *, has_meaning: bool) -> bool:
        """Stop the key if it is part of such typing, and say whether it was."""
        is_stray = not has_meaning and bool(
            event.character and (event.character.isalpha() or event.key == "space")
        )
        if not (
            is_stray
            or (self.is_typing(event) and (event.is_printable or event.key in ("enter", "backspace")))
        ):
            return False
        self._last_typed = event.time
        event.stop().prevent_default()
        return True
