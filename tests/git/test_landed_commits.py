"""What each commit of a landing holds, in the cases where that is easy to get wrong."""

import shutil

import pytest

from oxide_tui.git.types.views import CommitStopped
from tests.support.programs import needs
from tests.support.repository import NAME, POEM
from tests.support.tasks import Task, collect_garbage
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write

BOTH = "size = [1, 'one', 'two']\n"
EXAMPLE = "```\n<<<<<<< HEAD\nyour line\n=======\ntheir line\n>>>>>>> topic\n```\n"


@pytest.mark.parametrize("how", ["agent", "hand", "merge"])
async def test_no_commit_takes_out_the_other_side_of_a_conflict_or_holds_markers(repo, work, how):
    task = await Task.start(work)
    first = await task.turn(edit("util.py", "1", "[1, 'two']"), prompt="Add two")
    repo.commit({"util.py": "size = [1, 'one']\n"})
    start = repo.head()
    task.git("merge", "main", check=False) if how == "merge" else await task.sync()
    if how == "agent":
        await task.turn(write("util.py", BOTH), prompt="Resolve")
    else:
        task.commit({"util.py": BOTH})
    assert "<<<<<<<" not in task.git("log", "-p")
    await task.land()
    assert (repo.head("HEAD~"), repo.read("util.py"), repo.status()) == (start, BOTH, "")
    assert f"Oxide-Turn: {first.id}" in repo.show("%(trailers)")
    assert repo.show("%an") == (f"{NAME} (openoxide)" if how == "agent" else NAME)


async def test_only_the_lines_in_conflict_wait_for_the_resolution(repo, work):
    task = await Task.start(work)
    await task.turn(EARLY, LATE)
    repo.commit({"poem.txt": POEM.replace("verse 03", "their line")})
    await task.sync()
    task.replace("poem.txt", "verse 20", "mine")
    with pytest.raises(CommitStopped, match="still has conflict markers"):
        await task.turn(edit("poem.txt", "verse 10", "tenth"))
    lines = task.read("poem.txt").splitlines(keepends=True)
    await task.turn(write("poem.txt", "".join([*lines[:2], "both lines\n", *lines[7:]])))
    assert "<<<<<<<" not in task.git("log", "-p") and task.show("%an", "HEAD~") == NAME
    assert "+mine" in task.git("show", "HEAD~") and not task.status()
    await task.land()
    versions = [repo.git("show", f"HEAD~{back}:poem.txt") for back in (2, 1, 0)]
    assert [("their line" in each, "a late line" in each) for each in versions] == [(True, True)] * 2 + [
        (False, True)
    ]


@pytest.mark.parametrize("squash", [False, True])
async def test_upstreams_commits_are_never_copied(repo, work, refused, squash):
    repo.add_remote()
    repo.commit({"README.md": "a colleague's\n"})
    repo.git("push", "-q")
    repo.git("reset", "-q", "--hard", "HEAD~")
    task = await Task.start(work)
    task.git("merge", "-q", "--ff-only", "origin/main")
    await task.turn(UTIL)
    task.git("push", "-q", "origin", "HEAD")  # the task's own branch is no upstream
    await refused(task.land(squash=squash), "1 commit of origin/main")
    repo.git("pull", "-q")
    await task.land(squash=squash)
    assert (repo.changed_in(), repo.head("HEAD~")) == ({"util.py"}, repo.head("origin/main"))


@needs("git-crypt")
async def test_an_unlocked_git_crypt_repository(repo, work):
    repo.git("crypt", "init")
    repo.commit({".gitattributes": "vault filter=git-crypt diff=git-crypt\n", "vault": "heron\n"})
    task = await Task.start(work)
    assert (task.read("vault"), task.status()) == ("heron\n", "")
    await task.turn(edit("vault", "heron", "otter"))
    await work.git.tasks.drop("one")
    await work.git.tasks.restore("one")
    shutil.rmtree(task.path)
    await work.git.tasks.restore("one")
    await task.land()
    assert (repo.read("vault"), repo.status()) == ("otter\n", "")
    assert repo.git("cat-file", "blob", "HEAD:vault").startswith("\0GITCRYPT")


@pytest.mark.parametrize("by_ai", [False, True])
async def test_an_untracked_file_that_the_task_moved_lands_as_a_move(repo, work, by_ai):
    repo.write("draft.txt", POEM.upper())
    repo.write(".env", "A=1\n")
    task, before = await Task.start(work), repo.state()
    if by_ai:
        await task.turn(command("mv draft.txt final.txt; mv .env settings"))
    else:
        (task.path / "draft.txt").rename(task.path / "final.txt")
        (task.path / ".env").rename(task.path / "settings")
    await task.land()
    assert (repo.read("final.txt"), repo.status()) == (POEM.upper(), "?? settings")
    assert not repo.exists("draft.txt") and "A=1" not in repo.git("log", "-p")
    await work.git.undo()
    assert repo.state() == before


async def test_an_example_of_markers_lands_and_a_conflict_of_gits_does_not(repo, work, refused):
    task = await Task.start(work)
    await task.turn(write("guide.md", EXAMPLE), write("README.md", f"# Project\n{EXAMPLE}"))
    await task.turn(write("guide.md", f"{EXAMPLE}and\n{EXAMPLE}"))
    await task.land()
    assert repo.git("show", "HEAD:guide.md").count("<<<<<<<") == 2 and EXAMPLE in repo.read("README.md")
    await task.turn(UTIL)
    repo.commit({"util.py": "size = 3\n"})
    task.git("merge", "main", check=False)
    task.git("commit", "-qam", "Merge, with the markers")
    await refused(task.land(), "conflicts left in util.py")


@pytest.mark.parametrize("rewrite", ["rebase", "conflict", "squash", "fixup"])
async def test_a_landed_task_stays_landed_when_the_branch_is_rewritten(repo, work, rewrite):
    base = repo.head()
    repo.git("switch", "-qc", "upstream")
    repo.commit({"poem.txt": POEM.replace("verse 03" if rewrite == "conflict" else "verse 30", "upstream")})
    repo.git("switch", "-q", "main")
    repo.commit({"README.md": "mine\n"})
    task = await Task.start(work)
    await task.turn(EARLY)
    await task.land()
    if rewrite in ("squash", "fixup"):
        message = repo.git("log", "-2", "--format=%B") if rewrite == "squash" else "All of it"
        repo.git("reset", "-q", "--soft", base)
        repo.git("commit", "-qm", f"Together\n\n{message}")
    repo.commit({"poem.txt": repo.read("poem.txt").replace("an early", "a better")})
    if rewrite != "fixup":
        repo.git("rebase", "-q", "-Xtheirs", "upstream")
    if rewrite == "squash":
        collect_garbage(repo)
    assert (await task.info()).state == "empty"
    await task.turn(UTIL)
    await task.land()
    assert repo.changed_in() == {"util.py"} and "a better line" in repo.read("poem.txt")
