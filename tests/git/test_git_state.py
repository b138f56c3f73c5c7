"""Undo covers the rest of git's state: an operation in progress, tags, config, the stash and worktrees."""

import pytest

from tests.support.attached import Agent
from tests.support.repository import Repository
from tests.support.workspace import UTIL, command

COLLECT = "git reflog expire --expire=now --all; git gc -q --prune=now"
RESOLVE = "echo both > util.py; git add util.py"
APPEND = command("echo more >> util.py")


@pytest.fixture(autouse=True)
def diverged(repo):
    repo.git("checkout", "-qb", "side")
    repo.commit({"util.py": "side\n"}, "Side")
    repo.git("checkout", "-q", "main")
    repo.commit({"util.py": "main\n"}, "Main")


@pytest.fixture
def there_and_back(repo, work):
    """Make a turn of these commands, undo it, redo it and undo it again."""

    async def check(*scripts):
        before = repo.whole_state()
        await work.turn(*map(command, scripts), commit=False)
        after = repo.whole_state()
        assert after != before
        for step, state in ((work.git.undo, before), (work.git.redo, after), (work.git.undo, before)):
            assert not (await step()).left
            assert repo.whole_state() == state

    return check


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        ("", "git merge -q side; :"),
        ("", "git merge -q --no-commit -X ours side"),
        ("", "git rebase -q side; :"),
        ("", "git bisect start main main~ >/dev/null"),
        ("rebase --exec false HEAD~", "git commit -q --amend -m Reworded"),
        ("cherry-pick side", "git cherry-pick --abort"),
        ("merge side", f"{RESOLVE}; git commit -q --no-edit"),
        ("merge side", f"git merge --abort; git branch -qD side; {COLLECT}"),
        ("tag -am Notes v1", f"git tag -d v1; git tag v2; {COLLECT}"),
        ("notes add -m Mine", f"git notes add -f -m Other 2>&1; git replace --graft main; {COLLECT}"),
        ("", "git replace main side"),
        ("update-ref refs/keep/this side", "git update-ref -d refs/keep/this"),
        ("", "git update-index --assume-unchanged util.py; git update-index --skip-worktree poem.txt"),
        ("update-index --skip-worktree util.py", "git update-index --no-skip-worktree util.py"),
        ("branch -u side", "git branch --unset-upstream; git config --add a.b 1; git config --add a.b 2"),
        ("", "echo 'exit 1' > .git/hooks/pre-push; echo '*.py' >> .git/info/exclude"),
        ("", "git branch -m side side/new"),
    ],
)
async def test_undo_and_redo_are_exact(repo, there_and_back, setup, script):
    repo.git(*setup.split() or ["version"], check=False)
    await there_and_back(script)


@pytest.mark.parametrize(
    "script",
    ["git cherry-pick side; :", "git rebase -q side; :", "git worktree add -q ../added", "rm -rf .git"],
)
async def test_they_are_exact_with_the_refs_in_a_reftable(repo, there_and_back, new_git, script):
    repo.git("refs", "migrate", "--ref-format=reftable")
    await there_and_back(script)
    assert not repo.head("CHERRY_PICK_HEAD") and not repo.head("REBASE_HEAD")


async def test_a_rebase_that_the_agent_finished_can_be_continued_again(repo, there_and_back):
    repo.git("rebase", "side", check=False)
    await there_and_back(RESOLVE, "GIT_EDITOR=true git rebase --continue")
    repo.write("util.py", "my way\n")
    repo.git("add", "util.py")
    repo.git("-c", "core.editor=true", "rebase", "--continue")
    assert repo.subjects() == ["Main", "Side", "Start"] and repo.git("branch", "--show-current") == "main"


async def test_a_merge_of_the_users_since_the_turn_is_not_disturbed(repo, work, refused):
    await work.turn(command("git commit -q --allow-empty -m Empty"), commit=False)
    repo.git("merge", "side", check=False)
    await refused(work.git.undo(), "merge is in progress")


async def test_a_removed_remote_comes_back_and_a_new_one_stays(repo, work, there_and_back):
    remote = repo.add_remote()
    await there_and_back("git remote remove origin")
    assert repo.head("main@{upstream}")
    remote.git("tag", "theirs", "main")
    await work.turn(APPEND, command(f"git remote add up {remote.path}; git fetch -q up"), commit=False)
    await work.git.undo()
    assert repo.head("up/main") and repo.head("theirs") and repo.git("remote").split() == ["origin", "up"]


@pytest.mark.parametrize(
    "script", ["git stash drop -q stash@{1}", f"git stash clear; {COLLECT}", COLLECT, "rm .git/refs/stash"]
)
async def test_a_stash_entry_returns_to_its_place(repo, work, script):
    for name in "abc":
        repo.write("util.py", name)
        repo.git("stash", "-qm", name)
    entries = repo.git("stash", "list", "--format=%H %gs")
    await work.turn(command(script), commit=False)
    await work.git.undo()
    assert repo.git("stash", "list", "--format=%H %gs") == entries
    assert repo.git("show", "stash@{1}:util.py") == "b"


async def test_a_branch_that_an_attached_agent_renames_gets_its_name_back(repo, work):
    agent, start = Agent(repo), repo.whole_state()
    await work.turn(APPEND)
    before = repo.whole_state()
    agent.prompt()
    agent.run("git commit -q --allow-empty -m Empty")
    agent.run("git branch -m better")
    agent.stop()
    for state in (before, start):
        await work.git.undo()
        assert repo.whole_state() == state


