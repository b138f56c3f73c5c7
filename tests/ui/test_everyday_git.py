"""Pushing, committing hunks, a file's versions, and the ways past a conflict."""

from tests.support.app import WIDE, edits, opened, writes
from tests.support.attached import Agent
from tests.support.repository import POEM
from tests.ui.pane_harness import TWO_HUNKS, asked, confirm, open_diff, select, under_cursor


async def test_a_push_names_the_turns_that_it_puts_beyond_undo_and_sets_an_upstream(repo):
    repo.add_remote()
    async with opened(repo.path, *writes("a.txt"), size=WIDE, after=["Add a greeting"]) as ui:
        await ui.see("main ↑1", within=ui.main.status)
        await ui.press("ctrl+g", "P")
        await ui.see("Push 1 commit to origin/main", "1 turn can no longer be undone, only reverted:")
        assert repo.head("origin/main") != repo.head()
        await confirm(ui, "Push")
        assert repo.head("origin/main") == repo.head()
        await ui.lose("↑1", within=ui.main.status)
        repo.git("reset", "-q", "--hard", "HEAD~")
        await ui.see("main ↓1", within=ui.main.status)
        repo.git("switch", "-qc", "side")
        repo.commit({"b.txt": "b\n"})
        await ui.press("P")
        await ui.see("origin/side becomes it", "no turn that could still be undone")
        await confirm(ui, "Push")
        assert repo.head("side@{upstream}") == repo.head()


async def test_commit_takes_only_the_picked_hunks_and_a_refusal_leaves_nothing_staged(repo):
    repo.write("poem.txt", TWO_HUNKS)
    repo.write("notes/new.txt", "untracked\n")
    repo.hook("pre-commit", "test -e .git/allowed")
    async with opened(repo.path, size=WIDE) as ui:
        for allowed in (False, True):
            before = repo.status()
            if allowed:
                repo.write(".git/allowed", "")
            await ui.send("/commit Spell out five")
            await ui.see("Pick the hunks", "left out", "verse thirty")
            await ui.press("]", "]", "space", "enter")
            await ui.back_in_main()
            await ui.idle()
            assert repo.status() == before
    assert repo.git("show", "HEAD:poem.txt").strip() == POEM.replace("verse 05", "verse five").strip()
    assert (repo.read("poem.txt"), repo.show("%s")) == (TWO_HUNKS, "Spell out five")


async def test_a_files_versions_are_stepped_through_and_one_is_restored(repo):
    steps = *edits("util.py", "1", "2"), *edits("util.py", "2", "3")
    async with opened(repo.path, *steps, size=WIDE, after=["Make it two", "Make it three"]) as ui:
        await open_diff(ui, "three")
        await ui.press("V")
        await ui.see("3 versions of util.py", "+ size = 3")
        await ui.press("down")
        await ui.see("- size = 1", "+ size = 2")
        await ui.press("enter")
        await confirm(ui, "Restore util.py")
        assert repo.read("util.py") == "size = 2\n"


async def test_a_conflict_can_be_skipped_or_forced_and_only_a_whole_undo_is_done(repo):
    both = [edits("util.py", "1", "2")[0], *writes("a.txt")]
    async with opened(repo.path, *both, size=WIDE, after=["Change two files"]) as ui:
        repo.write("util.py", "size = 99\n")
        await ui.press("ctrl+x", "u")
        await asked(ui, "Cannot undo")
        await ui.see("s Skip that file", "f Force")
        assert not ui.shows("--skip")
        await ui.press("s")
        await confirm(ui, "Undo")
        await ui.read("only in part. Not taken back: util.py.")
        assert (repo.read("util.py"), repo.exists("a.txt")) == ("size = 99\n", False)
        await ui.press("ctrl+x", "U")
        await confirm(ui, "Redo")
        await ui.press("ctrl+x", "u")
        await asked(ui, "Cannot undo")
        await ui.press("f")
        await ui.see("This overwrites later edits.")
        await confirm(ui, "Undo")
        assert (repo.read("util.py"), repo.exists("a.txt")) == ("size = 1\n", False)


def prompt(agent, text, path):
    agent.prompt(text)
    agent.write(path, "new\n")
    agent.stop()


async def test_each_prompt_keeps_its_row_after_a_commit_with_the_users_edits_between(repo):
    agent = Agent(repo)
    prompt(agent, "Write one", "one.txt")
    repo.write("util.py", "size = 2\n")
    prompt(agent, "Write two", "two.txt")
    agent.prompt("Commit it")
    agent.run("git add one.txt two.txt && git commit -qm 'Add both'")
    agent.stop()
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        history = ui.main.panes.history
        pane = await open_diff(ui, "You edited util.py")
        subjects = [row.subject for row in history.rows]
        assert subjects[-4:] == ["Write two", "You edited util.py", "Write one", "Start"], subjects
        assert {turn.id for turn in await ui.main.git.turns()} <= {
            t for row in history.rows for t in row.turns
        }
        assert [file.path for file in pane.view.diff.files] == ["util.py"] and pane.region.width == WIDE[0]
        assert under_cursor(pane) == "-size = 1"


async def test_one_key_says_who_made_a_change(repo):
    agent = Agent(repo)
    prompt(agent, "Write one", "one.txt")
    repo.write("util.py", "size = 2\n")
    prompt(agent, "Write two", "two.txt")
    async with opened(repo.path, size=WIDE, watch=True) as ui:

        async def files_of_first_turn():
            return (await ui.main.git.turns())[-1].files

        await select(ui, "You edited util.py")
        await ui.press("A")
        await ui.see("Was this the agent?")
        await ui.press("y")
        await ui.lose("You edited", within=ui.main.panes.history)
        assert await files_of_first_turn() == ("one.txt", "util.py")
        await select(ui, "Write one")
        await ui.press("m")
        await ui.see("Which file did you change yourself?")
        await ui.send("util")
        await ui.see("You edited util.py", within=ui.main.panes.history)
        assert await files_of_first_turn() == ("one.txt",)
