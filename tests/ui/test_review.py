import pytest

from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.ui.screens.review import commit as review
from tests.support.app import SMALL, opened, writes
from tests.support.attached import Agent
from tests.support.repository import POEM
from tests.ui.pane_harness import TWO_HUNKS, rewrites

REVIEWING = {"commit.review": True}


@pytest.fixture(autouse=True)
def short_pause(monkeypatch):
    monkeypatch.setattr(review, "QUIET_SECONDS", 0.05)


async def test_dropped_hunks_and_files_stay_out_of_the_commit_with_its_edited_message(repo):
    steps = rewrites({"poem.txt": TWO_HUNKS, "util.py": "size = 2\n"})
    async with opened(repo.path, *steps, settings=REVIEWING, size=SMALL) as ui:
        await ui.send("Change both")
        await ui.approval()
        await ui.see("Update poem.txt and util.py", "0 of 3 hunks")
        await ui.press("R", "u", "]", "r", "R")
        await ui.see("dropping 1 file and 1 hunk", "✗ rejected")
        await ui.press("tab")
        await ui.type(", or just the poem")
        await ui.press("escape", "enter")
        await ui.idle()
        assert await ui.main.git.review.unread() == []
    assert repo.subjects()[0] == "Update poem.txt and util.py, or just the poem"
    assert (repo.changed_in(), repo.status()) == ({"poem.txt"}, "")
    assert repo.read("poem.txt") == POEM.replace("verse 05", "verse five")


async def test_a_turn_is_kept_uncommitted_or_undone(repo):
    async with opened(repo.path, *writes("a.txt"), *writes("b.txt"), settings=REVIEWING) as ui:
        await ui.send("Keep this")
        await ui.approval()
        await ui.press("r")
        await ui.see("dropping 1 file")
        await ui.press("u", "U", "escape", "escape")
        await ui.read("Kept at review.")
        await ui.idle()
        await ui.send("Undo this")
        await ui.approval()
        await ui.press("U")
        await ui.see("Enter Undo the whole turn")
        await ui.press("enter")
        await ui.idle()
    assert (repo.subjects(), repo.status()) == (["Start"], "?? a.txt")


async def test_the_rest_of_a_prompt_does_not_answer_it(repo, monkeypatch):
    async with opened(repo.path, *writes("a.txt"), settings=REVIEWING) as ui:
        await ui.send("Write")
        await ui.approval()
        monkeypatch.setattr(review, "QUIET_SECONDS", 600)
        await ui.type("and fix the menu")
        await ui.press("enter")
        assert await ui.main.git.review.unread()
        await ui.press("enter", "escape")
        await ui.see("keys are ignored until you stop typing")
        assert (ui.dialog, ui.app.screen.pane.picks(), repo.subjects()) == (
            "CommitReviewScreen",
            (),
            ["Start"],
        )


async def test_no_key_counts_as_it_opens(repo, monkeypatch):
    monkeypatch.setattr(review, "QUIET_SECONDS", 600)
    async with opened(repo.path, *writes("a.txt"), settings=REVIEWING) as ui:
        await ui.send("Write")
        await ui.until(lambda: ui.dialog)
        await ui.press("enter", "space", "escape")
        await ui.see("keys are ignored until you stop typing")
        assert (ui.dialog, ui.app.screen.pane.picks(), repo.subjects()) == (
            "CommitReviewScreen",
            (),
            ["Start"],
        )


async def unread(ui):
    await ui.app.screen.pane.saved()
    return [hunk.hunk.lines for file in await ui.main.git.review.unread(0) for hunk in file.hunks]


async def test_the_model_hears_once_what_was_rejected_and_said(repo):
    steps = (
        *rewrites({"poem.txt": TWO_HUNKS, "util.py": "size = 2\n"}),
        ScriptedAnswer("Noted."),
        ScriptedAnswer("Fine."),
    )
    async with opened(repo.path, *steps, size=SMALL, after=["Change both"]) as ui:
        await ui.see("3 unread")
        await ui.press("ctrl+l")
        await ui.see("main: Change both", "0 of 3 hunks")
        await ui.press("r", "w")
        await ui.send("five is a number")
        await ui.press("c")
        await ui.send("why thirty?")
        await ui.press("a")
        await ui.see("✎ why thirty?", "✓ accepted", "2 of 3 hunks")
        assert await unread(ui) == [("-size = 1", "+size = 2")]
        await ui.press("escape")
        await ui.back_in_main()
        await ui.see("1 unread")
        await ui.turn("Go on")
        await ui.turn("And on")
    assert repo.read("poem.txt") == POEM.replace("verse 30", "verse thirty")
    told = str(ui.model.requests[-1])
    assert (
        told.count("Rejected at poem.txt:5: five is a number") == told.count("poem.txt:30: why thirty?") == 1
    )


async def test_a_review_follows_an_attached_agent_and_takes_back_its_own_keys(repo):
    agent = Agent(repo)
    for prompt, files in ("First", ("a/one.txt", "uv.lock")), ("Second", ("a/two.txt",)):
        agent.prompt(prompt)
        for name in files:
            agent.write(name, f"in {name}\nmore\n")
        agent.stop()
    async with opened(repo.path, watch=True) as ui:
        await ui.see("main 3 unread")
        await ui.click("3 unread")
        await ui.see("claude: First", "Generated: z shows 1 hunk")
        assert not ui.shows("in uv.lock")
        await ui.press("P")
        assert await unread(ui) == [("+in a/two.txt", "+more")]
        await ui.press("r")
        await ui.see("Nothing is unread")
        assert not repo.exists("a/two.txt")
        await ui.press("u", "u")
        await ui.see("0 of 3 hunks")
        await ui.press("v", "r")
        await ui.until(lambda: repo.read("a/one.txt") == "more\n")
        agent.prompt("Third")
        agent.write("b.txt", "late\n")
        agent.stop()
        await ui.see("claude: Third")
        await ui.press("o", "enter")
        await ui.see("Go to it in the history")
        await ui.press("enter")
        await ui.back_in_main()
        await ui.until(lambda: ui.main.panes.history.selected.subject == "First")
