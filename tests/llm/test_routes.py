import json
import re

import pytest

from oxide_tui.config.table import LimitSettings
from oxide_tui.llm.model import TextDelta, ThoughtDelta
from oxide_tui.llm.providers import PROVIDERS
from tests.support.models import HELLO, reply_of, results_for, streamed
from tests.support.providers import INPUT_TOKENS, KEY, OUTPUT_TOKENS, SIGNATURE, Answer, ProviderServer

TWO_CALLS = Answer("Let me look.", [("read", {"path": "a.py"}), ("read", {"path": "é.py"})], "Both, then.")
each_format = pytest.mark.parametrize(
    "name", ["openai/a", "openai/gpt-5.5-pro", "anthropic/a", "gemini/a", "ollama/a"]
)


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
async def test_tool_calls_come_and_their_results_go_back(models, server, provider):
    server.script("main", TWO_CALLS, Answer("Fine."))
    model = models.get(f"{provider.prefix}main")
    *deltas, reply = await streamed(model)
    assert (
        "".join(each.text for each in deltas if isinstance(each, TextDelta)) == reply.text == TWO_CALLS.text
    )
    assert "".join(each.text for each in deltas if isinstance(each, ThoughtDelta)) == TWO_CALLS.thought
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == TWO_CALLS.calls
    assert len({call.id for call in reply.calls}) == 2
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)

    assert (await reply_of(model, [*HELLO, *results_for(reply, "FILE BODY")])).text == "Fine."
    sent = json.dumps(server.requests[-1].body)
    assert sent.count("FILE BODY") == 2
    assert "Read." in sent
    assert not re.search("temperature|oxide_model", sent)


@each_format
async def test_a_call_with_no_arguments_is_kept(models, server, name):
    answer = Answer(calls=[("list_files", {}), ("read", {"path": "a.py"}), ("list_files", {})])
    server.script(name.partition("/")[2], answer)
    reply = await reply_of(models.get(name))
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == answer.calls
    assert len({call.id for call in reply.calls}) == 3 and not reply.truncated


@each_format
async def test_images_and_nested_schemas_reach_the_provider(models, server, name):
    server.script(name.partition("/")[2], TWO_CALLS)
    model, pictures = (
        models.get(name),
        ["R0lGODlhAQABAAAAACwAAAAAAQABAAACAQAA", "R0lGODlhAgACAAAAACwAAAAAAgACAAACAQAA"],
    )
    reply, first, second = results_for(await reply_of(model), "FILE BODY")
    asked, shown = ({"images": [f"data:image/gif;base64,{each}"]} for each in pictures)
    rows = {"type": "array", "items": {"type": "object", "properties": {"deep_name": {"type": "string"}}}}
    nested = {
        "name": "read",
        "description": "",
        "parameters": {"type": "object", "properties": {"rows": rows}},
    }
    await reply_of(model, [HELLO[1] | asked, reply, first | shown, second], [nested])
    sent = json.dumps(server.requests[-1].body)
    assert [sent.count(each) for each in (*pictures, "FILE BODY")] == [1, 1, 2] and "deep_name" in sent


async def test_openais_responses_format_carries_tool_calls_too(models, server):
    server.script("gpt-5.5-pro", TWO_CALLS)
    model = models.get("openai/gpt-5.5-pro")
    reply = await reply_of(model)
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == TWO_CALLS.calls
    assert (await reply_of(model, [*HELLO, *results_for(reply, "FILE BODY")])).text == "Done."
    assert server.requests[-1].route == "responses"
    assert json.dumps(server.requests[-1].body).count("FILE BODY") == 2


@pytest.mark.parametrize("name", ["openai/gpt-6.2-sol", "openai/gpt-6-luna", "gpt-4o"])
async def test_listed_models_answer_with_a_cost(models, server, name):
    reply = await reply_of(models.get(name))
    assert (reply.text, reply.usage.cost > 0) == ("Done.", True)


@each_format
@pytest.mark.parametrize("calls", [(), TWO_CALLS.calls], ids=["in text", "after calls"])
async def test_the_output_limit_is_reported(models, server, name, calls):
    server.script(name.partition("/")[2], Answer("Half a", calls, truncated=True))
    assert (await reply_of(models.get(name))).truncated


