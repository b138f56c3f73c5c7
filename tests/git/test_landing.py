"""Landing and syncing a task."""

import shutil

import pytest

from tests.support.repository import NAME, POEM
from tests.support.tasks import Task, collect_garbage
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write

AI = f"{NAME} (openoxide)"
THEIRS = POEM.replace("verse 03", "their line")


def added(repo, revision):
    return [
        line[1:] for line in repo.git("show", "--format=", "-U0", revision).splitlines() if line[0] == "+"
    ][1:]


@pytest.fixture
def land(repo, work):
    """Land a task, and check that undo is exact. It ends with the landing redone."""

    async def check(task, **options):
        before, plan = repo.state(), await task.land(**options)
        after = repo.state()
        await work.git.undo()
        assert repo.state() == before
        await work.git.redo()
        assert repo.state() == after
        return " ".join(plan.notes)

    return check


async def test_each_line_lands_under_its_authors_name(repo, work, land):
    repo.replace("poem.txt", "verse 10", "inherited")
    repo.write("draft.txt", "mine\n")
    repo.write("util.py", "staged\n")
    repo.git("add", "util.py")
    task = await Task.start(work)
    await task.turn(EARLY, prompt="Early")
    task.replace("poem.txt", "verse 20", "by hand")
    await task.turn(LATE, write(".env", "KEY=1\n"), commit=False, prompt="Late")
    repo.replace("poem.txt", "inherited", "changed since")
    assert "looks like a secret" in await land(task)
    assert [(repo.show("%an", f"HEAD~{n}"), added(repo, f"HEAD~{n}")) for n in (3, 2, 1, 0)] == [
        (NAME, ["changed since"]),
        (AI, ["an early line by the AI"]),
        (NAME, ["by hand"]),
        (AI, ["a late line by the AI"]),
    ]
    assert repo.status() == "M  util.py\n?? .env\n?? draft.txt"
    assert [(await work.git.why("poem.txt", n)).prompt for n in (3, 10, 20, 38)] == ["Early", "", "", "Late"]


async def test_a_task_lands_again_and_after_a_reset_or_a_revert(repo, work, land, refused):
    task = await Task.start(work)
    await task.turn(EARLY)
    await task.land()
    await refused(task.land(), "nothing to land")
    await task.turn(edit("poem.txt", "an early", "a better"))
    await land(task)
    assert (len(repo.subjects()), repo.read("poem.txt")) == (3, task.read("poem.txt"))
    repo.git("reset", "-q", "--hard", "HEAD~2")
    repo.git("commit", "-q", "--allow-empty", "-m", "Meanwhile")
    await task.land()
    await work.revert()
    assert (repo.subjects()[0], repo.read("poem.txt")) == ('Revert "Land task one"', POEM)
    await task.land(squash=True)
    assert (repo.show("%an"), added(repo, "HEAD"), len(repo.subjects())) == (
        AI,
        ["a better line by the AI"],
        6,
    )


async def test_nothing_of_the_users_is_overwritten(repo, work, refused):
    repo.write(".git/info/exclude", "*.db\n")
    task = await Task.start(work)
    task.write("rows.db", "the task's\n")
    task.git("add", "-f", "rows.db")
    for name in ("new.txt", "folder", "file/inner"):
        task.write(name, "the task's\n")
    (task.path / "util.py").unlink()
    for name in ("rows.db", "new.txt", "folder/inner", "file", "util.py"):
        repo.write(name, "mine\n")
    refusal = await refused(task.land(), "file, folder is a file on one side")
    assert {each.path for each in refusal.conflicts} == {"rows.db", "new.txt", "util.py", "folder", "file"}
    assert {*(await task.info()).conflicts} == {each.path for each in refusal.conflicts}


