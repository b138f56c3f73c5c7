"""A folder keeps its record when it moves, and nothing else inherits it."""

import shutil

import pytest

from oxide_tui.git import opening
from oxide_tui.session.storage.catalog import SessionCatalog, save
from tests.support.repository import Repository
from tests.support.workspace import EARLY, write


@pytest.fixture
def turns_in(open_workspace):
    async def ids(folder):
        work = open_workspace(folder)
        found = [turn.id for turn in await work.git.turns()]
        await work.git.close()
        return found

    return ids


@pytest.fixture
async def turn(work):
    info = await work.turn(EARLY)
    await work.git.close()
    return info.id


@pytest.mark.parametrize("killed_at", [None, "_rename_worktree", "_rename_paths"])
async def test_a_moved_folder_keeps_everything(repo, work, open_workspace, monkeypatch, killed_at):
    work.config.set_for_repository("push.auto", True)
    catalog = SessionCatalog(repo.path)
    session = catalog.new(repo.path)
    save(catalog.new_file(session.id), session)
    catalog.new_file(session.id).touch()
    before = repo.state()
    await work.turn(write(".husky/pre-commit", "exit 0\n"), commit=False)
    await work.git.close()
    repo.path = repo.path.rename(repo.path.with_name("renamed"))
    if killed_at:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(opening, killed_at, lambda *_: 1 / 0)
            open_workspace(repo.path)
    work = open_workspace(repo.path)
    assert work.config.value("push.auto")
    assert [each.workspace for each in SessionCatalog(repo.path).list()] == [str(repo.path)]
    assert await work.git.untrusted_hooks() == [".husky/pre-commit"]
    await work.git.undo()
    assert repo.state() == before


async def test_a_copy_starts_with_its_own(repo, turn, turns_in):
    copy = shutil.copytree(repo.path, repo.path.with_name("copy"))
    moved = repo.path.rename(repo.path.with_name("moved"))
    assert (await turns_in(copy), await turns_in(moved)) == ([], [turn])


async def test_a_fresh_clone_starts_empty_and_the_original_still_claims_its_own(repo, turn, turns_in):
    moved = Repository(repo.path.rename(repo.path.with_name("moved")))
    moved.git("clone", "-q", ".", str(repo.path))
    assert [await turns_in(each) for each in (repo.path, moved.path, repo.path)] == [[], [turn], []]


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copy], ids=["with times", "without"])
async def test_a_restored_backup_keeps_the_record(repo, turn, turns_in, copy):
    backup = shutil.copytree(repo.path, repo.path.with_name("backup"), copy_function=copy)
    shutil.rmtree(repo.path)
    assert await turns_in(backup.rename(repo.path)) == [turn]


async def test_a_linked_worktree_is_followed_but_not_its_copy(repo, open_workspace, turns_in):
    repo.git("worktree", "add", "-q", "../linked")
    work = open_workspace(repo.path.with_name("linked"))
    info = await work.turn(EARLY)
    await work.git.close()
    assert await turns_in(shutil.copytree(repo.path.with_name("linked"), repo.path.with_name("copy"))) == []
    repo.git("worktree", "move", "../linked", "../moved")
    assert await turns_in(repo.path.with_name("moved")) == [info.id]


async def test_a_folder_with_no_repository_is_followed_but_not_its_inode(tmp_path, open_workspace, turns_in):
    (tmp_path / "plain").mkdir()
    work = open_workspace(tmp_path / "plain")
    info = await work.turn(write("a.txt", "a\n"), commit=False)
    await work.git.close()
    assert await turns_in((tmp_path / "plain").rename(tmp_path / "moved")) == [info.id]
    shutil.rmtree(tmp_path / "moved")
    (tmp_path / "new").mkdir()
    assert await turns_in(tmp_path / "new") == []
