"""The store and the repository's record: damage, limits, and what is kept for how long."""

import errno
import os
import time

import pytest

from oxide_tui.git.program.runner import GitRunner
from oxide_tui.git.storage import fsync, journal
from oxide_tui.git.storage.store import loose_object
from oxide_tui.git.types.patch import OfUncommitted
from oxide_tui.git.types.views import CommitStopped
from tests.support.repository import POEM, Repository
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write


@pytest.fixture
def objects(tmp_path):
    return lambda: list((tmp_path / "oxide-home").rglob("store/objects/??/*"))


@pytest.fixture
def object_of(objects):
    return lambda text: next(f for f in objects() if f.parent.name + f.name == loose_object(text.encode())[0])


@pytest.fixture
def git_calls(monkeypatch):
    calls, real = [], GitRunner._start
    monkeypatch.setattr(
        GitRunner, "_start", lambda git, words, *rest: calls.append(words) or real(git, words, *rest)
    )
    return calls


async def store_check(work):
    return next(check for check in await work.git.checks() if check.name == "store")


@pytest.mark.parametrize("size", [0, 9])
async def test_an_object_that_was_cut_short_is_found_and_copied_again(
    repo, work, object_of, round_trip, size
):
    repo.write("draft.txt", "hours of work\n")
    await work.turn(command("echo more >> README.md"))
    os.truncate(object_of("hours of work\n"), size)
    assert "--repair" in (await store_check(work)).remedy
    await round_trip(command("rm draft.txt"))
    assert (await store_check(work)).state == "ok"


async def test_repair_mends_what_it_can_and_names_the_rest(repo, work, objects, refused):
    repo.write("draft.txt", "hours of work\n")
    before = repo.state()
    await work.turn(EARLY, write("new.txt", "new\n"), commit=False)
    lossy = await work.turn(command("rm draft.txt"), commit=False)
    for file in objects():
        file.write_bytes(b"not zlib")
    assert lossy.id in (await store_check(work)).finding
    assert await work.git.repair() == [
        "Mended 3 snapshots.",
        f"The turn {lossy.id} has lost a snapshot of draft.txt.",
    ]
    assert (await store_check(work)).state == "warning"
    await refused(work.git.undo(), "missing from the store")
    await work.git.undo()
    assert repo.status() == "" and repo.state()["poem.txt"] == before["poem.txt"]


@pytest.mark.parametrize("by_hand", [True, False])
async def test_a_lost_snapshot_does_not_stop_new_turns_in_that_file(
    repo, work, object_of, round_trip, by_hand
):
    await work.turn(UTIL, commit=False)
    object_of("size = 2\n").unlink()
    repo.write("util.py", "size = 3\n")
    if by_hand:
        repo.git("commit", "-qam", "By hand")
    await work.git.history()
    await work.git.diff(OfUncommitted(mine=True))
    await round_trip(edit("util.py", "3", "4"))
    assert repo.changed_in() == {"util.py"}


async def test_untracked_files_past_the_limit_cost_no_tracked_or_new_file(repo, work, round_trip):
    work.set("store.max_megabytes", 100 / 2**20)
    for number in range(6):
        repo.write(f"data/{number}", "x" * 20)
    repo.replace("poem.txt", "verse 20", "mine")
    info = await round_trip(command("echo ai | tee -a util.py poem.txt new.txt"))
    assert info.files == ("new.txt", "poem.txt", "util.py")


async def test_looking_copies_nothing(repo, work, objects):
    repo.write(".env", "TOKEN=1\n")
    repo.replace("poem.txt", "verse 20", "mine")
    await work.git.recover()
    await work.git.history()
    assert len((await work.git.diff(OfUncommitted(mine=True))).files) == 2
    assert not (await work.git.why("poem.txt", 20)).by_ai
    assert objects() == []


async def test_copies_that_no_turn_needs_are_pruned(repo, work, objects, monkeypatch):
    repo.write(".env", "TOKEN=1\n")
    await work.turn(command("true"))
    await work.git.recover()
    assert objects()  # for the next command
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    await work.git.recover()
    assert objects() == []


async def test_a_line_keeps_its_prompt_after_pruning_and_in_another_worktree(
    repo, work, objects, open_workspace
):
    await work.turn(EARLY, commit=False, prompt="An early line")
    repo.replace("poem.txt", "verse 20", "mine")
    repo.git("commit", "-qam", "By hand")
    repo.git("worktree", "add", "-q", "../linked")
    linked = open_workspace(repo.path.with_name("linked"), store__max_days=1)
    await work.git.recover()
    later = time.time() + 2 * 86400
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        await linked.git.recover()
    assert objects() == []
    for git in (work.git, linked.git):
        assert (await git.why("poem.txt", 3)).prompt == "An early line"
        assert not (await git.why("poem.txt", 20)).by_ai


async def test_a_hook_that_worktrees_share_waits_for_consent_in_each(tmp_path, repo, work, open_workspace):
    repo.hook("pre-commit", "true", "hooks")
    repo.git("config", "core.hooksPath", str(repo.path / "hooks"))
    repo.git("worktree", "add", "-q", "../linked")
    await work.turn(write("hooks/pre-commit", f"#!/bin/sh\ntouch {tmp_path}/ran\n"), commit=False)
    linked = open_workspace(repo.path.with_name("linked"))
    with pytest.raises(CommitStopped, match="trust-hooks"):
        await linked.turn(UTIL)
    assert not (tmp_path / "ran").exists()
    await linked.git.trust_hooks()
    await linked.commit()
    assert (tmp_path / "ran").exists() and await work.git.untrusted_hooks() == []


