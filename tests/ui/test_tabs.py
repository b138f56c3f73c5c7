import asyncio
import subprocess
import sys
from pathlib import Path

from oxide_tui.git.types.patch import OfSession
from oxide_tui.git.types.tasks import TaskInfo
from oxide_tui.llm.litellm_models import LitellmModels
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.tabs.bar import TabLabel, line_of
from oxide_tui.ui.tabs.tab import LOOKS, state_of
from oxide_tui.ui.tabs.wording import clash_warning
from tests.support import workspace as plain
from tests.support.app import SMALL, opened, runs, writes
from tests.support.programs import needs
from tests.support.repository import Repository
from tests.support.tasks import Task


def folder_of(ui):
    return Repository(ui.workspace.location.root)


async def test_one_key_starts_a_task_which_lands_is_undone_dropped_and_restored(repo):
    before = repo.state()
    async with opened(repo.path, *writes("a.txt", said="Wrote it.")) as ui:
        await ui.type([*"Add a", "f6", *"mine"])
        await ui.see("✓ add-a ready", "Ctrl+X L Land task")
        assert (ui.typed, repo.exists("a.txt")) == ("mine", False)
        await ui.type(["f8", *"its"])
        await ui.see("Wrote it.")
        assert ui.typed == "its"
        await ui.press("f9")
        await ui.see("Land task add-a", "Makes 1 commit on main.", "a.txt")
        await ui.press("enter")
        await ui.see("Land task add-a: done.")
        assert (ui.typed, repo.read("a.txt"), repo.status()) == ("mine", "new\n", "")
        of_session = await ui.main.git.diff(OfSession(ui.main.session.info.id))
        assert [file.path for file in of_session.files] == ["a.txt"]
        await ui.workspace.git.undo()
        await ui.see("✓ add-a ready")
        await ui.press("f8", "ctrl+c")
        await ui.send("/drop")
        await ui.see("Dropped task add-a. /restore add-a brings")
        await ui.lose("Ctrl+X L Land task")
        assert repo.state() == before
        await ui.press("ctrl+c")
        await ui.send("/restore add-a")
        await ui.see("✓ add-a ready")
        await ui.click("✓ add-a")
        await ui.see("Wrote it.")


async def test_a_hidden_question_rings_and_waits_and_quitting_asks(repo):
    steps = runs("touch made")[0], asyncio.Event().wait
    async with opened(repo.path, *steps, size=SMALL, settings={"sandbox.enabled": False}) as ui:
        rung = []
        ui.app.bell = lambda: rung.append(True)
        await ui.send("/task Run it")
        await ui.see("? run-it needs you")
        await ui.type("yy")
        assert (ui.dialog, ui.typed, len(rung)) == ("", "yy", 1)
        await ui.press("f8")
        await ui.approval()
        await ui.press("f7")
        assert (ui.dialog, ui.typed) == ("", "yy")
        await ui.type(["f8", "n"])  # too soon to be an answer
        await ui.approval()
        await ui.press("y")
        await ui.see("● run-it working")
        task = folder_of(ui)
        await ui.until(lambda: len(ui.model.requests) == 2)
        await ui.send("/drop")
        await ui.read("Task run-it is working.")
        await ui.press("f7", "ctrl+q")
        await ui.see("Work is under way in run-it.")
        await ui.press("escape")
        await ui.back_in_main()
        assert ui.app.return_code is None
        await ui.press("ctrl+q")
        await ui.see("Work is under way")
        await ui.press("y")
        await ui.until(lambda: ui.app.return_code == 0)
    assert task.exists("made") and not repo.exists("made")


async def test_a_conflict_shows_refuses_the_landing_and_goes_to_the_tasks_agent(repo):
    home = plain.Workspace(repo.path)
    task = await Task.start(home)
    await task.turn(plain.UTIL)
    await home.git.close()
    repo.commit({"util.py": "size = 3\n"})
    resolving = ScriptedAnswer(calls=[("read_file", {"path": "util.py"})]), *writes("util.py", "size = 5\n")
    async with opened(repo.path, *resolving) as ui:
        await ui.see("✗ one conflict")
        assert not ui.app.tabs.all[1].view  # a task costs nothing until it is used
        await ui.press("f9")
        await ui.see("it conflicts with this checkout in util.py", "/sync one brings")
        await ui.press("s")
        await ui.see("Sync, and ask the agent")
        await ui.press("enter")
        await ui.see("✓ one ready")
        assert "Resolve the conflicts with main" in str(ui.model.requests[0][0][-1])
        assert (task.read("util.py"), repo.read("util.py")) == ("size = 5\n", "size = 3\n")


@needs("bwrap")
async def test_a_landing_asks_about_the_repositorys_check_and_shows_its_failure(repo):
    repo.commit({".oxide.toml": '[checks]\ncommand = "! grep -H 2 util.py"\n'})
    home = plain.Workspace(repo.path)
    await (await Task.start(home)).turn(plain.UTIL)
    await home.git.close()
    async with opened(repo.path) as ui:
        await ui.see("✓ one ready")
        await ui.press("f8", "f9")
        await ui.see("Makes 1 commit on main.")
        await ui.press("enter")
        await ui.approval()
        await ui.press("y")
        await ui.see("fails (exit 1)", "util.py:size = 2")
        assert repo.read("util.py") == "size = 1\n"


async def test_a_task_that_cannot_start_hands_its_prompt_back(tmp_path):
    (folder := tmp_path / "plain").mkdir()
    async with opened(folder) as ui:
        await ui.type([*"Add a", "f6"])
        await ui.read("Tasks need a git repository.")
        assert ui.typed == "Add a"
        await ui.press("ctrl+c")
        await ui.type([*"!ls", "f6"])
        await ui.read("That is a command")
        assert ui.typed == "!ls"


def test_workspaces_share_a_model_process_and_keep_their_own_settings(repo):
    home, task = OpenWorkspace(repo.path), OpenWorkspace(repo.path, {"effort": "high"})
    task.share_models_of(home)
    assert isinstance(task.models, LitellmModels) and task.models._supervisor is home.models._supervisor
    assert [each.models._settings().effort for each in (home, task)] == ["auto", "high"]


def test_any_number_of_tabs_fit_and_a_question_is_never_left_out():
    assert len({look.sign for look in LOOKS.values()}) == len(LOOKS)
    for number in (1, 3, 8, 20, 60):
        labels = [TabLabel(f"[b]long-name-of-task-{n}", "working", n == 0) for n in range(number)]
        line = line_of([*labels, TabLabel("last", "asking", False)], 80)
        assert line.cell_length <= 80 and "?" in line.plain and line.plain.count("▌") == 1
        assert "[b]long-name" in line.plain


def test_with_no_task_nothing_of_the_tabs_is_loaded():
    code = "import sys, oxide_tui.ui.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "oxide_tui.ui.app" in loaded and "ui.tabs" not in loaded and "git.tasks" not in loaded


def test_a_tab_names_the_task_that_it_conflicts_with():
    task = TaskInfo("one", Path("one"), "oxide/one", "ready", clashes={"two": ("util.py",)})
    line = line_of([TabLabel("one", state_of(task), True, tuple(task.clashes))], 120)
    assert "≠ one conflicts with two" in line.plain and "two, in util.py" in clash_warning(task)
