"""Names of keys: how settings spell them, and how the screen shows them.

A key has Textual's name, such as `ctrl+g` or `question_mark`. `prefix u` is the prefix key and then `u`.
The prefix exists because terminals, editors and tmux take most Ctrl and function keys for themselves.
"""

import re

from textual.binding import Binding
from textual.keys import key_to_character

PREFIX = "prefix"
DEFAULT_PREFIX_KEY = "ctrl+x"
_LABELS = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn", "slash": "/", "plus": "+", "minus": "-"}
_LABELS |= {"up": "↑", "down": "↓", "left": "←", "right": "→"}
_NAMED_KEY = re.compile(
    r"f[1-9]|f1\d|f2[0-4]|up|down|left|right|home|end|pageup|pagedown"
    r"|enter|escape|tab|space|backspace|delete|insert"
)
_MODIFIED = re.compile(r"((?:(?:ctrl|alt|shift|super)\+)*)(.+)", re.IGNORECASE)


def read_key(typed: str) -> str | None:
    """Return Textual's name for a key as a person writes it, or None if there is no such key."""
    *before, last = typed.split() or [""]
    if [word.lower() for word in before] not in ([], [PREFIX]) or not (parts := _MODIFIED.fullmatch(last)):
        return None
    modifiers, base = parts[1].lower(), parts[2]
    if len(base) == 1:
        base = next(iter(Binding.make_bindings([(base.lower() if modifiers else base, "")]))).key
    else:
        base = "escape" if base.lower() == "esc" else base.lower()
        if not (_NAMED_KEY.fullmatch(base) or is_character(base)):
            return None
    if modifiers == "shift+" and len(base) == 1:
        modifiers, base = "", base.upper()
    return f"{PREFIX} " * bool(before) + "+".join([*sorted(modifiers.split("+")[:-1]), base])


def is_character(key: str) -> bool:
    """Say whether the key types a character in a text field."""
    character = key_to_character(key)
    return bool(character and character.isprintable())


def is_shortcut(key: str) -> bool:
    """Say whether the key is one that types nothing and moves no cursor, so that it can work anywhere."""
    return bool(re.match(rf"{PREFIX} |ctrl\+|alt\+|super\+|(shift\+)?f\d", key))


def plain_label(key: str) -> str:
    """Return a single key as a keyboard shows it."""
    if "+" in key:
        return "+".join(part.upper() if len(part) == 1 else plain_label(part) for part in key.split("+"))
    character = key_to_character(key) or ""
    return _LABELS.get(key) or (character if character.strip() and is_character(key) else key.capitalize())