async def test_a_worktree_that_the_agent_added_goes_unless_it_has_work(repo, work, there_and_back):
    added = Repository(repo.path.with_name("added"))
    await there_and_back("git worktree add -q ../added")
    assert not added.path.exists()
    await work.git.redo()
    assert (added.read("util.py"), added.status()) == ("main\n", "")
    added.write("draft.txt", "hours of work\n")
    assert (await work.git.undo()).left
    assert added.status() == "?? draft.txt" and repo.head("added")


@pytest.mark.parametrize("is_named", [True, False])
async def test_a_worktree_that_the_agent_removed_comes_back(repo, work, is_named):
    repo.git("worktree", "add", "-q", "../linked", "side")
    linked, agent = Repository(repo.path.with_name("linked")), Agent(repo)
    linked.write("poem.txt", "staged\n")
    linked.git("add", "poem.txt")
    if is_named:
        linked.write("draft.txt", "hours of work\n")
    before = repo.whole_state(), linked.state()
    agent.prompt()
    agent.run(
        f"git worktree remove --force {'../linked' if is_named else '$(echo linked)'}; git branch -qD side"
    )
    agent.stop()
    await work.git.undo()
    assert (repo.whole_state(), linked.state()) == before


async def test_a_worktree_that_an_attached_agent_added_inside_the_checkout_goes(repo, work):
    before, agent = repo.whole_state(), Agent(repo)
    agent.prompt()
    agent.run("git worktree add -q .claude/worktrees/x")
    agent.run("echo ai >> .claude/worktrees/x/util.py")
    agent.stop()
    assert not (await work.git.undo()).left
    assert repo.whole_state() == before


async def test_a_branch_made_in_another_worktree_meanwhile_is_left(repo, work):
    repo.git("worktree", "add", "-q", "../linked", "side")
    elsewhere = "cd ../linked; git checkout -qb fix; git commit -q --allow-empty -m Fix; git checkout -q side"
    await work.turn(command(f"git branch ours; {elsewhere}"), commit=False)
    await work.git.undo()
    assert repo.show("%s", "fix") == "Fix" and not repo.head("ours")


async def test_revert_brings_back_what_an_older_turn_deleted(repo, work):
    repo.git("branch", "-u", "main", "side")
    repo.git("tag", "-am", "Notes", "v1", "side")
    repo.write("poem.txt", "parked\n")
    repo.git("stash", "-q")
    names = "side", "side@{upstream}", "v1", "stash"
    repo.write("util.py", "size = 1\n")
    tidy = await work.turn(command(f"git branch -qD side; git tag -d v1; git stash clear; {COLLECT}"))
    await work.turn(UTIL)
    assert not any(map(repo.head, names))
    await work.revert(tidy.id)
    assert all(map(repo.head, names)) and repo.read("util.py") == "size = 2\n"
    assert "missing" not in repo.git("fsck")


async def test_notes_that_have_changed_since_stay_and_block_nothing(repo, work):
    await work.turn(command("git notes add -m First; echo more >> util.py"), commit=False)
    repo.git("notes", "append", "-m", "Mine")
    assert (await work.git.undo()).left == ("refs/notes/commits",)
    assert repo.read("util.py") == "main\n" and "Mine" in repo.git("notes", "show")


@pytest.mark.parametrize("script", [COLLECT, "git reflog delete HEAD@{1}", "rm -r .git/logs"])
async def test_reflog_entries_come_back_with_their_commits(repo, work, script):
    repo.commit({"util.py": "reset away\n"})
    repo.git("reset", "-q", "--hard", "HEAD~")
    before = [repo.git("reflog", "--format=%H %gs", name) for name in ("HEAD", "main")]
    agent = Agent(repo)
    agent.prompt()
    agent.run(f"{script}; git commit -q --allow-empty -m Later")
    agent.stop()
    for step in (work.git.undo, work.git.redo, work.git.undo):
        assert not (await step()).left
    for name, entries in zip(("HEAD", "main"), before, strict=True):
        assert repo.git("reflog", "--format=%H %gs", name).endswith(entries)
    assert repo.git("fsck", "--no-dangling") == ""


@pytest.mark.parametrize("place", ["../linked", "inside"])
async def test_a_worktree_that_the_agent_moved_goes_back(repo, work, place):
    repo.git("worktree", "add", "-q", place, "side")
    repo.write(f"{place}/draft.txt", "mine\n")
    before, agent = repo.git("worktree", "list"), Agent(repo)
    agent.prompt()
    agent.run(f"git worktree move {place} {place}2")
    agent.stop()
    assert not (await work.git.undo()).left
    assert repo.git("worktree", "list") == before and not repo.exists(f"{place}2")
    assert repo.git("-C", place, "status", "--short").strip() == "?? draft.txt"


async def test_a_worktree_that_the_user_moved_during_a_command_stays_usable(repo, work):
    repo.git("worktree", "add", "-q", "../linked", "side")
    agent = Agent(repo)
    agent.prompt()
    call = agent.run("echo more >> util.py", ends=False)
    repo.git("worktree", "move", "../linked", "../moved")
    agent.end(call)
    listed = repo.git("worktree", "list")
    await work.git.undo()
    assert repo.git("worktree", "list") == listed and repo.read("util.py") == "main\n"
