import asyncio
import socket

import pytest

from oxide_tui.config.table import LimitSettings
from oxide_tui.llm.endpoint import find_endpoint
from oxide_tui.llm.model import ModelError, ModelReply, Retrying
from tests.support.models import failure_of, streamed
from tests.support.providers import KEY, Answer

each_route = pytest.mark.parametrize("route", ["openai", "anthropic", "gemini", "ollama"])


@each_route
@pytest.mark.parametrize(
    ("answer", "fault", "step", "attempts"),
    [
        (Answer(f"Bad key {KEY}", status=401), "key", "oxide auth set", 1),
        (Answer("API key not valid. Please pass a valid API key.", status=400), "key", "oxide auth set", 1),
        (Answer("No such thing", status=404), "model", "/model", 1),
        (Answer("Slow down", status=429), "rate", "Slow down", 3),
        (Answer("insufficient_quota", status=429), "quota", "plan", 1),
        (Answer("Slow down", status=429, headers={"Retry-After": "900"}), "rate", "900 s", 1),
        (Answer("prompt is too long: 9 tokens > 8 maximum", status=400), "context", "/compact", 1),
        (Answer("Overloaded", status=529), "server", "Overloaded", 3),
        (Answer("Odd \x1b[2J", status=400), "other", "Odd ␛[2J", 1),
        (Answer("Half", [("read", {"path": "a"})], cut=True), "cut", "again", 3),
    ],
)
async def test_each_fault_has_its_message(models, server, route, answer, fault, step, attempts):
    server.defaults["main"] = answer
    error, items = await failure_of(models.get(f"{route}/main"))
    assert (error.fault, len(server.requests)) == (fault, attempts)
    assert step in str(error)
    assert KEY not in str(error)
    assert [item.attempt for item in items if isinstance(item, Retrying)] == list(range(1, attempts))
    assert not any(isinstance(item, ModelReply) for item in items)


async def test_a_cut_stream_in_openais_responses_format_gives_no_reply(models, server):
    server.script("gpt-5.5-pro", Answer("Half", [("read", {"path": "a"})], cut=True))
    error, _ = await failure_of(models.get("openai/gpt-5.5-pro"), retry=False)
    assert error.fault == "cut", error


async def test_a_key_that_the_server_quotes_is_masked(models, server):
    server.script("main", Answer(f"Trouble with {KEY} today", status=500))
    error, _ = await failure_of(models.get("openai/main"), retry=False)
    assert "Trouble with [provider key] today" in str(error)
    assert len(server.requests) == 1


@each_route
async def test_retry_after_is_honoured(models, server, route):
    server.script("main", Answer(status=429, headers={"Retry-After": "0.07"}), Answer(status=500))
    items = await streamed(models.get(f"{route}/main"))
    assert [item.seconds for item in items if isinstance(item, Retrying)] == [0.07, 0.02]
    assert items[-1].text == "Done."


@each_route
async def test_a_refused_connection_names_the_address(models, chosen, route):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        chosen.change(api_bases={route: f"http://{address}"})
        error, items = await failure_of(models.get(f"{route}/main"))
    assert (error.fault, len(items)) == ("network", 2)
    assert f"Cannot connect to the server at {address}" in str(error)


async def test_silence_ends_the_request(models, server, chosen):
    await streamed(models.get("openai/main"))
    chosen.change(limits=LimitSettings(reply_timeout=1))
    server.script("main", Answer("Half", stall=True))
    error, _ = await failure_of(models.get("openai/main"))
    assert (error.fault, "limits.reply_timeout" in str(error)) == ("timeout", True)
    assert await asyncio.to_thread(server.requests[-1].hung_up.wait, 60)


@pytest.mark.parametrize("name", ["nonsense", "nobody/main", "openai/", ""])
async def test_a_name_with_no_provider_contacts_nothing(models, server, name):
    error, _ = await failure_of(models.get(name))
    assert (error.fault, "/model" in str(error), server.requests) == ("model", True, [])


@pytest.mark.parametrize("base", ["localhost:8000", "http://", "http://host:port"])
async def test_a_malformed_address_names_its_setting(chosen, base):
    chosen.change(api_bases={"ollama": base})
    with pytest.raises(ModelError, match=r"api_bases\.ollama"):
        await find_endpoint("ollama/main", "ollama_chat/main", chosen.settings)


async def test_a_missing_key_is_found_before_any_request(chosen):
    with pytest.raises(
        ModelError, match=r"no key for OpenAI.*oxide auth set openai.*OPENAI_API_KEY"
    ) as caught:
        await find_endpoint("openai/main", "openai/main", chosen.settings)
    assert caught.value.fault == "key"
