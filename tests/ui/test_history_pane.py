import asyncio
import time

from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel
from oxide_tui.ui.panes.history.log import PAGE
from tests.support.app import MODEL, SMALL, WIDE, edits, opened, take_turns, writes
from tests.support.repository import Repository
from tests.ui.pane_harness import confirm, select, settled, spot


def add_commits(repo, subjects):
    stamp = f"Sam Other <sam@example.com> {int(time.time())} +0000"
    commits = [f"commit refs/heads/main\ncommitter {stamp}\ndata {len(each)}\n{each}\n" for each in subjects]
    commits[0] += f"from {repo.head()}\n"
    repo.git("fast-import", "--quiet", input="".join(commits).encode())


async def listed(ui, *subjects):
    history = ui.main.panes.history
    await ui.until(lambda: tuple(row.subject for row in history.rows) == subjects, f"the rows {subjects}")


async def test_each_kind_of_row_has_its_own_mark_and_words(repo):
    repo.add_remote()
    repo.replace("poem.txt", "verse 01", "my verse")
    gate = asyncio.Event()
    running = [writes("c.txt")[0], gate.wait, ScriptedAnswer("Done.")]
    steps = [*edits("poem.txt", "30", "thirty"), *writes("b.txt"), *running]
    async with opened(repo.path, *steps, size=WIDE, after=["Fix first", "Add second"]) as ui:
        history = ui.main.panes.history
        repo.write("util.py", "size = 2\n")
        await select(ui, "Add second")
        await ui.press("u")
        await confirm(ui, "Undo")
        await ui.see("Add second undone", "○ Your changes · 1 file uncommitted", within=history)
        await ui.see(f"◆ {repo.head()[:7]} Fix first AI now ↑", "chore: save", "you now ↑", within=history)
        await ui.see("Start Pat now", "◆ ◇ AI ● ○ person ◐ saved for you ↑ not pushed", within=history)
        await ui.until(lambda: history.selected.kind == "undone", "the cursor to follow the turn")

        await ui.press("shift+tab", "r")
        await ui.see("This turn is undone already.")
        await ui.press("home", "r")
        await ui.see("These are your own uncommitted changes.")
        await ui.press("end", "w")
        await ui.see("Rewind starts from one of the AI's turns.")
        ui.app.clear_notifications()

        repo.git("push", "-q")
        await ui.lose("now ↑", within=history)
        await ui.press("escape", "enter")
        await ui.see("Add second running…", within=history)
        gate.set()
        await ui.until(lambda: history.selected.subject == "Add second")


async def test_a_narrow_pane_keeps_each_commit_to_one_line_and_takes_the_mouse(repo):
    subject = "Explain at some length what this commit does to the poem"
    repo.commit({"poem.txt": "short\n"}, subject)
    async with opened(repo.path, size=(38, 24)) as ui:
        history = ui.main.panes.history
        await select(ui, "Start")
        await ui.see(f"● {repo.head()[:7]} Explain at some… now ↑ ▌●", within=history)
        await ui.pilot.click(offset=spot(ui, "Explain", history))
        await ui.until(lambda: history.selected.subject == subject, "the click")
        await ui.pilot.double_click(offset=spot(ui, "Start", history))
        await ui.see("# Project", within=ui.main.panes.diff)
        await ui.press("s")
        await ui.see("too narrow")


async def test_pages_load_on_the_way_down_and_the_selection_survives_a_new_commit(repo):
    await take_turns(repo.path, ScriptedModel(MODEL, writes("a.txt")), "Long ago")
    turn = repo.show("%(trailers:key=Oxide-Turn,valueonly)")
    add_commits(repo, [f"Commit {number}" for number in range(330)])
    async with opened(repo.path, size=SMALL) as ui:
        history = ui.main.panes.history
        await select(ui, "Commit 329")
        assert len(history.rows) == 100
        await ui.press("end")
        await ui.until(lambda: len(history.rows) == 200)
        before = ui.lines(history)[1][:30]
        repo.commit({"new.txt": "new\n"}, "From elsewhere")
        await ui.until(lambda: history.rows[0].subject == "From elsewhere")
        assert (history.selected.subject, ui.lines(history)[1][:30]) == ("Commit 230", before)

        history.select_turn(turn)
        await ui.see("Add a.txt", within=history)
        await ui.press("ctrl+g")
        await ui.see(f"▌● {repo.head()[:7]} From elsewhere", within=history)


