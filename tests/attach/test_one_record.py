"""Attached sessions with their replies, every worktree's turns, and reading from inside a sandbox."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest

from oxide_tui.base.places import state_folder
from oxide_tui.cli import event_loop, main
from oxide_tui.git import GitContext
from oxide_tui.git.storage import journal
from oxide_tui.llm.model import TextDelta
from oxide_tui.session.attached_feed import AttachedAgentFeed
from oxide_tui.session.events import TurnStarted
from tests.support.attached import Agent
from tests.support.programs import needs
from tests.support.repository import Repository


@pytest.fixture
def oxide(repo, capfd, monkeypatch):
    monkeypatch.chdir(repo.path)

    def run(*arguments, status=0):
        got, (shown, errors) = main(arguments), capfd.readouterr()
        assert got == status, shown + errors
        return errors if status else json.loads(shown) if "--json" in arguments else shown

    return run


def turn(agent, prompt, reply="Done.", **files):
    agent.prompt(prompt)
    for name, content in files.items():
        agent.write(f"{name}.py", content)
    agent.send("Stop", last_assistant_message=reply)


def in_git(repo, job):
    async def run():
        git = await GitContext.open(repo.path)
        try:
            return await job(git)
        finally:
            await git.close()

    return asyncio.run(run())


def test_a_session_is_listed_searched_exported_and_deleted(repo, oxide, monkeypatch):
    monkeypatch.setattr(journal, "_MOST_ACTIVITY", 2)  # what was said outlasts the rest
    agent, token = Agent(repo, "1111-aaaa"), "ghp_" + "a1B2" * 9
    turn(agent, "Why is it slow?", "The heron has no cache.")
    turn(agent, "Do that", f"Added a cache, with {token}.", util="cache = {}\n")
    (row,) = oxide("sessions", "--json", "--search", "HERON")
    assert (row["id"], row["title"], row["turns"], row["attached"]) == (
        "1111-aaaa",
        "Why is it slow?",
        2,
        "claude",
    )
    assert oxide("sessions", "--json", "--search", "otter") == [] and "claude" in oxide("log")
    assert len(oxide("sessions", "--json", "--all")) == 1
    text = oxide("sessions", "export", "1111")
    assert (
        text.index("has no cache") < text.index("> Do that") < text.index("+cache = {}") and token not in text
    )
    (info,) = in_git(repo, lambda git: git.turns())
    assert info.reply.startswith("Added a cache") and info.earlier_prompt == "Why is it slow?"

    assert "own app" in oxide("sessions", "fork", "1111", status=3)
    oxide("sessions", "delete", "1111", "--yes")
    assert oxide("sessions", "--json") == [] and in_git(repo, lambda git: git.turns())[0].reply == ""
    oxide("undo")


def test_a_removed_worktrees_turns_are_shown_and_their_files_restored(repo, oxide, tmp_path):
    repo.git("worktree", "add", "-qb", "side", str(tmp_path / "side"))
    side = Agent(Repository(tmp_path / "side"), "two")
    turn(side, "First", "The heron.", util="size = 2\n", new="one\n")
    turn(side, "Second", new="two\n")
    turn(Agent(repo), "Here", here="three\n")

    async def watched(git):
        return [event async for _, event in AttachedAgentFeed(git).news()]

    events = in_git(repo, watched)
    assert [each.prompt for each in events if isinstance(each, TurnStarted)] == ["First", "Second", "Here"]
    assert TextDelta("The heron.\n\n") in events

    repo.git("worktree", "remove", "--force", str(tmp_path / "side"))
    here, second, first = oxide("log", "--all", "--json")
    assert (here["worktree"], first["worktree"]) == (str(repo.path), str(tmp_path / "side"))
    assert len(oxide("log", "--json")) == 1 and "side (removed)" in oxide("log", "--all")
    assert "+size = 2" in oxide("diff", first["id"])
    assert oxide("show", f"{second['id']}^:new.py") == "one\n"
    assert oxide("show", f"{first['id']}:README.md") == repo.read("README.md")
    assert "another worktree" in oxide("revert", first["id"], status=3)
    before = repo.state()
    oxide("restore", "--at", second["id"], ".")
    assert [repo.read(name) for name in ("util.py", "new.py", "here.py")] == [
        "size = 2\n",
        "two\n",
        "three\n",
    ]
    oxide("undo")
    assert repo.state() == before


def test_a_thread_is_heard_where_no_socket_can_send(monkeypatch):
    def forbidden(*_):
        raise PermissionError

    monkeypatch.setattr(socket.socket, "send", forbidden)
    assert event_loop.run(asyncio.to_thread(subprocess.call, ["true"])) == 0


@needs("bwrap")
def test_reading_works_with_read_only_state_and_the_rest_says_what_it_needs(repo, oxide):
    turn(Agent(repo), "Grow it", util="size = 2\n")
    (row,) = oxide("log", "--json")
    commands = [
        ["log", "--all"],
        ["diff"],
        ["why", "util.py:1"],
        ["blame", "util.py"],
        ["versions", "util.py"],
    ]
    commands += [
        ["show", f"{row['id']}^:util.py"],
        ["diff", f"{row['id']}^..{row['id']}"],
        ["review", "--json"],
    ]
    commands += [["sessions", "export", "one"], ["status"], ["undo"]]
    code = f"from oxide_tui.cli import main; print([main(words) for words in {commands}])"
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", state_folder(), state_folder()]
    done = subprocess.run([*sandbox, sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.endswith(f"{[0] * (len(commands) - 1) + [3]}\n"), done.stdout + done.stderr
    assert "size = 1" in done.stdout and "outside the agent's sandbox" in done.stderr
