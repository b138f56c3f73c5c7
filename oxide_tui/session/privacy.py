"""Keeping provider keys out of what is stored."""

import os
import re

from oxide_tui.llm.keys import secret_variables

# Keys in the keyring are not read for this, since that may prompt, so they are known by their shape.
_KEY_SHAPE = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nt]))(?:sk-[\w-]{32,}|AIza[\w-]{35}|gsk_\w{40,}|xai-\w{40,})", re.ASCII
)
_SHORTEST_KEY = 12
_HIDDEN = "[provider key]"


def without_keys(text: str) -> str:
    for name in secret_variables(os.environ):
        if len(key := os.environ.get(name, "")) >= _SHORTEST_KEY:
            text = text.replace(key, _HIDDEN)
    return _KEY_SHAPE.sub(_HIDDEN, text)
