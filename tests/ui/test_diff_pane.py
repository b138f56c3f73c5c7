import asyncio
from contextlib import nullcontext
from itertools import islice

import pytest

from oxide_tui.git.types.patch import OfEdit, OfSession, OfTurn, OfUncommitted
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.ui.actions import ACTIONS
from oxide_tui.ui.diff import view
from oxide_tui.ui.panes.chat.edit import MOST_LINES, UnfoldedDiff
from oxide_tui.ui.panes.diff.pane import DiffPane
from oxide_tui.ui.panes.history.pane import HistoryPane
from tests.support.app import SMALL, WIDE, opened, writes
from tests.support.repository import POEM
from tests.ui.pane_harness import TWO_HUNKS, open_diff, rewrites, settled, spot, under_cursor

NUMBERED = "".join(f"line {number}\n" for number in range(1, 201))


def style_of(ui, text, widget):
    return ui.app.screen.get_style_at(*spot(ui, text, widget))


def test_the_panes_have_a_method_for_each_of_their_actions():
    panes = {"diff": DiffPane, "history": HistoryPane}
    wanted = [(panes[each.scope], f"action_{each.name}") for each in ACTIONS if each.scope in panes]
    assert wanted
    assert [name for pane, name in wanted if not hasattr(pane, name)] == []


async def test_moving_by_hunk_and_file_with_more_context_and_side_by_side(repo):
    repo.commit({"poem.txt": TWO_HUNKS, "util.py": "size = 2\n"}, "Two files")
    async with opened(repo.path, size=SMALL) as ui:
        pane = await open_diff(ui, "Two files")
        await ui.see("poem.txt +2 −2", "5 - verse 05", "5 + verse five", "2 files +3 −3", within=pane)
        visited = [under_cursor(pane)]
        for key in "]][np":
            await ui.press(key)
            visited.append(under_cursor(pane))
        assert visited == ["-verse 05", "-verse 30", "-size = 1", "-verse 30", "util.py", "poem.txt"]
        await ui.press("p")
        await ui.see("There is no earlier file.")
        ui.app.clear_notifications()

        await ui.press("f", "down", "enter")
        assert (under_cursor(pane), pane.view.has_focus) == ("util.py", True)
        await ui.see("util.py", within=pane.files)
        await ui.press("f", "home", "]", "+")
        await ui.see("context 10", "verse 09", within=pane)
        assert under_cursor(pane) == "-verse 05"
        await ui.press("-", "-", "-", "s")
        await ui.see("context 0", "5 - verse 05 5 + verse five", within=pane)
        assert not ui.shows("verse 06", pane)


@pytest.mark.parametrize("look", ["dark", "light", "no colour"])
async def test_syntax_and_changed_words_stand_out(repo, monkeypatch, look):
    repo.commit({"a.py": "return md5(text)\n"})
    repo.commit({"a.py": "return sha256(text)\n"}, "Hash")
    if look == "no colour":
        monkeypatch.setenv("NO_COLOR", "1")
    async with opened(repo.path, settings={"ui.theme": "light" if look == "light" else "dark"}) as ui:
        pane = await open_diff(ui, "Hash")
        await ui.see("sha256", within=pane)
        keyword, word, rest = (style_of(ui, text, pane.view) for text in ("return sha", "sha256", "text)"))
        if look == "no colour":
            assert keyword.bold and word.reverse and not rest.reverse
            assert all(each.color.is_default and each.bgcolor.is_default for each in (keyword, word, rest))
        else:
            assert keyword.color != rest.color
            assert keyword.bgcolor not in (word.bgcolor, rest.bgcolor)  # `rest` is on the removed line


