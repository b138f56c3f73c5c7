"""Checking keys and values against the table, with errors that say what was meant."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from oxide_tui.base.text import nearest, one_line
from oxide_tui.config import rules
from oxide_tui.config.table import SETTINGS, SUBJECT_FIELDS, SettingDefinition
from oxide_tui.errors import UsageError

_SWITCH_WORDS = {"on": True, "yes": True, "1": True, "true": True} | dict.fromkeys(
    ("off", "no", "0", "false"), False
)
_LARGEST_NUMBER = 1_000_000_000
_LONGEST_TIMEOUT = 86_400
# A key that was pasted after a name, or one with no prefix, as Mistral's.
_KEY_IN_NAME = (
    r"sk-(?:ant|proj|or|svcacct)-[\w-]{8}|sk-[\da-f]{32}|AIza[\w-]{35}|^[\da-f]{32}$"
    r"|(?=[A-Za-z]*\d)[A-Za-z\d]{32}(?<![\da-f]{32})"
)


def lookup(key: str, source: str) -> tuple[SettingDefinition, str]:
    """Find the setting that `key` names, and the name inside it when it is a table (`agents.NAME`)."""
    if key in SETTINGS:
        return SETTINGS[key], ""
    table, _, name = key.partition(".")
    if name and table in SETTINGS and get_origin(SETTINGS[table].type) is Mapping:
        return SETTINGS[table], name
    # The right name in the wrong section is a likelier slip than the nearest spelling.
    namesakes = [each for each in SETTINGS if each.rpartition(".")[2] == key.rpartition(".")[2]]
    meant = nearest(key, namesakes or SETTINGS)
    raise UsageError(f"{source}: there is no setting `{one_line(key, 80)}`. Did you mean `{meant}`?")


def as_toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_toml(name)} = {as_toml(each)}" for name, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and prefix + name not in SETTINGS:
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def from_text(key: str, text: str, source: str) -> Any:
    """Parse a value that was typed in a flag or variable: as TOML, or else as plain text."""
    setting, name = lookup(key, source)
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        value = text
    if name or setting.type is str:
        return value if isinstance(value, str) else text
    if setting.type is bool:
        return _SWITCH_WORDS.get(text.lower(), value)
    if get_origin(setting.type) is tuple and not isinstance(value, list):
        plain = value if isinstance(value, str) else text
        return [part for part in plain.split(os.pathsep) if part] if key == "commit.roots" else [plain]
    return value


def check(key: str, value: Any, source: str) -> tuple[str, Any]:
    """Validate a value, and return the setting's key and the value in its type. Raises `UsageError`."""
    setting, name = lookup(key, source)
    value = {name: value} if name else value
    if wanted := _requirement(setting, value):
        raise UsageError(f"{source}: `{key}` is {one_line(as_toml(value), 80)}, but must be {wanted}.")
    return setting.key, tuple(value) if isinstance(value, list) else value


def refuse_key_as_name(key: str, value: Any) -> None:
    """Raise if a provider's key was pasted in place of a model's name, which is stored and shown."""
    if key not in ("model", "weak_model", "agent") or not isinstance(value, str):
        return
    from oxide_tui.secrets.secret_patterns import find_known_secrets

    if find_known_secrets(value.encode(errors="replace")) or re.search(_KEY_IN_NAME, value):
        raise UsageError(
            f"That looks like a key, so it was not taken as the {key.replace('_', ' ')}. "
            "Give a key to /setup or `oxide auth set PROVIDER`."
        )


def _requirement(setting: SettingDefinition, value: Any) -> str:
    """Describe what the value has to be, or return "" if it is valid."""
    kind = get_origin(setting.type) or setting.type
    if kind is Literal:
        choices = get_args(setting.type)
        hint = f"one of {', '.join(choices)}; the nearest is `{{}}`"
        return "" if value in choices else hint.format(nearest(str(value), choices))
    if kind in (int, float):
        return _number_requirement(setting, value)
    if kind is bool:
        return "" if isinstance(value, bool) else "true or false"
    if kind is tuple:
        fits = isinstance(value, list | tuple) and all(_is_text(item) and item for item in value)
        if fits and setting.key in rules.LISTS:
            wrong = next((item for item in value if not rules.read_rule(item)), "")
            return wrong and f"{rules.FORM}, and `{one_line(wrong, 80)}` is no rule or too long a one"
        return "" if fits else 'a list of strings, such as ["one", "two"]'
    if kind is Mapping:
        return (
            ""
            if isinstance(value, dict) and all(map(_is_text, (*value, *value.values())))
            else "a table of strings"
        )
    if not _is_text(value):
        return "a string of UTF-8 text"
    return _subject_requirement(value) if setting.key == "commit.subject" else ""


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value)


def _number_requirement(setting: SettingDefinition, value: Any) -> str:
    whole = setting.type is int
    is_number = type(value) is int or (type(value) is float and not whole)
    if setting.key.endswith("timeout"):
        fits = is_number and 0 < value <= _LONGEST_TIMEOUT
        return "" if fits else f"a number of seconds above 0, and at most {_LONGEST_TIMEOUT}"
    least = 1 if setting.key == "limits.steps" else 0
    fits = is_number and least <= value <= _LARGEST_NUMBER
    return "" if fits else f"a {'whole ' if whole else ''}number from {least} to {_LARGEST_NUMBER:,}"


def _subject_requirement(template: str) -> str:
    for name in re.findall(r"\{([^{}]*)\}", template):
        if name not in SUBJECT_FIELDS:
            return f"a template without {{{name}}}; the nearest field is {{{nearest(name, SUBJECT_FIELDS)}}}"
    return "" if template.strip() else "a template such as {summary}"
