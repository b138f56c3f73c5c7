"""What `oxide tidy` proposes, what it refuses, and what it leaves alone."""

import pytest

from oxide_tui.git.types.rewrites import TidyScope
from tests.support.attached import Agent
from tests.support.repository import NAME, POEM
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write

AI = f"{NAME} (openoxide)"
FIX = edit("poem.txt", "an early line", "a mended line")


def log(repo, placeholder="%s"):
    """Of the commits after the first, oldest first."""
    return repo.git("log", "--reverse", f"--format={placeholder}").splitlines()[1:]


def files(repo):
    return [sorted(repo.changed_in(commit)) for commit in log(repo, "%H")]


async def prompts(work, path):
    sources = (await work.git.blame(path)).sources
    return {line: each.prompt for line, each in enumerate(sources, 1) if each.by_ai}


async def ids(work, **scope):
    return [*(await work.git.read_work(TidyScope(**scope))).changes.by_id]


async def test_a_days_work_folds_into_its_commits_and_one_undo_takes_that_back(repo, work):
    await work.turn(
        EARLY, write("lib.py", "def parse_verse(a,b):\n    return [a,b]\n"), prompt="Parse verses"
    )
    mistake = await work.turn(command("rm README.md"), LATE, prompt="Drop the readme")
    repo.commit({"notes.txt": "mine\n"}, "My notes\n\nWith a body.")
    await work.turn(UTIL, prompt="please double the size", commit=False)
    await work.revert(mistake.id)
    await work.turn(FIX, prompt="yes", commit=False)
    await work.turn(command("sed -i.old 's/,b/, b/' lib.py; rm lib.py.old"), prompt="format", commit=False)
    await work.turn(write("tests/test_lib.py", "assert parse_verse(1, 2)\n"), prompt="test it", commit=False)
    repo.replace("util.py", "2", "2  # my fix")
    repo.replace("poem.txt", "verse 20", "my own line")
    repo.write("staged.txt", "staged\n")
    repo.git("add", "staged.txt")
    before, mine = repo.state(), repo.show("%an %ad %B", "HEAD~")
    await work.tidy()
    assert files(repo) == [["lib.py", "poem.txt", "tests/test_lib.py"], ["notes.txt"], ["util.py"]]
    assert log(repo, "%an: %s")[2] == f"{NAME}: double the size" and log(repo, "%an")[0] == AI
    assert "Co-authored-by: openoxide" in repo.show("%b") and repo.show("%an %ad %B", "HEAD~") == mine
    assert repo.status() == " M poem.txt\nA  staged.txt" and "my own" not in repo.git("show", "HEAD:poem.txt")
    assert await prompts(work, "poem.txt") == {3: "yes"}
    commits = [row.kind for row in (await work.git.history()).rows if not row.is_past and row.kind != "edits"]
    assert commits == ["changes", "user", "user", "ai", "user"]
    assert not (await work.tidy()).step
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    await work.git.undo()
    assert repo.state() == before


@pytest.mark.parametrize(("commit", "subject"), [(True, "feat: make the change"), (False, "Replace a verse")])
async def test_the_subject_is_that_of_the_work_and_not_of_its_fix(repo, work, commit, subject):
    await work.turn(EARLY, prompt="Replace a verse", commit=commit)
    await work.turn(FIX, prompt="Fix the wording", commit=False)
    await work.tidy()
    assert log(repo) == [subject] and "Prompt: Replace a verse" in repo.show("%b")


async def test_work_that_cancels_out_vanishes_even_under_later_work(repo, work):
    first = await work.turn(edit("poem.txt", "verse 03\nverse 04", "gone"))
    await work.revert(first.id)
    await work.turn(edit("poem.txt", "verse 03\n", "verse 03\nbetween\n"), prompt="Add a line between")
    tree = repo.head("HEAD^{tree}")
    await work.tidy()
    assert (len(log(repo)), repo.head("HEAD^{tree}"), log(repo, "%an")) == (1, tree, [AI])
    assert first.id not in repo.show("%B")


