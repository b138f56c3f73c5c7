"""Steps that the tests of the diff, the history and the previews share."""

from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.repository import POEM

TWO_HUNKS = POEM.replace("verse 05", "verse five").replace("verse 30", "verse thirty")


def rewrites(files):
    """The steps of a turn that writes whole files, new or not."""
    reads = [("read_file", {"path": path}) for path in files]
    writes = [("write_file", {"path": path, "content": content}) for path, content in files.items()]
    return [ScriptedAnswer(calls=[*reads, *writes]), ScriptedAnswer("Done.")]


async def settled(ui):
    panes = ui.main.panes

    def quiet():
        return not (panes.history.busy or panes.diff.busy) and panes.diff.shown == panes.diff.target

    await ui.until(quiet, "the panes to load")
    await ui.press("f12")  # a key with no meaning, behind whatever the panes have posted
    await ui.until(quiet, "the panes to load")


async def select(ui, words):
    """Go to the history, and down to the first row whose subject or turn's prompt holds `words`."""
    history = ui.main.panes.history
    turns = {turn.id for turn in await ui.main.git.turns() if words in turn.prompt}

    def matches(row):
        return words in row.subject or (row.kind == "ai" and turns.intersection(row.turns))

    await ui.until(lambda: any(map(matches, history.rows)), f"a row with {words!r}")
    await settled(ui)
    await ui.press("ctrl+g")
    for _ in history.rows:
        if not matches(history.selected):
            await ui.press("down")
    await settled(ui)


async def open_diff(ui, subject):
    await select(ui, subject)
    await ui.press("enter")
    pane = ui.main.panes.diff
    await ui.until(lambda: pane.view.has_focus and pane.view.sheet.diff is pane.view.diff, "the diff")
    await settled(ui)
    return pane


def under_cursor(pane):
    """The line of the diff that the cursor is on, or the path on a file's heading."""
    sheet, row = pane.view.sheet, pane.view.row
    return sheet.hunk(row).lines[row.lines[-1]] if row.is_code else sheet.file(row).path


async def asked(ui, title):
    """Wait for a page of the preview to take keys."""

    def is_up():
        page = getattr(ui.app.screen, "page", None)
        return page and title in page.title

    await ui.until(is_up, f"the page {title!r}")


async def confirm(ui, title):
    await asked(ui, title)
    await ui.press("enter")
    await ui.back_in_main()


def spot(ui, text, widget):
    """The place on the screen where `widget` shows `text`."""
    y, line = next((y, line) for y, line in enumerate(ui.lines(widget)) if text in line)
    return widget.region.x + line.index(text), widget.region.y + y
