import pytest

from oxide_tui.ui.screens import review
from tests.support.app import SMALL, opened, writes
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
        await ui.see("agent: Change both", "✓ keep")
        await ui.press("x", "x", "]", "space", "n", "x")
        await ui.see("dropping 1 file and 1 hunk", "✗ drop")
        await ui.press("tab")
        await ui.type(", or just the poem")
        await ui.press("escape", "enter")
        await ui.idle()
    assert repo.subjects()[0] == "agent: Change both, or just the poem"
    assert (repo.changed_in(), repo.status()) == ({"poem.txt"}, "")
    assert repo.read("poem.txt") == POEM.replace("verse 05", "verse five")


async def test_a_turn_is_kept_uncommitted_or_undone(repo):
    async with opened(repo.path, *writes("a.txt"), *writes("b.txt"), settings=REVIEWING) as ui:
        await ui.send("Keep this")
        await ui.approval()
        await ui.click("✓ keep")
        await ui.see("dropping 1 file")
        await ui.press("space", "u", "escape", "escape")
        await ui.read("Kept at review.")
        await ui.idle()
        await ui.send("Undo this")
        await ui.approval()
        await ui.press("u")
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
        await ui.press("enter", "escape")
        await ui.see("keys count once your typing pauses")
        assert (ui.dialog, ui.app.screen.chooser.picks(), repo.subjects()) == ("ReviewScreen", (), ["Start"])


async def test_no_key_counts_as_it_opens(repo, monkeypatch):
    monkeypatch.setattr(review, "QUIET_SECONDS", 600)
    async with opened(repo.path, *writes("a.txt"), settings=REVIEWING) as ui:
        await ui.send("Write")
        await ui.until(lambda: ui.dialog)
        await ui.press("enter", "space", "escape")
        await ui.see("keys count once your typing pauses")
        assert (ui.dialog, ui.app.screen.chooser.picks(), repo.subjects()) == ("ReviewScreen", (), ["Start"])
