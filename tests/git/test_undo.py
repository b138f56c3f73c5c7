import shutil
import time

import pytest

from oxide_tui.git.types.patch import OfTurn
from oxide_tui.git.types.views import FileConflict
from tests.support.repository import POEM, Repository
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write


@pytest.mark.parametrize("commit", [True, False])
@pytest.mark.parametrize(
    "step",
    [
        EARLY,
        write("a/b/c.txt", "deep\n"),
        write("empty/inside.txt", "in a folder that was there\n"),
        command("mkdir -p x/y && echo 1 > x/y/z && mkdir hollow && rmdir empty"),
        command("rm -r poem.txt draft.txt pkg"),
        command("chmod +x util.py"),
        command("ln -s ./poem.txt/ link && rm util.py && ln -s README.md util.py"),
        command("rm util.py && mkdir util.py && echo 1 > util.py/inner"),
        command("rm -r pkg && echo 1 > pkg"),
        command("rm -r pkg && ln -s .. pkg"),
        command("printf '\\0\\1\\377' > README.md"),
        command("git add -A && git mv util.py tools.py"),
    ],
)
async def test_undo_and_redo_are_exact(repo, round_trip, step, commit):
    repo.commit({"pkg/README.md": "inner\n"})
    (repo.path / "empty").mkdir()
    repo.write("draft.txt", "mine\n")
    (repo.path / "draft.txt").chmod(0o600)
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")
    await round_trip(step, commit=commit)
    repo.git("fsck", "--no-dangling")


@pytest.mark.parametrize(
    "name", ["[a]*.txt", ":colon", "-dash", "new\nline", "tab\t é 资料", "latin\udce9", 'q"uo\\te']
)
async def test_any_name_makes_the_round_trip(repo, work, round_trip, name):
    repo.commit({name: "one\n", "a.txt": "not matched\n"})
    repo.write("a.txt", "mine\n")
    await round_trip(edit(name, "one", "two"), write(f"{name}.d/{name}", "new\n"), command("touch made"))
    assert repo.changed_in() == {name, f"{name}.d/{name}", "made"}
    assert {
        file.path for file in (await work.git.diff(await work.git.resolve(None))).files
    } == repo.changed_in()
    assert (await work.git.why(name, 1)).by_ai


async def test_undo_steps_down_and_redo_up_after_a_restart(repo, work, open_workspace, refused):
    states = [repo.state()]
    for step, commit in ((EARLY, True), (UTIL, False), (LATE, True)):
        await work.turn(step, commit=commit)
        states.append(repo.state())
    git = open_workspace(repo.path).git
    for state in reversed(states[:-1]):
        await git.undo()
        assert repo.state() == state
    await refused(git.undo(), "nothing to undo")
    for state in states[1:]:
        await git.redo()
        assert repo.state() == state
    await refused(git.redo(), "nothing to redo")


async def test_a_new_change_clears_redo(work, refused):
    await work.turn(EARLY)
    await work.git.undo()
    await work.turn(UTIL, commit=False)
    await refused(work.git.redo(), "nothing to redo")


async def test_later_edits_are_kept_staged_ones_too(repo, work):
    repo.commit({"latin.txt": POEM.encode() + b"caf\xe9\n"})
    await work.turn(EARLY, edit("latin.txt", "verse 03", "changed"))
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")
    repo.write("latin.txt", (repo.path / "latin.txt").read_bytes() + b"th\xe9\n")
    after = repo.state()
    await work.git.undo()
    assert repo.git("show", ":poem.txt") + "\n" == POEM.replace("verse 15", "staged")
    assert repo.read("poem.txt") == POEM.replace("verse 15", "staged").replace("verse 25", "unstaged")
    assert (repo.path / "latin.txt").read_bytes() == POEM.encode() + b"caf\xe9\nth\xe9\n"
    await work.git.redo()
    assert repo.state() == after


async def test_an_uncommitted_turn_that_the_user_staged_leaves_the_index_too(repo, work):
    await work.turn(EARLY, write("new.txt", "new\n"), commit=False)
    repo.git("add", "-A")
    await work.git.undo()
    assert repo.status() == ""


async def test_a_conflict_names_the_file_and_lines(repo, work, refused):
    await work.turn(EARLY, UTIL)
    repo.replace("poem.txt", "by the AI", "by me")
    refusal = await refused(work.git.undo(), r"poem\.txt \(line 3\)")
    assert refusal.conflicts == (FileConflict("poem.txt", ((3, 3),)),)


