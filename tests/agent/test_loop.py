import asyncio
import json

import pytest

from oxide_tui.agent.built_in.loop import LoopAgent
from oxide_tui.agent.events import Notice, Spent, ToolFinished, ToolStarted
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.config.table import LimitSettings, Settings
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import RequestMessages
from oxide_tui.llm.model import ModelError, ModelReply, Retrying, TextDelta, ToolCall
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel

READ = ("read_file", {"path": "poem.txt"})
EDIT = ("edit_file", {"path": "util.py", "old_string": "1", "new_string": "2"})


async def turn(host, *script, context=None, **request):
    model = ScriptedModel("scripted", list(script), context=context)
    await LoopAgent(model, ToolRegistry()).run(TurnRequest("go", **request), host)
    return model


def roles(messages):
    return [message["role"] for message in messages]


def calling(*ids):
    calls = [{"id": id, "type": "function", "function": {"name": "search", "arguments": "{}"}} for id in ids]
    return {"role": "assistant", "content": "", "tool_calls": calls}


async def test_a_turn_streams_calls_tools_and_reports_every_message(host, repo):
    model = await turn(
        host, ScriptedAnswer("Looking. ", [READ, EDIT]), ScriptedAnswer("All done."), context=100_000
    )
    assert repo.read("util.py") == "size = 2\n"
    assert host.said == "Looking. All done."
    assert roles(host.messages) == ["user", "assistant", "tool", "tool", "assistant"]
    assert model.requests[-1][0][1:] == host.messages[:-1]
    assert [(each.verb, each.subject) for each in host.of(ToolStarted)] == [
        ("Read", "poem.txt"),
        ("Edit", "util.py"),
    ]
    assert [each.summary for each in host.of(ToolFinished)] == ["40 lines", "1 replacement"]
    first, second = host.of(Spent)
    assert 0 < first.context_used < second.context_used < second.context_size == 100_000


async def test_notes_come_with_the_prompt(host):
    model = await turn(host, notes=["Turn 1 was undone."])
    assert model.requests[0][0][-1]["content"] == "<notes>\n- Turn 1 was undone.\n</notes>\n\ngo"


async def test_a_history_is_repaired_and_only_the_repair_of_its_end_is_reported(host):
    orphan, answered = ({"role": "tool", "tool_call_id": id, "content": "ok"} for id in "xb")
    user = {"role": "user", "content": "earlier"}
    model = await turn(host, history=[orphan, user, calling("a"), user, calling("b", "c"), answered])
    sent = model.requests[0][0][1:]
    assert [each.get("tool_call_id", each["role"]) for each in sent] == [
        *("user", "assistant", "a", "user", "assistant", "b", "c", "user")
    ]
    assert host.messages[:2] == sent[-2:]


async def test_an_interruption_keeps_the_partial_text(host):
    script = [TextDelta("void"), Retrying(0, 1, "cut"), TextDelta("So far"), asyncio.Event().wait]
    task = asyncio.create_task(turn(host, *script))
    await host.wait_for(TextDelta, "So far")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert host.messages[-1] == {"role": "assistant", "content": "So far"}


async def test_an_interruption_answers_the_open_calls(host, repo):
    host.answers = dict.fromkeys(("command", "unsandboxed"), asyncio.Event().wait)
    task = asyncio.create_task(turn(host, ScriptedAnswer(calls=[("run_command", {"command": "true"}), EDIT])))
    await host.wait_for(ToolStarted)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert roles(host.messages) == ["user", "assistant", "tool", "tool"]
    assert [each.summary for each in host.of(ToolFinished)] == ["interrupted"]
    assert repo.status() == ""


async def test_a_failure_keeps_the_partial_text(host):
    with pytest.raises(ModelError):
        await turn(host, TextDelta("Half"), ModelError("It broke off.", "cut"))
    assert host.messages[-1]["content"] == "Half"


