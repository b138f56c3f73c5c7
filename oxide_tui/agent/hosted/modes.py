"""Putting an agent in its own read-only mode for a turn, where it has one."""

from collections.abc import Coroutine
from typing import Any, Self

from acp import schema
from acp.core import ClientSideConnection
from msgspec import Struct

Opened = schema.NewSessionResponse | schema.LoadSessionResponse | schema.ResumeSessionResponse

# The protocol does not say what a mode means. These are the ids that agents use.
_READ_ONLY_IDS = ("read-only", "plan")


class SessionModes(Struct):
    """A session's usual mode and its read-only one, and which is in force."""

    usual: str = ""
    reading: str = ""
    option: str = ""  # the configuration option that sets the mode; older agents have a method for it
    is_reading: bool = False

    @classmethod
    def of(cls, session: Opened) -> Self:
        for option in session.config_options or ():
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category == "mode":
                ids = [
                    each.value
                    for each in option.options
                    if isinstance(each, schema.SessionConfigSelectOption)
                ]
                return cls(option.current_value, _reading_among(ids), option.id)
        if modes := session.modes:
            return cls(modes.current_mode_id, _reading_among([mode.id for mode in modes.available_modes]))
        return cls()

    def switch(
        self, connection: ClientSideConnection, session: str, *, read_only: bool
    ) -> Coroutine[Any, Any, object] | None:
        """Return the request that changes the mode, or None if none is needed."""
        if not self.reading or read_only == self.is_reading:
            return None
        self.is_reading = read_only
        mode = self.reading if read_only else self.usual
        if self.option:
            return connection.set_config_option(config_id=self.option, session_id=session, value=mode)
        return connection.set_session_mode(session_id=session, mode_id=mode)


def _reading_among(ids: list[str]) -> str:
    return next((mode for mode in _READ_ONLY_IDS if mode in ids), "")
