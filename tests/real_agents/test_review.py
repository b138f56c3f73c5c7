"""What the user says in a review reaches each real agent's model."""

import json

import pytest

from tests.real_agents.test_attached import agent, oxide, trust  # noqa: F401

pytestmark = [pytest.mark.real_agents, pytest.mark.timeout(600)]


def test_a_comment_and_a_rejection_arrive_once(agent, repo):  # noqa: F811
    trust(agent, repo)
    agent.script(
        *agent.edit(repo.path / "poem.txt", "verse 02", "verse two"),
        *agent.edit(repo.path / "util.py", "size = 1", "size = 2"),
    )
    agent.prompt(repo.path, "Change both")
    poem, util = json.loads(oxide(repo, "review", "--json"))
    oxide(repo, "review", "--reject", poem["id"], "-m", "the heron stays")
    oxide(repo, "review", "--comment", util["id"], "-m", "name the otter")
    for prompt in "Go on", "And on":
        agent.script()
        agent.prompt(repo.path, prompt)
        sent = str(next(each for each in reversed(agent.server.requests) if prompt in str(each)))
        counts = [sent.count(said) for said in ("poem.txt:2: the heron stays", "util.py:1: name the otter")]
        assert counts == [1, 1] or (prompt == "And on" and counts == [0, 0])
