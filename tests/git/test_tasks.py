"""Starting, listing, dropping and restoring tasks, also when the process is killed."""

import shutil
import subprocess

import pytest

from oxide_tui.errors import UsageError
from tests.git.test_crashes import do, each_crash
from tests.support.repository import POEM
from tests.support.tasks import Task, collect_garbage
from tests.support.workspace import EARLY, LATE, edit


def without_refs(state):
    return {key: value for key, value in state.items() if key not in ("<refs>", "<head>")}


async def test_a_task_starts_as_the_checkout_is(repo, work):
    repo.commit({".gitignore": "*.local\n", ".worktreeinclude": "a.local\n", "folder/file": "x\n"})
    repo.replace("poem.txt", "verse 10", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 20", "unstaged")
    shutil.rmtree(repo.path / "folder")
    (repo.path / "util.py").unlink()
    for name in ("folder", "util.py/inner", "intended", "a.local", "b.local", "naïve\n.txt"):
        repo.write(name, "mine\r\n")
    repo.git("add", "-N", "intended")
    (repo.path / "link").symlink_to("nowhere")
    before = without_refs(repo.state())
    task = await Task.start(work)
    assert without_refs(repo.state()) == before
    assert without_refs(task.state()) == {key: value for key, value in before.items() if key != "b.local"}
    assert (await task.info()).state == "empty"
    assert not (await Task.start(work, "two", clean=True)).status()


async def test_names_that_are_taken_or_not_valid(repo, work, refused):
    for name in ("", "-x", "a/b", "..", "a..b", "a b", "x.lock", "a\n", "x" * 51):
        with pytest.raises(UsageError, match="cannot name a task"):
            await work.git.tasks.start(name)
    repo.git("branch", "oxide/mine/deep")
    await refused(work.git.tasks.start("mine"), "oxide/mine/deep is in the way")
    await Task.start(work, "修正-1")
    await refused(work.git.tasks.start("修正-1"), "already")
    assert await work.git.tasks.name_for("Mine!") == "mine-2"


async def test_the_list_tells_overlaps_from_clashes(work):
    for name, step in (("a", EARLY), ("b", LATE), ("c", edit("poem.txt", "verse 03", "other"))):
        await (await Task.start(work, name)).turn(step, commit=False)
    first, *_ = await work.git.tasks.list()
    assert (first.state, set(first.overlaps), first.clashes) == ("ready", {"b", "c"}, {"c": ("poem.txt",)})


async def test_a_dropped_task_comes_back_until_it_is_pruned(repo, work, refused):
    repo.commit({".gitignore": "*.local\n"})
    task = await Task.start(work)
    await task.turn(EARLY)
    task.write("util.py", "only staged\n")
    task.git("add", "util.py")
    for name in ("util.py", "new.txt", "data.local"):
        task.write(name, "on disk\n")
    before = without_refs(task.state()), task.git("log", "-p", "HEAD"), task.git("show", ":util.py")
    task.write("node_modules/left/index.js", "litter\n")
    with subprocess.Popen(["cat"], cwd=task.path, stdin=subprocess.PIPE):
        await refused(work.git.tasks.drop("one"), "in use")
    await work.git.tasks.drop("one")
    assert not task.path.exists() and repo.git("branch", "--list", "oxide/*") == ""
    repo.git("commit", "-q", "--amend", "-m", "The task's base is on no branch now")
    await Task.start(work)
    await refused(work.git.tasks.restore("one"), "drop this one")
    await work.git.tasks.drop("one")
    collect_garbage(repo)
    await work.git.tasks.restore("one", earlier=True)
    assert (without_refs(task.state()), task.git("log", "-p", "HEAD"), task.git("show", ":util.py")) == before
    await task.undo()
    assert task.read("poem.txt") == POEM
    await work.git.tasks.drop("one")
    work.set("store.max_days", 1e-9)
    assert "Pruned" in " ".join(await work.git.recover())
    await refused(work.git.tasks.restore("one"), "no task one")
    assert not repo.git("for-each-ref", "refs/oxide") and not list(task.path.parent.glob(".dropped/*"))


@pytest.mark.parametrize("lost", ["folder", "branch", "entry", "all"])
async def test_what_was_removed_by_hand_is_rebuilt(repo, work, refused, lost):
    repo.write("draft.txt", "mine\n")
    task = await Task.start(work)
    await task.turn(EARLY)
    if lost in ("folder", "all"):
        shutil.rmtree(task.path)
    if lost in ("entry", "all"):
        shutil.rmtree(repo.path / ".git/worktrees")
    if lost in ("branch", "all"):
        repo.git("update-ref", "-d", "refs/heads/oxide/one")
    await refused(task.land(), "has lost its")
    await work.git.tasks.drop("one") if lost != "entry" else None
    collect_garbage(repo) if lost == "folder" else None
    await work.git.tasks.restore("one")
    await task.land()
    assert (repo.changed_in(), repo.status()) == ({"poem.txt"}, "?? draft.txt")


async def test_tasks_follow_a_moved_repository(tmp_path, repo, open_workspace):
    task = await Task.start(open_workspace(repo.path))
    await task.turn(EARLY)
    repo.path = repo.path.rename(tmp_path / "moved")
    task.home = open_workspace(repo.path)
    await task.land()
    await task.undo()
    assert "an early line" in repo.read("poem.txt") and task.read("poem.txt") == POEM


@pytest.fixture
def task(repo, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    task = do(repo, Task.start)
    do(repo, lambda work: task.turn(EARLY))
    task.write("new.txt", "by hand\n")
    repo.commit({"util.py": "size = 3\n"})
    repo.replace("poem.txt", "verse 25", "unstaged")
    return task


def on(task, verb):
    async def action(work):
        task.home = work
        await (getattr(task, verb)() if hasattr(task, verb) else getattr(work.git.tasks, verb)(task.name))

    return action


def test_a_killed_start_is_rolled_back(tmp_path, repo):
    repo.write("draft.txt", "mine\n")
    before = repo.state()
    for _ in each_crash(tmp_path, repo, lambda work: work.git.tasks.start("one"), "write"):
        assert repo.state() == before and len(repo.git("worktree", "list").splitlines()) == 1
        assert do(repo, Task.start).read("draft.txt") == "mine\n"


@pytest.mark.parametrize(("verb", "hook"), [("land", False), ("land", True), ("sync", False)])
def test_a_killed_landing_or_sync_is_whole_or_not_at_all(tmp_path, repo, task, verb, hook):
    changed = repo if verb == "land" else task
    repo.hook("pre-commit", "true") if hook else None
    before = changed.state()
    for _ in each_crash(tmp_path, repo, on(task, verb), "update-ref" if hook else "write"):
        do(changed, lambda work: work.git.recover())
        if changed.state() != before:
            assert "an early line" in changed.read("poem.txt") and changed.read("util.py") == "size = 3\n"
            assert changed.exists("new.txt")
            do(changed, lambda work: work.git.undo())
        assert changed.state() == before


@pytest.mark.parametrize("verb", ["drop", "restore"])
def test_a_killed_drop_or_restore_loses_nothing(tmp_path, repo, task, verb):
    before = task.state()
    do(repo, on(task, "drop")) if verb == "restore" else None
    for _ in each_crash(tmp_path, repo, on(task, verb), "update-ref", "replace"):
        collect_garbage(repo)
        if not task.path.exists():
            do(repo, on(task, "restore"))
        assert task.state() == before
