"""Turns follow their commits through rebases, cherry-picks and amends, and squashes span the user's work."""

import pytest

from oxide_tui.git.recording import rebase_tracking
from tests.support.repository import NAME, POEM
from tests.support.workspace import EARLY, LATE, UTIL, edit

THEIRS = POEM.replace("verse 10\n", "a colleague's line\nand another\n")


@pytest.fixture
def behind(repo):
    """On `feature`, while `main` has a newer commit in the same file."""
    repo.commit({"poem.txt": THEIRS})
    repo.git("checkout", "-qb", "feature", "HEAD~1")


async def commits(work):
    return [turn.commit for turn in await work.git.turns()]


async def test_rebased_turns_are_found_and_undone_with_the_dirty_commit(repo, work, behind):
    repo.replace("poem.txt", "verse 20", "mine")
    first = await work.turn(EARLY)
    await work.turn(LATE)
    repo.git("rebase", "-q", "main")
    rebased = repo.state()
    assert await commits(work) == [repo.head(), repo.head("HEAD~1")]
    origin = await work.git.why("poem.txt", 3)
    assert (origin.turn, origin.commit, origin.from_message) == (first.id, repo.head("HEAD~1"), False)
    await work.rewind(first.id)
    assert (repo.head(), repo.status()) == (repo.head("main"), " M poem.txt")
    assert repo.read("poem.txt") == THEIRS.replace("verse 20", "mine")
    await work.git.redo()
    assert repo.state() == rebased


async def test_a_turn_goes_back_when_the_rebase_is_taken_back(repo, work, behind):
    repo.replace("poem.txt", "verse 20", "mine")
    before = repo.state()
    await work.turn(EARLY)
    old = repo.head()
    repo.git("rebase", "-q", "main")
    assert await commits(work) == [repo.head()] != [old]
    repo.git("reset", "-q", "--hard", "ORIG_HEAD")
    assert await commits(work) == [old]
    await work.git.undo()
    assert repo.state() == before


async def test_a_dirty_commit_that_came_from_upstream_stays(repo, work, behind):
    repo.write("poem.txt", THEIRS)
    await work.turn(EARLY)
    repo.git("rebase", "-q", "main")
    await work.git.undo()
    assert (repo.status(), repo.read("poem.txt")) == ("", THEIRS)


async def test_a_picked_turn_is_undone_on_each_branch(repo, work, behind):

    await work.turn(UTIL, commit=False)
    picked = await work.turn(EARLY, edit("util.py", "size = 2", "size = 3"))
    repo.git("checkout", "-q", "main")
    await work.turn(LATE)
    before = repo.head()
    repo.git("cherry-pick", "feature")
    assert (await work.git.undo()).turns[0].id == picked.id
    assert (repo.head(), repo.read("util.py")) == (before, "size = 2\n")
    repo.git("checkout", "-qf", "feature")
    await work.git.undo()
    assert (repo.subjects(), repo.read("poem.txt")) == (["Start"], POEM)


async def test_reordered_turns_are_undone_from_the_top(repo, work):
    first, second = await work.turn(EARLY), await work.turn(UTIL)
    old = await commits(work)
    repo.git("reset", "-q", "--hard", "HEAD~2")
    repo.git("cherry-pick", *old)
    assert [(await work.git.undo()).turns[0].id for _ in range(2)] == [first.id, second.id]
    assert (repo.subjects(), repo.status()) == (["Start"], "")


async def test_a_reworded_turn_is_undone_exactly(repo, work):
    repo.replace("poem.txt", "verse 20", "mine")
    repo.git("add", "poem.txt")
    before = repo.state()
    await work.turn(EARLY, branch="oxide/new")
    repo.git("commit", "-q", "--amend", "--reset-author", "-m", "My own words")
    await work.git.undo()
    assert repo.state() == before


@pytest.mark.parametrize(
    "content",
    [
        POEM.replace("verse 03", "an early line by the AI").replace("verse 20", "mine"),
        POEM.replace("verse 03", " an early line by the AI"),
        POEM.replace("verse 03\n", "") + "an early line by the AI\n",
    ],
    ids=["more", "white space", "elsewhere"],
)
async def test_a_trailer_on_another_change_proves_nothing(repo, work, refused, content):
    await work.turn(EARLY)
    repo.write("poem.txt", content)
    repo.git("commit", "-qa", "--amend", "--no-edit")
    await refused(work.git.undo(), "cannot be undone")


async def test_rebased_turns_are_squashed_and_a_rebased_squash_is_not_undone(repo, work, behind, refused):
    first = await work.turn(EARLY)
    await work.turn(UTIL)
    repo.git("rebase", "-q", "--onto", "main", "HEAD~2")
    await work.squash(first.id)
    repo.git("rebase", "-q", "--onto", "main~1", "main")
    assert await commits(work) == [repo.head()] * 3
    await refused(work.git.undo(), "rebased, so what it replaced")
    await work.revert(first.id)
    assert (repo.read("poem.txt"), repo.changed_in()) == (POEM, {"poem.txt"})


async def test_nothing_is_searched_unless_head_is_rewritten(repo, work, monkeypatch):
    search, searches = rebase_tracking.PlacementSearch, []
    monkeypatch.setattr(
        rebase_tracking, "PlacementSearch", lambda *given: searches.append(given) or search(*given)
    )
    await work.turn(EARLY)
    repo.commit({"other": "x\n"})
    await work.turn(UTIL)
    for step in (work.git.turns, work.git.undo, work.git.redo, work.git.turns):
        await step()
    assert not searches
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    assert (await commits(work))[0] == repo.head() and searches


@pytest.mark.parametrize("by_hand", [True, False], ids=["a commit", "a word in the AI's line"])
async def test_a_squash_takes_in_the_users_work_only_when_told(repo, work, refused, by_hand):
    first = await work.turn(EARLY)
    repo.replace("poem.txt", "early line", "odd line")
    if by_hand:
        repo.git("commit", "-qam", "One word")
    await work.turn(LATE)
    before, tree = repo.state(), repo.head("HEAD^{tree}")
    await refused(work.git.plan_squash(first.id), "--include-mine")
    plan = await work.git.plan_squash(first.id, include_mine=True)
    assert f"Work by {NAME} goes in too:" in plan.notes
    await work.git.apply(plan, "All of it")
    assert (repo.subjects(), repo.show("%an"), repo.head("HEAD^{tree}")) == (
        ["All of it", "Start"],
        NAME,
        tree,
    )
    assert "Co-authored-by: openoxide (test/model)" in repo.show("%B")
    assert (await work.git.history()).rows[0].kind == "user"
    assert [(await work.git.why("poem.txt", line)).by_ai for line in (3, 38)] == [False, True]
    await work.git.undo()
    assert repo.state() == before
