"""Keys that arrive together act as if typed slowly, but agree to nothing that the user has not seen."""

import asyncio

import pytest

from oxide_tui.agent.protocol import ApprovalRequest
from oxide_tui.ui import key_queue
from oxide_tui.ui.screens import approval
from oxide_tui.ui.terminal_input import InputParser
from tests.support.app import WIDE, key_event, opened, writes
from tests.ui.pane_harness import TWO_HUNKS, asked, confirm, rewrites, select, under_cursor

IGNORED = "You typed ahead of this"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(key_queue, "PATIENCE_SECONDS", 60)


async def test_keys_around_a_comment_in_the_review_are_commands(repo):
    async with opened(repo.path, *rewrites({"poem.txt": TWO_HUNKS}), after=["Change it"]) as ui:
        await ui.type(["ctrl+l", *"cwhy five?", "enter", "R", "escape"])
        await ui.see("✎ why five?", IGNORED, "0 of 2 hunks")
        assert repo.read("poem.txt") == TWO_HUNKS
        await ui.type([*"acwhy thirty?", "enter", "a", "escape", *"Go on"])
        assert (ui.dialog, ui.typed) == ("", "Go on")
        assert [note.text for note in await ui.main.git.review.waiting_notes()] == [
            "why five?",
            "why thirty?",
        ]
        assert await ui.main.git.review.unread() == []


async def test_keys_follow_the_focus_through_a_filter_a_search_and_dialogs(repo):
    steps = *rewrites({"poem.txt": TWO_HUNKS}), *writes("b.txt")
    async with opened(repo.path, *steps, size=WIDE, after=["Change the poem", "Add b"]) as ui:
        await select(ui, "Add b")
        await ui.type([*"/poem", "enter", "home", "enter", *"/thirty", "enter", "escape"])
        assert under_cursor(ui.main.panes.diff) == "+verse thirty"
        await ui.type([*"kkkjjv", "up", "up", "y"])
        assert ui.app.clipboard == "verse 28\nverse 29\nverse 30"
        await ui.type(["ctrl+p", *"/no such", "ctrl+c", "ctrl+p", *"search chat", "enter"])
        await ui.see("Search the chat")
        await ui.type([*"Add b", "enter", *"Read @uti", "tab", *"now"])
        assert (ui.dialog, ui.typed) == ("", "Read @util.py now")
        await ui.type(["ctrl+o", "r", "ctrl+u", *"Poems", "enter", "escape", "!"])
        assert (ui.main.session.info.title, ui.typed) == ("Poems", "Read @util.py now!")


async def test_a_preview_is_not_confirmed_ahead_but_takes_words_behind_its_enter(repo, monkeypatch):
    monkeypatch.setattr("oxide_tui.ui.dialogs.preview._PATIENCE_SECONDS", 0)  # a page of waiting comes first
    repo.write("mine.txt", "mine\n")
    async with opened(repo.path, *writes("a.txt"), size=WIDE, after=["Add one"]) as ui:
        before = repo.state()
        for command, title in ("/commit", "Pick the hunks"), ("/tidy", "1 turn in"), ("/undo", "Undo turn"):
            await ui.type([*command, "enter", "enter", "enter"])
            await ui.see(title, IGNORED)
            assert repo.state() == before
            await ui.press("escape")
            await ui.back_in_main()
        await ui.send("/undo")
        await asked(ui, "Undo turn")
        await ui.type(["enter", *" again"])
        assert (ui.typed, repo.exists("a.txt")) == ("Add one again", False)
        await ui.type(["ctrl+q", "y"])
        await ui.see("Quit?", IGNORED)
        await ui.type(["escape", "ctrl+c", *"/redo", "enter"])
        await confirm(ui, "Redo")
        assert repo.exists("a.txt")


@pytest.mark.parametrize(
    ("pieces", "keys"),
    [
        (["\x1b", "j"], ["escape", "j"]),
        (["\x1b", "\x1b", "b"], ["escape", "escape", "b"]),
        (["\x1b\x07\x1b\x1b[A"], ["escape", "ctrl+g", "escape", "up"]),
        (["\x1b\x1bGo\x1b\r"], ["escape", "alt+shift+g", "o", "alt+enter"]),
        (["\x1b", "[A\x1bb\x1b\x7f"], ["up", "ctrl+left", "ctrl+w"]),
        (["\x1b\x1b[200~a\x1bj\x1b[201~"], ["escape", "paste"]),
    ],
)
def test_an_escape_before_another_key_is_not_lost(pieces, keys):
    parser = InputParser()
    assert [getattr(event, "key", "paste") for piece in pieces for event in parser.feed(piece)] == keys


async def test_a_key_that_waited_does_not_answer_a_later_approval(repo, monkeypatch):
    monkeypatch.setattr(approval, "PAUSE_SECONDS", 0.01)
    async with opened(repo.path) as ui:
        early = [key_event("y"), key_event("enter")]
        asking = asyncio.create_task(ui.main.session.approvals.ask(ApprovalRequest("command", "make")))
        await ui.approval()
        for event in early:
            ui.app.post_message(event)
        await ui.press("w")
        assert (await asking).network
