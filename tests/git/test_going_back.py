"""Conflicts, versions and restores, and turns that the user has committed or carried elsewhere."""

import asyncio
import time

import pytest

from oxide_tui.errors import Refused
from oxide_tui.git import context
from oxide_tui.git.recording import labels
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.types.drafts import StepOptions
from oxide_tui.git.types.patch import OfTurn
from tests.support.repository import POEM
from tests.support.workspace import EARLY, LATE, UTIL, command, write


async def restore(work, when, *paths):
    await work.git.apply(await work.git.plan_restore(when, paths))


async def texts(work, path):
    return [
        (await work.git.content_at(f"{each.id}:{path}")).decode() for each in await work.git.versions(path)
    ]


@pytest.mark.parametrize("commit", [False, True])
async def test_a_conflict_can_be_skipped_or_forced(repo, work, refused, commit):
    await work.turn(EARLY, UTIL, commit=commit)
    repo.replace("poem.txt", "an early line", "my line")
    repo.replace("poem.txt", "verse 30", "mine")
    conflicted = repo.state()
    await refused(work.git.undo(), "--skip PATH.*--force")
    await work.git.undo(force=True)
    assert repo.read("poem.txt") == POEM.replace("verse 30", "mine")
    assert "my line" in (await texts(work, "poem.txt"))[1]
    await work.git.redo()
    assert repo.state() == conflicted
    assert (await work.git.undo(skip=["poem.txt"])).left == ("poem.txt",)
    assert "my line" in repo.read("poem.txt") and repo.status() == " M poem.txt"


async def test_a_revert_can_be_forced_past_a_later_commit(repo, work):
    turn = await work.turn(EARLY)
    repo.commit({"poem.txt": repo.read("poem.txt").replace("an early line", "my line")})
    target = await work.git.resolve(turn.id)
    await work.git.apply(await work.git.plan_revert(target, options=StepOptions(force=True)))
    assert (repo.read("poem.txt"), repo.status()) == (POEM, "")


@pytest.mark.parametrize("respaced", ["an  early   line by the AI", "an early line\n    by the AI"])
async def test_a_later_change_of_spacing_is_no_conflict(repo, work, respaced):
    await work.turn(EARLY, commit=False)
    repo.replace("poem.txt", "an early line by the AI", respaced)
    repo.replace("poem.txt", "verse 30", "mine")
    await work.git.undo()
    assert repo.read("poem.txt") == POEM.replace("verse 30", "mine")


async def test_the_whole_folder_goes_back_to_a_turn_past_a_checkout(repo, work):
    repo.write("draft.txt", "hours of work\n")
    first = await work.turn(UTIL)
    repo.commit({"poem.txt": "rewritten\n", "docs/new.md": "new\n"})
    repo.git("checkout", "-q", "HEAD~2")
    await work.turn(command("rm draft.txt; mkdir made; echo 1 > made/file"), commit=False)
    before = repo.state()
    await restore(work, first.id, "")
    assert (repo.read("util.py"), repo.read("draft.txt"), repo.exists("made")) == (
        "size = 2\n",
        "hours of work\n",
        False,
    )
    await work.git.undo()
    assert repo.state() == before
    await restore(work, f"{first.id}^", "draft.txt")
    assert repo.exists("draft.txt") and repo.exists("made/file")


async def test_a_file_goes_back_to_a_commit_or_a_time(repo, work, refused):
    await work.turn(UTIL)
    await restore(work, "HEAD~", "util.py")
    assert repo.status() == " M util.py" and await work.git.content_at("HEAD:util.py") == b"size = 2\n"
    await asyncio.sleep(1.05)
    then = time.strftime("%Y-%m-%d %H:%M:%S")
    repo.write("util.py", "later\n")
    assert await work.git.content_at(f"{then}:util.py") == b"size = 1\n"
    for when, cause in ("3 days ago", "begins at"), ("soonish", "not a version"), ("@999", "no version"):
        await refused(work.git.plan_restore(when, ["util.py"]), cause)
    await refused(work.git.plan_restore("HEAD", ["none.py"]), "there was no none.py")


async def test_the_watcher_keeps_each_saved_version(repo, work, monkeypatch):
    monkeypatch.setattr(context, "_BRIEF_COMMAND", 0)
    journal = work.git._worktree.journal

    async def logged(path, number):
        while len(journal.changes(path=path)) < number:
            await asyncio.sleep(0.02)

    following = asyncio.create_task(work.git.follow())
    while not journal.note("baseline", dict):
        await asyncio.sleep(0.02)
    for number, text in enumerate(("one\n", "two\n", "three\n"), 1):
        repo.write("new/deep/file.txt", text)
        await logged("new/deep/file.txt", number)
    following.cancel()
    assert await texts(work, "new/deep/file.txt") == ["three\n", "two\n", "one\n"]


async def test_the_watcher_leaves_a_large_file_to_the_next_command(repo, work, monkeypatch):
    monkeypatch.setattr(context, "_BRIEF_COMMAND", 0)
    journal, large = work.git._worktree.journal, "x" * LARGE_FILE
    repo.write("data.bin", large + "1")
    following = asyncio.create_task(work.git.follow())
    while not journal.note("baseline", dict):
        await asyncio.sleep(0.02)
    repo.write("data.bin", large + "22")
    repo.write("new.txt", "a new file takes a scan\n")
    while not journal.changes(path="new.txt"):
        await asyncio.sleep(0.02)
    following.cancel()
    assert journal.changes(path="data.bin") == []
    await work.turn(command("rm data.bin"), commit=False)
    await work.git.undo()
    assert repo.read("data.bin") == large + "22"


