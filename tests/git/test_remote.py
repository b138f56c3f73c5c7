import shutil

import pytest

from oxide_tui.errors import NotCommitted, Refused
from oxide_tui.git.types.patch import OfTurn
from tests.support.repository import Repository
from tests.support.workspace import EARLY, UTIL


@pytest.mark.parametrize(
    "push",
    [
        "origin main",
        "origin HEAD:refs/heads/review",
        "origin HEAD:refs/tags/v1",
        "origin HEAD:refs/for/main",
        "ADDRESS HEAD:refs/heads/review",
        "ADDRESS HEAD~:refs/heads/only-my-work",
    ],
)
async def test_pushed_under_any_name_is_pushed(repo, work, refused, push):
    remote = repo.add_remote()
    repo.replace("poem.txt", "verse 20", "mine")
    turn = await work.turn(EARLY)
    repo.git("push", "-q", *push.replace("ADDRESS", str(remote.path)).split())
    assert (await refused(work.git.undo(), "is pushed")).revert == OfTurn(turn.id)


async def test_pushed_to_a_separate_push_address(tmp_path, repo, work, refused):
    repo.add_remote()
    fork = Repository.create(tmp_path / "fork.git", "--bare", commit=False)
    repo.git("remote", "set-url", "--push", "origin", str(fork.path))
    await work.turn(EARLY)
    repo.git("push", "-q", str(fork.path), "main")
    await refused(work.git.undo(), "is pushed")


async def test_pushed_under_a_colleagues_later_commits(tmp_path, repo, work, refused):
    remote = repo.add_remote()
    await work.turn(EARLY)
    repo.git("clone", "-q", ".", str(tmp_path / "colleague"))
    colleague = Repository(tmp_path / "colleague")
    colleague.commit({"theirs.txt": "on top\n"})
    colleague.git("push", "-q", str(remote.path), "main")
    await refused(work.git.undo(), "is pushed")
    assert (await work.git.turns())[0].pushed


async def test_pushed_by_a_hook(repo, work, refused):
    repo.add_remote()
    repo.hook("post-commit", "git push -q")
    await work.turn(EARLY)
    await refused(work.git.undo(), "is pushed")


async def test_the_check_runs_again_after_the_preview(repo, work, refused):
    remote = repo.add_remote()
    await work.turn(EARLY)
    plan = await work.git.plan_undo()
    repo.git("push", "-q", str(remote.path), "main")
    await refused(work.git.apply(plan), "is pushed")


async def test_a_turn_above_a_pushed_one_is_undone(repo, work):
    repo.add_remote()
    await work.turn(EARLY)
    repo.git("push", "-q")
    await work.turn(UTIL)
    assert [row.pushed for row in (await work.git.history()).rows] == [False, True, True]
    await work.git.undo()
    assert repo.head() == repo.head("origin/main")


async def test_a_relative_remote_is_asked_from_a_linked_worktree(repo, open_workspace, tmp_path):
    remote, linked = repo.add_remote(), tmp_path / "far" / "linked"
    repo.git("remote", "set-url", "origin", "../origin.git")
    repo.git("worktree", "add", "-q", str(linked))
    work = open_workspace(linked)
    await work.turn(EARLY)
    repo.git("push", "-q", str(remote.path), "linked")
    with pytest.raises(Refused, match="is on origin"):
        await work.git.undo()


async def test_an_unreachable_remote_is_said(repo, work):
    shutil.rmtree(repo.add_remote().path)
    await work.turn(EARLY)
    assert "origin could not be reached" in " ".join((await work.git.undo()).notes)
    assert repo.subjects() == ["Start"]


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("checkout -qb unpublished", "no upstream"),
        ("config remote.origin.push +refs/heads/*:refs/heads/*", "force"),
        ("config remote.origin.mirror true", "mirror"),
        ("remote set-url origin ../missing.git", "The push failed"),
    ],
)
async def test_a_push_never_guesses_or_forces(repo, work, setup, reason):
    remote = repo.add_remote()
    repo.git(*setup.split())
    await work.turn(EARLY)
    with pytest.raises(NotCommitted, match=reason):
        await work.git.push()
    assert remote.git("log", "--all", "--format=%s") == "Start"


async def test_the_redo_of_a_squash_never_replaces_pushed_commits(repo, work, refused):
    repo.add_remote()
    first = await work.turn(EARLY)
    await work.turn(UTIL)
    await work.squash(first.id)
    await work.git.undo()
    previewed = await work.git.plan_redo()
    repo.git("push", "-q")
    await refused(work.git.apply(previewed), "never rewritten")
    await refused(work.git.redo(), "never rewritten")


async def test_a_forcing_refspec_is_found_among_several(repo, work):
    remote = repo.add_remote()
    for refspec in ("+refs/heads/main:refs/heads/main", "refs/tags/*:refs/tags/*"):
        repo.git("config", "--add", "remote.origin.push", refspec)
    await work.turn(EARLY)
    with pytest.raises(NotCommitted, match="force"):
        await work.git.push()
    assert remote.subjects() == ["Start"]
