"""Keys that are pressed with another place in mind do no harm."""

import asyncio

from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.app import WIDE, opened, writes
from tests.ui.pane_harness import asked, confirm, open_diff, select


async def test_escape_outside_the_input_goes_back_and_only_then_stops_the_turn(repo, monkeypatch):
    async with opened(repo.path, asyncio.Event().wait, ScriptedAnswer("Done."), size=WIDE) as ui:
        await ui.send("Think")
        await ui.see("Esc Stop")
        await open_diff(ui, "Start")
        await ui.see("Esc Back")
        await ui.press("escape")
        assert ui.main.panes.current.id == "history"
        monkeypatch.setattr("oxide_tui.ui.main_screen._SPARE_ESCAPE_SECONDS", 600)
        await ui.type(["escape", "escape"])
        assert ui.main.panes.current.id == "chat" and not ui.shows("Stopping") and ui.workspace.jobs.busy
        monkeypatch.setattr("oxide_tui.ui.main_screen._SPARE_ESCAPE_SECONDS", 0)  # time passes
        await ui.press("escape")
        await ui.idle()


async def test_after_an_undo_the_keys_go_to_the_prompt_that_came_back(repo):
    async with opened(
        repo.path, *writes("a.txt"), *writes("b.txt"), size=WIDE, after=["Add one", "Add two"]
    ) as ui:
        await select(ui, "Add two")
        await ui.press("u")
        await confirm(ui, "Undo")
        await ui.press("u", "enter")
        await ui.see("Nothing was sent.")
        await ui.type(" but in binary")
        assert ui.typed == "Add two but in binary" and repo.exists("a.txt") and not ui.dialog
        await ui.press("ctrl+c", "up")
        assert ui.typed == "Add two but in binary"
        await ui.press("ctrl+c")
        await ui.send("/undo")
        await confirm(ui, "Undo")
        await ui.send("/redo")  # typed behind the prompt that came back
        await confirm(ui, "Redo")
        assert repo.exists("a.txt")


async def test_words_typed_into_the_history_or_a_preview_undo_nothing(repo, monkeypatch):
    async with opened(repo.path, *writes("a.txt"), size=WIDE, after=["Add one"]) as ui:
        await select(ui, "Add a")
        await ui.type([*"but in binary", "enter"])
        await ui.see("your typing is ignored")
        assert not ui.dialog and not ui.main.panes.history.filters
        await ui.paste("pasted")
        assert ui.typed == "pasted"
        await ui.press("ctrl+x", "u")
        await asked(ui, "Undo")
        await ui.type("se it")
        monkeypatch.setattr("oxide_tui.ui.typing_guard._PAUSE_SECONDS", 0)  # the typist pauses
        await ui.press("enter")
        await ui.see("those keys were ignored")
        assert repo.exists("a.txt")
        await confirm(ui, "Undo")
        assert not repo.exists("a.txt")


async def test_a_key_right_behind_enter_in_the_history_is_the_diffs(repo):
    async with opened(repo.path, size=WIDE) as ui:
        await select(ui, "Start")
        await ui.type(["enter", "f"])
        await ui.until(lambda: ui.main.panes.diff.files.has_focus, "the tree of files")
