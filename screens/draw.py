"""Redraw every picture in this folder from the real app: `uv run python -m screens.draw`."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from oxide_tui.config import Settings
from oxide_tui.config.table import WorkerSettings
from oxide_tui.llm.litellm_models import LitellmModels
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel, ScriptedModels
from oxide_tui.ui.widgets.prose import StreamingText
from screens import project
from tests.support.app import MODEL, SMALL, edits, opened
from tests.support.attached import Agent
from tests.support.repository import GITCONFIG

FOLDER = Path(__file__).parent
WIDE = (120, 35)
_STEADY_FRAMES = 4


class _Models(ScriptedModels):
    """Scripted answers, with litellm's real list for the model picker."""

    def __init__(self):
        self.main = ScriptedModel(MODEL, [], context=32_000)
        super().__init__(self.main, weak=ScriptedModel("scripted/weak", project.subject))

    async def catalog(self):
        models = LitellmModels(lambda: Settings(worker=WorkerSettings(keep_warm=0)))
        try:
            return await models.catalog()
        finally:
            await models.close()


async def save(ui, name, *awaited):
    await ui.see(*awaited)
    frames = []
    while len(frames) < _STEADY_FRAMES or any(prose.drawing for prose in ui.app.screen.query(StreamingText)):
        await asyncio.sleep(0.08)
        # The spinner never rests.
        frame = [line for line in ui.lines() if not re.search("[◐◓◑◒]", line)]
        frames = [*frames, frame] if frames[-1:] == [frame] else [frame]
    # A picture fetches nothing: it uses Fira Code where that is installed, and else any monospace font.
    picture = re.sub(r"\s*@font-face \{.*?\}", "", ui.app.export_screenshot(title="oxide"), flags=re.DOTALL)
    picture = picture.replace("<svg ", '<svg xml:space="preserve" style="font-variant-ligatures: none" ', 1)
    (FOLDER / f"{name}.svg").write_text(picture)
    print(f"{name}.svg")


async def dialog(ui, name, *keys, awaited=()):
    await ui.press(*keys)
    await ui.until(lambda: ui.dialog, name)
    await save(ui, name, *awaited)
    await ui.press("escape")
    await ui.back_in_main()


async def begin(ui, turn):
    prompt, *steps = turn
    ui.workspace.models.main.script[:] = steps
    await ui.send(prompt)
    await ui.until(lambda: not ui.workspace.models.main.script or ui.dialog, prompt)


async def take(ui, turn):
    await begin(ui, turn)
    await ui.idle()


async def select(ui, subject):
    """Go to the history's row of that subject."""
    history = ui.main.panes.history
    await ui.press("ctrl+g")
    await ui.see(subject, within=history)
    while subject not in history.selected.subject:
        await ui.press("down")


async def the_main_story(ui, repo):
    await take(ui, project.COUNT_VISITS)
    repo.git("push", "-q")
    repo.replace("links.py", "Short links, kept in memory.", "Short codes for long addresses.")
    await ui.send("/new")
    await take(ui, project.VALIDATE)
    await begin(ui, project.EXPIRE)
    await ui.approval()
    await save(ui, "approval")
    await ui.pilot.resize_terminal(*SMALL)
    await save(ui, "small-approval")
    await ui.pilot.resize_terminal(*WIDE)
    await ui.press("y")
    await ui.idle()
    await save(ui, "main", "feat: expire links")
    ui.workspace.config.set_for_user("ui.theme", "light")
    await ui.until(lambda: ui.app.theme == "oxide-light")
    await save(ui, "light")
    ui.workspace.config.set_for_user("ui.theme", "dark")


async def the_small_screen(ui):
    await ui.pilot.resize_terminal(*SMALL)
    await save(ui, "small-chat")
    for key, name in (("f2", "small-diff"), ("f3", "small-history")):
        await ui.press(key)
        await save(ui, name)
    await ui.press("escape")
    await ui.pilot.resize_terminal(*WIDE)