@pytest.mark.parametrize("commit", [True, False])
async def test_turns_that_cancel_out_are_in_no_commit_and_no_trailer(repo, work, refused, commit):
    feature = await work.turn(EARLY, UTIL, commit=commit)
    steps = (
        edit("poem.txt", "by the AI\n", "by the AI\nprint\n"),
        edit("poem.txt", "print\n", ""),
        FIX,
        edit("poem.txt", "a mended line", "an early line"),
        write("scratch.txt", "a try\n"),
        command("rm scratch.txt"),
    )
    cancelled = [(await work.turn(step, commit=commit)).id for step in steps]
    before, plan = await work.git.turns(), await work.tidy()
    assert [turn.id for each in plan.commits for turn in each.turns] == [feature.id]
    assert repo.show("%(trailers:key=Oxide-Turn,valueonly)").split() == [feature.id]
    tidy, *turns = await work.git.turns()
    assert tidy.files == ("poem.txt", "scratch.txt" if commit else "util.py")
    assert {turn.id: (turn.commit, turn.is_cancelled) for turn in turns} == {
        feature.id: (repo.head(), False),
        **dict.fromkeys(cancelled, (None, True)),
    }
    assert not any(row.held_in for row in (await work.git.history()).rows if row.key in cancelled)
    assert (await work.git.why("poem.txt", 3)).turn == feature.id
    await refused(work.revert(cancelled[0]), "nothing of it to revert")
    await work.git.undo()
    assert await work.git.turns() == before


async def test_a_branch_whose_work_all_cancels_out_goes_back_to_its_base(repo, work):
    await work.revert((await work.turn(EARLY)).id)
    before = repo.state()
    await work.tidy()
    assert (log(repo), repo.status()) == ([], "")
    await work.git.undo()
    assert repo.state() == before


async def test_what_the_user_put_away_or_took_out_is_not_committed(repo, work):
    await work.turn(UTIL, commit=False)
    repo.git("stash", "-q")
    await work.turn(EARLY, LATE, commit=False)
    repo.replace("poem.txt", "a late line by the AI", "verse 38")
    await work.tidy()
    assert (files(repo), log(repo, "%an"), repo.status()) == ([["poem.txt"]], [AI], "")


async def test_what_the_user_has_overwritten_whole_is_not_committed(repo, work):
    await work.turn(EARLY, UTIL, write("logo.bin", b"\0draft"), commit=False)
    repo.replace("poem.txt", "an early line by the AI\n", "my own way\n" * 20)
    (repo.path / "logo.bin").unlink()
    await work.tidy()
    assert (files(repo), repo.status()) == ([["util.py"]], " M poem.txt")


async def test_a_tidy_from_a_subfolder_takes_the_whole_repository(repo, work, open_workspace):
    await work.turn(UTIL, write("sub/new.txt", "new\n"), commit=False)
    await open_workspace(repo.path / "sub").tidy()
    assert repo.status() == ""


async def test_a_turn_brings_along_the_users_lines_that_it_builds_on(repo, work):
    repo.write("mine.txt", POEM)
    repo.replace("util.py", "1", "1\nmine = 1")
    await work.turn(edit("mine.txt", "verse 05", "by the AI"), commit=False)
    await work.tidy()
    assert (log(repo, "%an"), files(repo), repo.status()) == ([NAME, AI], [["mine.txt"]] * 2, " M util.py")


async def test_a_turn_brings_along_the_users_rename_of_its_file(repo, work):
    repo.git("mv", "poem.txt", "song.txt")
    await work.turn(edit("song.txt", "verse 05", "by the AI"), commit=False)
    await work.tidy()
    assert (log(repo, "%an"), files(repo)) == ([NAME, AI], [["poem.txt", "song.txt"], ["song.txt"]])
    assert repo.status() == ""


async def test_sessions_that_share_a_file_are_committed_one_by_one(repo, work, refused):
    await work.turn(EARLY, session="one", commit=False)
    await work.turn(edit("poem.txt", "verse 04", "next to it"), session="two", prompt="Two", commit=False)
    await work.turn(LATE, session="one", commit=False)
    await work.turn(FIX, session="three", commit=False)
    await refused(work.tidy(session="three"), r"poem\.txt:3.* builds on .*another session's")
    await refused(work.tidy(session="t"), "could mean three, two")
    await work.tidy(session="two")
    assert repo.git("show", "HEAD:poem.txt") + "\n" == POEM.replace("verse 04", "next to it")
    await work.tidy()
    assert (log(repo, "%an"), repo.status()) == ([AI] * 3, "")
    assert (await prompts(work, "poem.txt"))[4] == "Two"


