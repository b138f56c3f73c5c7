"""Calls that overlap, never end, or cannot be recorded. The events are Claude Code's."""

import json

import pytest

from oxide_tui.attach import sessions
from oxide_tui.calls import spool
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.storage.store import loose_object
from tests.cli.conftest import oxide  # noqa: F401
from tests.support.attached import Agent
from tests.support.repository import POEM, Repository


@pytest.fixture
def agent(repo):
    repo.write("draft.txt", "hours of work\n")
    agent = Agent(repo)
    agent.before = repo.state()
    agent.prompt()
    return agent


@pytest.fixture
def cli(oxide):  # noqa: F811
    oxide.files = lambda: [row["files"] for row in json.loads(oxide("log", "--json").out)]
    return oxide


def test_a_command_and_an_edit_of_one_file_that_overlap_undo_exactly(repo, agent, cli):
    slow = agent.run("sed -i s/03/three/ poem.txt", ends=False)
    agent.write("poem.txt", repo.read("poem.txt").replace("three", "drei"))
    agent.write("new/deep/file.txt", "new\n")
    agent.run("rm draft.txt")
    repo.replace("poem.txt", "drei", "trois")
    agent.end(slow)
    agent.stop()
    assert "perhaps" not in cli("undo").out and repo.state() == agent.before


def test_a_look_in_the_middle_of_a_call_does_not_split_the_turn(repo, agent, cli):
    agent.write("util.py", "size = 2\n")
    call = agent.run("rm draft.txt", ends=False)
    assert "may still be running" in cli("undo", "--dry-run").out
    agent.end(call)
    call = agent.run("git commit -qam Util", ends=False)
    assert "Removes commit" in cli("undo", "--dry-run").out
    repo.write("late.txt", "late\n")
    agent.end(call)
    agent.stop()
    assert cli.files() == [["draft.txt", "late.txt", "util.py"]]
    assert "running" not in cli("undo").out and repo.state() == agent.before


def test_a_call_that_goes_on_after_an_undo_is_a_new_turn(repo, agent, cli):
    agent.write("util.py", "size = 2\n")
    call = agent.begin(command="slow")
    cli("undo")
    repo.write("late.txt", "late\n")
    agent.end(call)
    assert cli.files() == [["late.txt"]]
    assert cli("undo").status == 0 and repo.state() == agent.before


def test_after_a_denied_command_hand_work_is_uncertain_and_never_dropped(repo, agent, cli):
    agent.begin(command="rm -rf .")
    repo.commit({"mine.txt": "mine\n"})
    repo.write("draft.txt", "more work\n")
    kept = repo.state()
    agent.run("echo ai >> util.py")
    agent.stop()
    assert cli("auto-commit", "now").status == 0 and repo.changed_in() == {"util.py"}
    assert "draft.txt" in cli("undo").out and repo.state() == kept
    cli("redo")
    assert "may be yours stays" in cli("undo", "--restore-uncertain", "--dry-run").out
    cli("undo", "--restore-uncertain")
    assert repo.subjects()[0] == "A commit by hand"


def test_an_interrupted_reset_comes_back_on_request(repo, agent, cli):
    repo.commit({"mine.txt": "mine\n"})
    repo.git("add", "draft.txt")
    before = repo.state()
    agent.run("git reset -q --hard HEAD~", ends=False)
    assert cli("undo", "--restore-uncertain").status == 0 and repo.state() == before


def test_a_file_that_holds_what_an_unended_call_asked_for_is_the_agents(repo, agent, cli):
    agent.write("pkg/new.py", "one\n", ends=False)
    agent.write("pkg/new.py", "two\n", ends=False)
    assert cli("undo").status == 0 and repo.state() == agent.before


def test_two_agents_are_credited_apart_or_not_at_all(repo, agent, cli):
    other = Agent(repo, "two")
    other.prompt("Second")
    slow = agent.run("echo 1 > first.txt", ends=False)
    writing = other.write("second.txt", "2\n", ends=False)
    other.run("echo 3 > $(echo either.txt)")
    other.end(writing)
    agent.end(slow)
    agent.stop()
    other.stop()
    assert cli.files() == [["either.txt", "second.txt"], ["first.txt"]]
    assert "either.txt" in cli("undo").out and repo.exists("either.txt") and not repo.exists("second.txt")
    assert "perhaps" not in cli("undo").out and not repo.exists("first.txt")


def test_an_ignored_file_and_another_repository_are_recorded(tmp_path, repo, agent, cli):
    other = Repository.create(tmp_path / "other")
    repo.write(".git/info/exclude", ".env\n")
    repo.write(".env", "TOKEN=1\n")
    before = repo.state(), other.state()
    agent.write(".env", "TOKEN=\n")
    agent.write("../other/util.py", "size = 2\n")
    agent.stop()
    assert cli("undo").status == 0
    assert (repo.state(), other.state()) == before
    assert "util.py" in agent.prompt() and not agent.prompt()


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_home_folder_is_recorded_only_where_a_call_names_a_file(home, cli, is_repository):
    folder = Repository.create(home) if is_repository else Repository(home)
    (home.parent / ".git").mkdir()  # which makes no repository
    agent = Agent(folder)
    agent.prompt()
    agent.write("notes/one.txt", "one\n")
    folder.write("old/letter.txt", "dear\n")
    folder.write("unread.txt", "never copied\n")
    agent.run("echo two > $(echo two.txt); rm -r ~/old")
    assert cli("-C", str(home), "undo").status == 0
    assert folder.exists("two.txt") and not folder.exists("notes") and folder.exists("old/letter.txt")
    assert not WorktreeStorage(home).store.has(loose_object(b"never copied\n")[0])


def test_recording_can_be_switched_off(tmp_path, repo, cli):
    cli("config", "set", "--repo", "attach.record", "false")
    repo.write("draft.txt", "hours of work\n")
    agent = Agent(repo)
    agent.prompt()
    agent.write("util.py", "size = 2\n")
    agent.run("rm draft.txt")
    agent.stop()
    assert cli.files() == [] and not list((tmp_path / "oxide-home").rglob("objects/*"))


def test_under_a_held_lock_an_edit_is_kept_and_a_missed_command_is_said(repo, agent, cli, monkeypatch):
    monkeypatch.setattr(spool, "HOOK_PATIENCE", 0.01)
    monkeypatch.setattr(sessions, "_BRIEF_PATIENCE", 0.01)
    with WorktreeStorage(repo.path).exclusive(0):
        agent.write("poem.txt", "short\n")
        agent.run("rm draft.txt")
        agent.stop()
    assert ["was not recorded" in cli(name).err for name in ("log", "undo", "log")] == [True, True, False]
    assert repo.read("poem.txt") == POEM


def test_a_hook_that_the_agent_changed_stops_the_commit_and_that_is_said(repo, agent, cli, monkeypatch):
    monkeypatch.setattr(sessions, "_COMMIT_SECONDS", 60)
    cli("auto-commit", "on")
    repo.git("config", "core.hooksPath", "hooks")
    repo.hook("pre-commit", "true", "hooks")
    agent.prompt()
    agent.write("hooks/pre-commit", "#!/bin/sh\ntouch ran\n")
    agent.stop()
    assert "trust-hooks" in cli("log").err and not repo.exists("ran") and repo.subjects() == ["Start"]