async def test_a_new_file_that_the_user_has_worked_on_is_not_removed(repo, work, refused):
    await work.turn(write("pkg/new.txt", "one\n"), write("other/new.txt", "one\n"))
    repo.write("pkg/new.txt", "one\ntwo\n")
    await refused(work.git.undo(), r"pkg/new\.txt")
    repo.write("pkg/new.txt", "one\n")
    repo.write("other/mine.txt", "mine\n")
    await work.git.undo()
    assert (repo.exists("pkg"), repo.status()) == (False, "?? other/")


async def test_undo_never_writes_through_a_symlink(tmp_path, repo, work, refused):
    repo.commit({"pkg/a.txt": "a\n", "pkg/b.txt": "b\n"})
    await work.turn(command("rm pkg/a.txt"), commit=False)
    shutil.move(repo.path / "pkg", tmp_path / "outside")
    (repo.path / "pkg").symlink_to(tmp_path / "outside")
    await refused(work.git.undo(), "pkg")
    assert not (tmp_path / "outside/a.txt").exists()


async def test_a_commit_on_top_is_never_dropped(repo, work, refused):
    turn = await work.turn(EARLY)
    repo.commit({"util.py": "mine\n"})
    assert (await refused(work.git.undo(), "later commits")).revert == OfTurn(turn.id)


async def test_a_forged_commit_is_not_undone(repo, work, refused):
    repo.write("util.py", "mine\n")
    repo.git("commit", "-qam", "feat: x\n\nOxide-Turn: 7k2m9x", "--author=Pat (openoxide) <p@example.com>")
    await refused(work.git.undo(), "nothing to undo")
    await refused(work.git.undo("HEAD"), "no turn that this worktree's journal knows")


@pytest.mark.parametrize(
    ("commit", "by_hand"),
    [(True, "reset -q --hard HEAD~"), (False, "commit -qam Mine"), (False, "restore .")],
)
async def test_a_retired_turn_is_said_once_and_then_passed(repo, work, refused, commit, by_hand):
    await work.turn(write("first.txt", "first\n"), commit=False)
    await work.turn(EARLY, commit=commit)
    repo.git(*by_hand.split())
    await refused(work.git.plan_undo(dry_run=True), "cannot be undone")
    await refused(work.git.undo(), "cannot be undone")
    await work.git.undo()
    assert not repo.exists("first.txt")


async def test_an_amended_turn_is_retired(repo, work, refused):
    await work.turn(EARLY)
    repo.replace("poem.txt", "verse 20", "mine")
    repo.git("commit", "-qa", "--amend", "-m", "Mine now")
    await refused(work.git.undo(), "amended")


async def test_each_branch_has_its_own_stack(repo, work, refused):
    await work.turn(EARLY)
    repo.git("checkout", "-qb", "side")
    side = await work.turn(UTIL)
    repo.git("checkout", "-q", "main")
    await refused(work.git.undo(side.id), "branch side")
    await work.git.undo()
    assert (repo.subjects(), repo.changed_in("side")) == (["Start"], {"util.py"})


async def test_a_turn_from_another_folder_needs_its_id(repo, work, open_workspace, refused):
    repo.commit({"web/page.js": "one\n"})
    before, web = repo.state(), open_workspace(repo.path / "web")
    turn = await web.turn(edit("page.js", "one", "two"), command("echo outside >> ../util.py"))
    assert repo.changed_in() == {"web/page.js"} and "commit.scope" in web.draft.kept_out[0]
    await refused(work.git.undo(), f"oxide undo {turn.id}")
    await work.git.undo(turn.id)
    assert repo.state() == before


async def test_a_preview_that_has_gone_stale_is_refused(repo, work, refused):
    await work.turn(EARLY)
    plan = await work.git.plan_undo()
    repo.replace("poem.txt", "verse 25", "typed during the preview")
    await refused(work.git.apply(plan), "changed meanwhile")


async def test_redo_refuses_once_head_has_moved(repo, work, refused):
    await work.turn(EARLY)
    await work.git.undo()
    repo.commit({"util.py": "mine\n"})
    await refused(work.git.redo(), "HEAD has moved")


async def test_gc_takes_nothing_that_undo_or_redo_needs(repo, work):
    def collect():
        repo.git("reflog", "expire", "--expire=now", "--all")
        repo.git("gc", "-q", "--prune=now")

    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "staged", "unstaged")
    before = repo.state()
    await work.turn(EARLY)
    after = repo.state()
    collect()
    await work.git.undo()
    assert repo.state() == before
    collect()
    await work.git.redo()
    assert repo.state() == after
    repo.git("fsck", "--no-dangling")


