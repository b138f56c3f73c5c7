"""What providers really send and reject, through real litellm."""

import json
from dataclasses import replace

import pytest

from oxide_tui.agent.mcp.schemas import portable_schema
from oxide_tui.agent.tools.registry import BUILT_IN
from oxide_tui.llm.endpoint import ModelEndpoint
from oxide_tui.llm.model import ModelError, Retrying
from oxide_tui.llm.providers import PROVIDERS
from tests.support.models import HELLO, TOOLS, failure_of, reply_of, results_for, streamed
from tests.support.providers import CACHED_TOKENS, SIGNATURE, Answer

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
THINKS = Answer("Looking.", [("read", {"path": "a.py"})], "Read it first.")


def chunks(*deltas, finish="tool_calls"):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "main"}
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return Answer(events=[head | {"choices": [{"index": 0} | choice]} for choice in choices])


def call(arguments, name="read", **fields):
    return {"tool_calls": [{"type": "function", "function": {"name": name, "arguments": arguments}} | fields]}


async def step(model, history, tools=TOOLS):
    """The history after one more reply, as it comes back from a transcript."""
    return json.loads(json.dumps([*history, *results_for(await reply_of(model, history, tools), "BODY")]))


def sent(server):
    return json.dumps(server.requests[-1].body)


@pytest.mark.parametrize(
    ("name", "route", "effort", "reasoning"),
    [
        ("anthropic/claude-sonnet-5-5", "anthropic", '"effort": "high"', SIGNATURE),
        ("anthropic/claude-unlisted", "anthropic", '"effort": "high"', SIGNATURE),
        ("anthropic/unlisted", "anthropic", '"budget_tokens"', SIGNATURE),
        ("gemini/gemini-3.1-pro-preview", "gemini", '"thinkingLevel": "high"', SIGNATURE),
        ("gemini/unlisted", "gemini", '"thinkingConfig"', SIGNATURE),
        ("ollama/unlisted", "ollama", '"think": true', THINKS.thought),
        ("openai/unlisted", "openai", '"reasoning_effort": "high"', THINKS.thought),
        ("openai/gpt-6.2-sol", "responses", '"effort": "high"', SIGNATURE),
        ("openai/responses/unlisted", "responses", '"effort": "high"', SIGNATURE),
        ("groq/qwen/qwen3-unlisted", "openai", '"reasoning_effort": "high"', '"reasoning": "Read it first."'),
        ("deepseek/deepseek-v4-pro", "openai", '"reasoning_effort": "high"', THINKS.thought),
    ],
)
async def test_tools_an_image_effort_and_reasoning_arrive(
    models, server, chosen, name, route, effort, reasoning
):
    chosen.change(effort="high")
    server.script(name.replace("/responses", "").partition("/")[2], THINKS)
    model = models.get(name)
    history = await step(model, [HELLO[0], HELLO[1] | {"images": [f"data:image/png;base64,{PIXEL}"]}])
    history[-1]["images"] = history[1]["images"]  # as when a picture is read
    reply = await reply_of(model, history)
    assert [request.route for request in server.requests] == [route] * 2
    assert [each for each in (effort, reasoning, "Read.", "BODY") if each not in sent(server)] == []
    assert sent(server).count(PIXEL) == 2 or name.startswith("deepseek")
    assert (await models.get(name).info()).vision is not False or name.startswith("deepseek")
    assert reply.usage.cached_tokens == (0 if route == "ollama" else CACHED_TOKENS)


@pytest.mark.parametrize("name", ["openai/a", "openai/responses/a", "anthropic/a", "gemini/a"])
async def test_our_tools_and_a_servers_are_taken_where_a_careless_one_is_not(models, server, name):
    fields = {"odd[name]": {"type": "array"}, "state": {"enum": ["", "on"]}, "size": {"enum": [1, 2]}}
    theirs = {"properties": fields, "oneOf": [{"properties": {"kind": {"const": "a"}}}]}
    schemas = {tool.name: tool.schema for tool in BUILT_IN} | {"mcp__a__b": portable_schema(theirs)[0]}
    tools = [{"name": key, "description": "Does.", "parameters": each} for key, each in schemas.items()]
    assert (await reply_of(models.get(name), HELLO, tools)).text == "Done."
    with pytest.raises(ModelError, match=r"schema|Property keys|enum"):
        await reply_of(models.get(name), HELLO, [tools[-1] | {"parameters": theirs}])


