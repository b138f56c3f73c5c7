"""A remote-tracking branch comes back only where its remote had no part in its removal."""

import pytest

from tests.attach.test_other_folders import at, turn  # noqa: F401
from tests.cli.conftest import oxide  # noqa: F401


@pytest.fixture(autouse=True)
def pushed_topic(repo):
    repo.add_remote()
    repo.git("branch", "topic")
    repo.git("push", "-q", "origin", "topic")
    repo.commit({"README.md": "unpushed\n"})


@pytest.mark.parametrize("script", ["git branch -qrD origin/topic", "rm -r .git/refs/remotes"])
def test_one_that_was_deleted_here_comes_back(repo, at, script):  # noqa: F811
    before = repo.whole_state()
    turn(repo, script)
    assert at(repo, "undo").status == 0 and repo.whole_state() == before


def test_one_that_was_fetched_again_stays_and_blocks_nothing(repo, at):  # noqa: F811
    turn(repo, "git branch -qrD origin/topic; rm util.py")
    repo.git("update-ref", "refs/remotes/origin/topic", "main")
    at(repo, "undo")
    assert repo.exists("util.py") and repo.head("origin/topic") == repo.head()


def test_one_that_was_deleted_on_the_remote_stays_gone(repo, at):  # noqa: F811
    turn(repo, "git branch -qD topic; git push -q origin --delete topic")
    assert at(repo, "undo").status == 0 and repo.head("topic") and not repo.head("origin/topic")