async def test_uncommitted_turns_come_along_and_the_log_says_which_commit_holds_them(repo, work, refused):
    await work.turn(EARLY, commit=False)
    await work.turn(UTIL, commit=False)
    repo.git("switch", "-qc", "feature")
    repo.git("commit", "-qm", "The poem", "poem.txt")
    first = repo.head()
    repo.git("commit", "-qam", "The rest")
    await work.git.recover()
    assert [turn.commit for turn in await work.git.turns()] == [repo.head(), first]
    await refused(work.git.undo(), "committed the last 2 turns yourself")
    await refused(work.git.undo(), "nothing to undo")
    repo.git("reset", "-q", "HEAD~2")
    await work.git.recover()
    assert [turn.commit for turn in await work.git.turns()] == [None, None]
    await work.git.undo()
    assert repo.status() == " M poem.txt"


async def test_a_turn_whose_commit_was_reset_away_does_not_name_it(repo, work):
    await work.turn(UTIL)
    repo.git("reset", "-q", "HEAD~")
    assert [(turn.commit, turn.was_reset_away) for turn in await work.git.turns()] == [(None, True)]


async def test_the_user_can_say_who_made_a_change(repo, work):
    async def in_the_background(turn, folder):
        async with turn.watch(background=True):
            repo.write("mine.txt", "mine\n")
            repo.write("its.txt", "its\n")

    turn = await work.turn(UTIL, in_the_background, commit=False)
    repo.write("late.txt", "late\n")
    late = int((await work.git.versions("late.txt"))[0].id[1:])
    assert await work.git.settle_author(turn.id, ["mine.txt"], by_agent=False) == ["mine.txt"]
    assert await work.git.settle_author(turn.id, by_agent=True) == ["its.txt"]
    assert await work.git.give_to_the_agent(late - 1, late) == ["late.txt"]
    assert not (await work.git.undo()).uncertain and repo.status() == "?? mine.txt"


async def test_a_file_saved_during_a_commit_hook_is_not_committed(repo, work, monkeypatch):
    for limit in ("SHORT_COMMAND", "_FIRST_SECONDS", "_LAST_SECONDS"):
        monkeypatch.setattr(labels, limit, -1)
    repo.hook("pre-commit", "sed -i 's/verse 30/typed meanwhile/' poem.txt; sed -i 's/ = /=/' new.py")
    await work.turn(LATE, write("new.py", "new = 1\n"))
    assert "typed" not in repo.git("show") and "+new=1" in repo.git("show")
    await work.git.undo()
    assert repo.read("poem.txt") == POEM.replace("verse 30", "typed meanwhile")


async def test_a_step_is_refused_once_its_turn_has_grown(repo, work):
    turn = await work.turn(UTIL, commit=False)
    repo.write("late.txt", "late\n")
    late = int((await work.git.versions("late.txt"))[0].id[1:])
    plan = await work.git.plan_undo(turn.id)
    await work.git.give_to_the_agent(late - 1, late)
    with pytest.raises(Refused, match="meanwhile"):
        await work.git.apply(plan)


@pytest.mark.parametrize("step", ["undo", "revert"])
@pytest.mark.parametrize("commit", [False, True])
@pytest.mark.parametrize("staged", [False, True])
async def test_going_back_follows_the_users_rename(repo, work, step, commit, staged):
    turn = await work.turn(EARLY, commit=commit)
    repo.git("mv", "poem.txt", "ode.txt") if staged else (repo.path / "poem.txt").rename(
        repo.path / "ode.txt"
    )
    before = repo.state()
    await (work.git.undo() if step == "undo" else work.revert(turn.id))
    assert (repo.read("ode.txt"), repo.exists("poem.txt")) == (POEM, False)
    assert repo.status() == ("R  poem.txt -> ode.txt" if staged else " D poem.txt\n?? ode.txt")
    await (work.git.redo() if step == "undo" else work.git.undo())
    assert repo.state() == before


@pytest.mark.parametrize("by_hand", [False, True])
async def test_the_revert_of_one_turn_of_a_commit_names_that_turn(repo, work, by_hand):
    first = await work.turn(EARLY, commit=False, prompt="Reword the opening")
    second = await work.turn(LATE, commit=False, prompt="Reword the ending")
    repo.git("commit", "-qam", "Reword") if by_hand else await work.tidy(("Reword", first.id, second.id))
    holder = repo.head()
    repo.commit({"later.txt": "later\n"})
    await work.revert(second.id)
    assert repo.subjects()[0] == 'Revert "Reword the ending"'
    assert f"This reverts turn {second.id}, which is in commit {holder}." in repo.show("%b")


async def test_a_pushed_tidy_offers_no_revert_of_itself(repo, work):
    repo.add_remote()
    await work.turn(EARLY, commit=False)
    await work.tidy()
    repo.git("push", "-q")
    with pytest.raises(Refused, match=r"is pushed.*`oxide revert TURN`") as refusal:
        await work.git.undo()
    assert refusal.value.revert is None


async def test_a_revert_with_all_its_files_skipped_is_refused(work, refused):
    turn = await work.turn(EARLY)
    planning = work.git.plan_revert(OfTurn(turn.id), None, StepOptions(skip=("poem.txt",)))
    await refused(planning, "nothing to revert. Skipped")


async def test_a_refusal_advises_force_only_where_that_would_work(repo, work, refused):
    repo.add_remote()
    first = await work.turn(EARLY)
    repo.git("push", "-q")
    await work.turn(UTIL, commit=False)
    repo.write("util.py", "size = 3\n")
    await refused(work.rewind(first.id), "is pushed")