@pytest.mark.parametrize("prefix", ["anthropic", "gemini"])
@pytest.mark.parametrize("other", ["openai/other", "mistral/other", "anthropic/other", "ollama_chat/other"])
async def test_signatures_return_to_their_author_alone(models, server, prefix, other):
    server.script("main", TWO_CALLS)
    author = models.get(f"{prefix}/main")
    history = json.loads(json.dumps([*HELLO, *results_for(await reply_of(author), "body")]))
    await reply_of(author, history)
    await reply_of(models.get(other), history)
    to_author, to_other = (json.dumps(request.body) for request in server.requests[-2:])
    assert SIGNATURE in to_author
    assert SIGNATURE not in to_other
    assert TWO_CALLS.thought not in to_other
    assert sorted(re.findall(r'id": "([^"]*)"', to_other)) == ["call00000"] * 2 + ["call00001"] * 2


@pytest.mark.parametrize("prefix", ["openai", "anthropic", "gemini", "ollama_chat"])
async def test_an_awkward_history_still_goes_through_without_tools(models, server, prefix):
    def call(name, arguments):
        return {"id": name, "type": "function", "function": {"name": "read", "arguments": arguments}}

    history = [
        {"role": "user", "content": "caf\udce9"},
        {"role": "assistant", "tool_calls": [call("a", '{"path": "cut'), call("b", '{"path": "\\udce9"}')]},
        {"role": "tool", "tool_call_id": "a", "content": "Malformed."},
        {"role": "tool", "tool_call_id": "b", "content": "\ud800"},
        {"role": "assistant", "tool_calls": [call("c", '{"path": "raw\nbreak"}')]},
        {"role": "tool", "tool_call_id": "c", "content": "Read."},
        {"role": "assistant", "content": ""},
        {"role": "user", "content": "Sum up."},
    ]
    assert (await reply_of(models.get(f"{prefix}/main"), history, ())).text == "Done."
    assert "caf\ufffd" in str(server.requests[-1].body) and "nbreak" in str(server.requests[-1].body)


async def test_anthropic_is_asked_to_cache(models, server):
    await reply_of(models.get("anthropic/main"))
    body = server.requests[-1].body
    assert "cache_control" in body["system"][-1]
    assert "cache_control" in body["messages"][-1]["content"][-1]


@pytest.mark.parametrize(("setting", "context"), [(0, 32_768), (9000, 9000)])
async def test_ollama_is_given_the_context_that_we_report(models, server, chosen, setting, context):
    chosen.change(limits=LimitSettings(context=setting))
    model = models.get("ollama/main")
    await reply_of(model)
    assert server.requests[-1].body["options"]["num_ctx"] == (await model.info()).context == context


async def test_api_bases_wins_and_openais_key_stays_home(models, server, chosen):
    with ProviderServer("From the other one.") as other:
        chosen.change(api_bases={"custom_openai": f"{other.url}/v1/"})
        assert (await reply_of(models.get("custom_openai/main"))).text == "From the other one."
    assert KEY not in str(other.requests[0].headers)
    assert not server.requests


@pytest.mark.parametrize("name", ["ollama", "ollama_chat"])
async def test_ollamas_address_is_found_under_both_its_names(models, chosen, name):
    with ProviderServer("From the other one.") as other:
        chosen.change(api_bases={name: other.url})
        assert (await reply_of(models.get("ollama_chat/main"))).text == "From the other one."


async def test_the_catalog_holds_every_model_that_we_suggest(models, server):
    catalog = {info.name: info for info in await models.catalog()}
    named = {name for each in PROVIDERS.values() for name in (*each.suggested, each.small) if name}
    assert named - set(catalog) == set()
    sonnet = PROVIDERS["anthropic"].suggested[0]
    assert catalog[sonnet] == await models.get(sonnet).info()
    assert catalog[sonnet].context > 100_000
    assert not server.requests


async def test_the_weak_model_is_of_the_same_provider_or_none(models, monkeypatch):
    assert await models.weak_for("anthropic/claude-opus-5") is None  # a private server may lack it
    monkeypatch.delenv("ANTHROPIC_API_BASE")
    for name in ("anthropic/claude-opus-5", "claude-opus-5"):
        assert (await models.weak_for(name)).name == PROVIDERS["anthropic"].small
    for name in ("ollama_chat/main", "bedrock/anthropic.claude-v2", "nonsense"):
        assert await models.weak_for(name) is None
