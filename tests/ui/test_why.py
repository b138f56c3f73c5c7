from tests.support.app import MODEL, edits, opened
from tests.ui.pane_harness import open_diff


async def test_why_tells_the_turn_from_the_person_and_goes_to_the_turn(repo):
    steps = [*edits("poem.txt", "verse 05", "verse five"), *edits("poem.txt", "verse 06", "verse six")]
    async with opened(repo.path, *steps, after=["Spell out [five]", "Spell out six"]) as ui:
        first = repo.head("HEAD~")
        await open_diff(ui, "six")
        await ui.press("w")
        await ui.see("verse 06", "A person wrote this line", "Pat Example", "Start")
        await ui.press("escape")
        await ui.back_in_main()

        await ui.press("up", "w")
        await ui.see("poem.txt:5", "The AI wrote this line.", "Spell out [five]", MODEL, first[:7])
        await ui.see(ui.main.session.info.id)
        await ui.press("enter")
        await ui.until(lambda: ui.main.panes.history.selected.commit == first, "the turn's row")


async def test_another_clones_turn_is_told_from_its_message(repo):
    trailers = "Assisted-by: openoxide (some/model)\nOxide-Turn: 7k2m9x"
    repo.commit({"util.py": "size = 2\n"}, f"feat: grow\n\nPrompt: Make it larger.\n\n{trailers}")
    async with opened(repo.path) as ui:
        await open_diff(ui, "grow")
        await ui.press("down", "w")
        await ui.see("Make it larger.", "some/model", "this clone has no record")
        assert not ui.shows("Go to the turn")
        await ui.press("escape", "ctrl+g", "w")
        await ui.see("not in this clone")


async def test_blame_goes_from_a_line_to_the_commit_by_hand_that_holds_its_turn(repo):
    async with opened(repo.path, *edits("poem.txt", "verse 35", "[b]\x1b"), after=["Spell it [out]"]) as ui:
        repo.git("reset", "-q", "--soft", "HEAD~")
        repo.commit({"util.py": "size = 2\n"}, "All mine")
        repo.commit({"util.py": "size = 3\n"})
        await ui.send("/blame @poem.txt")
        await ui.see("Blame poem.txt", "1 of 40 lines by the AI", "Pat Example", "Go to the commit")
        await ui.press("right_square_bracket")
        await ui.see("35 │ [b]␛", "Spell it [out]", "All mine", "Go to the turn")
        await ui.press("right")
        await ui.lose("[b]␛")
        await ui.press("left")
        await ui.see("35 │ [b]␛")
        await ui.press("w")
        await ui.see("Why poem.txt:35")
        await ui.press("enter")
        await ui.back_in_main()
        await ui.until(lambda: ui.main.panes.history.selected.subject == "Spell it [out]", "the turn's row")
