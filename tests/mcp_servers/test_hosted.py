import json
import shlex
import subprocess

from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.config.mcp_files import store
from tests.support.acp_agent import heard, scripted_agent


async def test_a_hosted_agent_is_handed_the_trusted_servers_without_our_keys(
    repo, chat, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("GROQ_API_KEY", "named")
    store("mine", {"command": "env", "env": {"GROQ_API_KEY": "${GROQ_API_KEY}"}})
    store("far", {"url": "http://127.0.0.1/mcp"})
    repo.write(".mcp.json", json.dumps({"theirs": {"command": "true"}}))
    chat.config.set_for_session("agents", {"mine": shlex.join(scripted_agent(tmp_path))})
    chat.config.set_for_session("agent", "mine")
    chat.answers = [ApprovalAnswer("no")]
    await chat.turn()
    [[server]] = heard(tmp_path, "servers")
    seen = subprocess.check_output([server["command"], *server["args"]], text=True).splitlines()
    assert {"GROQ_API_KEY=named", f"PWD={repo.path}"} <= set(seen) and "OPENAI_API_KEY=ours" not in seen
    assert "over HTTP, so it lacks far" in chat.notices
