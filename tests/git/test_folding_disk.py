"""On a disk that ignores case and Unicode form, each file has one name, and no rename loses it."""

import pytest

from tests.cli.conftest import oxide  # noqa: F401
from tests.support.attached import Agent
from tests.support.folding_disk import folding_folder
from tests.support.repository import Repository
from tests.support.session import editing

COMPOSED, DECOMPOSED = "caf\u00e9.txt", "cafe\u0301.txt"


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with folding_folder(tmp_path_factory.mktemp("disk")) as folder:
        yield folder


@pytest.fixture
def repo(disk, tmp_path, monkeypatch):
    repo = Repository.create(disk / tmp_path.name, "--template=", commit=False)
    repo.commit({"README.md": "hello\n", "src/app.js": "1\n", COMPOSED: "menu\n", ".gitignore": ".env\n"})
    repo.write("src/mine.js", "my work\n")
    repo.write("src/.env", "KEY=1\n")
    yield repo
    monkeypatch.undo()  # which leaves the folder


def run(repo, script):
    agent = Agent(repo)
    agent.prompt()
    agent.run(script)
    agent.stop()


@pytest.mark.parametrize(
    "script",
    [
        "git mv README.md readme.md; git mv src other; git mv other Src",
        "mv README.md x; mv x Readme.md; echo more >> Readme.md; mv src/mine.js x; mv x src/Mine.js",
    ],
)
def test_a_rename_of_case_alone_is_undone_and_redone(repo, oxide, script):  # noqa: F811
    before = repo.state()
    run(repo, script)
    after = repo.state()
    assert oxide("undo").status == 0 and repo.state() == before != after
    assert oxide("redo").status == 0 and repo.state() == after


def test_undo_never_writes_over_a_later_file_of_another_spelling(repo, oxide):  # noqa: F811
    run(repo, "rm src/mine.js")
    repo.write("src/MINE.js", "newer work\n")
    assert oxide("undo").status == 3 and repo.read("src/MINE.js") == "newer work\n"


def test_an_edit_under_any_spelling_commits_the_tracked_one(repo, oxide):  # noqa: F811
    oxide.run(editing("readme.md", "hello", "bye"))
    assert repo.changed_in() == {"README.md"}
    agent = Agent(repo)
    agent.prompt()
    agent.write(DECOMPOSED, "new menu\n")
    agent.write(f"../{repo.path.name.upper()}/SRC/new.js", "2\n")
    agent.stop()
    assert oxide("auto-commit", "now").status == 0
    assert repo.changed_in() == {COMPOSED, "src/new.js"}
