from tests.support.app import WIDE, edits, opened, writes


async def test_keys_move_fold_split_and_reword_and_a_move_that_cannot_be_says_why(repo):
    steps = [*writes("a.txt", "one\ntwo\nthree\n"), *edits("util.py", "1", "2"), *writes("b.txt")]
    async with opened(repo.path, *steps, size=WIDE, after=["Add letters", "Double size", "Add b"]) as ui:
        await ui.press("ctrl+g", "T")
        await ui.see("3 turns in 3 commits", "1 ◆ Add letters", "three")
        await ui.press("v", "down", "down", "v", "s")
        await ui.see("3 turns in 4 commits", "2 ◆ Update a.txt")
        await ui.press("K")
        await ui.see("1 ◆ Update a.txt")
        await ui.press("z", "r", "ctrl+u")
        await ui.see("The subject of commit")
        await ui.press("escape", "home", "down", "down", "r")
        await ui.type("Add three")
        await ui.press("enter")
        await ui.see("2 ◆ Add three")
        await ui.press("end", "f", "enter")
        await ui.back_in_main()
        await ui.read("Tidy into 3 commits: done.")
    assert repo.subjects() == ["Double size", "Add three", "Add letters", "Start"]
    assert (repo.git("show", "HEAD~2:a.txt"), repo.changed_in()) == ("one\ntwo", {"util.py", "b.txt"})


async def test_a_refused_move_names_both_changes_and_leaving_changes_nothing(repo):
    steps = [*edits("util.py", "1", "2"), *edits("util.py", "2", "3")]
    async with opened(repo.path, *steps, size=WIDE, after=["Double size", "yes"]) as ui:
        before = repo.state()
        await ui.send("/tidy")
        await ui.see("2 turns in 1 commit")
        await ui.press("down", "x")
        await ui.see("That cannot be done", "edits lines that were written by")
        await ui.press("down", "x")
        await ui.see("Left uncommitted")
        await ui.press("home", "r")
        await ui.type("Reworded")
        await ui.press("enter")
        await ui.see("1 ◆ Reworded")
        repo.hook("pre-commit", "echo not [today]; exit 1")
        await ui.press("enter")
        await ui.see("No commit was made", "not [today]")
        await ui.press("escape")
        await ui.see("The pre-commit hook rejected", "Left uncommitted")
        await ui.press("escape")
        await ui.see("Your moves would be lost.")
        await ui.press("y")
        await ui.back_in_main()
        assert repo.state() == before
