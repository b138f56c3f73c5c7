import asyncio
import errno
from pathlib import Path

import pytest
from textual import events

from oxide_tui.config import LayeredConfig
from oxide_tui.git import GitContext
from oxide_tui.system.log import log_file
from oxide_tui.ui import reference
from oxide_tui.ui.actions import ACTIONS
from oxide_tui.ui.dialogs.picker import ChoiceList
from tests.support.app import SMALL, WIDE, opened, writes
from tests.ui.pane_harness import open_diff


def in_view(ui):
    panes = ui.main.panes
    return [pane.id for pane in (panes.chat, panes.diff, panes.history) if pane.display]


def focused(ui):
    return next(
        node.id for node in ui.app.focused.ancestors_with_self if node.id in ("chat", "diff", "history")
    )


async def test_a_wide_screen_toggles_panes_and_tabs_through_those_in_view(repo):
    async with opened(repo.path, size=WIDE) as ui:
        for pane in ("diff", "history", "chat"):
            await ui.press("tab")
            assert focused(ui) == pane
        await ui.press("f2", "tab")
        assert (in_view(ui), focused(ui)) == (["chat", "history"], "history")
        await ui.see("u Undo", "/ Filter", "? Help")
        await ui.press("f3")
        assert (in_view(ui), focused(ui)) == (["chat"], "chat")


async def test_a_small_screen_shows_one_pane_at_a_time(repo):
    async with opened(repo.path, *writes("a.txt", "a new line\n"), size=SMALL) as ui:
        await ui.turn("Add a")
        for key, pane in (
            ("f2", "diff"),
            ("f3", "history"),
            ("f3", "chat"),
            ("tab", "diff"),
            ("escape", "chat"),
        ):
            await ui.press(key)
            assert (in_view(ui), focused(ui)) == ([pane], pane)
        await ui.click("a.txt +1")
        await ui.until(lambda: in_view(ui) == ["diff"])
        await ui.press("escape")
        await ui.send("/diff")
        await ui.see("a new line", "? Help")
        await ui.until(lambda: in_view(ui) == ["diff"])
        await ui.pilot.resize_terminal(*WIDE)
        await ui.until(lambda: in_view(ui) == ["chat", "diff", "history"])


async def test_help_and_the_palette_and_a_remembered_theme(repo):
    async with opened(repo.path, demo=True, welcome="Try **this**.") as ui:
        await ui.see("scripted model", "Try this.")
        await ui.click("? Help")
        await ui.see("Ctrl+G Go to the history")
        await ui.press("escape", "ctrl+p")
        await ui.see("Type to search")
        await ui.send("theme")
        await ui.until(lambda: ui.app.theme == "oxide-light")
        await ui.press("ctrl+p")
        await ui.see("Type to search")
        await ui.send("history: filter")
        await ui.until(lambda: not ui.dialog and focused(ui) == "history")
    assert LayeredConfig(repo.path, repo.path).settings.ui.theme == "light"


async def test_without_colour_a_heavy_border_marks_the_focus(repo, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(repo.path, size=WIDE) as ui:
        await ui.read("┏━")
        await ui.press("tab")
        await ui.see("┏━", within=ui.main.panes.diff)
        assert not ui.shows("┏━", ui.main.chat)


def test_no_key_has_two_meanings():
    reference.as_markdown()  # which loads every pane
    for scope in ("chat", "diff", "history"):
        keys = [key for each in ACTIONS if each.scope in ("app", "tasks", scope) for key in each.keys]
        assert len(keys) - 1 == len(set(keys))  # Esc stops a turn, and otherwise goes back


def test_the_key_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/keys.md").read_text() == reference.as_markdown() + "\n"


async def test_a_key_pressed_twice_opens_one_dialog_and_a_tiny_window_breaks_none(repo):
    async with opened(repo.path, size=(6, 3)) as ui:
        for keys in (["ctrl+p", "ctrl+p"], ["ctrl+o"], ["f4"]):  # a second Ctrl+O or F4 would close it
            await ui.type(keys)
            await ui.until(lambda: ui.dialog and ui.app.focused)
            await ui.press("pagedown", "pageup")
            assert len(ui.lines()) == 3
            await ui.press("escape")
            await ui.back_in_main()


async def test_a_system_error_is_told_and_a_bugs_report_shows_no_values(repo, monkeypatch, capsys):
    def fail(config, key, name):
        raise OSError(errno.ENOSPC, "No space left on device") if name == "full" else ZeroDivisionError

    monkeypatch.setattr(LayeredConfig, "set_for_user", fail)
    private = "placeholder-key"
    with pytest.raises(ZeroDivisionError):
        async with opened(repo.path) as ui:
            await ui.send("/theme full")
            await ui.read("No space left on device.")
            await ui.send(f"/theme {private}")
            await ui.until(lambda: not ui.app.is_running)
    report = capsys.readouterr().err
    assert "This is a bug in oxide" in report and "Traceback" in log_file().read_text()
    assert private not in report


async def test_at_120_by_35_ten_commits_show_and_the_room_is_shared_out_and_remembered(repo):
    for number in range(11):
        repo.commit({"util.py": f"size = {number}\n"}, f"Step {number}, " + "with a long subject " * 5)
    async with opened(repo.path, size=(120, 35)) as ui:
        panes = ui.main.panes
        await open_diff(ui, "Step 10")
        assert sum("Step" in line for line in ui.lines(panes.history)) >= 10
        await ui.press("z")
        await ui.until(lambda: panes.diff.region.size == (120, 33))
        await ui.press("escape", "ctrl+x", "1")
        await ui.until(lambda: in_view(ui) == ["diff", "history"] and panes.history.region.width == 120)
        await ui.press("ctrl+x", "1", "{")
        await ui.until(lambda: panes.diff.region.x and panes.history.region.height > 13)
        await ui.pilot.mouse_down(offset=(panes.diff.region.x, 5))
        ui.app.post_message(events.MouseMove(None, 70, 5, 0, 0, 1, False, False, False))
        await ui.until(lambda: panes.diff.region.x == 70)
        await ui.pilot.mouse_up(offset=(70, 5))
        moved = panes.history.region
    async with opened(repo.path, size=(120, 35)) as ui:
        await ui.until(lambda: ui.main.panes.history.region == moved)


async def test_a_click_that_a_key_overtook_breaks_nothing(repo):
    async with opened(repo.path, size=WIDE) as ui:
        await ui.press("f3")
        ui.main.panes.history.focus_content()
        await ui.until(lambda: "history" in in_view(ui))
        await ui.press("tab", "ctrl+p")
        await ui.see("Type to search", "Preview undoing")
        rows = ui.app.screen.query_one(ChoiceList)
        await ui.type("no such action")
        await ui.see("0 found")
        ui.app.screen.post_message(rows.Opened(rows))
        await ui.press("f12", "ctrl+u")
        await ui.click("Preview redoing")
        await ui.see("Cannot redo")


async def test_coming_back_to_the_terminal_shows_an_edit_that_polling_has_not_found(repo, monkeypatch):
    async def never(git, **how):
        await asyncio.Event().wait()

    monkeypatch.setattr(GitContext, "follow", never)
    async with opened(repo.path, size=WIDE) as ui:
        await ui.until(lambda: ui.main.panes.history.rows and not ui.main.panes.history.busy)
        repo.write("util.py", "size = 3\n")
        ui.app.post_message(events.AppFocus())
        await ui.see("Your changes · 1 file")
