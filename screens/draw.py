"""Redraw every picture in this folder from the real app: `uv run python -m screens.draw`."""

import asyncio
import os
import re
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from oxide_tui.llm.scripted import ScriptedModel, ScriptedModels
from oxide_tui.ui.widgets.prose import StreamingText
from screens import project
from tests.support.app import opened
from tests.support.attached import Agent
from tests.support.repository import GITCONFIG

FOLDER = Path(__file__).parent
SIZE = (120, 35)
_MODEL = "scripted/assistant"
_STEADY_FRAMES = 4


@asynccontextmanager
async def with_model(repo):
    """Open the app on a scripted model, which has no answers until it is given a turn's."""
    model = ScriptedModel(_MODEL, [], context=200_000)
    models = ScriptedModels(model, weak=ScriptedModel("scripted/weak", project.subject))
    async with opened(repo.path, size=SIZE, models=models, settings={"model": _MODEL}, demo=True) as ui:
        ui.model = model
        yield ui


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
    script = ui.model.script
    script[:] = steps
    await ui.send(prompt)
    await ui.until(lambda: not script or ui.dialog, prompt)


async def take(ui, turn):
    await begin(ui, turn)
    await ui.idle()


def edit_by_hand(repo, change):
    repo.write(change[0], project.changed(repo, *change))


async def the_turns(ui, repo):
    await take(ui, project.REFUSE_NEGATIVE)
    repo.git("push", "-q")
    await take(ui, project.ADD_BINARY)
    edit_by_hand(repo, project.OWN_WORDING)
    await ui.send("/new")
    await begin(ui, project.ACCEPT_WORDS)
    await ui.approval()
    await save(ui, "approval")
    await ui.press("y")
    await ui.idle()
    await save(ui, "main", "feat: accept yes and no")
    await ui.press("ctrl+x")
    await save(ui, "keys", "Rewind")
    await ui.press("escape")


async def the_history(ui):
    await dialog(ui, "undo", "ctrl+g", "u", awaited=["Undo turn"])
    await dialog(ui, "push", "P", awaited=["can no longer be undone"])
    await ui.press("enter", "]")
    await dialog(ui, "blame", "b")
    await dialog(ui, "versions", "V", awaited=["versions of", "changed"])
    await ui.press("escape", "escape")


async def the_review(ui):
    await ui.press("ctrl+l")
    await ui.see("hunks")
    await ui.press("a", "c")
    await ui.send("Add a test for this")
    await save(ui, "review", "✎ Add a test")
    await ui.press("u", "escape")
    await ui.back_in_main()


async def the_commits(ui, repo):
    ui.workspace.config.set_for_session("commit.review", True)
    await begin(ui, project.SHOW_ALIGNMENT)
    await ui.approval()
    await save(ui, "commit-review")
    await ui.press("enter")
    await ui.idle()
    repo.write("NOTES.md", "Ideas\n")
    for change in project.OWN_EXAMPLE, project.OWN_ALIGN:
        edit_by_hand(repo, change)
    await ui.type("/commit")
    await dialog(ui, "commit", "enter", awaited=["Pick the hunks"])


async def the_attached_agent(repo):
    agent = Agent(repo)
    for prompt, reply, change in project.DAY:
        agent.prompt(prompt)
        agent.write(change[0], project.changed(repo, *change))
        agent.stop(reply)
    repo.write("NOTES.md", "Ideas\n\n- Accept ja and nein too\n")
    async with opened(repo.path, size=SIZE, watch=True) as ui:
        await ui.send("/tidy")
        await ui.see("Left uncommitted")
        await save(ui, "tidy", "def binary")
        await ui.press("escape")
        await ui.back_in_main()
        agent.prompt("Refuse negative sizes, and delete my notes")
        agent.write(project.FILESIZE, project.changed(repo, *project.NEGATIVE_SIZES))
        agent.run("rm NOTES.md")
        agent.stop()
        await save(ui, "watch", "2 files changed")


async def the_tasks(repo):
    async with with_model(repo) as ui:
        script = ui.model.script
        for (prompt, *steps), awaited in (
            (project.ADD_BINARY, "✓ add-binary"),
            (project.SHOW_ALIGNMENT, "✓ show"),
            (("Add a CLI", asyncio.Event().wait), "● add-a-cli"),
            (project.RUN_TESTS, "? run-the-tests"),
        ):
            script[:] = steps
            await ui.type([*prompt, "f6"])
            await ui.see(awaited)
            await ui.until(lambda: not script, prompt)
        edit_by_hand(repo, project.OWN_REPR)
        repo.git("commit", "-qam", "fix: name the title in a rule's repr")
        await ui.press("f8")
        await save(ui, "tasks", "✗ show", "feat: format sizes")


async def draw(home):
    await the_tasks(project.create(home / "tasks/rich"))
    await the_attached_agent(project.create(home / "attached/rich"))
    repo = project.create(home / "rich")
    async with with_model(repo) as ui:
        await the_turns(ui, repo)
        await the_history(ui)
        await the_review(ui)
        await the_commits(ui, repo)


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
        )
        asyncio.run(draw(home))


if __name__ == "__main__":
    main()