async def test_sessions_that_append_to_one_file_stay_apart_in_either_order(repo, work):
    await work.turn(command("echo one >> util.py"), session="one", commit=False)
    await work.turn(command("echo two >> util.py"), session="two", commit=False)
    await work.tidy(session="two")
    assert repo.git("show", "HEAD:util.py") == "size = 1\ntwo"
    await work.tidy(session="one")
    assert (log(repo, "%an"), repo.status()) == ([AI, AI], "")


async def test_a_hunk_is_split_into_lines_and_the_rest_keeps_its_prompt(repo, work):
    turn = await work.turn(
        edit("util.py", "size = 1\n", "size = 1\na = 1\nb = 2\nc = 3\n"), EARLY, prompt="Abc"
    )
    _, hunk = await ids(work)
    await work.tidy(("Add b", f"{hunk}:2"), ("Add a", f"{hunk}:1"))
    assert repo.git("show", "HEAD~:util.py") == "size = 1\nb = 2"
    assert (repo.status(), await prompts(work, "util.py")) == (
        " M poem.txt\n M util.py",
        dict.fromkeys((2, 3, 4), "Abc"),
    )
    await work.tidy(("All again", turn.id))
    assert (log(repo, "%an: %s"), repo.status()) == ([f"{AI}: All again"], "")


async def test_bad_plans_are_refused_with_the_reason(work, refused):
    await work.turn(EARLY)
    await work.turn(FIX)
    first, fix = await ids(work)
    await refused(work.tidy(("a", fix), ("b", first)), f"{fix} .*poem.txt:3.* {first} .* only in commit 2")
    await refused(work.tidy(("a", fix)), "no commit names")
    await refused(work.tidy(("a", first), ("b", first)), "both commit 1 and commit 2")
    await refused(work.tidy(("a", "nonsense")), "no change, turn or commit")
    await refused(work.tidy(("a", f"{first}:3")), "count from 1 to 2")


async def test_the_range_stops_at_what_is_pushed_and_at_a_merge(repo, work, refused):
    remote = repo.add_remote()
    await work.turn(EARLY)
    repo.git("push", "-q", str(remote.path), "HEAD:refs/heads/unseen")
    await work.turn(FIX)
    assert not (await work.tidy()).step
    await refused(work.tidy(base="HEAD~2"), "never rewritten")
    repo.git(
        "merge",
        "-q",
        "--no-ff",
        "-m",
        "Merge",
        repo.git("commit-tree", "-p", "HEAD~", "-m", "Side", "HEAD~^{tree}"),
    )
    merge = repo.head()
    await work.turn(UTIL)
    repo.git("branch", "backup")
    await work.turn(edit("util.py", "2", "3"))
    notes = " ".join((await work.tidy()).notes)
    assert repo.head("HEAD~") == merge and "after the merge" in notes and "old commits: backup" in notes
    await refused(work.tidy(base="HEAD~2"), f"--base {merge[:7]}")


async def test_a_new_branch_leaves_the_old_one_as_it_is(repo, work, refused):
    await work.turn(EARLY)
    await work.turn(FIX)
    before, old = repo.state(), repo.head()
    await refused(work.tidy(new_branch="main/x"), "a branch main already")
    await refused(work.tidy(new_branch="a..b"), "cannot be a branch's name")
    await work.tidy(new_branch="neat")
    assert (repo.git("branch", "--show-current"), len(log(repo)), repo.head("main")) == ("neat", 1, old)
    await work.git.undo()
    assert repo.state() == before


async def test_hooks_run_and_never_touch_the_working_files(repo, work, refused):
    await work.turn(EARLY, commit=False)
    repo.commit({"notes.txt": "mine\n"}, "Mine")
    repo.replace("poem.txt", "verse 20", "not to be committed")
    repo.hook("commit-msg", 'printf "\\nHooked: yes\\n" >> "$1"')
    repo.hook("pre-commit", "git diff --cached --name-only; echo formatted >> poem.txt; exit 1")
    await refused(work.tidy(), r"(?s)would change poem\.txt.*\npoem\.txt")
    repo.hook("pre-commit", "grep -q early poem.txt && ! grep -q 'not to be' poem.txt")
    await work.tidy()
    assert "Hooked" in repo.show("%B") and repo.show("%B", "HEAD~") == "Mine"


