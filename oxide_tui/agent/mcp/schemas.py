"""A server's names and schemas, made to fit every provider. The server still checks the real ones."""

import json
import re
from collections.abc import Container
from hashlib import sha256
from typing import Any

from oxide_tui.llm.conversation import sendable

Schema = dict[str, Any]

LONGEST_DESCRIPTION = 1024
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_TYPE_OF = {str: "string", int: "number", float: "number", bool: "boolean"}
# Some provider refuses each of these, so the model is told them in words.
_IN_WORDS = ("default", "format", "pattern", "minimum", "maximum", "minItems", "maxItems", "maxLength")
_DEEPEST = 16
_MOST_PARTS = 1000  # references can multiply a small schema without bound


def portable_name(name: str, room: int, taken: Container[str] = (), signs: str = "") -> str:
    """Reduce `name` to letters, digits, `_` and `-`, with a checksum if it is too long or is `taken`."""
    plain = re.sub(rf"[^\w{signs}-]", "_", name, flags=re.ASCII)
    if plain and len(plain) <= room and plain not in taken:
        return plain
    return f"{plain[: room - 7]}_{sha256(ascii(name).encode()).hexdigest()[:6]}"


def cut_description(text: str) -> str:
    text = sendable(text.strip())
    return text if len(text) <= LONGEST_DESCRIPTION else f"{text[: LONGEST_DESCRIPTION - 1]}…"


def portable_schema(schema: Schema) -> tuple[Schema, dict[str, str]]:
    """Loosen a schema to one plain object. Also return the server's name for each of its properties."""
    top = _SchemaLoosener(schema).loosen(schema, 0, ())
    # No choice may stand at the top, so the properties of all its branches become optional ones.
    properties: Schema = {}
    for branch in (*top.get("anyOf", ()), top):
        for name, each in branch.get("properties", {}).items():
            if properties.setdefault(name, each) != each:
                properties[name] = {"anyOf": [*properties[name].get("anyOf", [properties[name]]), each]}
    names: dict[str, str] = {}
    for name in properties:
        names[portable_name(name, 64, {*names, *properties} - {name}, ".")] = name
    required = [ours for ours, theirs in names.items() if theirs in top.get("required", ())]
    renamed = {ours: properties[theirs] for ours, theirs in names.items()}
    return {"type": "object", "properties": renamed} | ({"required": required} if required else {}), names


class _SchemaLoosener:
    """Rewrites a JSON Schema with only the keywords that every provider takes."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._room = _MOST_PARTS

    def loosen(self, given: Any, depth: int, within: tuple[str, ...]) -> Schema:
        self._room -= 1
        if not isinstance(given, dict) or depth > _DEEPEST or self._room < 0:
            return {}
        merged: Schema = {}
        parts = [(part, within) for part in _list(given.get("allOf"))]
        if isinstance(target := given.get("$ref"), str) and target not in within:
            parts.append((self._at(target), (*within, target)))
        own = self._own(given, depth, within)
        for part in (*(self.loosen(part, depth + 1, refs) for part, refs in parts), own):
            joined = {"properties": merged.get("properties", {}) | part.get("properties", {})}
            joined["required"] = [*dict.fromkeys(merged.get("required", []) + part.get("required", []))]
            merged |= part | {key: value for key, value in joined.items() if value}
        if merged.get("type") == "array":
            merged.setdefault("items", {})
        if required := [name for name in merged.pop("required", ()) if name in merged.get("properties", ())]:
            merged["required"] = required
        return merged

    def _own(self, given: Schema, depth: int, within: tuple[str, ...]) -> Schema:
        def inner(part: Any) -> Schema:
            return self.loosen(part, depth + 1, within)

        own: Schema = {}
        told = [key for key in _IN_WORDS if key in given]
        choices = [given["const"]] if "const" in given else _list(given.get("enum"))
        if choices and all(isinstance(choice, str) and choice for choice in choices):
            own |= {"type": "string", "enum": [*map(sendable, choices)]}
        elif choices:
            told.append("const" if "const" in given else "enum")
            # With no type, Gemini would be told to give an object.
            if len(types := {_TYPE_OF.get(type(choice)) for choice in choices}) == 1 and None not in types:
                own["type"] = types.pop()
        if isinstance(given.get("properties"), dict):
            named = {sendable(name): inner(each) for name, each in given["properties"].items()}
            own |= {"type": "object"} | ({"properties": named} if named else {})
        if required := [name for name in _list(given.get("required")) if isinstance(name, str)]:
            own["required"] = required
        if "items" in given:
            own |= {"type": "array", "items": {} if "prefixItems" in given else inner(given["items"])}
        kinds = [kind for kind in _TYPES if kind in _list(given.get("type")) or kind == given.get("type")]
        if len(kinds) > 1:
            own = {"anyOf": [inner(given | {"type": kind, "description": ""}) for kind in kinds]}
        elif kinds:
            own = own if own.get("type", kinds[0]) == kinds[0] else {}
            own["type"] = kinds[0]
        if branches := _list(given.get("anyOf")) or _list(given.get("oneOf")):
            own["anyOf"] = [*map(inner, branches[:50])]
        words = given["description"] if isinstance(given.get("description"), str) else ""
        limits = ", ".join(f"{key}: {json.dumps(given[key], ensure_ascii=False)}" for key in told)
        if description := cut_description(f"{words} ({limits})" if limits else words):
            own["description"] = description
        return own

    def _at(self, target: str) -> Any:
        """Resolve a `$ref` within the same schema. Nothing is fetched."""
        start, *steps = target.split("/")
        found: Any = self._root if start == "#" else None
        for step in steps:
            if isinstance(found, list):
                found = {str(index): each for index, each in enumerate(found)}
            found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
