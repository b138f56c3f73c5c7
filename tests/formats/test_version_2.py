"""All that format version 2 stored opens whole. A story expects that release's own answers."""

import json

import pytest

from tests.formats.stored import ask, check_story, state
from tests.formats.versions import VERSION_2
from tests.support.attached import Agent
from tests.support.repository import Repository

OLD = VERSION_2.answers()


@pytest.fixture
def project(tmp_path):
    return VERSION_2.unpack(tmp_path)


@pytest.mark.parametrize("title", OLD["stories"])
def test_commands_answer_as_they_did(project, title):
    check_story(project, OLD["stories"][title])


def test_a_live_task_lands_its_commit_and_not_what_it_inherited(project):
    repo = Repository(project)
    assert ask(project, "task", "land", "live")[0] == 0
    assert repo.changed_in() == {"util.py"}
    assert repo.status() == "?? inherited.txt"
    assert json.loads(ask(project, "why", "--json", "util.py:1")[1])["prompt"] == "Work on the live task"


def test_a_dropped_task_comes_back_with_its_staging_and_its_undo(project):
    assert ask(project, "task", "restore", "dropped")[0] == 0
    task = Repository(next(project.parent.glob("oxide-home/tasks/*/dropped")))
    assert "a late line" in task.read("poem.txt")
    assert ask(task.path, "undo")[0] == 0
    assert "a late line" not in task.read("poem.txt")
    assert "A  staged.txt" in task.status()


def test_a_command_that_was_open_during_the_upgrade_is_closed_by_its_event(project):
    repo = Repository(project.with_name("open-command"))
    agent = Agent(repo, "open-command")
    command = "rm draft.txt secret.local large.bin; echo half > output.txt"
    agent.end({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "open"})
    agent.stop()
    assert [turn["prompt"] for turn in json.loads(ask(repo.path, "log", "--json")[1])] == ["Tidy up"]
    assert ask(repo.path, "undo")[0] == 0
    assert state(repo.path) == OLD["stories"]["an open command"]["steps"][0]["state"]
    assert repo.read("draft.txt") == "only the snapshot has this\n"
    assert repo.read("secret.local") == "only the ignored copy has this\n"
    assert (repo.path / "large.bin").stat().st_size == 10 * 2**20 + 1


def test_a_session_goes_on_after_the_upgrade(project):
    repo = Repository(project.with_name("spooled"))
    before, agent = repo.state(), Agent(repo, "spooled")
    agent.prompt("Go on")
    agent.run("rm draft.txt")
    agent.stop()
    assert ask(repo.path, "undo")[0] == 0
    assert repo.state() == before
    assert ask(repo.path, "undo")[0] == 0
    assert repo.status() == "?? draft.txt"
    assert repo.read("draft.txt") == "only the spool has this\n"