async def test_secrets_stay_out_of_commits_and_messages(repo, work, refused):
    repo.write(".env", "DB_PASSWORD=hunter2hunter2\n")
    await work.turn(UTIL, edit(".env", "\n", "\nA=1\n"), prompt="Use hunter2hunter2 to log in", commit=False)
    await work.turn(edit("poem.txt", "verse 01", "ghp_" + "a1B2" * 9), commit=False)
    await refused(work.tidy(), r"poem\.txt holds a secret")
    await work.turn(edit("poem.txt", "ghp_" + "a1B2" * 9, "no token"), commit=False)
    await work.tidy()
    history = repo.git("log", "-p")
    assert not any(word in history for word in ("ghp_", "hunter2", ".env")) and repo.status() == "?? .env"


async def test_review_marks_stay(work):
    await work.turn(EARLY)
    await work.turn(UTIL, commit=False)
    await work.git.review.accept(
        [mark for file in await work.git.review.unread() for hunk in file.hunks for mark in hunk.marks()]
    )
    await work.turn(FIX, prompt="Mend")
    before = await work.git.review.unread()
    await work.tidy()
    assert len(before) == 1 and await work.git.review.unread() == before


async def test_notes_are_written_again_and_a_commit_is_reverted_by_itself(repo, work):
    await work.turn(EARLY)
    await work.turn(UTIL)
    await work.turn(FIX)
    await work.git.sync_notes()
    await work.tidy()
    assert "poem.txt" in repo.git("notes", "--ref=ai", "show", "HEAD~")
    await work.revert("HEAD~")
    assert (repo.read("poem.txt"), repo.changed_in()) == (POEM, {"poem.txt"})


@pytest.mark.parametrize("dirty", ["touched", "off"])
async def test_commit_now_keeps_the_users_lines_out_of_the_ais_commits(repo, work, dirty):
    work.set("commit.dirty", dirty)
    repo.replace("poem.txt", "verse 20", "mine")
    await work.turn(EARLY, commit=False)
    await work.turn(UTIL, commit=False)
    repo.hook("pre-commit", "grep -q tidied util.py || { echo '# tidied' >> util.py; exit 1; }")
    await work.commit_all()
    assert log(repo, "%an") == [NAME] * (dirty == "touched") + [AI, AI]
    assert "tidied" in repo.git("show") and repo.status() == " M poem.txt" * (dirty == "off")
    await work.git.undo()
    assert (log(repo), repo.status()) == ([], " M poem.txt")


async def test_what_another_session_wrote_and_undid_enters_no_commit(repo, work):
    one, two = Agent(repo, "one"), Agent(repo, "two")
    repo.write("new.txt", "mine\n")
    one.prompt(), two.prompt()
    one.run("sed -i '1i undone' new.txt")
    two.run("echo kept >> new.txt")
    one.run("sed -i '1i undone too' new.txt")
    two.stop(), one.stop()
    await work.git.undo()
    await work.commit_all()
    assert repo.git("show", "HEAD:new.txt") == "mine\nkept" and "undone" not in repo.git("log", "-p")


async def test_a_turn_that_was_committed_by_hand_beside_the_users_line_keeps_its_credit(repo, work):
    turn = await work.turn(EARLY, commit=False)
    repo.replace("poem.txt", "verse 04", "mine, beside it")
    repo.git("commit", "-qam", "By hand")
    repo.replace("poem.txt", "verse 20", "mine, later")
    await work.turn(LATE, commit=False)
    await work.commit_all()
    assert (await work.git.blame("poem.txt")).sources[2].turn == turn.id
    assert (await work.git.turns())[-1].commit == repo.head(":/By hand")


async def test_work_that_was_reverted_and_brought_back_still_credits_the_ai(repo, work):
    await work.turn(EARLY)
    for _ in range(2):
        await work.revert()
    await work.tidy()
    assert len(repo.subjects()) == 2 and "Co-authored-by: openoxide" in repo.show("%b")
