"""The four real agents, hosted, offline. Run with `pytest -m real_agents` and their programs on PATH."""

import asyncio
import json
import os
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

from oxide_tui.agent.events import ToolFinished, ToolOutput, ToolStarted
from oxide_tui.agent.hosted.calls import LONGEST_DELAY
from oxide_tui.agent.hosted.known_agents import KNOWN_AGENTS
from oxide_tui.agent.protocol import ApprovalAnswer as Leave
from oxide_tui.config.mcp_files import store
from tests.agent.processes import is_held, until
from tests.real_agents.mocks import AGENTS, call
from tests.support import mcp
from tests.support.app import opened
from tests.support.mcp_site import Site
from tests.support.programs import needs
from tests.support.providers import Answer, ProviderServer
from tests.support.session import Chat

pytestmark = pytest.mark.real_agents

OXIDE = Path(sysconfig.get_path("scripts"), "oxide")
PROGRAMS = {known.name: known.command[0] for known in KNOWN_AGENTS}
SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/opencode.json",
}


def hosting(*names):
    cases = [pytest.param(name, marks=needs(PROGRAMS[name])) for name in names or PROGRAMS]
    return pytest.mark.parametrize("agent", cases, indirect=True)


@pytest.fixture
def agent(request, home, monkeypatch):
    with ProviderServer() as server:
        agent = AGENTS[request.param](server, home)
        for name in [name for name in os.environ if name.startswith(("CLAUDE", "CODEX", "GEMINI"))]:
            monkeypatch.delenv(name)
        monkeypatch.delenv("IS_SANDBOX", raising=False)  # Claude Code would not start as root
        for name, value in agent.environment.items():
            monkeypatch.setenv(name, value)
        if agent.name == "claude":  # its own default has a model judge each command
            configure(agent, permissions={"defaultMode": "default"})
        monkeypatch.setenv("INITIAL_AGENT_MODE", "workspace-write")  # and so has Codex's
        yield agent


@pytest.fixture
async def open_chat(repo, agent):
    chats = []

    def open_one(resume=None, *, allow=True):
        chats.append(Chat(repo.path, resume, agent=agent.name, commands__allow=allow))
        return chats[-1]

    yield open_one
    for chat in chats:
        await chat.close()


def configure(agent, **settings):
    file = agent.home / SETTINGS[agent.name]
    earlier = json.loads(file.read_text()) if file.exists() else {}
    agent.write(SETTINGS[agent.name], json.dumps(earlier | settings))


def last_request(agent):
    return json.dumps(agent.server.heard(agent.model)[-1].body)