async def the_steps(ui):
    await dialog(ui, "undo", "ctrl+g", "u", awaited=["Undo turn"])
    await select(ui, "feat: reject")
    await dialog(ui, "rewind", "w", awaited=["Rewind"])
    await dialog(ui, "squash", "s", awaited=["Squash"])
    await ui.press("ctrl+g", "enter")
    await ui.see("has expired", within=ui.main.panes.diff)
    await dialog(ui, "why", "w")
    await dialog(ui, "blame", "b")
    await dialog(ui, "versions", "V", awaited=["versions of", "changed"])
    await ui.press("z", "s")
    await save(ui, "side-by-side")
    await ui.press("s", "z", "tab", "tab")
    await dialog(ui, "push", "ctrl+x", "P", awaited=["can no longer be undone"])
    await ui.press("ctrl+x")
    await save(ui, "keys", "Rewind")
    await ui.press("escape")


async def the_review(ui):
    await ui.press("ctrl+l")
    await ui.see("hunks")
    await ui.press("a", "a", "c")
    await ui.send("Add a test for this")
    await save(ui, "review", "✎ Add a test")
    await ui.press("u", "escape")
    await ui.back_in_main()


async def the_commits(ui, repo):
    ui.workspace.config.set_for_session("commit.review", True)
    await begin(ui, project.DOCUMENT)
    await ui.approval()
    await dialog(ui, "commit-review")
    await ui.idle()
    ui.workspace.config.set_for_session("commit.review", False)
    await ui.press("f4")
    await save(ui, "auto-commit", "Allowed roots")
    await ui.press("n")
    await ui.until(lambda: not repo.status())
    await ui.idle()
    repo.git("push", "-q")
    await dialog(ui, "refusal", "ctrl+g", "u", awaited=["evert"])
    await dialog(ui, "revert", "r", awaited=["Makes a new commit"])
    await ui.press("escape")
    repo.write("NOTES.md", "Ideas\n")
    repo.replace("links.py", "DAY = 24 * 60 * 60", "DAY = 24 * 60 * 60  # in seconds, as the clock counts")
    await ui.type("/commit")
    await dialog(ui, "commit", "enter")
    repo.hook("pre-commit", "python3 -m unittest", folder="hooks")
    repo.git("config", "core.hooksPath", "hooks")
    await take(
        ui, ("Make the hook stop at the first failure", *edits("hooks/pre-commit", "unittest", "unittest -f"))
    )
    await dialog(ui, "hooks", "ctrl+f")


def with_helpers(replies):
    """Helpers ask in any order. One of them finishes, and the others think on."""

    def answer(messages):
        task = messages[1]["content"].rpartition("\n")[2]
        if task not in project.FIRST_STEP_OF_HELPER:
            return replies.pop(0)
        if len(messages) == 2:
            return project.FIRST_STEP_OF_HELPER[task]
        return ScriptedAnswer("The project names no version.") if "Python" in task else asyncio.Event().wait

    return answer


async def the_plan(ui):
    await ui.send("/new")
    await take(ui, project.PLAN)
    await save(ui, "plan", "starts this plan")
    await dialog(ui, "plan-edit", "f5")
    ui.workspace.models.main.script = with_helpers([*project.CHECKLIST])
    await ui.press("ctrl+s")
    await ui.see("Find what relies", "1 step", "Search _links")
    await ui.send("Delete expired links, yes")
    await save(ui, "checklist", "next step")
    ui.workspace.models.main.script = []
    await ui.press("escape")
    await ui.idle()


async def the_other_screens(ui):
    await ui.send("/new")
    await take(ui, project.EXPLAIN)
    await ui.type("/")
    await save(ui, "completion", "/branch")
    await ui.press("ctrl+c")
    await ui.press("ctrl+o")
    await save(ui, "sessions", "3 sessions")
    await ui.press("down")
    for key, name, title in (
        ("r", "rename", "Enter Rename"),
        ("f", "fork", "last turn"),
        ("d", "delete", "for good"),
    ):
        await ui.press(key)
        await save(ui, f"sessions-{name}", title)
        await ui.press("escape")
        await ui.see("3 sessions")
    await ui.press("escape")
    await ui.back_in_main()
    await dialog(ui, "help", "f1")
    await dialog(ui, "palette", "ctrl+p")
    await ui.type("/model")
    await dialog(ui, "models", "enter", awaited=["anthropic/"])


