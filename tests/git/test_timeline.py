"""Revert, rewind, squash and dropping hunks."""

import pytest

from oxide_tui.git.types.patch import DiffSelection, OfCommit, OfTurn
from tests.support.repository import NAME, POEM, Repository
from tests.support.workspace import EARLY, LATE, SUBJECT, UTIL, command, edit, write

ONLY_LATE = POEM.replace("verse 38", "a late line by the AI")


async def test_a_revert_is_a_commit_that_keeps_later_work_and_undoes(repo, work):
    older = await work.turn(EARLY, write(".env", "A=1\n"))
    await work.turn(LATE)
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")
    before, head = repo.state(), repo.head()
    await work.revert(older.id)
    assert (repo.head("HEAD~"), repo.show("%an|%s")) == (head, f'{NAME}|Revert "{SUBJECT}"')
    assert repo.git("show", "HEAD:poem.txt") + "\n" == ONLY_LATE
    assert repo.git("show", ":poem.txt") + "\n" == ONLY_LATE.replace("verse 15", "staged")
    assert repo.status() == "MM poem.txt" and not repo.exists(".env")
    await work.git.undo()
    assert repo.state() == before


async def test_reverting_an_uncommitted_turn_changes_only_files(repo, work):
    older = await work.turn(EARLY, commit=False)
    await work.turn(LATE, commit=False)
    await work.revert(older.id)
    assert (repo.subjects(), repo.read("poem.txt")) == (["Start"], ONLY_LATE)
    await work.commit()
    assert (repo.subjects(), repo.status()) == (["Update poem.txt", "Start"], "")


async def test_reverting_one_of_two_turns_in_a_commit(repo, work):
    older = await work.turn(EARLY, commit=False)
    await work.turn(LATE)
    await work.revert(older.id)
    assert (repo.read("poem.txt"), repo.status()) == (ONLY_LATE, "")


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("context", [0, 3])
async def test_reverting_one_hunk_or_file(repo, work, known, context):
    turn = await work.turn(EARLY, LATE, UTIL)
    target = OfTurn(turn.id) if known else OfCommit(repo.head())
    poem = (await work.git.diff(target, context)).files[0]
    await work.git.apply(await work.git.plan_revert(target, DiffSelection("poem.txt", poem.hunks[:1])))
    assert (repo.read("poem.txt"), repo.read("util.py"), repo.status()) == (ONLY_LATE, "size = 2\n", "")
    await work.git.apply(await work.git.plan_revert(target, DiffSelection("util.py")))
    assert (repo.read("poem.txt"), repo.read("util.py"), repo.status()) == (ONLY_LATE, "size = 1\n", "")


async def test_reverting_another_clones_commit_after_a_rename(tmp_path, repo, work, open_workspace):
    await work.turn(EARLY, write("new.txt", "new\n"))
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repository(tmp_path / "clone")
    clone.git("mv", "poem.txt", "song.txt")
    clone.git("commit", "-qm", "Rename")
    await open_workspace(clone.path).revert("HEAD~")
    assert (clone.read("song.txt"), clone.exists("new.txt"), clone.status()) == (POEM, False, "")


async def test_refused_reverts_change_nothing(repo, work, refused):
    turn = await work.turn(EARLY, UTIL)
    await refused(work.revert(turn.id, DiffSelection("README.md")), r"did not change README\.md")
    await refused(work.revert("nonsense"), "neither a turn's id nor a commit")
    await work.revert(turn.id, DiffSelection("util.py"))
    await refused(work.revert(turn.id, DiffSelection("util.py")), "already gone")
    repo.commit({"poem.txt": repo.read("poem.txt").replace("by the AI", "by me")})
    await refused(work.revert(turn.id), r"poem\.txt \(line 3\)")


async def test_a_rewind_is_one_step(repo, work):
    await work.turn(write("kept.txt", "kept\n"))
    before = repo.state()
    first = await work.turn(EARLY, write("a/b.txt", "b\n"), commit=False, prompt="The first")
    await work.turn(LATE)
    await work.turn(command("rm -r a; mkdir c; touch c/d"), UTIL)
    await work.revert(None, DiffSelection("util.py"))
    after = repo.state()
    plan = await work.git.plan_rewind(first.id)
    await work.git.apply(plan)
    assert (repo.state(), plan.prompt, len(plan.turns)) == (before, "The first", 4)
    assert [row.kind for row in (await work.git.history()).rows] == ["undone"] * 4 + ["ai", "user"]
    await work.git.redo()
    assert repo.state() == after


async def test_a_rewind_stops_at_a_commit_by_hand_or_a_push(repo, work, refused):
    repo.add_remote()
    first = await work.turn(EARLY)
    repo.git("push", "-q")
    second = await work.turn(LATE)
    await refused(work.rewind(first.id), "is pushed")
    repo.commit({"README.md": "mine\n"})
    await work.turn(UTIL)
    await refused(work.rewind(second.id), "later commits")