@pytest.mark.parametrize("name", ["openai/responses/unlisted", "openai/gpt-5.5-pro"])
async def test_optional_arguments_stay_optional_in_the_responses_api(models, server, name):
    await reply_of(models.get(name))
    assert server.requests[-1].body["tools"][0]["strict"] is False


@pytest.mark.parametrize("provider", ["openrouter", "groq", "xai", "mistral", "lm_studio", "custom_openai"])
async def test_effort_reaches_an_unlisted_model_but_not_a_subject(models, server, chosen, provider):
    chosen.change(effort="low")
    for tools in (TOOLS, ()):
        await reply_of(models.get(f"{provider}/unlisted"), HELLO, tools)
    assert [request.body.get("reasoning_effort") for request in server.requests] == ["low", None]


async def test_openais_own_reasoning_models_get_the_responses_api_with_nothing_stored(models, server):
    async def route(name):
        own = ModelEndpoint(name, name, PROVIDERS["openai"], None, "key")
        return (await models.get(name).options(own, TOOLS))["model"]

    assert await route("openai/gpt-4o") == "openai/gpt-4o"
    reply = await reply_of(models.get(await route("openai/gpt-5.5")))
    (request,) = server.requests
    assert (request.route, request.model, request.body["store"]) == ("responses", "gpt-5.5", False)
    assert request.body["include"] == ["reasoning.encrypted_content"] and reply.usage.cost


@pytest.mark.parametrize(
    ("name", "finish", "fault", "attempts"),
    [
        ("openai/main", "content_filter", "refused", 1),
        ("openai/main", "unheard_of", "other", 1),
        ("openai/responses/main", "content_filter", "refused", 1),
        ("anthropic/main", "refusal", "refused", 1),
        ("anthropic/main", "model_context_window_exceeded", "context", 1),
        ("gemini/main", "SAFETY", "refused", 1),
        ("gemini/main", "MALFORMED_FUNCTION_CALL", "garbled", 3),
        ("openrouter/main", "error", "server", 3),
        ("openai/main", "error", "server", 3),
        ("deepseek/main", "insufficient_system_resource", "server", 3),
        ("ollama/main", "unload", "other", 1),
    ],
)
async def test_a_bad_ending_gives_no_reply(models, server, name, finish, fault, attempts):
    server.script("main", replace(THINKS, finish=finish))
    server.defaults["main"] = Answer(finish=finish)  # a retry meets one with nothing in it
    error, _ = await failure_of(models.get(name))
    assert (error.fault, len(server.requests)) == (fault, attempts), error
    assert finish in str(error)


_WAIT = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "900s"}
_DAILY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}
_TOO_LARGE = "Request too large for model `main` on tokens per minute (TPM): Limit 6000, Requested 9000"


