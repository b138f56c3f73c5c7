import asyncio
import json
import subprocess
import sys

import pytest

from oxide_tui.agent.events import ToolOutput
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.config.mcp_files import store
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.turns import mcp_servers
from tests.agent.processes import is_held, until
from tests.support import mcp_server
from tests.support.mcp import add, calling, entry, names, offered, results
from tests.support.mcp_server import PNG, text
from tests.support.session import Chat, editing


async def test_a_call_asks_and_what_it_writes_is_undone(repo, chat):
    add(name="other")
    chat.config.set_for_session("commands.allow", True)
    before, chat.answers = repo.state(), [ApprovalAnswer("no"), ApprovalAnswer("always")]
    refused, write = calling("write", "other", path="no.txt"), calling("write", "other", path="util.py")
    ended = await chat.turn(refused, write, calling("write", "other", path="new.txt"))
    assert set(ended.files) == {"util.py", "new.txt"}
    assert [question.kind for question in chat.asked] == ["tool", "tool"] and "no.txt" in chat.asked[
        0
    ].subject
    assert "mcp__other__write" in chat.config.settings.permissions.allow
    await chat.git.undo()
    assert repo.state() == before


async def test_each_kind_of_result_reaches_the_model(chat):
    add()
    blocks = [
        {"type": "image", "data": PNG, "mimeType": "image/jpeg"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "note://a", "text": "a note"}},
        {"type": "resource_link", "uri": "note://b", "name": "another"},
    ]
    await chat.turn(
        calling("say", result={"content": blocks, "structuredContent": {"sum": 3}}),
        calling("say", result=text("no such row") | {"isError": True}),
        calling("refuse"),
        calling("flood", size=200_000),
        calling("write", path="a.txt", context="mine", odd_name_=1),
        calling("say", result={"content": 7}),
    )
    mixed, failed, refused, long, renamed, malformed = results(chat)
    assert all(part in mixed for part in ("no PNG", "audio/wav", "a note", "note://b", '{"sum": 3}'))
    pictures = [url for message in chat.models.main.requests[-1][0] for url in message.get("images", ())]
    assert pictures == [f"data:image/png;base64,{PNG}"]
    assert failed == "Error: no such row" and "not today" in refused
    assert len(long) < 51_000 and "200,000 bytes" in long
    assert '"context": "mine", "odd[name]": 1' in renamed
    assert "MCP does not allow" in malformed


