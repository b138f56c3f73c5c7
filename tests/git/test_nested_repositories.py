"""What a command does to the branches, index and stash of a submodule or a nested clone."""

import pytest

from tests.support.attached import Agent
from tests.support.repository import Repository
from tests.support.workspace import command

COMMIT = "echo ai >> util.py; git commit -qam Ours"


@pytest.fixture
def inner(repo):
    inner = Repository.create(repo.path / "inner")
    inner.git("checkout", "-qb", "side")
    inner.commit({"util.py": "side\n"})
    inner.git("checkout", "-q", "main")
    inner.commit({"util.py": "main\n"})
    inner.write("poem.txt", "parked\n")
    inner.git("stash", "-q")
    inner.write("README.md", "mine\n")
    return inner


@pytest.mark.parametrize(
    "scripts",
    [
        ["git reset -q --hard HEAD~"],
        [COMMIT, "git checkout -qb feature/one", COMMIT],
        ["git branch -qD side; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now"],
        ["git rebase -q --autostash side; :"],
    ],
)
async def test_undo_and_redo_are_exact(inner, work, scripts):
    def state():
        return inner.whole_state(), inner.git("stash", "list")

    before = state()
    await work.turn(*(command(f"cd inner; {script}") for script in scripts), commit=False)
    after = state()
    for step, wanted in ((work.git.undo, before), (work.git.redo, after), (work.git.undo, before)):
        assert not (await step()).left
        assert state() == wanted
    assert "missing" not in inner.git("fsck")


async def test_a_commit_in_a_submodule_goes_with_the_one_that_names_it(repo, inner, work):
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./inner", "sub")
    repo.git("commit", "-qm", "Add a submodule")
    sub = Repository(repo.path / "sub")
    before = repo.state(), sub.state()
    await work.turn(command(f"cd sub; {COMMIT}; cd ..; git commit -qam Bump"), commit=False)
    await work.git.undo()
    assert (repo.state(), sub.state()) == before


@pytest.mark.parametrize("is_packed", [False, True])
async def test_revert_brings_back_a_branch_that_an_older_turn_deleted(inner, work, is_packed):
    if is_packed:
        inner.git("pack-refs", "--all")
    turn = await work.turn(command("git -C inner branch -qD side"))
    await work.turn(command("echo later > later.txt"))
    await work.revert(turn.id)
    assert inner.git("show", "side:util.py") == "side"


async def test_it_is_undone_when_the_same_command_removes_the_repository_around_it(repo, inner, work):
    before, agent = (repo.whole_state(), inner.whole_state()), Agent(repo)
    agent.prompt()
    agent.run("git -C inner reset -q --hard HEAD~; rm -rf .git")
    agent.stop()
    await work.git.undo()
    assert (repo.whole_state(), inner.whole_state()) == before


async def test_looking_and_fetching_there_is_no_turn(inner, work):
    inner.add_remote().git("branch", "theirs", "main")
    assert not (await work.turn(command("cd inner; touch util.py; git status -s; git fetch -q"))).files
    assert not await work.git.turns()


@pytest.mark.parametrize("later", ["push -q", "commit -q --allow-empty -m Mine"])
async def test_a_commit_that_is_pushed_or_built_upon_stays(inner, work, later):
    inner.add_remote()
    await work.turn(command(f"cd inner; {COMMIT}"), commit=False)
    inner.git(*later.split())
    head = inner.head()
    assert (await work.git.undo()).left == ("inner/.git",)
    assert inner.head() == head and inner.read("util.py") == "main\n"
