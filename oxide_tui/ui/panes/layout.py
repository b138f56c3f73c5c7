"""How the user has shared out the window, kept from one run to the next."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from oxide_tui.config.folders import state_folder, write_private
from oxide_tui.errors import OxideError

LEAST_PERCENT, MOST_PERCENT = 15, 85
Percent = Annotated[float, msgspec.Meta(ge=LEAST_PERCENT, le=MOST_PERCENT)]


class PaneLayout(msgspec.Struct):
    chat_width: Percent = 36
    history_height: Percent = 39
    hidden: set[str] = set()
    wrap_lines: bool = True


def _file(watching: bool) -> Path:
    return state_folder() / ("watch-layout.json" if watching else "layout.json")


def load_layout(*, watching: bool) -> PaneLayout:
    """Return the stored layout, or the default one if none can be read."""
    try:
        return msgspec.json.decode(_file(watching).read_bytes(), type=PaneLayout)
    except (OSError, msgspec.DecodeError):
        return PaneLayout()


def save_layout(layout: PaneLayout, *, watching: bool) -> None:
    with suppress(OxideError):  # the layout still holds until the app ends
        write_private(_file(watching), msgspec.json.encode(layout))
