from typing import Annotated

import pytest
from msgspec.structs import replace

from oxide_tui.agent.built_in.loop import LoopAgent
from oxide_tui.agent.events import ToolStarted
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.agent.tools.base import ToolResult, tool
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import ModelError
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel
from tests.support.providers import ProviderServer

PICTURE = "data:image/png;base64,AAAA"
STEP = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


@tool("network", "Draw")
async def draw(context, steps: Annotated[list, {"type": "array", "items": STEP}]):
    """Draw
    the steps."""
    return ToolResult("+".join(step["text"] for step in steps), "drawn", images=[PICTURE])


def drawing(steps):
    return ScriptedAnswer(calls=[("draw", {"steps": steps})])


async def turn(host, tools, *script, **request):
    model = ScriptedModel("scripted", list(script))
    await LoopAgent(model, tools).run(TurnRequest("go", **request), host)
    return model.requests


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([{"text": "a"}, {"text": "b"}], "a+b"),
        ('[{"text": "Quoted"}]', "Quoted"),
        ([{"text": "a"}, {"text": ["long"] * 999}], "the value is not of type 'string', at $.steps[1].text"),
    ],
)
async def test_lists_and_nested_objects_are_checked_and_passed_on(host, steps, told):
    await turn(host, ToolRegistry((draw,)), drawing(steps))
    assert told in host.messages[2]["content"]


async def test_a_tool_that_is_added_mid_turn_is_offered_next_and_to_that_registry_alone(host):
    tools, listing = ToolRegistry(), ScriptedAnswer(calls=[("list_files", {})])
    first, second, _ = await turn(host, tools, lambda: tools.add(draw), listing, drawing([]))
    assert second[1] == [
        *first[1],
        {"name": "draw", "description": "Draw the steps.", "parameters": draw.schema},
    ]
    assert [(each.verb, each.subject) for each in host.of(ToolStarted)] == [("List", "."), ("Draw", "draw")]
    assert "draw" not in ToolRegistry()


@pytest.mark.parametrize("name", ["search", "", "a.b", "é", "n" * 65])
def test_a_name_that_is_taken_or_that_a_provider_would_refuse_is_refused(name):
    with pytest.raises(OxideError, match="name of its own"):
        ToolRegistry().add(replace(draw, name=name))


@pytest.mark.parametrize("effect", ["reads", "writes", "runs", "network"])
async def test_a_read_only_turn_goes_by_the_stated_effect(host, effect):
    await turn(host, ToolRegistry((replace(draw, effect=effect),)), drawing([]), read_only=True)
    assert ("read-only" in host.messages[2]["content"]) == (effect != "reads")


async def test_a_schema_that_points_elsewhere_fails_the_call_and_fetches_nothing(host, monkeypatch):
    with ProviderServer() as server:
        visits = []
        monkeypatch.setattr(server, "verify_request", lambda *visit: visits.append(visit))
        await turn(host, ToolRegistry((replace(draw, schema={"$ref": server.url}),)), drawing([]))
    assert "nothing was done" in host.messages[2]["content"] and not visits


async def test_images_reach_the_model_and_go_with_a_dropped_result(host):
    full = ModelError("Full.", "context")
    *_, before, after = await turn(host, ToolRegistry((draw,)), drawing([]), full, images=[PICTURE])
    assert [each.get("images") for each in before[0]] == [None, [PICTURE], None, [PICTURE]]
    assert [each.get("images") for each in after[0]] == [None, [PICTURE], None, None]


async def test_every_event_of_a_helper_names_it(host):
    await turn(
        host, ToolRegistry(), ScriptedAnswer("Looking.", [("read_file", {"path": "util.py"})]), sender="scout"
    )
    assert {event.sender for event in host.events} == {"scout"} and host.of(ToolStarted)[0].call == "scout-1"
