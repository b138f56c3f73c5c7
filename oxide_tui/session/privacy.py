"""Keeping provider keys out of what is stored."""

import re

from oxide_tui.llm.keys import MASK, masked

# Keys in the keyring are not read for this, since that may prompt, so they are known by their shape.
_KEY_SHAPE = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nt]))(?:sk-[\w-]{32,}|AIza[\w-]{35}|gsk_\w{40,}|xai-\w{40,})", re.ASCII
)
_SHORTEST_KEY = 12  # this changes prompts too, which may well hold a placeholder such as "lm-studio"


def without_keys(text: str) -> str:
    return _KEY_SHAPE.sub(MASK, masked(text, shortest=_SHORTEST_KEY))