async def test_filters_by_author_session_path_and_text(repo):
    await take_turns(repo.path, ScriptedModel(MODEL, writes("docs/old.txt")), "Add old work")
    async with opened(repo.path, *writes("new.txt"), after=["Add new work"]) as ui:
        history, everything = ui.main.panes.history, ("Add new work", "Add old work", "Start")
        await select(ui, "Add new work")
        for key, subjects in (("a", everything[:2]), ("a", ["Start"]), ("a", everything)):
            await ui.press(key)
            await listed(ui, *subjects)
        await ui.press("t")
        await listed(ui, "Add new work")
        await ui.see("History · this session", within=history)
        await ui.press("escape", "/")
        await ui.send("path:docs WORK")
        await listed(ui, "Add old work")
        await ui.press("/")
        await ui.send("[no such thing")
        await ui.see("Nothing matches", within=history)
        await ui.press("/")
        await ui.send("path:../..")
        await ui.see("is outside", within=history)
        await ui.press("escape")
        await listed(ui, *everything)

        await select(ui, "Add old work")
        session = ui.main.session.info.id
        await ui.press("f")
        await ui.see("Start a new session from here?")
        await ui.press("y")
        await ui.until(lambda: ui.main.session.info.id != session, "the fork")
        await ui.read("Add old work")


async def test_a_filter_looks_through_a_long_history(repo):
    add_commits(repo, ["The needle", *(f"Commit {number}" for number in range(2500))])
    async with opened(repo.path, size=SMALL) as ui:
        await select(ui, "Commit 2499")
        await ui.press("/")
        await ui.send("needle")
        await listed(ui, "The needle")
        ui.workspace.git.publish()
        await settled(ui)
        assert ui.main.panes.history.selected.subject == "The needle"


async def test_empty_states_say_what_to_do(tmp_path):
    async with opened(Repository.create(tmp_path / "fresh", commit=False).path, size=WIDE) as ui:
        await ui.see("No commits yet", within=ui.main.panes.history)
        await ui.see("Nothing to show yet", within=ui.main.panes.diff)
        await ui.press("tab", "down", "end", "pagedown", *"]nsvycewrRf/+")
        await ui.press("ctrl+g", "down", "pageup", "enter", *"rwsf")
        await ui.see("No row is selected.")
        assert not ui.dialog
    (tmp_path / "plain").mkdir()
    async with opened(tmp_path / "plain", *writes("a.txt"), size=WIDE) as ui:
        await ui.see("Not a git repository", "git init", within=ui.main.panes.history)
        await ui.turn("Write")
        await ui.see("Write uncommitted", within=ui.main.panes.history)


async def test_the_history_keeps_no_more_pages_than_the_user_needs(repo, monkeypatch):
    add_commits(repo, [f"number {number}" for number in range(3 * PAGE)])
    async with opened(repo.path, *writes("a.txt"), size=WIDE) as ui:
        history, git, read = ui.main.panes.history, ui.workspace.git, ui.workspace.git.history
        await ui.press("ctrl+g")
        await settled(ui)
        await ui.press("end")
        await ui.until(lambda: len(history.rows) > PAGE)
        await ui.press("home", "escape")
        git.publish()
        await settled(ui)
        assert len(history.rows) == PAGE

        cursors, began, ended = [], asyncio.Event(), asyncio.Event()

        async def overtaken_by_the_turn(only, cursor, limit):
            cursors.append(cursor)
            page = await read(only, cursor, limit)
            began.set()
            await ended.wait()
            return page

        monkeypatch.setattr(git, "history", overtaken_by_the_turn)
        history.reload()
        await began.wait()
        await ui.turn("Add a")
        ended.set()
        await ui.until(lambda: history.selected.kind == "ai")
        assert set(cursors) == {0}