@pytest.mark.parametrize(
    ("provider", "answer", "fault", "words"),
    [
        ("gemini", Answer(events=[{"promptFeedback": {"blockReason": "OTHER"}}]), "refused", "blocked"),
        ("openai", chunks({"refusal": "I cannot."}, finish="stop"), "refused", "I cannot"),
        ("gemini", Answer("Slow", status=429, error={"details": [_WAIT]}), "rate", "900 s"),
        ("gemini", Answer("Slow", status=429, error={"details": [_DAILY]}), "quota", "plan"),
        ("openai", Answer("Used up", status=429, error={"code": "insufficient_quota"}), "quota", "plan"),
        ("groq", Answer(_TOO_LARGE, status=413, error={"code": "rate_limit_exceeded"}), "oversized", "6000"),
        ("ollama", Answer('"main" does not support thinking', status=400), "effort", "/effort"),
        ("openai", Answer("I will now do it. " * 1500, pieces=23, stall=True), "endless", "repeating"),
        ("openai", Answer("long" * 260_000, pieces=3, stall=True), "endless", "1,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_a_retry_cannot_mend_is_named_at_once(models, server, provider, answer, fault, words):
    server.defaults["main"] = answer
    error, _ = await failure_of(models.get(f"{provider}/main"))
    assert (error.fault, len(server.requests), words in str(error)) == (fault, 1, True), error


async def test_the_wait_in_geminis_body_is_kept(models, server):
    server.script("main", Answer("Slow", status=429, error={"details": [_WAIT | {"retryDelay": "0.03s"}]}))
    retrying, *_, reply = await streamed(models.get("gemini/main"), HELLO)
    assert (retrying.seconds, reply.text) == (0.03, "Done.")


@pytest.mark.parametrize(
    ("provider", "ids"), [("openai", {}), ("custom_openai", {"id": ""}), ("openai", {"id": "same"})], ids=str
)
@pytest.mark.parametrize("indexes", [[{"index": 0}, {"index": 1}], [{"index": 0}] * 2, [{}] * 2], ids=str)
async def test_calls_are_told_apart_whatever_their_ids_and_indexes(models, server, provider, ids, indexes):
    deltas = [
        call(json.dumps({"path": path}), **ids, **index) for path, index in zip("ab", indexes, strict=True)
    ]
    server.defaults["main"] = chunks(*deltas)
    model = models.get(f"{provider}/main")
    history = await step(model, await step(model, HELLO))
    calls = [each for message in history for each in message.get("tool_calls", ())]
    assert [json.loads(each["function"]["arguments"])["path"] for each in calls] == [*"abab"]
    assert len({each["id"] for each in calls} - {""}) == 4


async def test_a_call_with_a_garbled_name_or_none_fails_no_later_request(models, server):
    server.script(
        "main", chunks(call("{}", "read<|channel|>é", id="a", index=0), call("{}", "", id="b", index=1))
    )
    model = models.get("openai/main")
    assert (await reply_of(model, await step(model, HELLO))).text == "Done."
    assert len(server.requests[-1].body["messages"][2]["tool_calls"]) == 2


async def test_a_call_that_is_named_in_each_piece_stays_one(models, server):
    server.script("main", chunks(*(call(part, id="a", index=0) for part in ("", '{"path"', ': "a"}', ""))))
    (only,) = (await reply_of(models.get("openai/main"))).calls
    assert (only.name, only.arguments) == ("read", '{"path": "a"}')


@pytest.mark.parametrize("change", ["system", "tools", "result", "summary"])
async def test_claudes_thinking_is_left_out_once_what_came_before_it_changes(models, server, chosen, change):
    chosen.change(effort="high")
    server.defaults["claude-sonnet-5-5"] = THINKS
    model, tools = models.get("anthropic/claude-sonnet-5-5"), TOOLS
    history = await step(model, await step(model, HELLO))
    if change == "tools":
        tools = [TOOLS[0] | {"description": "Other."}]
    elif change == "summary":
        history[1:4] = [{"role": "user", "content": "A summary."}]
    else:
        history[0 if change == "system" else 3]["content"] = "Other."
    await step(model, await step(model, history, tools), tools)
    kept = int(change == "result")
    assert [json.dumps(each.body).count(SIGNATURE) for each in server.requests] == [0, 1, kept, kept + 1]


@pytest.mark.parametrize("name", ["anthropic/main", "openai/responses/main"])
async def test_reasoning_that_is_rejected_is_left_out_for_good(models, server, name):
    server.defaults["main"] = THINKS
    model = models.get(name)
    history = json.loads(json.dumps(await step(model, HELLO)).replace(SIGNATURE, "c3RhbGU="))
    *items, reply = await streamed(model, history)
    await reply_of(model, [*history, *results_for(reply, "BODY")])
    assert len([item for item in items if isinstance(item, Retrying)]) == 1 and len(server.requests) == 4
    assert SIGNATURE in sent(server) and "c3RhbGU=" not in sent(server)


async def test_a_signature_that_gemini_rejects_stops_nothing(models, server):
    server.script("main", THINKS)
    model = models.get("gemini/main")
    history = json.loads(json.dumps(await step(model, HELLO)).replace(SIGNATURE, "c3RhbGU="))
    assert (await reply_of(model, history)).text == "Done." and "c3RhbGU=" not in sent(server)


async def test_openrouters_reasoning_details_go_back_as_whole_blocks(models, server):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "x"}
    parts = [text | {"text": "Read "}, text | {"text": "it."}, text | {"signature": SIGNATURE}, sealed]
    server.script(
        "main", chunks(*({"reasoning_details": [part]} for part in parts), call("{}", id="a", index=0))
    )
    model = models.get("openrouter/main")
    await reply_of(model, await step(model, HELLO))
    whole = text | {"text": "Read it.", "signature": SIGNATURE}
    assert server.requests[-1].body["messages"][2]["reasoning_details"] == [whole, sealed]


@pytest.mark.parametrize("provider", ["openai", "custom_openai"])
async def test_geminis_signature_goes_back_on_its_openai_route(models, server, provider):
    signed = {"google": {"thought_signature": SIGNATURE}}
    server.script("main", chunks(call("{}", id="a", extra_content=signed), finish="stop"))
    model = models.get(f"{provider}/main")
    await reply_of(model, await step(model, HELLO))
    assert server.requests[-1].body["messages"][2]["tool_calls"][0]["extra_content"] == signed
