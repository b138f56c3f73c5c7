import json
import re
from types import SimpleNamespace

from jsonschema import Draft202012Validator
from mcp import types

from oxide_tui.agent.mcp.schemas import portable_schema
from oxide_tui.agent.mcp.tool_catalog import McpToolCatalog
from oxide_tui.agent.tools.registry import ToolRegistry


def test_names_fit_every_provider_and_stay_apart():
    given = ["a.b", "a_b", "a b", "读", "写", "x" * 200, "x" * 201]
    tools = [types.Tool(name=name, description="d" * 5000, input_schema={"type": "object"}) for name in given]
    servers = ["a.b", "a_b", "a__b_", "s" * 100]
    offer = McpToolCatalog(ToolRegistry(()))
    offer.update(SimpleNamespace(entry=SimpleNamespace(name=name), tools=tools) for name in servers)
    assert len({tool.name for server in servers for tool in offer.of(server)}) == len(servers) * len(given)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in offer.registry)
    assert all(len(tool.description) <= 1024 for tool in offer.registry.values())
    assert offer.of("a.b")[1].name == "mcp__a_b__a_b" and offer.of("a__b_")[1].name == "mcp__a-b-__a_b"


def test_a_schema_loses_what_some_provider_refuses_and_takes_all_that_it_took():
    node = {
        "properties": {"next": {"$ref": "#/$defs/node"}, "n": {"enum": [1, 2]}},
        "required": ["n", "gone"],
    }
    schema, _ = portable_schema(
        {
            "$defs": {"node": node},
            "allOf": [{"properties": {"tree": {"$ref": "#/$defs/node"}}, "required": ["tree"]}],
            "oneOf": [
                {"properties": {"kind": {"const": "a"}, "list": {"type": ["array", "null"]}}},
                {
                    "properties": {"kind": {"const": "b"}, "to": {"type": "string", "format": "uri"}},
                    "required": ["to"],
                },
            ],
            "properties": {"far": {"$ref": "http://127.0.0.1/schema"}, "pair": {"items": [{}, {}]}},
        }
    )
    assert set(schema) == {"type", "properties", "required"} and schema["required"] == ["tree"]
    assert not re.search(r'"(\$\w+|oneOf|allOf|const|format)"', json.dumps(schema))
    assert schema["properties"]["to"]["description"] == '(format: "uri")'
    assert schema["properties"]["list"]["anyOf"][0] == {"type": "array", "items": {}}
    assert schema["properties"]["tree"]["properties"]["n"]["type"] == "number"
    Draft202012Validator.check_schema(schema)
    fits = Draft202012Validator(schema).is_valid
    assert fits({"tree": {"n": 1, "next": {"n": 2}}, "kind": "a", "list": None}) and fits(
        {"tree": {"n": 1}, "kind": "b"}
    )
    assert not fits({"tree": {"n": 1}, "kind": "c"})


def test_references_cannot_multiply_without_bound():
    levels = {
        str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcdefgh"}} for n in range(30)
    }
    assert len(json.dumps(portable_schema({"$defs": levels, "$ref": "#/$defs/0"})[0])) < 100_000
