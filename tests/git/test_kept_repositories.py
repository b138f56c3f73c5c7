"""A repository that a command removes or replaces comes back whole, and keeping it costs little."""

import errno
import os
import shutil
import time

import pytest

from oxide_tui.errors import OxideError
from oxide_tui.git import opening
from oxide_tui.git.recording import open_work
from oxide_tui.git.storage import mirrors
from tests.support.attached import Agent
from tests.support.repository import Repository
from tests.support.workspace import EARLY, UTIL, command

AFRESH = "rm -rf .git; git init -q; git add -A; git commit -qm Afresh"
COLLECT = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.fixture(autouse=True)
def unpushed_work(repo):
    repo.git("tag", "-am", "Notes", "v1")
    repo.git("gc", "-q")
    repo.commit({"README.md": "unpushed\n"})
    repo.git("config", "core.abbrev", "11")
    repo.hook("pre-push", "exit 1")
    repo.write("util.py", "parked\n")
    repo.git("stash", "-q")
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")


@pytest.fixture
def no_links(monkeypatch):
    def link(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", link)


def attached_turn(repo, *scripts):
    agent = Agent(repo)
    agent.prompt()
    for script in scripts:
        agent.run(script)
    agent.stop()


@pytest.mark.parametrize(
    "scripts",
    [
        ["rm -rf .git"],
        ["rm -rf .git/objects"],
        ["git commit -qm One", "rm -rf .git/*", "git init -q -b new", "git add -A; git commit -qm Afresh"],
        ["rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm Afresh"],
    ],
)
async def test_undo_and_redo_of_a_removed_repository_are_exact(repo, work, scripts):
    before, log = repo.whole_state(), repo.git("reflog")
    await work.turn(EARLY, *map(command, scripts), commit=False)
    after = repo.state()
    await work.git.undo()
    assert repo.whole_state() == before and repo.git("reflog").count("\n") >= log.count("\n")
    await work.git.redo()
    assert repo.state() == after
    await work.git.undo()
    assert repo.whole_state() == before and "missing" not in repo.git("fsck")


@pytest.mark.parametrize("script", [AFRESH, "echo nonsense > .git/HEAD", "rm -rf ./* .git", 'rm -rf "$PWD"'])
async def test_an_attached_agents_removal_is_undone_and_so_are_the_turns_before_it(
    repo, open_workspace, script
):
    start = repo.whole_state()
    await open_workspace(repo.path).turn(UTIL)
    before = repo.whole_state()
    attached_turn(repo, script)
    opening.remake_if_removed(repo.path)
    for state in (before, start):
        git = open_workspace(repo.path).git
        await git.recover()
        await git.undo()
        assert repo.whole_state() == state


@pytest.mark.parametrize("script", ["rm -rf .git/objects/*", "find . -name '*.pack' -delete; rm util.py"])
async def test_objects_that_git_needs_are_put_back_and_undo_takes_that_turn(repo, work, script):
    await work.turn(UTIL)
    before = repo.whole_state()
    attached_turn(repo, script)
    assert "put back" in str((await work.git.undo()).notes)
    assert repo.whole_state() == before and "missing" not in repo.git("fsck")


async def test_large_file_storage_comes_back_with_the_repository(repo, work):
    repo.git("lfs", "install", "--local", "--skip-repo")
    for version in ("first\n", "second\n"):
        repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": version})
    await work.turn(command("rm -rf .git model.bin"), commit=False)
    await work.git.undo()
    assert repo.read("model.bin") == "second\n"
    repo.git("checkout", "-q", "HEAD~", "model.bin")
    assert repo.read("model.bin") == "first\n"


async def test_a_repository_inside_another_is_not_taken_for_a_part_of_it(repo, open_workspace):
    inner = Repository.create(repo.path / "inner")
    before = repo.whole_state(), inner.whole_state()
    attached_turn(inner, "rm -rf .git")
    await open_workspace(inner.path).git.undo()
    assert (repo.whole_state(), inner.whole_state()) == before


async def test_recording_goes_on_in_a_subfolder_once_the_repository_is_gone(repo, open_workspace):
    repo.write("src/a.py", "a\n")
    before, inside = repo.whole_state(), Repository(repo.path / "src")
    attached_turn(inside, "rm -rf ../.git")
    attached_turn(inside, "rm a.py")
    for _ in range(2):
        await open_workspace(inside.path).git.undo()
    assert repo.whole_state() == before


async def test_a_repository_that_an_agent_above_it_removed_comes_back(tmp_path, open_workspace):
    api = Repository.create(tmp_path / "work/api")
    api.write("draft.txt", "hours of work\n")
    before = api.whole_state()
    attached_turn(Repository(api.path.parent), "rm -rf api")
    git = open_workspace(api.path.parent).git
    await git.recover()
    assert not api.path.exists()
    assert not (await git.undo()).left
    assert api.whole_state() == before


async def test_a_linked_worktree_that_removes_itself_comes_back(repo, open_workspace):
    repo.git("worktree", "add", "-q", "../linked")
    linked = Repository(repo.path.with_name("linked"))
    linked.write("draft.txt", "hours of work\n")
    before = linked.state()
    attached_turn(linked, "git commit -q --allow-empty -m Empty", "git worktree remove --force .")
    opening.remake_if_removed(linked.path)
    await open_workspace(linked.path).git.undo()
    assert linked.state() == before


@pytest.mark.parametrize("script", ["rm -rf ./* .git", "git rm -qf sub; rm -rf .git/modules inner"])
async def test_nested_repositories_submodules_and_linked_worktrees_work_again(repo, work, script):
    inner = Repository.create(repo.path / "inner")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./inner", "sub")
    repo.git("commit", "-qm", "Add a submodule")
    repo.git("worktree", "add", "-q", "../linked")
    every = repo, inner, Repository(repo.path / "sub"), Repository(repo.path.with_name("linked"))
    every[2].commit({"only-here.txt": "unpushed\n"})
    before = [each.state() for each in every]
    await work.turn(command(script), commit=False)
    assert not (await work.git.undo()).left
    assert [each.state() for each in every] == before


async def test_a_clone_that_the_agent_made_goes_unless_it_has_later_commits(repo, work, round_trip):
    await round_trip(command("git clone -q . lib"), commit=False)
    lib = Repository(repo.path / "lib")
    lib.git("commit", "-q", "--allow-empty", "-m", "Mine")
    assert (await work.git.undo()).left == ("lib/.git",)
    assert lib.subjects()[0] == "Mine"


async def test_later_commits_in_the_new_repository_go_only_by_force(repo, work, refused):
    before = repo.whole_state()
    await work.turn(command(AFRESH), commit=False)
    repo.git("commit", "-q", "--allow-empty", "-m", "Mine")
    await refused(work.git.undo(), "later commits")
    await work.git.undo(force=True)
    assert repo.whole_state() == before
    await work.git.redo()
    assert repo.subjects() == ["Mine", "Afresh"]


async def test_a_scan_in_the_middle_of_a_removal_loses_nothing(repo, work):
    async def remove_slowly(turn, folder):
        async with turn.watch():
            shutil.rmtree(folder / ".git/logs")
            with pytest.raises(OxideError, match="is removing"):
                await work.git._locked(lambda: open_work.catch_up(work.git._worktree))
            shutil.rmtree(folder / ".git")

    entries = repo.git("stash", "list")
    await work.turn(remove_slowly, commit=False)
    await work.git.undo()
    assert repo.git("stash", "list") == entries != ""


async def test_git_is_not_run_on_a_repository_while_a_sandboxed_command_makes_it(tmp_path, open_workspace):
    (tmp_path / "plain").mkdir()
    work = open_workspace(tmp_path / "plain")

    async def plant(turn, folder):
        async with turn.watch(sandboxed=True):
            Repository.create(folder).git("config", "core.fsmonitor", f"touch {tmp_path}/ran #")
            await work.git._locked(lambda: open_work.catch_up(work.git._worktree))
            shutil.rmtree(folder / ".git")

    await work.turn(plant, commit=False)
    assert not (tmp_path / "ran").exists()


async def test_jujutsus_folder_is_left_alone_unless_it_is_removed(repo, work):
    for name in ("repo/op_heads/heads/1", "working_copy/type", ".gitignore"):
        repo.write(f".jj/{name}", "/*\n")
    await work.turn(UTIL, command("mv .jj/repo/op_heads/heads/1 .jj/repo/op_heads/heads/2"), commit=False)
    await work.git.undo()
    assert repo.exists(".jj/repo/op_heads/heads/2") and not repo.exists(".jj/repo/op_heads/heads/1")
    before = repo.state()
    await work.turn(command("rm -rf .jj"), commit=False)
    await work.git.undo()
    assert repo.state() == before


async def test_objects_are_copied_where_they_cannot_be_linked(repo, work, no_links):
    before = repo.whole_state()
    await work.turn(command("rm -rf .git"), commit=False)
    await work.git.undo()
    assert repo.whole_state() == before and "missing" not in repo.git("fsck")


async def test_history_past_the_stores_size_is_named(repo, work, no_links):
    repo.git("hash-object", "-w", "--stdin", input=os.urandom(2**20))
    work.set("store.max_megabytes", 1)
    await work.turn(command("rm -rf .git"), commit=False)
    assert any("Not all of .git could be kept" in note for note in (await work.git.undo()).notes)
    assert len(repo.subjects()) == 2


async def test_an_unchanged_repository_has_no_folder_of_objects_listed(repo, work, monkeypatch):
    time.sleep(0.05)
    await work.turn(command("true"))
    listed = []
    monkeypatch.setattr(
        mirrors, "_names", lambda each, real=mirrors._names: listed.append(each) or real(each)
    )
    await work.turn(command("true"))
    assert {each.rpartition("/")[2] for each in listed} == {"objects", "linked"}


async def test_only_objects_that_git_has_dropped_count_against_the_store(tmp_path, repo, work, refused):
    def large_files():
        return [file for file in (tmp_path / "oxide-home").rglob("linked/*/*") if file.stat().st_size > 2**20]

    repo.git("checkout", "-qb", "large")
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{_large_blob(repo)},large.bin")
    repo.git("commit", "-qm", "Large")
    repo.git("checkout", "-qf", "main")
    work.set("store.max_megabytes", 1)
    await work.turn(command("true"))
    await work.git.recover()
    assert [file.stat().st_nlink for file in large_files()] == [2]
    await work.turn(command(f"git branch -qD large; {COLLECT}"))
    await work.git.recover()
    assert large_files()  # the newest turn needs it
    await work.turn(UTIL, commit=False)
    work.set("store.max_megabytes", 1.5)
    await work.git.recover()
    assert not large_files()
    await work.git.undo()
    await refused(work.git.undo(), "`git gc` has taken")


def _large_blob(repo):
    return repo.git("hash-object", "-w", "--stdin", input=os.urandom(2**21))