async def test_the_step_limit_ends_a_runaway(host):
    host.settings = Settings(limits=LimitSettings(steps=3))
    with pytest.raises(OxideError, match=r"3 steps.*limits\.steps"):
        await turn(host, *[ScriptedAnswer(calls=[READ])] * 5)
    assert roles(host.messages).count("tool") == 3


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("commit", {}), "no tool named `commit`"),
        (("write_file", '{"path": "a", "content": "x'), "not valid JSON"),
        (("write_file", "[1]"), "JSON object"),
        (("write_file", {"path": "a"}), "'content' is a required"),
        (("write_file", {"path": "a", "content": 1}), "not of type 'string', at $.content"),
        (("write_file", {"path": "a", "content": "", "mode": "a"}), "'mode' was unexpected"),
        (("write_file", '{"path": "a", "content": "\\ud800"}'), "surrogate"),
        (("read_file", {"path": "util.py", "limit": -1}), "minimum of 0"),
        (("run_command", '{"command": "true", "timeout": 1e999}'), "Out of range"),
        (("edit_file", EDIT[1] | {"replace_all": "perhaps"}), "'boolean'"),
    ],
)
async def test_a_bad_call_goes_back_as_an_error(host, call, told):
    await turn(host, ScriptedAnswer(calls=[call]))
    _, reply, answer, _ = host.messages
    assert told in answer["content"] and not host.written
    (sent,) = RequestMessages("any", [reply]).messages
    assert isinstance(json.loads(sent["tool_calls"][0]["function"]["arguments"]), dict)
    assert host.of(ToolStarted)[0].call == host.of(ToolFinished)[0].call


async def test_a_truncated_reply_writes_nothing(host):
    call = ToolCall("a", "write_file", '{"path": "new.py", "content": "half"}')
    await turn(host, ModelReply(calling("a"), calls=(call,), truncated=True))
    assert "output limit" in host.messages[2]["content"] and not host.written


async def test_an_empty_reply_is_remarked_on_and_not_kept(host):
    await turn(host, ScriptedAnswer(""))
    assert roles(host.messages) == ["user"] and host.of(Notice)


async def test_a_read_only_turn_offers_and_permits_only_reading(host):
    model = await turn(
        host, ScriptedAnswer(calls=[EDIT, ("run_command", {"command": "true"}), READ]), read_only=True
    )
    assert {tool["name"] for tool in model.requests[0][1]} == {
        "read_file",
        "search",
        "list_files",
        "delegate",
    }
    assert [each.ok for each in host.of(ToolFinished)] == [False, False, True]
    assert not host.written and not host.asked


async def test_a_refused_write_reaches_both_the_model_and_the_user(host):
    async def write(*_):
        raise OxideError("The disk is full.")

    host.write = write
    await turn(host, ScriptedAnswer(calls=[EDIT]))
    assert "disk is full" in host.messages[2]["content"] and "disk is full" in host.of(Notice)[0].text


async def test_a_full_context_drops_old_results_from_the_request_alone(host):
    model = await turn(
        host, ScriptedAnswer(calls=[READ]), ScriptedAnswer(calls=[READ]), ModelError("Full.", "context")
    )
    old, new = (each["content"] for each in model.requests[-1][0] if each["role"] == "tool")
    assert "make room" in old and "verse 40" in new
    assert "verse 40" in host.messages[2]["content"]


async def test_room_is_made_before_a_server_could_drop_the_start_silently(host):
    model = await turn(host, ScriptedAnswer(calls=[READ]), ScriptedAnswer(calls=[READ]), context=100)
    assert "make room" in model.requests[-1][0][3]["content"]


async def test_no_request_outgrows_the_context_though_the_server_counts_nothing(host, repo):
    repo.write("long", "a row of plain words\n" * 600)
    read = ModelReply(calling("a"), calls=(ToolCall("a", "read_file", '{"path": "long"}'),))
    model = await turn(host, *[read] * 8, context=20_000)
    assert max(len(json.dumps(request)) for request in model.requests) < 20_000 * 4
    assert all("plain words" in messages[-1]["content"] for messages, _ in model.requests[1:])


async def test_a_context_that_stays_full_fails_the_turn(host):
    with pytest.raises(ModelError, match="Full"):
        await turn(host, ScriptedAnswer(calls=[READ]), *[ModelError("Full.", "context")] * 2)


@pytest.mark.parametrize(
    ("encoding", "given", "warning"),
    [
        ("utf-8-sig", "\nUse café.", ""),
        ("latin-1", "\nUse caf\ufffd.", "ASCII parts"),
        ("utf-32", "", "UTF-32"),
    ],
)
async def test_the_user_hears_of_instructions_that_do_not_reach_the_model(
    host, repo, encoding, given, warning
):
    repo.write("AGENTS.md", "Use café.\r\n".encode(encoding))
    system = (await turn(host)).requests[0][0][0]["content"]
    assert system.partition('"AGENTS.md">')[2].removesuffix("\n</instructions>") == given
    assert [warning in notice.text for notice in host.of(Notice)] == [True] * bool(warning)
