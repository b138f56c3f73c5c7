"""The arguments that a model wrote, checked against a tool's schema."""

import json
from contextlib import suppress
from typing import Any

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.tools.base import ToolDefinition
from oxide_tui.base.text import one_line


def _first_error(value: Any, schema: Any) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # With its default registry, a `$ref` to an address would be fetched.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    return next(validator.iter_errors(value), None)


def parse_arguments(tool: ToolDefinition, written: str) -> dict[str, Any]:
    """Parse a call's JSON arguments and check them against the tool's schema. Raises `ToolError`. Blocks."""
    known, required = tool.schema.get("properties", {}), tool.schema.get("required", ())
    try:
        given = json.loads(written.strip() or "{}", strict=False)
        if not isinstance(given, dict):
            raise ValueError("they must be a JSON object")
        given = {
            name: _coerced(value, known.get(name))
            for name, value in given.items()
            if value is not None or name in required
        }
        # Python also reads infinity, and half a surrogate pair, which no file can hold.
        json.dumps(given, ensure_ascii=False, allow_nan=False).encode()
        if misfit := _first_error(given, tool.schema):
            problem = misfit.message.replace(repr(misfit.instance), "the value")
            raise ValueError(f"{problem}, at {misfit.json_path}" if misfit.path else problem)
        return given
    except Exception as error:  # a faulty schema can raise anything
        cause = (
            f"they are not valid JSON ({error})" if isinstance(error, json.JSONDecodeError) else str(error)
        )
        message = f"Bad arguments, so nothing was done: {one_line(cause, 300)}."
        raise ToolError(f"{message} {tool.name} takes {', '.join(known)}.", "malformed call") from error


def _coerced(value: Any, schema: object) -> Any:
    """Convert a value to its schema's type, since small models quote numbers, booleans and lists."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if isinstance(value, str) and kind in ("integer", "number", "boolean", "array", "object"):
        with suppress(ValueError):
            value = json.loads(value.lower() if kind == "boolean" else value, strict=False)
    return int(value) if kind == "integer" and isinstance(value, float) else value