async def the_check(repo):
    settings = {"checks.command": "python3 -m unittest"}
    async with opened(repo.path, size=WIDE, models=_Models(), demo=True, settings=settings) as ui:
        await take(ui, project.SHORTEN)
        await save(ui, "check", "round 1 of 3", "feat: shorten the codes")


async def the_watch(repo):
    agent = Agent(repo)
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        agent.prompt("Count how often each link is followed")
        call = agent.begin("Edit", file_path=str(repo.path / "links.py"))
        repo.replace(
            "links.py", "        return link.url", "        link.visits += 1\n        return link.url"
        )
        agent.end(call)
        agent.run("python3 -m unittest -q")
        agent.stop()
        await ui.see("1 file changed")
        repo.write("NOTES.md", "Ideas\n\n- Let links expire\n- Count visits by day\n")
        agent.prompt("Clean up the project")
        agent.write("README.md", "# Shortlink\n\nA tiny link shortener that counts visits.\n")
        agent.run("git clean -fdq")
        agent.stop()
        await save(ui, "watch", "2 files changed")


async def the_tidy(repo):
    agent = Agent(repo)
    for prompt, reply, *changes in project.DAY:
        agent.prompt(prompt)
        for path, old, new in changes:
            agent.write(path, repo.read(path).replace(old, new) if old else new)
        agent.stop(reply)
    repo.write("NOTES.md", "Ideas\n\n- Count visits by day\n")
    async with opened(repo.path, size=(120, 35), watch=True) as ui:
        await ui.send("/tidy")
        await ui.see("Left uncommitted")
        await ui.press("down", "down", "down")
        await save(ui, "tidy", "test_delete.py")


async def the_tasks(repo):
    async with opened(repo.path, size=WIDE, models=_Models(), demo=True) as ui:
        model = ui.workspace.models.main
        for (prompt, *steps), awaited in (
            (project.LIST_LINKS, "✓ list-all-links"),
            (("Count visits", *project.COUNT_VISITS[1:]), "✓ count-visits"),
            (("Add a CLI", asyncio.Event().wait), "● add-a-cli"),
            (project.RUN_TESTS, "? run-the-tests"),
        ):
            model.script[:] = steps
            await ui.type([*prompt, "f6"])
            await ui.see(awaited)
            await ui.until(lambda: not model.script, prompt)
        repo.replace("links.py", "return link.url", "return link.url.strip()")
        repo.git("commit", "-qam", "fix: trim addresses")
        await ui.press("f8")
        await save(ui, "tasks", "✗ count-visits", "feat: list all links")
        await dialog(ui, "landing", "f9", awaited=["Makes 1 commit"])
        await ui.pilot.resize_terminal(*SMALL)
        ui.workspace.config.set_for_user("ui.theme", "light")
        await ui.until(lambda: ui.app.theme == "oxide-light")
        await save(ui, "small-tasks")
        ui.workspace.config.set_for_user("ui.theme", "dark")


async def draw(home):
    await the_tasks(project.create(home / "tasks/shortlink"))
    await the_watch(project.create(home / "watched/shortlink"))
    await the_tidy(project.create(home / "tidied/shortlink"))
    await the_check(project.create(home / "checked/shortlink"))
    repo = project.create(home / "shortlink")
    async with opened(repo.path, size=WIDE, settings={"model": ""}) as ui:
        await save(ui, "first-run", "Found in the environment")
    async with opened(repo.path, size=WIDE, models=_Models(), demo=True) as ui:
        await save(ui, "welcome")
        await the_main_story(ui, repo)
        await the_small_screen(ui)
        await the_steps(ui)
        await the_review(ui)
        await the_commits(ui, repo)
        await the_other_screens(ui)
        await the_plan(ui)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (home / ".gitconfig").write_text(GITCONFIG)
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(
            PATH=path,
            HOME=str(home),
            OXIDE_HOME=str(home / ".oxide"),
            GIT_CONFIG_NOSYSTEM="1",
            COLORTERM="truecolor",
            PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
            ANTHROPIC_API_KEY="placeholder-never-sent",
        )
        asyncio.run(draw(home))


if __name__ == "__main__":
    main()
