import asyncio

import pytest

from oxide_tui.agent.built_in.loop import LoopAgent
from oxide_tui.agent.events import Notice, Spent, ToolFinished, ToolOutput, ToolStarted
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel

TWO = ScriptedAnswer(calls=[("delegate", {"task": "first"}), ("delegate", {"task": "second"})])


async def test_a_helper_only_reads_and_only_its_answer_comes_back(repo, host):
    tries = [("read_file", {"path": "util.py"}), ("write_file", {"path": "x", "content": ""}), TWO.calls[1]]
    model = ScriptedModel(
        "scripted",
        [
            ScriptedAnswer(calls=TWO.calls[:1]),
            ScriptedAnswer("Looking.", tries),
            ScriptedAnswer("It is one."),
        ],
    )
    await LoopAgent(model, ToolRegistry()).run(TurnRequest("go"), host)
    assert "size = 1" in str(model.requests[2]) and "size = 1" not in str(model.requests[3])
    assert model.requests[3][0][-1]["content"] == "It is one." and not repo.exists("x")
    assert "delegate" not in [tool["name"] for tool in model.requests[1][1]]
    assert host.said == "Done." and not host.seen and len(host.of(ToolStarted)) == 1
    assert host.of(ToolOutput)[0] == ToolOutput("call-1", "Read util.py\n")
    assert [bool(each.sender) for each in host.of(Spent)] == [False, True, True, False]


async def test_a_file_that_a_helper_met_first_is_still_warned_of(repo, host):
    repo.write("deep/AGENTS.md", "@missing.md")
    look = ScriptedAnswer(calls=[("list_files", {"path": "deep"})])
    model = ScriptedModel(
        "scripted", [ScriptedAnswer(calls=TWO.calls[:1]), look, ScriptedAnswer("Nothing."), look]
    )
    await LoopAgent(model, ToolRegistry()).run(TurnRequest("go"), host)
    assert ["missing.md" in each.text for each in host.of(Notice)] == [True]


async def test_helpers_run_side_by_side_and_stop_together(host):
    waiting = asyncio.Barrier(3)

    async def stall():
        await waiting.wait()
        await asyncio.Event().wait()

    model = ScriptedModel("scripted", [ScriptedAnswer(calls=[*TWO.calls, ("list_files", {})]), stall, stall])
    turn = asyncio.create_task(LoopAgent(model, ToolRegistry()).run(TurnRequest("go"), host))
    await waiting.wait()
    await host.wait_for(ToolFinished)
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert [each.summary for each in host.of(ToolFinished)][1:] == ["interrupted"] * 2
    results = [message["content"] for message in host.messages if message["role"] == "tool"]
    assert len(results) == 3 and "util.py" in results[0]


async def test_a_read_waits_for_the_write_before_it(host):
    read = "read_file", {"path": "x"}
    model = ScriptedModel(
        "scripted", [ScriptedAnswer(calls=[read, ("write_file", {"path": "x", "content": "hi"}), read])]
    )
    await LoopAgent(model, ToolRegistry()).run(TurnRequest("go"), host)
    assert [each.ok for each in host.of(ToolFinished)] == [False, True, True]