async def test_a_squash_gathers_the_users_work_ahead_and_undoes_after_gc(repo, work):
    repo.replace("poem.txt", "verse 20", "mine")
    first = await work.turn(EARLY, prompt="First")
    repo.write("util.py", "size = 1\nmine = 1\n")
    second = await work.turn(UTIL, prompt="Second")
    apart, tree = repo.state(), repo.head("HEAD^{tree}")
    await work.squash(first.id, "feat: both")
    assert (repo.subjects()[0], len(repo.subjects()), repo.head("HEAD^{tree}")) == ("feat: both", 3, tree)
    assert repo.show("%an", "HEAD~") == NAME and "AI" not in repo.git("show", "HEAD~")
    assert all(text in repo.show("%b") for text in ("Prompt: First", "Prompt: Second", first.id, second.id))
    assert {turn.commit for turn in await work.git.turns()} == {repo.head()}
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    await work.git.undo()
    assert repo.state() == apart
    await work.git.undo()
    assert repo.read("util.py") == "size = 1\nmine = 1\n"


async def test_a_squash_can_be_squashed_reverted_from_and_rewound(repo, work):
    before = repo.state()
    first = await work.turn(EARLY)
    await work.turn(LATE)
    await work.squash(first.id)
    await work.turn(UTIL)
    await work.squash(first.id)
    assert len(repo.subjects()) == 2
    await work.revert(first.id)
    assert repo.read("poem.txt") == ONLY_LATE
    after = repo.state()
    await work.rewind(first.id)
    assert repo.state() == before
    await work.git.redo()
    assert repo.state() == after


@pytest.mark.parametrize("by_hand", [False, True])
async def test_a_revert_of_work_outside_a_squash_is_the_users(repo, work, refused, by_hand):
    if by_hand:
        repo.git("rm", "-q", "poem.txt")
        repo.git("commit", "-qm", "Remove the poem")
    removal = repo.head() if by_hand else (await work.turn(command("rm poem.txt"))).id
    first = await work.turn(UTIL)
    await work.revert(removal)
    await refused(work.squash(first.id), "your revert of other work")
    await work.git.apply(await work.git.plan_squash(first.id, include_mine=True))
    assert (repo.show("%an"), repo.changed_in()) == (NAME, {"poem.txt", "util.py"})


async def test_a_revert_of_a_turn_in_a_squash_cancels_it(repo, work):
    first = await work.turn(command("rm poem.txt"))
    await work.turn(UTIL)
    await work.revert(first.id)
    await work.squash(first.id)
    assert (repo.show("%an"), repo.changed_in()) == (f"{NAME} (openoxide)", {"util.py"})


async def test_refused_squashes_change_nothing(repo, work, refused):
    repo.add_remote()
    first = await work.turn(EARLY)
    await refused(work.squash(first.id), "nothing to squash it with")
    repo.replace("poem.txt", "by the AI", "by me")
    second = await work.turn(LATE)
    await refused(work.squash(first.id), r"builds on the AI's in poem\.txt")
    await work.turn(UTIL)
    repo.commit({"README.md": "mine\n"})
    await refused(work.squash(second.id), "made by hand")
    repo.git("push", "-q")
    await refused(work.git.plan_squash(second.id, include_mine=True), "never rewritten")


async def test_dropped_hunks_leave_the_turn(repo, work):
    before = repo.state()
    turn = await work.turn(EARLY, LATE, write("pkg/new.txt", "new\n"), commit=False)
    poem = (await work.git.diff(OfTurn(turn.id))).files[1]
    await work.git.drop(turn.id, [DiffSelection("poem.txt", poem.hunks[:1]), DiffSelection("pkg/new.txt")])
    await work.commit(turn.id)
    assert (repo.read("poem.txt"), repo.changed_in(), repo.status()) == (ONLY_LATE, {"poem.txt"}, "")
    await work.git.undo()
    assert repo.state() == before


async def test_dropping_everything_leaves_no_turn(repo, work):
    before = repo.state()
    turn = await work.turn(write("pkg/new.txt", "new\n"), edit("util.py", "1", "2"), commit=False)
    await work.git.drop(turn.id, [DiffSelection("pkg/new.txt"), DiffSelection("util.py")])
    assert (repo.state(), await work.git.turns()) == (before, [])


async def test_a_revert_never_commits_what_was_kept_out_even_after_a_rebase(repo, work):
    repo.write(".env", "PASSWORD=mine\n")
    info = await work.turn(UTIL, command("rm .env"))
    repo.git("commit", "-q", "--amend", "-m", "Rebased")
    await work.revert(info.id)
    assert (repo.changed_in(), repo.read(".env")) == ({"util.py"}, "PASSWORD=mine\n")


async def test_a_squashed_turn_is_reverted_whole_where_the_squash_cancels_it(repo, work):
    first = await work.turn(write("draft.txt", "draft\n"), EARLY)
    second = await work.turn(command("rm draft.txt"), UTIL)
    await work.squash(first.id)
    await work.revert(second.id)
    assert (repo.changed_in(), repo.status()) == ({"draft.txt", "util.py"}, "")


async def test_reverting_a_commit_removes_the_folders_that_it_made(repo, work):
    repo.git("rm", "-q", "util.py")
    repo.commit({"util.py/size.py": "size = 1\n", "new/deep/a.py": "a\n", "shared/b.py": "b\n"})
    repo.write("shared/mine.txt", "mine\n")
    before = repo.state()
    await work.revert("HEAD")
    assert repo.read("util.py") == "size = 1\n" and not repo.exists("new")
    assert repo.status() == "?? shared/" and repo.read("shared/mine.txt") == "mine\n"
    await work.git.undo()
    assert repo.state() == before
