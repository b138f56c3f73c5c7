"""The real OpenCode, on a scripted loopback model. Run with `pytest -m opencode` and `opencode` on PATH."""

import asyncio
import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from oxide_tui.agent.events import AgentSessionOpened, Notice, ToolFinished, ToolOutput, ToolStarted
from oxide_tui.agent.hosted.agent import HostedAgent
from oxide_tui.agent.hosted.catalog import command_for
from oxide_tui.agent.protocol import Answer as Leave
from oxide_tui.agent.protocol import Request
from tests.agent.processes import is_held, until
from tests.support.app import opened
from tests.support.programs import needs
from tests.support.providers import Answer, ProviderServer

pytestmark = [pytest.mark.opencode, needs("opencode")]

OXIDE = Path(sysconfig.get_path("scripts"), "oxide")
SWITCHED_OFF = (
    "AUTOUPDATE",
    "MODELS_FETCH",
    "DEFAULT_PLUGINS",
    "LSP_DOWNLOAD",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
)


@pytest.fixture
def server(home, monkeypatch):
    """The model, and an OpenCode that knows no other address."""
    with ProviderServer() as server:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{server.url}/v1", "apiKey": "none"},
            "models": {"main": {}, "small": {}},
        }
        settings = {
            "provider": {"loopback": provider},
            "enabled_providers": ["loopback"],
            "model": "loopback/main",
            "small_model": "loopback/small",
            "permission": {"edit": "ask", "bash": "ask"},
            "share": "disabled",
            **dict.fromkeys(("autoupdate", "lsp", "formatter", "snapshot"), False),
        }
        folder = home / ".config/opencode"
        # OpenCode fetches its plugin library at start unless that looks installed.
        (folder / "node_modules").mkdir(parents=True)
        installed = {"dependencies": {"@opencode-ai/plugin": "*"}}
        (folder / "package-lock.json").write_text(json.dumps({"packages": {"": installed}}))
        (folder / "opencode.json").write_text(json.dumps(settings))
        for name in (*(f"DISABLE_{each}" for each in SWITCHED_OFF), "PURE"):
            monkeypatch.setenv(f"OPENCODE_{name}", "true")
        # Whatever else it might fetch ends at the loopback server.
        for name, value in {
            "http_proxy": server.url,
            "https_proxy": server.url,
            "no_proxy": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        monkeypatch.setenv("npm_config_offline", "true")
        yield server


def bash(command):
    return Answer(calls=[("bash", {"command": command, "description": "Run it"})])


def edit_and_run(repo):
    file = str(repo.path / "util.py")
    return (
        Answer(calls=[("read", {"filePath": file})]),
        Answer(calls=[("edit", {"filePath": file, "oldString": "size = 1", "newString": "size = 2"})]),
        bash("echo made | tee made.txt"),
        Answer("Both are done."),
    )


def oxide(repo, *arguments):
    done = subprocess.run([OXIDE, *arguments], cwd=repo.path, env=os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_an_edit_and_a_command_land_as_one_commit_and_undo_is_exact(repo, server):
    repo.write("scratch.txt", "mine\n")
    before = repo.state()
    server.script("main", *edit_and_run(repo))
    shown = oxide(repo, "run", "--agent", "opencode", "--allow-commands", "--auto-commit", "Double the size")
    assert "Both are done." in shown and "echo made" in shown
    assert repo.read("util.py") == "size = 2\n" and repo.read("made.txt") == "made\n"
    assert len(repo.subjects()) == 2 and repo.changed_in() == {"util.py", "made.txt"}
    assert "opencode" in repo.show("%(trailers:key=Assisted-by)")
    oxide(repo, "undo")
    assert repo.state() == before


async def test_the_edit_and_the_command_show_in_the_panes(repo, server):
    server.script("main", *edit_and_run(repo))
    async with opened(
        repo.path, size=(140, 50), settings={"agent": "opencode", "commands.allow": True}
    ) as ui:
        await ui.send("Double the size")
        # The driver's own patience is shorter than OpenCode's start.
        await until(lambda: ui.main.session.transcript.turns and not ui.workspace.jobs.busy)
        await ui.read("Edit util.py", "size = 2", "Run echo made", "Both are done.")
        await ui.see("made.txt", "size = 2", within=ui.main.panes.diff)
        await ui.until(lambda: ui.main.panes.history.selected.commit == repo.head())
    assert repo.changed_in() == {"util.py", "made.txt"}


async def test_calls_permissions_cancelling_resuming_and_a_read_only_turn(repo, host, server):
    agent = HostedAgent("opencode", command_for("opencode", host.settings))
    host.answers["action"] = Leave("once")
    try:
        server.script("main", *edit_and_run(repo))
        await agent.run(Request("Double the size"), host)
        assert [(each.verb, each.subject) for each in host.of(ToolStarted)] == [
            ("Read", "util.py"),
            ("Edit", "util.py"),
            ("Run", "echo made | tee made.txt"),
        ]
        assert all(each.ok for each in host.of(ToolFinished)) and host.said == "Both are done."
        assert "+size = 2" in host.asked[0].detail and len(host.asked) == 2
        [session] = (each.id for each in host.of(AgentSessionOpened))

        server.script("main", bash("flock lock sh -c 'echo holding; sleep 600'"))
        turn = asyncio.create_task(agent.run(Request("Wait", agent_session=session), host))
        await host.wait_for(ToolOutput, "holding")
        turn.cancel()
        with pytest.raises(asyncio.CancelledError):
            await turn
        await agent.close()
        assert not is_held(repo.path / "lock")

        server.script("main", bash("touch refused"))
        await agent.run(Request("Why?", agent_session=session, read_only=True), host)
        assert "Double the size" in json.dumps(server.heard("main")[-1].body["messages"])
        assert not repo.exists("refused") and not host.of(Notice)
    finally:
        await agent.close()