async def test_cleaning_a_task_does_not_clean_the_checkout(repo, work):
    repo.replace("poem.txt", "verse 10", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 20", "unstaged")
    repo.write("draft.txt", "mine\n")
    task, mine = await Task.start(work), repo.read("poem.txt")
    task.git("checkout", ".")
    task.git("clean", "-qf")
    await task.turn(EARLY)
    await task.land()
    assert (repo.read("poem.txt"), repo.status()) == (
        mine.replace("verse 03", "an early line by the AI"),
        "?? draft.txt",
    )


async def test_edits_that_were_tried_here_do_not_land_as_the_users(repo, work):
    task = await Task.start(work)
    await task.turn(EARLY)
    task.write(".env", "KEY=1\n")
    await task.land(commit=False)
    await work.turn(LATE, commit=False)
    assert [file.path for file in (await work.git.tasks.diff("one")).files] == ["poem.txt"]
    assert "here already: poem.txt" in " ".join((await task.land()).notes)
    assert repo.status() == " M poem.txt\n?? .env"
    assert (len(repo.subjects()), repo.show("%an"), added(repo, "HEAD")) == (
        2,
        AI,
        ["an early line by the AI"],
    )
    assert "a late line" in repo.git("diff")


async def test_renames_modes_and_line_ends(repo, work, land):
    repo.commit({".gitattributes": "*.bat text eol=crlf\n", "run.bat": "a\r\nb\r\n", "old/x": THEIRS * 2})
    (repo.path / "run.bat").chmod(0o600)
    task = await Task.start(work)
    script = "mv old/x x; rmdir old; rm util.py; mkdir util.py; ln -s gone util.py/link; chmod +x README.md"
    await task.turn(EARLY, edit("run.bat", "b", "c"), command(script))
    repo.git("mv", "poem.txt", "song.txt")
    repo.commit({"old/x": THEIRS * 2 + "more\n"})
    await land(task)
    assert "an early line" in repo.read("song.txt") and repo.read("x").endswith("more\n")
    assert (
        repo.state()["run.bat"] == (b"a\r\nc\r\n", 0o100600) and not repo.exists("old") and not repo.status()
    )
    assert (
        repo.git("ls-tree", "-r", "--format=%(objectmode)", "HEAD", "README.md", "util.py")
        == "100755\n120000"
    )


async def test_uncommitted_work_with_converted_line_ends(repo, work, land):
    repo.git("config", "core.autocrlf", "true")
    repo.write("poem.txt", POEM.replace("verse 10", "inherited").replace("\n", "\r\n"))
    task = await Task.start(work)
    task.replace("poem.txt", "verse 20", "by hand")
    repo.replace("poem.txt", "verse 30", "since")
    await task.sync()
    task.write("new.txt", "new\r\n")
    assert "Makes 2 commits" in await land(task)
    assert repo.read("poem.txt") == task.read("poem.txt") and "by hand\r\n" in repo.read("poem.txt")
    assert (repo.subjects()[0], repo.status()) == ("chore: save the work of task one", "")


async def test_hooks_see_the_landed_files_and_may_refuse(repo, work, land, refused):
    task = await Task.start(work)
    await task.turn(EARLY)
    repo.hook("pre-commit", "! grep -q early poem.txt")
    await refused(task.land(), "pre-commit hook rejected")
    repo.hook(
        "pre-commit", "grep -q EARLY poem.txt || { sed -i.bak s/early/EARLY/ poem.txt; rm *.bak; false; }"
    )
    repo.hook("commit-msg", 'echo "Checked: yes" >> "$1"')
    await land(task)
    assert (added(repo, "HEAD"), repo.status()) == (
        ["an EARLY line by the AI"],
        "",
    ) and "Checked" in repo.show("%B")


async def test_a_hook_that_the_task_changed_waits_for_consent(repo, work, refused):
    repo.git("config", "core.hooksPath", "hooks")
    repo.hook("pre-commit", "true\n\n\n\n# end", "hooks")
    repo.commit({"hooks/pre-commit": repo.read("hooks/pre-commit")})
    task = await Task.start(work)
    await task.turn(edit("hooks/pre-commit", "true", "touch ran"), commit=False)
    repo.replace("hooks/pre-commit", "# end", "# mine")
    await refused(task.land(), "trust-hooks --task one")
    await task.land(commit=False)
    assert await work.git.untrusted_hooks() == ["hooks/pre-commit"]


async def test_a_sync_hands_over_the_conflict_and_no_commit_lands_markers(repo, work, land, refused):
    task = await Task.start(work)
    await task.turn(EARLY, UTIL)
    repo.git("rm", "-q", "util.py")
    repo.commit({"poem.txt": THEIRS})
    before, plan = task.state(), await task.sync()
    assert "poem.txt" in plan.prompt and "util.py" in task.git("ls-files", "-u")
    collect_garbage(repo)
    await task.undo()
    assert task.state() == before
    await task.sync()
    task.git("rm", "-qf", "util.py")
    await task.turn(
        edit("poem.txt", "<<<<<<< task one\n", ""), edit("poem.txt", ">>>>>>> main\n", ""), commit=False
    )
    await refused(task.land(), "conflicts left in poem.txt")
    await task.turn(edit("poem.txt", "=======\n", ""), prompt="Resolve")
    await land(task)
    assert repo.read("poem.txt") == THEIRS.replace("their", "an early line by the AI\ntheir")
    assert "=======" not in repo.git("log", "-p") and not repo.exists("util.py")
    assert [(await work.git.why("poem.txt", n)).prompt for n in (3, 4)] == ["Make the change", ""]


@pytest.mark.parametrize("by_hand", [("merge", "-q", "--no-edit", "main"), ("rebase", "-q", "main")])
async def test_a_task_that_was_brought_up_to_date_by_hand(repo, work, by_hand):
    repo.write("draft.txt", "mine\n")
    task = await Task.start(work)
    await task.turn(EARLY)
    repo.commit({"util.py": "size = 3\n"})
    task.git(*by_hand)
    repo.commit({"util.py": "size = 4\n"})
    await task.land()
    assert (len(repo.subjects()), repo.changed_in(), repo.status()) == (4, {"poem.txt"}, "?? draft.txt")


async def test_submodules(tmp_path, repo, work, land):
    shutil.copytree(repo.path, tmp_path / "library")
    allowed = "-c", "protocol.file.allow=always", "submodule", "-q"
    repo.git(*allowed, "add", str(tmp_path / "library"), "lib")
    repo.git("commit", "-qm", "Add a submodule")
    task = await Task.start(work)
    assert "submodule update" in task.notes
    task.git(*allowed, "update", "--init")
    task.git("-C", "lib", "commit", "-q", "--allow-empty", "-m", "Only here")
    task.git("commit", "-qam", "Move the submodule")
    task.write("lib/util.py", "uncommitted\n")
    assert "uncommitted in a submodule" in await land(task)
    assert repo.head("HEAD:lib") == task.head("HEAD:lib") and repo.read("lib/util.py") == "size = 1\n"
    before = task.state()
    await work.git.tasks.drop("one")
    await work.git.tasks.restore("one")
    assert task.state() == before and task.git("-C", "lib", "log", "-1", "--format=%s") == "Only here"


async def test_an_undone_landing_is_told_as_an_undo(repo, work):
    task = await Task.start(work)
    await task.turn(EARLY)
    await task.land()
    await work.git.undo()
    (told,) = await work.git.reversals_since(0)
    assert (told.action, told.turns[0].prompt, told.files) == ("undo", "Land task one", ("poem.txt",))
