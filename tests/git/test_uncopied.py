"""Commands that move or make ignored files, large ones and nested repositories."""

import subprocess

import pytest

from tests.support.repository import Repository
from tests.support.workspace import command, edit


@pytest.fixture(autouse=True)
def ignored_data(repo):
    repo.commit({".gitignore": "*.local\ndata/\n"})
    for name in ("a.local", "b.local", "data/one.csv", "data/two.csv"):
        repo.write(name, f"private {name}\n")


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("mv a.local notes.txt; echo more >> notes.txt", "a.local"),
        ("mv data datasets; sed -i '$a more' datasets/one.csv", "data/one.csv"),
    ],
)
async def test_what_is_moved_and_changed_stays_out_and_moves_back(repo, work, script, changed):
    await work.turn(command(f"{script}; echo new > new.txt"))
    assert repo.changed_in() == {"new.txt"}
    await work.git.undo()
    assert (repo.read(changed), repo.status()) == (f"private {changed}\n", "")


async def test_a_new_file_is_not_taken_for_an_ignored_one_that_was_removed(repo, work):
    await work.turn(command("rm a.local; echo new > new.txt"))
    assert repo.changed_in() == {"new.txt"}
    await work.git.undo()
    assert not repo.exists("new.txt") and repo.read("a.local") == "private a.local\n"


@pytest.mark.parametrize(
    "script",
    [
        "mv b.local c.local; mv a.local b.local",
        "mv a.local z.local; mv b.local a.local",
        "mv a.local old.local; echo fresh > a.local",
        "mv data data.old; mkdir -p data/deep; echo fresh > data/deep/one.csv",
    ],
)
async def test_a_name_that_a_move_freed_may_be_used_again(repo, round_trip, script):
    await round_trip(command(script))
    assert len(repo.subjects()) == 2


async def test_a_nested_repository_moves_back_whole(repo, work):
    inner = Repository.create(repo.path / "vendor")
    before = inner.state()
    await work.turn(command("mv vendor lib"))
    assert len(repo.subjects()) == 2
    await work.git.undo()
    assert inner.state() == before and not repo.exists("lib")


async def test_a_repository_that_a_sandboxed_command_made_is_left_and_named(repo, work):
    async def clone(turn, folder):
        async with turn.watch(sandboxed=True):
            repo.git("clone", "-q", ".", "lib")

    await work.turn(clone)
    assert any("as it is: lib/.git" in note for note in (await work.git.plan_undo()).notes)


async def test_output_past_the_limit_is_named_and_the_users_files_still_come_back(repo, work):
    work.set("store.max_megabytes", 20 / 2**20)
    repo.write("z.txt", "mine\n")
    info = await work.turn(
        command("echo x > z.txt; echo 1111 > n1; echo 2222 > n2; echo 3333 > n3"), commit=False
    )
    await work.git.undo()
    left = sorted(file.name for file in repo.path.glob("n?"))
    assert repo.read("z.txt") == "mine\n" and len(left) == 1
    assert all(name in info.notes[0] for name in left)


async def test_a_pull_during_a_sandboxed_command_stays_the_users(repo, work):
    repo.commit({"README.md": "pulled\n", "docs/pulled.md": "pulled\n"}, "Pulled")
    repo.git("reset", "-q", "--hard", "HEAD~")

    async def pull_meanwhile(turn, folder):
        async with turn.watch(sandboxed=True):
            subprocess.run(["sh", "-c", "echo new > new.txt"], cwd=folder, check=True)
            repo.git("merge", "-q", "--ff-only", "ORIG_HEAD")

    info = await work.turn(pull_meanwhile, edit("util.py", "1", "2"))
    await work.git.undo()
    assert (info.files, repo.subjects()[0], repo.status()) == (("new.txt", "util.py"), "Pulled", "")