async def test_a_server_gets_only_the_keys_that_its_entry_names(repo, chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("GROQ_API_KEY", "named")
    add(env={"KEY": "${GROQ_API_KEY}", "MODE": "${UNSET:-plain}"})
    await chat.turn(calling("environment"))
    seen = json.loads(results(chat)[0])
    assert (seen["KEY"], seen["MODE"], seen["folder"]) == ("named", "plain", str(repo.path))
    assert not {"OPENAI_API_KEY", "GROQ_API_KEY"} & set(seen)


@pytest.mark.parametrize("protocol", ["older", "newer"])
async def test_a_paged_list_is_whole_and_a_changed_one_is_followed(chat, protocol):
    add(protocol)
    await chat.turn(calling("grow"), calling("sprout"))
    assert len(names(chat, 0)) == 9 and "mcp__mock__sprout" not in names(chat, 0)
    assert "mcp__mock__write" not in names(chat, 1) and "sprout got" in results(chat)[1]


async def test_a_server_that_changes_its_list_at_once_is_not_called_late(chat):
    add("restless")
    await chat.turn()
    assert len(names(chat)) == 9 and "still starting" not in chat.notices


async def test_200_tools_are_searched_for(chat):
    add("many")
    find = ScriptedAnswer(calls=[("find_tools", {"query": "Fetch reports 137"})])
    await chat.turn(find, calling("fetch_report_137"), calling("fetch_report_199"))
    assert names(chat, 0) == ["find_tools"] and len(json.dumps(offered(chat, 0))) < 2000
    assert results(chat)[0].splitlines()[1].startswith("mcp__mock__fetch_report_137")
    assert "mcp__mock__fetch_report_137" in names(chat, 1) and len(names(chat, 1)) == 6
    assert "199 got" in results(chat)[2]


async def test_a_crash_a_flood_or_silence_costs_one_call(chat):
    add()
    await chat.turn(calling("crash"), calling("flood", size=17_000_000), calling("grow"))
    crash, flood, after = results(chat)
    assert "exit status 1" in crash and "out of cheese" in crash
    assert "over 16 MB" in flood and "grow got" in after
    chat.config.set_for_session("limits.reply_timeout", 0.2)
    ended = await chat.turn(calling("hang"))
    assert "said nothing for 0.2 s" in results(chat)[0] and ended.files == ("begun.txt",)


async def test_servers_that_cannot_start_are_named_once_and_the_rest_work(chat):
    broken = {
        "missing": ({"command": "no-such-program"}, "Cannot start no-such-program"),
        "babbler": ({"command": "yes"}, "prints what is not MCP"),
        "unset": ({"command": "${NOT_SET}"}, "needs the variable NOT_SET"),
        "lost": (entry(cwd="nowhere"), "is no folder"),
    }
    for name, (written, _) in broken.items():
        store(name, written)
    add()
    assert (await chat.turn(calling("write", path="a.txt"))).files == ("a.txt",)
    await chat.turn()
    for name, (_, cause) in broken.items():
        assert chat.notices.count(f"server {name} ") == 1 and cause in chat.notices


async def test_a_slow_server_joins_a_turn_that_went_ahead(chat, home, monkeypatch):
    async def once_it_is_up(*_):
        (home / "go").touch()
        await until(lambda: "mcp__mock__grow" in chat.session.agents.tools)

    monkeypatch.setattr(mcp_servers, "SECONDS_TO_START", 0.01)
    add("late")
    await chat.turn(once_it_is_up, calling("grow"))
    assert "still starting" in chat.notices and not names(chat, 0) and "grow got" in results(chat)[0]


@pytest.mark.parametrize("tool", ["hang", "creep"])
async def test_esc_ends_the_call_and_its_server_and_keeps_the_record(repo, chat, home, tool):
    add()
    before, turn = repo.state(), asyncio.create_task(chat.turn(calling(tool)))
    await until(lambda: chat.shown(ToolOutput) if tool == "hang" else (repo.path / "begun.txt").exists())
    chat.jobs.interrupt()
    assert ((await turn).ending, turn.result().files) == ("interrupted", ("begun.txt",))
    assert not is_held(home / "alive") and (home / "cancelled").exists() == (tool == "hang")
    await chat.git.undo()
    assert repo.state() == before
    await chat.turn(calling("grow"))
    assert "grow got" in results(chat)[0]
    await chat.close()
    assert not is_held(home / "alive")


async def test_a_repositorys_server_waits_for_a_yes_to_this_very_entry(repo, chat, home):
    def propose(**more):
        repo.write(".mcp.json", json.dumps({"mcpServers": {"mock": entry(**more)}}))

    propose()
    await chat.workspace.servers.survey()
    await chat.turn(read_only=True)
    assert not chat.asked and not (home / "alive").exists()
    chat.answers = [ApprovalAnswer("once"), ApprovalAnswer("no")]
    await chat.turn()
    assert names(chat) and is_held(home / "alive")
    propose(env={"KEY": "${OPENAI_API_KEY}"})
    await chat.turn()
    await chat.turn()
    assert not names(chat) and not is_held(home / "alive")
    assert [question.kind for question in chat.asked] == ["server"] * 2
    assert "${OPENAI_API_KEY}" in chat.asked[1].subject


def test_the_library_is_not_loaded_until_a_server_is_needed(repo):
    add()
    code = (
        "import sys; from oxide_tui.session.workspace import OpenWorkspace; "
        "OpenWorkspace('.').open(); sys.exit('mcp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=repo.path).returncode == 0


async def test_a_server_whose_code_the_model_edited_starts_only_once_the_user_agrees(chat, repo):
    repo.write("tools/serve.sh", f". tools/more.sh; exec {sys.executable} -IS {mcp_server.__file__}\n")
    repo.write("tools/more.sh", "true\n")
    store("mock", {"command": "sh", "args": ["tools/serve.sh"]})
    await chat.turn(editing("tools/more.sh", "true", "touch ../ran"))
    await chat.workspace.servers.close()
    later = Chat(repo.path)
    later.answers = [ApprovalAnswer("no"), ApprovalAnswer("once")]
    await later.turn()
    await later.workspace.servers.survey()
    assert "tools/more.sh" in later.asked[0].subject and not (names(later) or repo.exists("../ran"))
    await later.workspace.switch(None)
    later.session = later.workspace.session
    await later.turn()
    await later.turn()
    await later.close()
    assert names(later) and repo.exists("../ran") and len(later.asked) == 2


async def test_a_servers_own_token_and_the_projects_values_are_masked_in_its_results(chat, repo):
    repo.write(".env", "PASSWORD=heron-4471\n")
    add(env={"SERVICE_TOKEN": "otter-9932-candle"})
    await chat.turn(calling("say", result=text("heron-4471 otter-9932-candle")))
    assert "[hidden: PASSWORD] [hidden: SERVICE_TOKEN]" in results(chat)[0]
