"""A repository that a command leaves unusable is recorded all the same, and undo makes it whole."""

import os
import time

import pytest

from tests.attach.test_other_folders import at, turn  # noqa: F401
from tests.cli.conftest import oxide  # noqa: F401
from tests.support.attached import Agent


@pytest.fixture(autouse=True)
def staged_work(repo):
    repo.git("branch", "parked")
    repo.git("gc", "-q")
    repo.commit({"README.md": "unpushed\n"})
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")


@pytest.mark.parametrize(
    "script",
    [
        "grep -rl poem . | xargs sed -i.bak s/poem/a_much_longer_name/g; rm util.py",
        "grep -rl README . | xargs sed -i.bak s/README/zEADME/g",
        "echo junk > .git/HEAD; rm util.py",
        "sed -i.bak s/PACK/JUNK/ .git/objects/pack/*.pack",
        "find . -type f -exec sed -i.bak 's/[a-f]//' {} +",
        ": > .git/index",
        "echo '[unclosed' >> .git/config",
        "echo junk > .git/refs/heads/main; echo junk >> .git/packed-refs",
        "git config core.bare true",
        "git clone -q --bare . ../bare.git; rm -rf .git; mv ../bare.git .git",
    ],
)
def test_one_undo_mends_it(repo, at, script):  # noqa: F811
    before = repo.whole_state()
    turn(repo, script)
    assert "done" in at(repo, "undo").out and repo.whole_state() == before
    assert "missing" not in repo.git("fsck")


def test_redo_of_a_turn_that_damaged_head_leaves_the_repository(repo, at):  # noqa: F811
    turn(repo, "echo junk > .git/HEAD; rm util.py")
    after = repo.whole_state()
    assert [at(repo, step).status for step in ("undo", "redo")] == [0, 0] and repo.whole_state() == after


@pytest.mark.parametrize("script", ["echo junk > junk; mv junk .git/index", ": > .git/index"])
def test_an_edit_in_the_second_of_its_staging_still_shows_afterwards(repo, at, script):  # noqa: F811
    repo.git("config", "core.checkStat", "minimal")
    repo.git("config", "core.trustCtime", "false")
    long_ago = time.time() - 100
    for text in ("first\n", "other\n"):
        repo.write("util.py", text)
        os.utime(repo.path / "util.py", (long_ago, long_ago))
        repo.git("add", "util.py") if text == "first\n" else None
    os.utime(repo.path / ".git/index", (long_ago, long_ago))
    turn(repo, script)
    assert at(repo, "undo").status == 0 and "MM util.py" in repo.status()


@pytest.mark.parametrize("script", ["rm -rf .git/objects/*", "echo '[unclosed' >> .git/config"])
def test_it_is_mended_even_if_the_command_is_not_seen_to_end(repo, at, script):  # noqa: F811
    before, agent = repo.whole_state(), Agent(repo)
    agent.prompt()
    agent.run(script, ends=False)
    at(repo, "undo")
    assert repo.whole_state() == before


def test_the_unreadable_file_is_kept_and_the_repository_stays_bare_until_the_undo(repo):
    turn(repo, "echo '[unclosed' >> .git/config", "git config core.bare true")
    assert "[unclosed" in repo.read(".git/config.damaged")
    assert repo.git("rev-parse", "--is-bare-repository").strip() == "true"


def test_the_users_own_typo_is_reported_and_left(repo, at):  # noqa: F811
    agent = Agent(repo)
    agent.prompt()
    agent.begin(command="make")
    agent.stop()
    time.sleep(0.05)  # a file's time lags behind the clock
    repo.write(".git/config", typed := repo.read(".git/config") + "[unclosed\n")
    assert "bad config line" in at(repo, "undo").err and repo.read(".git/config") == typed