async def test_without_git_undo_works_and_survives_git_init(tmp_path, open_workspace, round_trip):
    folder = Repository(tmp_path / "plain")
    folder.write("poem.txt", POEM)
    folder.write("old/notes.txt", "notes\n")
    work = open_workspace(folder.path)
    await round_trip(EARLY, command("rm -r old; touch new"), commit=False, repository=folder, workspace=work)
    assert await work.git.list_files() == ["new", "poem.txt"] and not folder.exists(".git")
    folder.git("init", "-q")
    await open_workspace(folder.path).git.undo()
    assert folder.read("old/notes.txt") == "notes\n"


async def test_a_damaged_journal_refuses(tmp_path, repo, work, open_workspace, refused):
    await work.turn(EARLY)
    await work.git.close()
    next((tmp_path / "oxide-home").rglob("journal.sqlite")).write_bytes(b"junk" * 2000)
    await refused(open_workspace(repo.path).git.undo(), "Move that file away")


async def test_an_unwritable_store_stops_the_write(tmp_path, repo, work):
    await work.turn(UTIL)
    objects = next((tmp_path / "oxide-home").rglob("store")) / "objects"
    shutil.rmtree(objects)
    objects.write_text("in the way")
    with pytest.raises(Exception, match="Cannot create"):
        await work.turn(EARLY)
    assert repo.read("poem.txt") == POEM


async def test_a_write_that_fails_half_way_is_rolled_back(repo, work, monkeypatch):
    from oxide_tui.git.storage.disk import WorkingFiles

    await work.turn(EARLY, UTIL)
    after, real, calls = repo.state(), WorkingFiles._fill, []

    def fill(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(WorkingFiles, "_fill", fill)
    with pytest.raises(Exception, match="No space left"):
        await work.git.undo()
    assert repo.state() == after
    await work.git.undo()
    assert repo.subjects() == ["Start"]


@pytest.mark.parametrize("limit", ["age", "size"])
async def test_old_snapshots_are_pruned_and_the_turn_says_so(repo, work, refused, monkeypatch, limit):
    await work.turn(EARLY)
    if limit == "age":
        later = time.time() + 31 * 86400
        monkeypatch.setattr(time, "time", lambda: later)
    else:
        work.set("store.max_megabytes", 0)
    await work.turn(UTIL)
    await work.git.recover()
    await work.git.undo()
    await refused(work.git.undo(), "pruned")
    await work.revert()
    assert repo.read("poem.txt") == POEM


async def test_what_undo_removed_can_be_restored(repo, work):
    await work.turn(write("new.txt", "worth keeping\n"), UTIL)
    await work.git.undo()
    removed = await work.git.removed()
    assert sorted(await work.git.restore(removed[0].operation)) == ["new.txt", "util.py.restored"]
    assert (repo.read("new.txt"), repo.read("util.py")) == ("worth keeping\n", "size = 1\n")


async def test_a_stash_around_a_commit_retires_nothing(repo, work):
    await work.turn(EARLY, commit=False)
    repo.git("stash", "-q")
    repo.commit({"poem.txt": POEM + "mine\n"})
    await work.turn()
    repo.git("stash", "pop", "-q")
    await work.git.undo()
    assert (repo.read("poem.txt"), repo.status()) == (POEM + "mine\n", "")


@pytest.mark.parametrize("added_by", ["the turn", "the user"])
async def test_undoing_a_resolution_opens_the_conflict_again(repo, work, added_by):
    repo.git("switch", "-qc", "other")
    repo.commit({"util.py": "size = 3\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"util.py": "size = 4\n"})
    repo.git("merge", "other", check=False)
    before = repo.state()
    steps = [write("util.py", "size = 7\n"), *[command("git add util.py")] * (added_by == "the turn")]
    await work.turn(*steps, commit=False)
    repo.git("add", "util.py")
    await work.git.undo()
    assert repo.state() == before
    await work.git.redo()
    assert repo.status() == "M  util.py"


async def test_a_renamed_branch_keeps_its_stack(repo, work):
    await work.turn(EARLY)
    await work.turn(UTIL, branch="oxide/size")
    for name in ("first", "second"):
        repo.git("branch", "-m", name)
    await work.git.undo()
    assert repo.git("branch") == "* main"
    repo.git("branch", "-m", "trunk")
    await work.git.undo()
    assert (repo.git("branch"), repo.subjects()) == ("* trunk", ["Start"])


async def test_undo_never_returns_to_a_branch_that_another_worktree_has(tmp_path, repo, work, refused):
    await work.turn(UTIL, branch="oxide/size")
    repo.git("worktree", "add", "-q", str(tmp_path / "other"), "main")
    await refused(work.git.undo(), "another worktree")
