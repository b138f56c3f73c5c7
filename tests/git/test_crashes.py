"""The process is killed before each step of a commit, an undo and a redo, and nothing is lost.

All but the plain undo are killed at a few steps only, unless EVERY_KILL is set.
"""

import asyncio
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pytest

from oxide_tui.git.plumbing.index import NewIndex
from oxide_tui.git.program.runner import GitRunner
from oxide_tui.git.storage.database import SqliteDatabase
from oxide_tui.git.storage.disk import WorkingFiles
from oxide_tui.git.storage.mirrors import GitMirrors
from tests.support.repository import POEM, Repository
from tests.support.workspace import EARLY, UTIL, Workspace, command, write

_CHANGING = {
    "update-ref",
    "symbolic-ref",
    "update-index",
    "commit-tree",
    "add",
    "index-pack",
    "store",
    "drop",
}


def die_before_step(fatal):
    """Kill this process at the `fatal`th thing that changes the journal, the repository or a file.

    A word in place of the number picks the first call of that method or git command.
    """
    steps = count()

    def step_of(owner, name, counts=lambda *arguments: True):
        real = getattr(owner, name)

        def counted(*arguments, **options):
            if counts(*arguments) and fatal in (next(steps), name, *arguments[1:]):
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*arguments, **options)

        setattr(owner, name, counted)

    step_of(SqliteDatabase, "_writing")
    step_of(WorkingFiles, "write")
    step_of(NewIndex, "install")
    step_of(os, "replace")
    step_of(Path, "rename")
    step_of(GitMirrors, "write_out")
    step_of(GitRunner, "run", lambda _, *words: not _CHANGING.isdisjoint(words))