async def test_an_edit_reads_no_earlier_write_of_its_turn(repo, work, monkeypatch):
    turn, read = await work.git.snapshot("Many files"), []
    await command("for n in $(seq 50); do echo $n > file$n; done")(turn, repo.path)
    with monkeypatch.context() as patch:
        patch.setattr(
            journal, "write_from_row", lambda row, real=journal.write_from_row: read.append(row) or real(row)
        )
        made = await turn.write(repo.path / "util.py", b"size = 2\n", b"size = 1\n")
        assert (await work.git.diff(made.target)).added == 1
    assert {row[0] for row in read} == {b"util.py"} and len((await turn.finish()).files) == 51


async def test_converted_line_ends_take_no_git_call_for_each_file(tmp_path, open_workspace, git_calls):
    async def calls_for(number):
        repo = Repository.create(tmp_path / f"project{number}", commit=False)
        repo.git("config", "core.autocrlf", "true")
        repo.commit({f"{n}.txt": f"file {n}\r\nold\r\n" for n in range(number)})
        work, before = open_workspace(repo.path), repo.state()
        git_calls.clear()
        await work.turn(command("sed -i s/old/new/ *.txt"))
        assert repo.git("cat-file", "blob", "HEAD:1.txt") == "file 1\nnew" and repo.status() == ""
        await work.git.undo()
        assert repo.state() == before
        return len(git_calls)

    assert await calls_for(30) <= await calls_for(2) + 2


async def test_splitting_a_hard_link_is_said(repo, work):
    os.link(repo.path / "util.py", repo.path.with_name("twin.py"))
    turn = await work.git.snapshot("Edit")
    made = await turn.write(repo.path / "util.py", b"size = 2\n", b"size = 1\n")
    await turn.finish()
    assert "Splits the hard link of util.py" in made.notes[0]
    os.link(repo.path / "util.py", repo.path.with_name("second.py"))
    assert any("hard link" in note for note in (await work.git.plan_undo()).notes)


@pytest.mark.parametrize("refuse", ["plan_undo", "undo"])
async def test_a_turn_that_was_stashed_for_a_while_is_live_again(repo, work, open_workspace, refused, refuse):
    before = repo.state()
    turn = await work.turn(EARLY, commit=False)
    repo.git("stash", "-q")
    await refused(getattr(work.git, refuse)(), "cannot be undone")
    assert bool(await open_workspace(repo.path).git.turns()) == (refuse == "plan_undo")
    repo.git("stash", "pop", "-q")
    assert (await work.git.why("poem.txt", 3)).turn == turn.id
    assert [row.key for row in (await work.git.history()).rows][:1] == [turn.id]
    await work.turn(LATE)
    assert len(repo.subjects()) == 2
    await work.git.undo()
    await work.git.undo(turn.id)
    assert repo.state() == before


async def test_a_turn_that_was_reset_away_for_a_while_is_live_again(repo, work, refused):
    before = repo.state()
    await work.turn(EARLY)
    repo.git("reset", "-q", "--hard", "HEAD~")
    await refused(work.git.undo(), "cannot be undone")
    repo.git("reset", "-q", "--hard", "ORIG_HEAD")
    await work.git.undo()
    assert repo.state() == before


async def test_gits_own_settings_change_no_result(repo, work):
    repo.git("config", "--global", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    repo.git("config", "i18n.commitEncoding", "ISO-8859-1")
    await work.turn(EARLY, prompt="Grüße 世界")
    assert (await work.git.why("poem.txt", 3)).prompt == "Grüße 世界"
    repo.write("util.py", "mine\n")
    assert (await work.git.dirty_commit("Größe 世界", ["util.py"])).subject == "Größe 世界"
    assert repo.git("log", "-1", "--encoding=UTF-8", "--format=%s") == "Größe 世界"


async def test_hooks_that_the_config_names_obey_no_verify(tmp_path, repo, open_workspace, new_git):
    for event in ("pre-commit", "post-commit", "reference-transaction", "post-index-change"):
        repo.git("config", "--add", "hook.My.Check.event", event)
    repo.git("config", "hook.My.Check.command", f"touch {tmp_path}/ran #")
    work = open_workspace(repo.path, commit__verify=False)
    await work.turn(EARLY)
    await work.git.undo()
    repo.write("util.py", "mine\n")
    await work.git.dirty_commit("Mine", ["util.py"])
    assert not (tmp_path / "ran").exists()
    await open_workspace(repo.path).turn(LATE)
    assert (tmp_path / "ran").exists()


async def test_a_turn_without_snapshots_does_not_revert_the_rest_of_its_squash(repo, work, refused, objects):
    first = await work.turn(EARLY)
    await work.turn(UTIL)
    await work.squash(first.id)
    for copy in objects():
        copy.unlink()
    await refused(work.revert(first.id), "holds other work too")
    await work.revert("HEAD")
    assert (repo.changed_in(), repo.read("poem.txt")) == ({"poem.txt", "util.py"}, POEM)


async def test_another_files_write_error_does_not_stop_the_record(round_trip, monkeypatch):
    def fail(handle):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(fsync, "_sync_file_system", fail)
    turn = await round_trip(command("for n in $(seq 12); do echo $n > $n.txt; done"))
    assert len(turn.files) == 12
