"""Undo restores the permissions that git does not know: a folder's, and all but a file's executable bit."""

import pytest

from tests.attach.test_other_folders import at, turn  # noqa: F401
from tests.cli.conftest import oxide  # noqa: F401


def modes(*folders):
    paths = (path for top in folders for path in (top, *top.rglob("*")) if ".git" not in path.parent.parts)
    return {path: oct(path.lstat().st_mode) for path in paths}


@pytest.fixture(autouse=True)
def private_folders(repo, home):
    repo.commit({"keys/clean.txt": "clean\n", "keys/inner/deep.txt": "deep\n"})
    (home / "notes").mkdir()
    (home / "notes/diary.txt").write_text("private\n")
    for path in (repo.path / "keys", repo.path / "keys/inner", home / "notes"):
        path.chmod(0o700)
    (repo.path / "keys/inner/deep.txt").chmod(0o600)


@pytest.mark.parametrize(
    "script",
    [
        "chmod 666 keys/inner/deep.txt poem.txt",
        "chmod -R 777 .",
        "chmod -R go+r keys",
        "chmod 500 keys",
        "chmod 700 . .git",
        "chmod -R 777 ~/notes",
        "find keys -type d -exec chmod 777 {} +",
        "find keys -type f | xargs chmod 666",
    ],
)
def test_undo_and_redo_of_a_chmod_are_exact(repo, home, at, script):  # noqa: F811
    before = modes(repo.path, home)
    turn(repo, script)
    after = modes(repo.path, home)
    assert "Changes the permissions of " in at(repo, "undo").out
    assert modes(repo.path, home) == before != after
    assert at(repo, "redo").status == 0 and modes(repo.path, home) == after


@pytest.mark.parametrize("script", ["rm -r keys", "rm -r keys; mkdir keys"])
def test_a_private_folder_comes_back_private(repo, at, script):  # noqa: F811
    turn(repo, script)
    assert at(repo, "undo").status == 0 and modes(repo.path)[repo.path / "keys"] == "0o40700"


def test_nothing_in_git_stays_open_to_all(repo, at):  # noqa: F811
    turn(repo, "chmod -R 777 .")
    assert "done" in at(repo, "undo").out
    assert [path for path in (repo.path / ".git").rglob("*") if path.stat().st_mode & 0o002] == []


def test_a_clean_file_that_a_script_opens_to_all_gets_the_usual_permissions(repo, at):  # noqa: F811
    repo.write("setup", "chmod 777 poem.txt\n")
    before = modes(repo.path)
    turn(repo, "sh setup")
    assert at(repo, "undo").status == 0 and modes(repo.path) == before


def test_permissions_that_the_user_has_set_since_stay(repo, at):  # noqa: F811
    turn(repo, "chmod 777 keys; echo more >> util.py")
    (repo.path / "keys").chmod(0o750)
    assert at(repo, "undo").status == 0 and modes(repo.path)[repo.path / "keys"] == "0o40750"


def test_naming_a_private_folder_changes_nothing(repo, at):  # noqa: F811
    turn(repo, "chmod 700 keys", "true")
    assert "nothing to undo" in at(repo, "undo").err
