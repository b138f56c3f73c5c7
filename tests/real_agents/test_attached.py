"""The real agents, after a real `oxide attach`. RECORD_EVENTS=1 renews `tests/attach/recorded`."""

import json
import os
import shlex
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from oxide_tui.attach import install
from oxide_tui.attach.events import parse
from tests.attach.replay import (
    HAND_EDIT,
    PROMPTS,
    RECORDED,
    begin,
    check_denial,
    check_trouble,
    with_hand_edit,
)
from tests.real_agents import tap
from tests.real_agents.mocks import AGENTS, FURTHER_AGENTS, call
from tests.support.programs import needs
from tests.support.providers import Answer, ProviderServer

pytestmark = [pytest.mark.real_agents, pytest.mark.timeout(600)]
TASK = "Write the delegated file"
RECORDING = bool(os.environ.get("RECORD_EVENTS"))
# Fields that we never read, and that hold the machine's paths.
UNUSED = ("transcript_path", "agent_transcript_path", "scratchpad_dir")
# `test_scenarios.py` has these stories for every agent. Here they are recorded, for the default suite.
THE_FIRST_FOUR = pytest.mark.parametrize(
    "agent", [pytest.param(name, marks=needs(name)) for name in AGENTS], indirect=True
)


def oxide(repo, *arguments):
    command = [sys.executable, "-m", "oxide_tui", *arguments]
    done = subprocess.run(command, cwd=repo.path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(params=[pytest.param(name, marks=needs(name)) for name in AGENTS | FURTHER_AGENTS])
def agent(request, home, repo, monkeypatch):
    with ProviderServer() as server:
        agent = (AGENTS | FURTHER_AGENTS)[request.param](server, home)
        oxide(repo, "attach", agent.name)
        yield agent


def trust(agent, repo):
    """What /hooks does in Codex's app: it stores the hash that Codex gives for each hook."""
    if agent.name != "codex":
        return
    asked = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(repo.path)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["codex", "app-server"], env=os.environ | agent.environment, **pipes) as server:
        print(*map(json.dumps, asked), sep="\n", file=server.stdin, flush=True)
        reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        server.stdin.close()
        server.stdout.read()
    with (agent.home / ".codex/config.toml").open("a") as file:
        for hook in reply["result"]["data"][0]["hooks"]:
            print(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"', file=file)


class Log:
    """Puts `tap.py` in front of the attached hooks."""

    def __init__(self, agent, repo):
        self.agent, self.repo, self.file = agent.name, repo, agent.home / "events.jsonl"
        Path(f"{self.file}.seen").write_text(json.dumps(tap.contents(repo.path)))
        words = [sys.executable, tap.__file__, str(self.file), str(repo.path), sys.executable]
        agent.write("tap", f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (agent.home / "tap").chmod(0o755)
        settings = install.settings_file(agent.name)
        settings.write_text(settings.read_text().replace(sys.executable, str(agent.home / "tap")))

    def lines(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def events(self):
        return [event for line in self.lines() if (event := parse(self.agent, line["message"]))]

    def keep(self, story):
        kept = self.lines()
        for line in kept:
            line["message"] = {key: value for key, value in line["message"].items() if key not in UNUSED}
        text = "".join(f"{json.dumps(line)}\n" for line in kept).replace(str(self.repo.path), "<repo>")
        text = text.replace(str(self.repo.path.parent), "<scratch>")
        (RECORDED / f"{self.agent}-{story}.jsonl").write_text(text)


def test_two_prompts_are_undone_exactly(agent, repo):
    begin(repo)
    start = with_hand_edit(repo)
    assert ("/hooks" in oxide(repo, "attach")) == (agent.name == "codex")
    log = Log(agent, repo) if RECORDING else None
    trust(agent, repo)

    agent.script(
        *agent.edit(repo.path / "poem.txt", "verse 02", "verse two, reworded"),
        lambda: repo.replace(*HAND_EDIT),
        agent.shell("rm draft.txt"),
    )
    agent.prompt(repo.path, PROMPTS[0])
    assert "reworded" in repo.read("poem.txt") and not repo.exists("draft.txt")
    middle = repo.state()

    agent.script(
        agent.create(repo.path / "notes/plan.txt", "a plan\n"),
        *agent.edit(repo.path / "util.py", "size = 1", "size = 2"),
        agent.shell("git reset -q --hard && rm README.md"),
    )
    agent.prompt(repo.path, PROMPTS[1])
    assert repo.status() == " D README.md\n?? notes/"
    if log:
        log.keep("undo")
    else:
        shown = oxide(repo, "attach")
        assert "attached, last heard from" in shown and "trust" not in shown

    rows = json.loads(oxide(repo, "log", "--json"))
    # `opencode run` puts quotes around a prompt.
    assert [(row["prompt"].strip('"'), row["agent"]) for row in rows] == [
        (prompt, agent.name) for prompt in reversed(PROMPTS)
    ]
    oxide(repo, "undo")
    assert repo.state() == middle
    oxide(repo, "undo")
    assert repo.state() == start

    def mentions():
        return json.dumps(agent.server.heard(agent.model)[-1].body).count("plan.txt")

    earlier = mentions()
    agent.prompt(repo.path, "Go on")
    assert mentions() > earlier


def test_a_note_reaches_the_model_with_the_prompt(agent, repo):
    """The hook's own way out, with a fixed note in place of the record's."""
    settings = install.settings_file(agent.name)
    fixed = "from oxide_tui.attach import recording; recording.record = lambda _: str(6 ** 20); "
    settings.write_text(settings.read_text().replace("from oxide_tui", f"{fixed}from oxide_tui"))
    trust(agent, repo)
    agent.script(agent.shell("true"))
    agent.prompt(repo.path, "Go on")
    heard = agent.server.heard(agent.model)
    assert [json.dumps(request.body).count(str(6**20)) for request in heard] == [1, 1]


def is_delegated(request):
    return TASK in request and "Try things" not in request


def delegate(agent):
    return {
        "claude": call("Agent", description=TASK, prompt=TASK, run_in_background=False),
        "codex": call("multi_agent_v1.spawn_agent", message=TASK),
        "gemini": call("invoke_agent", agent_name="generalist", prompt=TASK),
        "opencode": call("task", description=TASK, prompt=TASK, subagent_type="general"),
    }[agent.name]


@THE_FIRST_FOUR
def test_a_failing_command_an_edit_that_does_not_fit_and_a_subagent(agent, repo):
    log = Log(agent, repo)
    trust(agent, repo)
    answer, finished = agent.server.answer, threading.Event()
    # Codex's subagent runs beside its parent, so it needs a script of its own.
    agent.server.answer = lambda request: answer(
        replace(request, model="subagent") if is_delegated(json.dumps(request.body)) else request
    )
    agent.server.script(
        "subagent",
        agent.create(repo.path / "delegated.txt", "by a subagent\n"),
        finished.set,
        call("complete_task", result="Written.") if agent.name == "gemini" else Answer("Written."),
    )
    agent.script(
        agent.shell("rm README.md; exit 3"),
        *agent.edit(repo.path / "poem.txt", "no such line", "other"),
        delegate(agent),
        lambda: finished.wait(60),
    )
    agent.prompt(repo.path, "Try things")
    if RECORDING:
        log.keep("trouble")
    assert finished.is_set()
    check_trouble(agent.name, log.events(), repo.path)


@THE_FIRST_FOUR
def test_a_denied_call(agent, repo):
    log = Log(agent, repo)
    trust(agent, repo)
    agent.environment["OPENCODE_PERMISSION"] = '{"edit": "ask"}'
    agent.arguments = lambda *_: {
        "claude": ["--permission-mode", "default", "--print"],
        "codex": ["exec", "--sandbox", "read-only"],
        "gemini": ["--prompt"],
        "opencode": ["run"],
    }[agent.name]
    agent.script(agent.create(repo.path / "denied.txt", "never written\n"))
    agent.prompt(repo.path, "Write it")
    if RECORDING:
        log.keep("denied")
    assert not repo.exists("denied.txt")
    check_denial(agent.name, log.events())