async def test_odd_files_and_odd_text_are_shown_plainly(repo):
    repo.git("mv", "poem.txt", "verse.txt")
    (repo.path / "util.py").chmod(0o755)
    repo.git("add", "util.py")
    text = "[/bold] \x1b[31m 日本語\r\n\ttabbed\r\n" + "long " * 30 + "THE-END"
    repo.commit({"a[red].txt": text, "logo.png": b"\x89PNG\0\1"}, "Odd [/] things")
    async with opened(repo.path, size=(80, 40)) as ui:
        pane = await open_diff(ui, "Odd")
        await ui.see("Odd [/] things", "a[red].txt new", "[/bold] ␛[31m 日本語 2 + tabbed", within=pane)
        await ui.see("THE-END", "No final newline", "Binary file", "Mode changed", within=pane)
        await ui.see("verse.txt renamed", "Renamed from poem.txt", within=pane)
        await ui.press("n", "r")
        await ui.see("This file has no hunk to revert.")


async def test_a_live_edit_is_followed_in_each_range(repo):
    gates = [asyncio.Event(), asyncio.Event()]
    second, third = (rewrites({name: f"in {name}\n"})[0] for name in ("z.txt", "y.txt"))
    steps = [
        rewrites({"a.txt": NUMBERED})[0],
        second,
        gates[0].wait,
        third,
        gates[1].wait,
        ScriptedAnswer("Done."),
    ]
    repo.write("util.py", "size = 99\n")
    async with opened(repo.path, *writes("earlier.txt"), *steps, size=WIDE) as ui:
        pane = ui.main.panes.diff

        async def showing(kind, *paths):
            def is_shown():
                return isinstance(pane.shown, kind) and {f.path for f in pane.view.diff.files} == set(paths)

            await ui.until(is_shown, f"{kind.__name__} with {paths}")

        await ui.turn("Earlier")
        await ui.send("Write three files")
        await showing(OfTurn, "a.txt", "z.txt")
        await ui.see("in z.txt", within=pane)
        await ui.press("tab", "m")
        await showing(OfSession, "earlier.txt", "a.txt", "z.txt")
        await ui.press("m")
        await showing(OfUncommitted, "util.py", "a.txt", "z.txt")
        await ui.press("r")
        await ui.see("Revert works on one edit, turn or commit.")
        await ui.press("m")
        await ui.see("There is no main branch to compare", within=pane)
        await ui.press("m")
        await showing(OfEdit, "z.txt")
        gates[0].set()
        await showing(OfEdit, "y.txt")
        gates[1].set()
        await ui.idle()

        await ui.press("escape", "ctrl+r")
        await ui.read("in y.txt")
        unfolded = ui.main.query(UnfoldedDiff)
        await ui.until(lambda: [each.size.height for each in unfolded] == [MOST_LINES, 2, 2], "their heights")
        assert unfolded[0].render_line(MOST_LINES - 1).text.strip() == "15 + line 15"
        assert unfolded[0].max_scroll_y == 185


async def test_uncommitted_work_stays_fresh_without_losing_the_place(repo):
    repo.write("poem.txt", POEM.replace("verse", "line"))
    async with opened(repo.path, size=SMALL) as ui:
        pane = await open_diff(ui, "Your changes")
        await ui.press("pagedown")
        await ui.lose("verse 01", pane)
        before = under_cursor(pane), ui.lines(pane.view)[1][:40]
        repo.write("README.md", "# A file that sorts first\n")
        ui.workspace.git.publish()
        await ui.see("2 files", within=pane)
        assert (under_cursor(pane), ui.lines(pane.view)[1][:40]) == before


