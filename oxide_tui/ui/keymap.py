"""Applying the `keys` setting, which maps an action's command to the keys that it should have."""

from collections.abc import Mapping

from oxide_tui.base.text import did_you_mean, one_line, sentences
from oxide_tui.ui.actions import (
    ACTIONS,
    GLOBAL_SCOPES,
    REBOUND,
    SCOPES,
    SLASH_COMMANDS,
    KeyAction,
    key_label,
    load_every_action,
    prefix_key,
)
from oxide_tui.ui.keys import DEFAULT_PREFIX_KEY, PREFIX, is_character, is_shortcut, read_key


class _UnusableKeys(Exception):
    """One entry of the setting cannot be used, for the reason given."""


def rebind(setting: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Put the setting in force. Return the keymap for Textual, and a warning for each unusable entry."""
    REBOUND.clear()
    if not setting:
        return {}, []
    load_every_action()
    warnings = []
    for name, typed in sorted(setting.items(), key=lambda entry: entry[0] != PREFIX):
        try:
            _take_entry(name.removeprefix("/"), typed)
        except _UnusableKeys as reason:
            warnings.append(f"The setting keys.{one_line(name, 60)} is ignored. {reason}")
    chosen = [action for action in ACTIONS if action.command in REBOUND]
    for action in ACTIONS:
        taken = {key for other in chosen if _share_keyboard(action, other) for key in other.keys}
        taken.add(prefix_key())
        if action not in chosen and taken.intersection(action.default_keys):
            REBOUND[action.command] = tuple(key for key in action.default_keys if key not in taken)
    # Textual unbinds a moved key from every action that shares it, so those are all stated again.
    moved = {key for each in ACTIONS if each.command in REBOUND for key in (*each.default_keys, *each.keys)}
    restated = (each for each in ACTIONS if each.command in REBOUND or moved.intersection(each.keys))
    return {
        binding.id or "": binding.key for each in restated for binding in each.bindings(each.keys)
    }, warnings


def _take_entry(name: str, typed: str) -> None:
    keys = tuple(dict.fromkeys(_read(each.strip()) for each in typed.split(",") if each.strip()))
    if name == PREFIX:
        if len(keys) != 1 or " " in keys[0] or not is_shortcut(keys[0]):
            raise _UnusableKeys(f"The prefix is one Ctrl, Alt or function key, such as {DEFAULT_PREFIX_KEY}.")
        REBOUND[PREFIX] = keys
        return
    if not (action := SLASH_COMMANDS.get(name)):
        hint = did_you_mean(name, SLASH_COMMANDS, "{}")
        raise _UnusableKeys(sentences("No action has that name.", hint, "/help lists them."))
    for key in keys:
        if key == prefix_key():
            raise _UnusableKeys(f"{key_label(key)} is the prefix key. Set keys.prefix to another key first.")
        if action.scope == "chat" and is_character(key):
            raise _UnusableKeys(f"{key_label(key)} has to type its character in the input. Choose another.")
        for other in (SLASH_COMMANDS[each] for each in REBOUND if each != PREFIX):
            if key in other.keys and other is not action and _share_keyboard(action, other):
                raise _UnusableKeys(f"You have also given {key_label(key)} to {other.command}.")
    REBOUND[action.command] = keys


def _read(typed: str) -> str:
    first, _, rest = typed.partition(" ")
    key = read_key(f"{PREFIX} {rest}" if rest and read_key(first) == prefix_key() else typed)
    if key is None:
        examples = "`x`, `ctrl+y`, `f5` or `prefix x`, with commas between several"
        raise _UnusableKeys(f"`{one_line(typed, 40)}` is not a key. Write keys like {examples}.")
    if key == "ctrl+c":
        raise _UnusableKeys("Ctrl+C always copies, closes or stops.")
    return key


def _share_keyboard(one: KeyAction, other: KeyAction) -> bool:
    """Say whether two actions can be offered at the same moment."""
    scopes = {one.scope, other.scope}
    on_main_screen = not any(SCOPES[scope].opened_by for scope in scopes)
    return len(scopes) == 1 or (on_main_screen and not scopes.isdisjoint(GLOBAL_SCOPES))