def oxide(repo, *arguments):
    done = subprocess.run([OXIDE, *arguments], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@hosting()
async def test_edits_commands_failures_a_second_turn_and_a_resume_each_undo_exactly(repo, agent, open_chat):
    repo.write("scratch.txt", "mine\n")
    chat, states = open_chat(), [repo.state()]
    agent.script(
        agent.create(repo.path / "new/made.txt", "made\n"),
        *agent.edit(repo.path / "util.py", "size = 1", "size = 2"),
        agent.shell("rm scratch.txt; echo gone | tr a-z A-Z"),
        agent.shell("echo broken | tr a-z A-Z >&2; exit 3"),
        *agent.edit(repo.path / "poem.txt", "no such line", "other"),
        Answer("All tried."),
    )
    ended = await chat.turn(prompt="Double the size")
    assert (ended.error, ended.outcome.status) == ("", "committed")
    assert set(ended.files) == {"new/made.txt", "util.py", "scratch.txt"}
    assert (repo.read("new/made.txt"), repo.read("util.py")) == ("made\n", "size = 2\n")
    assert agent.name in repo.show("%(trailers:key=Assisted-by)")
    results = {each.call: each for each in chat.shown(ToolFinished)}
    calls = [(each, results[each.call]) for each in chat.shown(ToolStarted) if each.kind != "read"]
    assert [each.subject for each, _ in calls[:3]] == [
        "new/made.txt",
        "util.py",
        "rm scratch.txt; echo gone | tr a-z A-Z",
    ]
    created, edited, removed, exited, *missed = (result for _, result in calls)
    assert created.ok and edited.ok and (removed.output.strip(), removed.ok) == ("GONE", True)
    assert "BROKEN" in exited.output and "GONE" in "".join(each.text for each in chat.shown(ToolOutput))
    assert exited.summary in ("exit 3", "Exit code 3") or agent.name == "gemini"  # which does not say
    assert len(missed) == (agent.name != "codex")  # which does not announce a patch that does not fit
    assert all(not each.ok and ("not find" in each.summary or "not found" in each.summary) for each in missed)

    states.append(repo.state())
    agent.script(agent.shell("mv poem.txt verse.txt"), Answer("Moved."))
    assert set((await chat.turn(prompt="Rename the poem")).files) == {"poem.txt", "verse.txt"}
    await chat.close()

    states.append(repo.state())
    chat = open_chat(chat.session.info.id)
    agent.script(*agent.edit(repo.path / "util.py", "size = 2", "size = 3"), Answer("Grown."))
    assert (await chat.turn(prompt="One more")).files == ("util.py",)
    assert "Double the size" in last_request(agent) and "afresh" not in chat.notices
    assert len([each for each in chat.shown(ToolStarted) if each.kind != "read"]) == 1  # no replay is shown
    for state in reversed(states):
        await chat.git.undo()
        assert repo.state() == state


@hosting()
async def test_hand_edits_while_its_model_thinks_stay_the_users(repo, agent, open_chat):
    def by_hand(name):
        def think():
            time.sleep(LONGEST_DELAY)
            repo.write(name, "by hand\n")
            time.sleep(LONGEST_DELAY * 2)

        return think

    chat = open_chat()
    agent.script(
        by_hand("first.txt"),
        agent.create(repo.path / "made.txt", "made\n"),
        by_hand("README.md"),
        agent.shell("find . -name poem.txt -delete; sleep 2"),
        by_hand("last.txt"),
        Answer("Done."),
    )
    assert (await chat.turn()).error == "" and repo.changed_in() == {"made.txt", "poem.txt"}
    await chat.git.undo()
    assert set(repo.status().split()) == {"M", "README.md", "??", "first.txt", "last.txt"}


@hosting()
async def test_a_denied_edit_or_command_changes_nothing_and_is_no_error(repo, agent, open_chat, monkeypatch):
    if agent.name == "opencode":
        configure(agent, permission={"edit": "ask", "bash": "ask"})
    monkeypatch.setenv("INITIAL_AGENT_MODE", "read-only")
    outside = {"sandbox_permissions": "require_escalated", "justification": "It writes"}
    edit = agent.edit(repo.path / "util.py", "size = 1", "size = 2")
    command = agent.shell("rm poem.txt", **outside if agent.name == "codex" else {})
    chat, before = open_chat(allow=False), repo.state()
    for steps in (edit, [command]):
        chat.answers = [Leave("no", "Not that one.")]
        agent.script(*steps)
        assert (await chat.turn()).error == "" and repo.state() == before
        assert chat.shown(ToolFinished)[-1].summary == "denied"
    assert [each.subject for each in chat.asked] == ["Edit util.py", "Run rm poem.txt"]
    assert "+size = 2" in chat.asked[0].detail and "Not that one." in last_request(agent)

    chat.answers = [Leave("once"), Leave("once"), Leave("no")]
    agent.script(*edit, command, agent.create(repo.path / "denied.txt", "no\n"))
    assert set((await chat.turn()).files) == {"util.py", "poem.txt"}
    await chat.git.undo()
    assert repo.state() == before


@hosting()
async def test_an_interrupted_command_is_undone_and_a_read_only_turn_follows(repo, agent, open_chat):
    chat, before = open_chat(), repo.state()
    agent.script(agent.shell("rm poem.txt; flock lock sh -c 'touch holding; sleep 600'"))
    turn = asyncio.create_task(chat.turn())
    await until(lambda: turn.done() or (repo.exists("holding") and chat.shown(ToolStarted)))
    chat.jobs.interrupt()
    assert (await turn).ending == "interrupted"
    assert not is_held(repo.path / "lock")
    await chat.git.undo()
    assert repo.state() == before

    agent.script(*agent.edit(repo.path / "util.py", "size = 1", "size = 2"))
    assert (await chat.turn(prompt="Why?", read_only=True)).error == "" and repo.state() == before
    agent.script(agent.create(repo.path / "after.txt", "after\n"))
    assert (await chat.turn()).files == ("after.txt",)
    assert "MODE_UPDATE" not in repr(chat.events)


@hosting("opencode", "gemini", "claude")  # Codex runs no hook that the user has not trusted
async def test_its_hooks_can_tell_that_it_is_hosted(agent, open_chat, home, monkeypatch):
    told = home / "told"
    hook = [{"hooks": [{"type": "command", "command": f"echo turn=$OXIDE_TURN >> {told}"}]}]
    if agent.name == "opencode":
        agent.write(
            ".config/opencode/plugins/tell.js",
            'import {appendFileSync} from "fs"\nexport const Tell = async () => ({"chat.message": async () =>'
            f' appendFileSync("{told}", `turn=${{process.env.OXIDE_TURN}}\\n`)}})\n',
        )
    else:
        events = ["BeforeAgent"] if agent.name == "gemini" else ["UserPromptSubmit", "PreToolUse"]
        configure(agent, hooks=dict.fromkeys(events, hook))
    agent.script(agent.shell("true"))
    assert (await open_chat().turn()).error == ""
    assert set(told.read_text().split()) == {"turn=1"}


@hosting("gemini")
async def test_gemini_writes_through_us_so_ignored_files_come_back(repo, agent, open_chat):
    repo.write(".gitignore", "local.ini\n")
    repo.write("local.ini", b"\xef\xbb\xbfport = 1\r\nhost = a\r\n")
    chat, before = open_chat(), repo.state()
    agent.script(*agent.edit(repo.path / "local.ini", "port = 1", "port = 2"))
    await chat.turn()
    assert repo.read("local.ini") == "\ufeffport = 2\r\nhost = a\r\n"
    await chat.git.undo()
    assert repo.state() == before and "port = 1" in repo.read("local.ini")


@hosting("codex")
async def test_codex_is_signed_in_with_a_key_once_the_user_agrees(agent, open_chat, home):
    settings = (home / ".codex/config.toml").read_text()
    agent.write(
        ".codex/config.toml", settings.replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true")
    )
    chat = open_chat(allow=False)
    chat.answers = [Leave("no"), Leave("once")]
    assert "codex-acp cli login" in (await chat.turn()).error and not (home / ".codex/auth.json").exists()
    assert (await chat.turn()).error == "" and agent.server.heard(agent.model)


@hosting("claude", "gemini")
async def test_a_missing_sign_in_is_explained_and_opens_no_browser(agent, open_chat, home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    if agent.name == "gemini":
        configure(agent, security={"auth": {"selectedType": "oauth-personal"}})
    agent.write("bin/xdg-open", f"#!/bin/sh\ntouch {home}/opened\n")
    (home / "bin/xdg-open").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(home / "bin/xdg-open"))
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("DISPLAY", "none")
    error = (await open_chat().turn()).error
    assert "in a terminal to sign in" in error and not (home / "opened").exists()
    assert "gemini-api-key" not in (home / SETTINGS[agent.name]).read_text()


@hosting("opencode")
async def test_the_command_line_and_the_panes_show_the_work(repo, agent):
    steps = (
        *agent.edit(repo.path / "util.py", "size = 1", "size = 2"),
        agent.shell("echo made | tee made.txt"),
    )
    before = repo.state()
    agent.script(*steps, Answer("Both are done."))
    shown = oxide(repo, "run", "--agent", agent.name, "--auto-commit", "Double the size")
    assert "Both are done." in shown and "echo made" in shown and repo.changed_in() == {"util.py", "made.txt"}
    oxide(repo, "undo")
    assert repo.state() == before

    agent.script(*steps, Answer("Both are done."))
    async with opened(repo.path, size=(140, 50), settings={"agent": agent.name}) as ui:
        await ui.send("Double the size")
        # The driver's own patience is shorter than the agent's start.
        await until(lambda: ui.main.session.transcript.turns and not ui.workspace.jobs.busy)
        await ui.read("Edit util.py", "+1 −1 util.py", "Run echo made", "Both are done.")
        await ui.see("made.txt", "size = 2", within=ui.main.panes.diff)
        await ui.until(lambda: ui.main.panes.history.selected.commit == repo.head())


@hosting()
async def test_it_is_handed_our_mcp_servers_without_our_keys(repo, agent, open_chat, monkeypatch):
    def calling(tool, **arguments):
        prefix = {"claude": "mcp__mock__", "codex": "mcp__mock.", "gemini": "mcp_mock_", "opencode": "mock_"}
        return call(prefix[agent.name] + tool, **arguments)

    monkeypatch.setenv("GROQ_API_KEY", "kept-from-servers")
    chat, before = open_chat(), repo.state()
    agent.script(Answer("Hello."))
    await chat.turn()
    mcp.add(env={"NAMED": "handed-over"})
    with Site() as site:
        store("far", {"url": site.url, "headers": {"X-Team": "otters"}})
        agent.script(calling("environment"), calling("write", path="made.txt"), Answer("Done."))
        ended = await chat.turn()
        assert site.headers[0]["X-Team"] == "otters"
    assert "handed-over" in last_request(agent) and "kept-from-servers" not in last_request(agent)
    assert (ended.error, ended.files) == ("", ("made.txt",))
    await chat.git.undo()
    assert repo.state() == before