def killed(folder, fatal, action):
    """Run `action` in a forked process, and say whether it was killed before it finished."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    try:
        die_before_step(fatal)
        asyncio.run(action(Workspace(folder)))
    except BaseException as error:
        print(repr(error), file=sys.stderr)
        os._exit(1)
    os._exit(0)


def do(repo, action):
    """In a new context, as after a restart. None stays open: its threads would not survive a fork."""

    async def whole():
        work = Workspace(repo.path)
        try:
            return await action(work)
        finally:
            await work.git.close()

    return asyncio.run(whole())


def recover(repo):
    return " ".join(do(repo, lambda work: work.git.recover()))


def each_crash(tmp_path, repo, action, *chosen):
    """Yields after each kill, and then puts the repository and our state back for the next."""
    folders = [repo.path, tmp_path / "oxide-home"]
    for sample in repo.path.glob(".git/hooks/*.sample"):
        sample.unlink()
    for folder in folders:
        folder.mkdir(exist_ok=True)
        shutil.copytree(folder, f"{folder}.saved", symlinks=True)
    for fatal in chosen if chosen and not os.environ.get("EVERY_KILL") else count():
        if not killed(repo.path, fatal, action):
            assert isinstance(fatal, int) and fatal > 3
            return
        yield recover(repo)
        assert not list((repo.path / ".git").rglob("*.lock"))
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.saved", folder, symlinks=True)


@pytest.fixture
def half_staged(repo, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")
    return repo.state()


STEPS = EARLY, write("pkg/new.txt", "new\n"), command("rm util.py; mkdir util.py; touch util.py/inner")


@pytest.mark.parametrize("branch", ["", "oxide/new"])
def test_a_killed_commit_is_finished_or_rolled_back(tmp_path, repo, half_staged, branch):
    turn = do(repo, lambda work: work.turn(*STEPS, commit=False))
    uncommitted, said = repo.state(), set()
    chosen = ("update-ref", "symbolic-ref") if branch else ("update-ref", "install")
    for note in each_crash(tmp_path, repo, lambda work: work.commit(turn.id, branch=branch), *chosen):
        said.add(note.partition(" the ")[0])
        if note.startswith("Finished"):
            assert (len(repo.subjects()), repo.status()) == (3, "")
        else:
            assert repo.state() == uncommitted
        do(repo, lambda work: work.git.undo())
        assert repo.state() == half_staged
    assert {"Finished", "Rolled back"} <= said


@pytest.mark.parametrize(("commit", "branch"), [(True, ""), (True, "oxide/new"), (False, "")])
@pytest.mark.parametrize("step", ["undo", "redo"])
def test_a_killed_undo_or_redo_is_finished_or_rolled_back(tmp_path, repo, half_staged, step, commit, branch):
    do(repo, lambda work: work.turn(*STEPS, commit=commit, branch=branch))
    start, end = repo.state(), half_staged
    if step == "redo":
        do(repo, lambda work: work.git.undo())
        start, end = end, start

    def take(work):
        return getattr(work.git, step)()

    chosen = ("update-ref", "symbolic-ref") if branch else () if step == "undo" and commit else ("write",)
    for note in each_crash(tmp_path, repo, take, *chosen):
        if not note.startswith("Finished"):
            assert repo.state() == start
            do(repo, take)
        assert repo.state() == end


def test_a_killed_undo_of_a_replaced_repository_is_finished(tmp_path, repo, half_staged):
    afresh = "rm -rf .git util.py; git init -q; git add -A; git commit -qm Afresh"
    # A repository is known by its folder's inode, so each kill gets a turn of its own and not a saved copy.
    for fatal in count() if os.environ.get("EVERY_KILL") else ("write_out", "update-ref"):
        do(repo, lambda work: work.turn(command("git commit -qm One"), command(afresh), commit=False))
        was_killed = killed(repo.path, fatal, lambda work: work.git.undo())
        if was_killed and not recover(repo).startswith("Finished"):
            assert isinstance(fatal, int) and repo.subjects() == ["Afresh"]
            do(repo, lambda work: work.git.undo())
        assert repo.state() == half_staged and not list(repo.path.rglob(".oxide-draft"))
        if not was_killed:
            assert isinstance(fatal, int) and fatal > 3
            break


def test_a_killed_undo_puts_back_a_merge_a_tag_and_the_stash_in_order(tmp_path, repo):
    for name in "ab":
        repo.write("util.py", name)
        repo.git("stash", "-qm", name)
    repo.git("tag", "-am", "Notes", "v1")
    repo.git("merge", "--no-commit", "--no-ff", "stash")
    before, entries = repo.whole_state(), repo.git("stash", "list")
    script = "git merge --abort; git tag -d v1; git stash drop -q stash@{1}; git config a.b c"
    do(repo, lambda work: work.turn(command(script), commit=False))
    for note in each_crash(tmp_path, repo, lambda work: work.git.undo(), "store", "drop"):
        if not note.startswith("Finished"):
            do(repo, lambda work: work.git.undo())
        assert repo.whole_state() == before and repo.git("stash", "list") == entries


def test_a_killed_undo_in_a_nested_repository_is_finished(tmp_path, repo):
    inner = Repository.create(repo.path / "inner")
    before = inner.whole_state()
    for fatal in count() if os.environ.get("EVERY_KILL") else ("inner/.git/index",):
        script = "cd inner; git checkout -qb new; git rm -q util.py; git commit -qm Gone"
        do(repo, lambda work, script=script: work.turn(command(script), commit=False))
        was_killed = killed(repo.path, fatal, lambda work: work.git.undo())
        if was_killed and not recover(repo).startswith("Finished"):
            do(repo, lambda work: work.git.undo())
        assert inner.whole_state() == before
        if not was_killed:
            assert isinstance(fatal, int) and fatal > 3
            break


def test_a_turn_killed_at_any_write_keeps_its_edits_and_undoes(tmp_path, repo, half_staged):
    do(repo, lambda work: work.turn())
    for note in each_crash(
        tmp_path, repo, lambda work: work.turn(EARLY, UTIL, STEPS[1], commit=False), "write", 6
    ):
        if repo.state() != half_staged:
            assert "cut off" in note
            do(repo, lambda work: work.git.undo())
        assert repo.state() == half_staged


def test_an_edit_made_between_a_crash_and_the_restart_is_kept(tmp_path, repo):
    do(repo, lambda work: work.turn(EARLY, commit=False))
    assert killed(repo.path, "write", lambda work: work.git.undo())
    repo.replace("poem.txt", "verse 25", "typed since")
    assert recover(repo).startswith("Finished")
    assert repo.read("poem.txt") == POEM.replace("verse 25", "typed since")


@pytest.mark.parametrize("restore", [False, True])
def test_after_death_in_a_command_a_removed_file_comes_back_and_the_rest_only_when_asked(repo, restore):
    repo.write("draft.txt", "hours of work\n")
    before = repo.state()
    assert killed(repo.path, -1, lambda work: work.turn(EARLY, command("rm draft.txt; kill -9 $PPID")))
    repo.write("util.py", "typed after the crash\n")
    plan = do(repo, lambda work: work.git.undo(restore_uncertain=restore))
    assert plan.uncertain == (() if restore else ("util.py",)) and repo.exists("draft.txt")
    assert repo.state() == before if restore else repo.status() == " M util.py\n?? draft.txt"


@pytest.mark.parametrize("new_branch", ["", "neat"])
def test_a_killed_tidy_is_whole_or_not_done(tmp_path, repo, half_staged, new_branch):
    do(repo, lambda work: work.turn(UTIL))
    do(repo, lambda work: work.turn(command("echo 'size = 3' > util.py")))
    do(repo, lambda work: work.turn(EARLY, commit=False))
    before, said = repo.state(), set()
    chosen = ("update-ref", "symbolic-ref") if new_branch else ("update-ref", "install")
    for note in each_crash(tmp_path, repo, lambda work: work.tidy(new_branch=new_branch), *chosen):
        said.add(note.partition(" the ")[0])
        if note.startswith("Finished"):
            assert (repo.changed_in("HEAD~"), repo.status()) == ({"util.py"}, "MM poem.txt")
            assert len(repo.subjects()) == 3 and "by the AI" not in repo.git("diff", "HEAD", "-U0")
            do(repo, lambda work: work.git.undo())
        assert repo.state() == before
    assert {"Finished", "Rolled back"} <= said
