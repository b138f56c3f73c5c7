"""What each provider documents that it rejects. A rule yields the words of its 400."""

import json
import re
from hashlib import sha256

SIGNATURE = "c2lnbmVkLXRob3VnaHQ="
_SKIP = ("skip_thought_signature_validator", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=")
_GEMINI_SCHEMA = (
    "type format title description nullable enum default anyOf properties required propertyOrdering "
    "items minItems maxItems minLength maxLength pattern minimum maximum"
)


def objection(request):
    return next(_RULES[request.route](request.body), None)


def bound_signature(body, place):
    """Anthropic's covers the system prompt, the tools and all messages before its own, less cache marks."""

    def unmarked(fields):
        return {key: value for key, value in fields.items() if key != "cache_control"}

    prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:place]])
    return SIGNATURE + sha256(repr(json.loads(prefix, object_hook=unmarked)).encode()).hexdigest()


def _unknown(fields, known):
    for name in fields.keys() - set(known.split()):
        yield f"Unknown parameter: '{name}'."


def _paired(calls, results):
    if not all(calls) or len(set(calls)) < len(calls):
        yield "The ids of tool calls must be given, and unique."
    if sorted(calls) != sorted(results):
        yield "Each tool call must be followed by its result."


def _parts(schema):
    yield schema
    inner = *schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")
    for each in filter(None, inner):
        yield from _parts(each)


def _declared(tools, key="parameters"):
    for tool in tools:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]):
            yield "Invalid tool name: string does not match pattern."
        if tool[key].get("type") != "object" or tool[key].keys() & {"oneOf", "anyOf", "allOf"}:
            yield "A tool's schema must have type 'object', and no oneOf, anyOf or allOf at the top level."
        if any(part.get("type") == "array" and "items" not in part for part in _parts(tool[key])):
            yield "Invalid schema for function: array schema missing items."


def _openai(body):
    yield from _declared(tool["function"] for tool in body.get("tools", ()))
    waiting = []
    for message in body["messages"]:
        if any(name.startswith("oxide") for name in message):
            yield "Additional properties are not allowed."
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield "A message with role 'tool' must answer a preceding message with 'tool_calls'."
            if "image_url" in str(message["content"]):
                yield "Image URLs are only allowed for messages with role 'user'."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            yield "An assistant message with 'tool_calls' must be followed by tool messages."
        else:
            waiting = [call["id"] for call in message.get("tool_calls", ())]
            yield from _paired(waiting, waiting)
        for call in message.get("tool_calls", ()):
            if not re.fullmatch(r"[a-zA-Z0-9_-]+", call["function"]["name"]):
                yield "Invalid 'function.name': string does not match pattern."


def _responses(body):
    yield from _unknown(body, "model input instructions tools stream stream_options reasoning store include")
    yield from _declared(body.get("tools", ()))

    def ids(kind):
        return [item["call_id"] for item in body["input"] if item.get("type") == kind]

    yield from _paired(ids("function_call"), ids("function_call_output"))
    for item in body["input"]:
        if item.get("type") == "reasoning" and body.get("store") is False:
            if "encrypted_content" not in item:
                yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false."
            elif item["encrypted_content"] != SIGNATURE:
                yield f"The encrypted content for item {item['id']} could not be verified."


def _anthropic(body):
    yield from _unknown(body, "model messages system tools max_tokens stream thinking output_config")
    yield from _declared(body.get("tools", ()), "input_schema")
    for name in (name for tool in body.get("tools", ()) for name in tool["input_schema"]["properties"]):
        if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name):
            yield "Property keys should match pattern."
    if body.get("thinking", {}).get("budget_tokens", 0) >= body["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`."
    calls, results = [], []
    for place, message in enumerate(body["messages"]):
        for block in message["content"]:
            match block:
                case {"type": "text", "text": text} if not text.strip():
                    yield "Text content blocks must contain non-whitespace text."
                case {"type": "thinking"} if block.get("signature") != bound_signature(body, place):
                    yield "Invalid `signature` in `thinking` block. It is bound to a different conversation."
                case {"type": "tool_use", "id": name}:
                    calls.append(name if re.fullmatch(r"[\w-]+", name) else "")
                case {"type": "tool_result", "tool_use_id": name}:
                    results.append(name)
    yield from _paired(calls, results)


def _gemini(body):
    yield from _unknown(
        body, "contents system_instruction systemInstruction tools toolConfig generationConfig"
    )
    tools = [tool for group in body.get("tools", ()) for tool in group["function_declarations"]]
    if any(tool.get("parametersJsonSchema", {"type": "object"}).get("type") != "object" for tool in tools):
        yield "The schema must describe an object."
    yield from _declared(tools := [tool for tool in tools if "parameters" in tool])
    for part in (part for tool in tools for part in _parts(tool["parameters"])):
        yield from _unknown(part, _GEMINI_SCHEMA)
        if not all(isinstance(choice, str) and choice for choice in part.get("enum", ())):
            yield "Each value of an enum must be a string, and cannot be empty."
    waiting = 0
    for content in body["contents"]:
        calls, results = (
            [part for part in content["parts"] if part.keys() & names]
            for names in ({"function_call", "functionCall"}, {"function_response", "functionResponse"})
        )
        if len(results) != waiting:
            yield "The number of function response parts must equal that of function call parts."
        waiting = len(calls)
        signature = calls[0].get("thoughtSignature") if calls else SIGNATURE
        if signature not in (SIGNATURE, *_SKIP, None):
            yield "Corrupted thought signature."
        if signature is None and "thinkingLevel" in str(body.get("generationConfig")):  # Gemini 3 and later
            yield "Function call is missing a thought_signature in functionCall parts."


def _ollama(body):
    if body.get("think", True) not in (True, False, "low", "medium", "high"):
        yield "invalid think value"
    for message in body["messages"]:
        if not isinstance(message.get("content", ""), str):
            yield "json: cannot unmarshal array into Go struct field of type string"
        if any(not isinstance(call["function"]["arguments"], dict) for call in message.get("tool_calls", ())):
            yield "json: cannot unmarshal string into Go struct field of type api.ToolCallFunctionArguments"
        if any(image.startswith("data:") for image in message.get("images", ())):
            yield "illegal base64 data at input byte 4"


_RULES = {
    "openai": _openai,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
}
