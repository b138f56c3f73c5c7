"""`oxide watch`, beside an attached agent."""

from tests.support.app import WIDE, opened
from tests.support.attached import Agent
from tests.support.repository import Repository
from tests.ui.pane_harness import asked, open_diff


async def test_calls_show_as_they_happen_and_the_history_undoes_them(repo):
    before, agent = repo.state(), Agent(repo)
    agent.prompt("Only a question")
    agent.stop()
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        await ui.read("Only a question", "No files changed")
        agent.prompt("Tidy [bold]up")
        agent.write("util.py", "size = 2\n")
        await ui.read("Tidy [bold]up", "util.py +1 −1")
        agent.run("rm README.md")
        agent.stop()
        await ui.see("2 files changed", "watching claude")
        await ui.send("Do more")
        await ui.read("This window only shows")
        await ui.press("ctrl+g", "u")
        await ui.see("Undo turn")
        await ui.press("enter")
        await ui.read("Undone")
        assert repo.state() == before and not ui.model.requests


async def test_a_large_change_is_counted_whole_and_an_undo_ends_an_interrupted_turn(repo):
    repo.commit({f"docs/{number}.md": "one\ntwo\n" for number in range(40)})
    agent = Agent(repo)
    agent.prompt("Tidy up")
    agent.run("rm -r docs")
    agent.run("true", ends=False)
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        await ui.read("40 files −80")
        await ui.press("ctrl+g", "u")
        await ui.see("Undo turn")
        await ui.press("enter")
        await ui.read("no result was reported", "Undone")


async def test_the_sessions_diff_is_the_agents(repo):
    agent = Agent(repo)
    for name in "one.txt", "two.txt":
        agent.prompt(f"Write {name}")
        agent.write(name, "new\n")
        agent.stop()
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        await open_diff(ui, "Write two.txt")
        await ui.press("m")
        await ui.see("this session", "2 files +2", within=ui.main.panes.diff)


async def test_another_worktrees_turn_has_a_row_and_a_diff_but_is_not_undone_from_here(repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "side"))
    for place, session, prompt in (
        (repo, "one", "Work here"),
        (Repository(tmp_path / "side"), "two", "Work there"),
    ):
        agent = Agent(place, session)
        agent.prompt(prompt)
        agent.write(f"{session}.txt", f"{prompt}\n")
        agent.stop()
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        await ui.see("Work there in worktree side", "Work here uncommitted", within=ui.main.panes.history)
        pane = await open_diff(ui, "Work there")
        await ui.see("two.txt new", within=pane)
        await ui.press("escape", "u")
        await ui.see("This turn was made in another worktree.")
        assert not ui.dialog
        await ui.press("down", "u")
        await asked(ui, "Undo turn")
        assert not ui.shows("not the row that you selected")
    async with opened(repo.path, size=WIDE) as ui:
        await ui.see("Work here", within=ui.main.panes.history)
        assert not ui.shows("Work there")


async def test_a_turn_that_changed_a_file_outside_the_worktree_is_shown(home, repo):
    Repository(home).write(".bashrc", "alias a=b\n")
    agent = Agent(repo)
    agent.prompt("Set up my shell")
    agent.run("echo more >> ~/.bashrc")
    agent.stop()
    async with opened(repo.path, size=WIDE, watch=True) as ui:
        await ui.see("Diff · turn", "Outside the worktree, so not shown")
