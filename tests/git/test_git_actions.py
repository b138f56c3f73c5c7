"""What a command does with git is part of its turn."""

import time

import pytest

from oxide_tui.git.plumbing import untracked
from tests.support.repository import Repository
from tests.support.workspace import EARLY, UTIL, command, meanwhile

ACTIONS = [
    "git add -A && git commit -qm All",
    "echo 1 >> util.py; git commit -qam One; echo 2 >> util.py; git commit -qam Two; echo 3 >> util.py",
    "git commit -q --amend -am Amended",
    "git reset -q --hard HEAD~ && git clean -fdq",
    "git reset -q --soft HEAD~",
    "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
    "git checkout -q .",
    "git checkout -qb feature && git commit -qam Feature",
    "git checkout -qf side",
    "git checkout -qf --detach HEAD~",
    "git branch -qD side && git branch -q other",
    "git branch -m trunk",
    "git reset -q --hard && git rebase -q side",
    "git reset -q --hard && git merge -q --no-edit side",
]


@pytest.fixture(autouse=True)
def unsaved_work(repo):
    repo.git("checkout", "-qb", "side")
    repo.commit({"side.txt": "side\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"README.md": "unpushed\n"})
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")
    repo.write("draft.txt", "hours of work\n")


def collect_garbage(repo):
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize("script", ACTIONS)
async def test_undo_and_redo_are_exact_after_gc(repo, work, script):
    before = repo.state()
    await work.turn(UTIL, command(script), commit=False)
    after = repo.state()
    assert any(row.turns for row in (await work.git.history()).rows)
    for step, state in ((work.git.undo, before), (work.git.redo, after), (work.git.undo, before)):
        collect_garbage(repo)
        await step()
        assert repo.state() == state


async def test_a_turn_that_commits_an_earlier_one_hands_it_back(repo, work):
    start = repo.state()
    first = await work.turn(EARLY, commit=False)
    middle = repo.state()
    await work.turn(command("git commit -qam All"), commit=False)
    assert [turn.commit for turn in await work.git.turns()] == [repo.head()] * 2
    assert (await work.git.why("poem.txt", 3)).turn == first.id
    assert not (await work.git.why("poem.txt", 15)).by_ai
    for state in (middle, start):
        await work.git.undo()
        assert repo.state() == state


async def test_what_the_agent_left_uncommitted_lands_on_its_commit(repo, round_trip):
    await round_trip(UTIL, command("git checkout -qb feature; git commit -qm Util util.py"), EARLY)
    assert repo.changed_in() == {"poem.txt"} and repo.subjects()[2] == "Util"


async def test_a_stash_entry_is_never_dropped_and_a_popped_one_returns(repo, work):
    before = repo.state()
    await work.turn(command("git stash -qu"), commit=False)
    assert any("stash" in note for note in (await work.git.undo()).notes)
    assert repo.state() | {"<refs>": 0} == before | {"<refs>": 0} and repo.head("stash")
    repo.git("stash", "-qum", "Mine")
    stashed, entries = repo.state(), repo.git("stash", "list")
    await work.turn(command("git stash pop -q"), commit=False)
    collect_garbage(repo)
    await work.git.undo()
    assert repo.state() == stashed and repo.git("stash", "list").startswith(entries.splitlines()[0])


async def test_a_commit_of_the_users_between_two_calls_is_never_dropped(repo, work, refused):
    by_hand = meanwhile(lambda: repo.commit({"mine.txt": "mine\n"}))
    await work.turn(command("git commit -qm One"), by_hand, command("git commit -qam Two"), commit=False)
    await refused(work.git.undo(), "later commits")


@pytest.mark.parametrize(
    "script", ["git commit -qam All", "git reset -q --hard; git merge -q --no-edit side"]
)
async def test_a_push_blocks_undo(repo, work, refused, script):
    repo.add_remote()
    await work.turn(command(f"{script}; git push -q"), commit=False)
    assert (await refused(work.git.undo(), "is pushed")).revert


async def test_a_reset_to_what_a_remote_has_is_taken_back(repo, work, monkeypatch):
    remote = repo.add_remote()
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2020-01-01T00:00:00Z")
    remote.git("branch", "theirs", remote.git("commit-tree", "-m", "Theirs", "main~^{tree}"))
    before = repo.state()
    await work.turn(command("git fetch -q && git reset -q --hard origin/theirs"), commit=False)
    await work.git.undo()
    assert repo.state() == before


async def test_a_branch_of_another_worktree_is_not_the_turns(repo, work):
    repo.git("worktree", "add", "-q", "../linked", "side")
    await work.turn(
        command("echo ai >> util.py; git -C ../linked commit -q --allow-empty -m Theirs"), commit=False
    )
    await work.git.undo()
    assert repo.show("%s", "side") == "Theirs"


@pytest.mark.parametrize(("staged", "script"), [(True, "git commit -qm Bump"), (False, "git add -A")])
async def test_a_submodules_staging_comes_back(repo, work, round_trip, staged, script):
    library = Repository.create(repo.path / "vendor")
    repo.git("add", "vendor")
    repo.git("commit", "-qm", "Add a submodule")
    library.commit({"util.py": "size = 2\n"})
    if staged:
        repo.git("add", "vendor")
    await round_trip(command(script), commit=False)
    await work.git.undo()
    repo.git("add", "vendor")
    await work.git.dirty_commit("Move the submodule")
    assert repo.changed_in() == {"vendor"}


async def test_a_file_that_changes_in_the_middle_of_a_scan_leaves_no_gap_in_the_log(repo, work, monkeypatch):
    before, walk = repo.state(), untracked.walk

    def save_once(*arguments):
        monkeypatch.setattr(untracked, "walk", walk)
        time.sleep(0.02)  # a file's times lag behind the clock
        repo.write("util.py", "size = 3\n")
        return walk(*arguments)

    async def commit_and_go_on(turn, folder):
        async with turn.watch():
            async with turn.watch():
                repo.write("util.py", "size = 2\n")
                repo.git("commit", "-qm", "Two", "util.py")
                monkeypatch.setattr(untracked, "walk", save_once)
            repo.write("util.py", "size = 4\n")

    await work.turn(commit_and_go_on, commit=False)
    await work.git.undo()
    assert repo.state() == before
