"""Ignored and large files that a command removes or overwrites."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from oxide_tui.git.recording.recorder import SpanRequest
from oxide_tui.git.storage import large_files, pruning
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.patch import OfTurn
from tests.support.workspace import UTIL, command, edit, meanwhile


@pytest.fixture(autouse=True)
def ignored_data(repo):
    repo.commit({".gitignore": ".env\n/data/\n/out/\n*.log\n*.db*\n"})
    for name in (".env", "app.log", "data/one.csv", "data/deep/two.csv"):
        repo.write(name, f"private {name}\n")


@pytest.fixture
def large(repo, monkeypatch):
    file, read_bytes = repo.path / "weights.bin", Path.read_bytes
    file.write_bytes(b"weights")
    os.truncate(file, LARGE_FILE + 1)

    def never_the_large_one(path):
        assert not path.exists() or path.stat().st_size <= LARGE_FILE
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", never_the_large_one)
    return file


def start_of(file):
    with file.open("rb") as opened:
        return opened.read(7)


def prune(repo, room):
    storage = WorktreeStorage(repo.path)
    pruning.prune(storage, pruning.choose(storage, 0, room))
    storage.journal.close()


@pytest.mark.parametrize(
    "script",
    [
        "git clean -fdxq",
        "echo private > .env; chmod 600 app.log; rm -r data; ln -s nowhere data",
        "mv app.log .env; sed -i.log s/one/two/ data/one.csv",
    ],
)
async def test_it_comes_back_and_is_never_shown_or_committed(repo, work, round_trip, script):
    (repo.path / "data/empty").mkdir(mode=0o700)
    (repo.path / "data/link").symlink_to("one.csv")
    turn = await round_trip(command(script), UTIL)
    shown = await work.git.diff(OfTurn(turn.id)), (await work.git.plan_undo()).diff, repo.git("show")
    assert ".env" in turn.files and "private" not in repr(shown) and repo.changed_in() == {"util.py"}


async def test_an_edit_by_a_tool_does_not_show_what_a_command_overwrote(work, round_trip):
    turn = await round_trip(command("echo a > .env"), edit(".env", "a", "b"))
    assert "private" not in repr(await work.git.diff(OfTurn(turn.id)))


@pytest.mark.parametrize("reflinks", [False, True])
async def test_a_large_file_that_is_rewritten_in_place_comes_back(repo, work, large, monkeypatch, reflinks):
    if reflinks:
        monkeypatch.setattr(large_files, "clone", shutil.copyfile)
    await work.turn(command("test $(stat -c %h weights.bin) = 1"), command("true"))
    assert len(list(WorktreeStorage(repo.path).store.large_files.files())) == 1
    await work.turn(command("echo x > weights.bin"))
    for _ in range(2):
        await work.git.undo()
        assert (start_of(large), large.stat().st_nlink) == (b"weights", 1)
        await work.git.redo()
        assert start_of(large) == b"x\n"


async def test_a_large_file_past_the_stores_size_is_named_and_the_undo_is_not_called_whole(work, large):
    work.set("store.max_megabytes", 5)
    turn = await work.turn(command("rm weights.bin"), UTIL)
    assert "cannot come back: weights.bin" in turn.notes[0]
    assert (await work.git.undo()).left == ("weights.bin",)


async def test_a_large_file_that_a_command_made_is_undone_and_never_committed(repo, round_trip):
    await round_trip(command(f"truncate -s {LARGE_FILE + 1} big"), UTIL)
    assert repo.changed_in() == {"util.py"}


async def test_a_rewind_passes_a_large_file_that_came_and_went(repo, work):
    before = repo.state()
    first = await work.turn(command(f"truncate -s {LARGE_FILE + 1} big"), commit=False)
    await work.turn(command("rm big"), commit=False)
    await work.rewind(first.id)
    assert repo.state() == before


async def test_what_a_killed_command_removed_is_still_held(repo, work, open_workspace, large):
    turn = await work.git.snapshot("Clean up")
    await turn._locked(lambda: turn._recorder.open_span("call", SpanRequest(sandboxed=True)))
    large.unlink()
    (repo.path / ".env").unlink()
    turn._recorder.release()
    prune(repo, room=0)
    git = open_workspace(repo.path).git
    await git.recover()
    assert not (await git.undo()).uncertain
    assert start_of(large) == b"weights" and repo.read(".env") == "private .env\n"


async def test_one_changed_since_is_left_named_and_offered(repo, work):
    turn = await work.turn(command("echo two >> app.log; mv .env old.log"))
    repo.write("app.log", "three\n")
    repo.write(".env", "new\n")
    plan = await work.git.plan_undo()
    await work.git.apply(plan)
    assert "changed since: app.log" in str(plan.notes) and "old.log is left" in str(plan.notes)
    assert (repo.read("app.log"), repo.read(".env")) == ("three\n", "new\n")
    assert [(each.operation, each.path) for each in await work.git.removed()] == [(turn.id, "app.log")]
    assert await work.git.restore(turn.id, None) == ["app.log.restored"]
    assert repo.read("app.log.restored") == "private app.log\n"


async def test_a_live_database_is_left_whole(repo, work):
    with closing(sqlite3.connect(repo.path / "app.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (n)")

        async def insert(turn, folder):
            async with turn.watch():
                database.execute("INSERT INTO rows VALUES (1)")
                (folder / ".env").unlink()

        await work.turn(insert)
        files = {file: file.read_bytes() for file in repo.path.glob("app.db*")}
        await work.git.undo()
        assert repo.exists(".env") and {file: file.read_bytes() for file in files} == files


async def test_output_that_the_turn_made_and_removed_stays_gone_but_the_users_comes_back(repo, work):
    make, remove = command("mkdir out; touch out/a.o"), command("rm -r out")
    assert not (await work.turn(make, command("echo x > out/a.o"), remove)).files
    await work.turn(make, meanwhile(lambda: repo.write("out/mine", "mine\n")), command("true"), remove)
    await work.git.undo()
    assert repo.read("out/mine") == "mine\n"


async def test_caches_that_no_command_names_are_not_kept(repo, work):
    for name in ("data/node_modules/a.js", "data/env/pyvenv.cfg", "out/CACHEDIR.TAG"):
        repo.write(name, "rebuilt\n")
    await work.turn(command("rm -r data out"))
    await work.git.undo()
    assert {each.name for each in (repo.path / "data").iterdir()} == {"deep", "one.csv"}
    assert not repo.exists("out")


async def test_a_huge_folder_is_named_and_crowds_out_no_other(repo, work):
    work.set("store.max_ignored_files", 250)
    repo.write("out/result", "mine\n")
    for number in range(300):
        (repo.path / f"data/{number}").touch()
    turn = await work.turn(command("rm -r data out"))
    await work.git.undo()
    assert "Not all that was removed from data" in str(turn.notes) and repo.read("out/result") == "mine\n"


async def test_copies_are_pruned_first_and_their_loss_blocks_nothing(repo, work, large):
    await work.turn(command("rm weights.bin .env"), UTIL)
    await work.turn(command("echo new > new.txt"))
    prune(repo, room=LARGE_FILE // 2)
    await work.git.undo()
    plan = await work.git.plan_undo()
    await work.git.apply(plan)
    assert "cannot come back: weights.bin" in str(plan.notes) and repo.exists(".env") and not repo.status()


async def test_revert_brings_one_back(repo, work):
    turn = await work.turn(command("rm .env"), UTIL)
    await work.turn(command("echo new > new.txt"))
    await work.revert(turn.id)
    assert repo.read(".env") == "private .env\n" and repo.changed_in() == {"util.py"}


async def test_a_revert_that_can_change_nothing_is_refused_with_the_reason(repo, work, refused):
    turn = await work.turn(command("rm .env"))
    repo.write(".env", "new\n")
    await refused(work.revert(turn.id), "changed since: .env")