async def test_search_selection_copy_and_comment(repo):
    repo.commit({"poem.txt": TWO_HUNKS}, "Spell")
    async with opened(repo.path) as ui:
        pane = await open_diff(ui, "Spell")
        await ui.press("y")
        assert ui.app.clipboard.startswith("@@ -2,7 +2,7 @@")
        await ui.press("v", "down", "y")
        assert ui.app.clipboard == "-verse 05\n+verse five"
        await ui.press("shift+down", "y")
        assert ui.app.clipboard == "verse five\nverse 06"
        ui.app.clear_notifications()

        start, end = (spot(ui, text, pane.view) for text in ("verse 02", "verse 04"))
        await ui.pilot.mouse_down(offset=start)
        await ui.pilot.hover(offset=end)
        await ui.pilot.mouse_up(offset=end)
        await ui.see("3 selected", within=pane)
        await ui.press("escape")
        await ui.lose("selected", pane)

        await ui.press("/")
        await ui.type("VERSE 3")
        await ui.see("1 of 4", within=pane)
        assert pane.view.size.height == pane.size.height - 1
        await ui.press("enter")
        await ui.see("2 of 4", within=pane)
        assert under_cursor(pane) == " verse 31"
        await ui.type("[")
        await ui.see("no match", within=pane)

        await ui.press("escape", "v", "up", "c")
        await ui.send("Use digits")
        await ui.until(lambda: "poem.txt:30-31" in ui.typed)
        await ui.press("shift+tab")
        await ui.turn("Please")
        prompt = ui.model.requests[0][0][-1]["content"]
        assert "poem.txt:30-31\n> +verse thirty\n>  verse 31\nUse digits" in prompt


async def test_the_editor_opens_where_the_line_is_now(repo, tmp_path, monkeypatch):
    repo.commit({"poem.txt": TWO_HUNKS}, "Spell")
    repo.commit({"poem.txt": "A title\n\n" + TWO_HUNKS}, "Title")
    editor, record = tmp_path / "vim", tmp_path / "arguments"
    editor.write_text(f'#!/bin/sh\necho "$@" > {record}\n')
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    async with opened(repo.path) as ui:
        monkeypatch.setattr(ui.app, "suspend", nullcontext)  # there is no terminal to hand over
        await open_diff(ui, "Spell")
        await ui.press("down", "e")
        await ui.until(record.exists)
        assert {"+7", str(repo.path / "poem.txt")} <= set(record.read_text().split())


async def test_a_large_diff_is_drawn_before_it_is_all_laid_out_and_can_be_searched(repo, monkeypatch):
    lines = "".join(f"value_{number} = {number}\n" for number in range(8_000))
    repo.commit({"big.py": lines + "x" * 100_000 + "needle\n"}, "Big")

    def lay_out_the_top_alone(rows):
        if rows not in begun:
            begun.append(rows)
            list(islice(rows, 40))
        return False

    begun = []
    async with opened(repo.path, size=SMALL) as ui:
        pane = ui.main.panes.diff
        await settled(ui)
        with monkeypatch.context() as slowly:
            slowly.setattr(view, "work_briefly", lay_out_the_top_alone)
            await ui.press("f2")
            await ui.see("value_1 = 1", within=pane)
            assert pane.view.laying_out
        await settled(ui)
        await ui.press("/")
        await ui.type("needle")
        await ui.see("1 of 1", within=pane)
        await ui.see("needle", within=pane.view)


async def test_long_lines_scroll_and_many_files_are_a_tree_beside_the_diff(repo):
    files = {f"src/pkg/{name}.py": "x = 1\n" for name in "abc"}
    repo.commit({"a.py": "start = " + "long + " * 20 + "finish\n", **files}, "Many")
    async with opened(repo.path, size=WIDE) as ui:
        pane = await open_diff(ui, "Many")
        await ui.see("finish", within=pane)
        await ui.press("right")
        await ui.see("›", within=pane)
        assert not ui.shows("finish", pane)
        await ui.press(*["right"] * 9)
        await ui.see("finish", "from column", within=pane)
        assert not ui.shows("start", pane)
        await ui.press("f")
        await ui.see("a.py +1 src/pkg/ a.py +1 b.py +1", within=pane.files)
        assert pane.files.region.right == pane.view.region.x
        await ui.press("end")
        assert under_cursor(pane) == "src/pkg/c.py"
