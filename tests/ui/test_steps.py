import asyncio
import signal
import subprocess
import sys

from tests.support.app import SMALL, WIDE, edits, opened, writes
from tests.support.attached import Agent
from tests.support.repository import POEM
from tests.ui.pane_harness import TWO_HUNKS, asked, confirm, open_diff, rewrites, select, settled

DIES_IN_A_COMMAND = """
import asyncio, os, pathlib, signal
from oxide_tui.git import GitContext

async def main():
    turn = await (await GitContext.open()).snapshot("Cut off")
    await turn.write(pathlib.Path("written.txt").absolute(), b"by the turn", None)
    async with turn.watch():
        pathlib.Path("util.py").write_text("whose?")
        os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


async def test_undo_is_previewed_then_exact_and_redo_brings_the_commit_back(repo):
    before = repo.state()
    async with opened(
        repo.path, *rewrites({"util.py": "size = 2\n", "new.txt": "a\nb\n"}), size=SMALL, after=["Grow it"]
    ) as ui:
        after = repo.state()
        await select(ui, "Grow it")
        await ui.press("u")
        await asked(ui, "Undo turn")
        await ui.see("Grow it", f"Removes commit {repo.head()[:7]}", "new.txt deleted −2", "util.py +1 −1")
        await ui.press("n")
        await ui.see("1 - size = 2 1 + size = 1")
        await ui.press("escape")
        await ui.back_in_main()
        assert repo.state() == after

        await ui.press("u")
        await confirm(ui, "Undo turn")
        await ui.until(lambda: ui.typed == "Grow it")
        assert repo.state() == before
        await ui.press("ctrl+g", "u")
        await asked(ui, "Cannot undo")
        await ui.see("nothing to undo")
        await confirm(ui, "Cannot undo")
        await ui.press("U")
        await confirm(ui, "Redo turn")
        assert repo.state() == after


async def test_a_push_during_the_preview_refuses_the_undo_and_revert_is_one_key_away(repo):
    repo.add_remote()
    async with opened(repo.path, *edits("util.py", "1", "2"), after=["Grow it"]) as ui:
        pushed = repo.head()
        await select(ui, "Grow it")
        await ui.press("u")
        await asked(ui, "Undo turn")
        repo.git("push", "-q")
        await ui.press("enter")
        await asked(ui, "Cannot undo")
        await ui.see("is pushed", "r Revert instead")
        await ui.press("r")
        await confirm(ui, "Revert turn")
        assert (repo.head("HEAD^"), repo.read("util.py"), ui.typed) == (pushed, "size = 1\n", "")


async def test_undo_on_an_older_row_offers_its_revert_and_a_conflict_goes_to_the_model(repo):
    async with opened(
        repo.path, *edits("util.py", "1", "2"), *edits("util.py", "2", "3"), after=["Two", "Three"]
    ) as ui:
        before = repo.state()
        await select(ui, "Two")
        await ui.press("u")
        await asked(ui, "Undo turn")
        await ui.see("Three", "not the row that you selected")
        await ui.press("r")
        await asked(ui, "Cannot revert")
        await ui.see("util.py, line 1")
        await ui.press("a")
        await ui.until(lambda: len(ui.model.requests) == 5, "the request")
        prompt = ui.model.requests[-1][0][-1]["content"]
        assert "Reverse the change below" in prompt
        assert "-size = 1\n+size = 2" in prompt
        assert repo.state() == before


async def test_one_hunk_and_one_file_are_reverted_from_the_diff(repo):
    async with opened(
        repo.path, *rewrites({"poem.txt": TWO_HUNKS, "util.py": "size = 2\n"}), after=["Change both"]
    ) as ui:
        await open_diff(ui, "Change both")
        await ui.press("home", "]", "]", "r")
        await confirm(ui, "Revert 1 hunk of poem.txt")
        assert repo.read("poem.txt") == POEM.replace("verse 05", "verse five")
        assert repo.subjects()[0].startswith("Revert 1 hunk of poem.txt in ")
        await select(ui, "Revert")
        await ui.press("down")
        await settled(ui)
        await ui.press("enter")
        await ui.see("2 files", "verse thirty", within=ui.main.panes.diff)
        await ui.press("home", "n", "R")
        await confirm(ui, "Revert util.py")
        assert (repo.read("util.py"), repo.status(), len(repo.subjects())) == ("size = 1\n", "", 4)


async def test_rewind_takes_code_or_chat_or_both(repo):
    repo.add_remote()
    async with opened(
        repo.path, *writes("a.txt"), *writes("b.txt"), *writes("c.txt"), after=["One", "Two", "Three"]
    ) as ui:
        transcript = ui.main.session.transcript
        repo.git("push", "-q", "origin", "HEAD~2:main")

        await select(ui, "Three")
        await ui.press("w")
        await asked(ui, "Rewind")
        await ui.press("right")
        await ui.see("The chat stays", "Enter Rewind code Esc")
        await confirm(ui, "Rewind")
        assert (repo.exists("c.txt"), len(transcript.turns)) == (False, 3)

        await select(ui, "Two")
        await ui.press("w")
        await ui.see("The chat loses 2 turns")
        await confirm(ui, "Rewind")
        await ui.until(lambda: ui.typed == "Two")
        assert (repo.exists("b.txt"), len(transcript.turns)) == (False, 1)

        await select(ui, "One")
        await ui.press("w")
        await ui.see("The code cannot be rewound.", "Enter Rewind chat")
        await ui.press("1")
        await confirm(ui, "Rewind")
        assert (repo.exists("a.txt"), transcript.turns) == (True, [])


async def test_squash_commits_the_edited_message(repo):
    async with opened(repo.path, *writes("a.txt"), *writes("b.txt"), size=SMALL, after=["One", "Two"]) as ui:
        await select(ui, "One")
        await ui.press("s")
        await asked(ui, "Squash 2 turns")
        await ui.press("ctrl+u")
        await ui.type("feat: add a and b")
        await ui.press("ctrl+j", "ctrl+j")
        await ui.type("Both are needed.")
        await confirm(ui, "Squash")
        assert repo.subjects() == ["feat: add a and b", "Start"]
        assert repo.show("%b").startswith("Both are needed.\n\nPrompt: One")
        assert repo.changed_in() == {"a.txt", "b.txt"}


async def test_tab_goes_to_the_diff_of_a_squash_and_keeps_the_edited_message(repo):
    async with opened(repo.path, *writes("a.txt"), *writes("b.txt"), size=SMALL, after=["One", "Two"]) as ui:
        await select(ui, "One")
        await ui.press("s")
        await asked(ui, "Squash 2 turns")
        await ui.press("ctrl+u")
        await ui.type("feat: add a and b")
        await ui.press("tab", "ctrl+j")
        screen = ui.app.screen
        assert (screen.editor.document[0], screen.browser.has_focus_within) == ("feat: add a and b", True)
        await confirm(ui, "Squash")
        assert repo.subjects() == ["feat: add a and b", "Start"]


async def test_files_that_may_be_the_users_are_restored_only_on_a_key(repo):
    died = subprocess.run([sys.executable, "-c", DIES_IN_A_COMMAND], cwd=repo.path)
    assert died.returncode == -signal.SIGKILL
    async with opened(repo.path) as ui:
        await ui.read("was cut off. Its edits were kept")
        await open_diff(ui, "Cut off")
        await ui.see("util.py ? may be yours", "written.txt new +1", within=ui.main.panes.diff)
        await ui.press("escape")
        await ui.press("u")
        await asked(ui, "Undo turn")
        await ui.see("came from another session")
        await ui.see("util.py. It is not known who made those changes", "Enter Undo in part")
        await ui.press("i")
        await ui.see("may be yours are taken back too.")
        await ui.press("i")
        await ui.see("m This was me")
        await ui.press("A")
        await ui.lose("Undo in part")
        await ui.lose("may be yours")
        await confirm(ui, "Undo turn")
        assert (repo.exists("written.txt"), repo.read("util.py")) == (False, "size = 1\n")


async def test_slow_planning_shows_and_can_be_left(repo, monkeypatch):
    async with opened(repo.path, *writes("a.txt"), after=["Write"]) as ui:
        monkeypatch.setattr(ui.workspace.git, "plan_undo", lambda _, options: asyncio.Event().wait())
        await ui.send("/undo")
        await ui.see("whether the turn has been pushed…")
        monkeypatch.setattr("oxide_tui.ui.key_queue.PATIENCE_SECONDS", 0.05)
        await ui.type(["enter", "escape"])
        await ui.back_in_main()
        assert repo.exists("a.txt")

        await ui.send("/revert")
        await confirm(ui, "Revert turn")
        assert not repo.exists("a.txt")


async def test_the_chat_shows_what_a_step_did_however_far_it_was_scrolled(repo):
    async with opened(
        repo.path, *writes("a.txt", POEM, said=POEM.replace("\n", "\n\n")), size=WIDE, after=["Write"]
    ) as ui:
        await select(ui, "Write")
        await ui.read("❯ Write")
        await ui.press("u")
        await confirm(ui, "Undo turn")
        await ui.read("↶ Undone", ": done.")


async def test_a_remark_does_not_follow_into_another_pane(repo):
    async with opened(repo.path, size=SMALL) as ui:
        await select(ui, "Start")
        await ui.press("w")
        await ui.see("Rewind starts from")
        await ui.press("escape")
        await ui.until(lambda: not ui.app._notifications, "the remark to go")


async def test_with_no_model_a_conflict_is_not_offered_to_one(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.write("util.py", "size = 2\n")
    agent.stop()
    repo.write("util.py", "size = 'mine'\n")
    async with opened(repo.path, settings={"model": ""}) as ui:
        await ui.see("Skip for now")
        await ui.press("escape")
        await ui.back_in_main()
        await ui.send("/undo")
        await ui.see("Skip that file")
        assert not ui.shows("Ask the model")
