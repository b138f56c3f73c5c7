import asyncio

import pytest

from oxide_tui.errors import Interrupted, Refused
from oxide_tui.llm.model import ModelError
from oxide_tui.session.events import Landed, TurnEnded
from tests.support.session import EARLY, UTIL, until


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    """Where orphans are reaped late, as in a container, a stopped hook seems to use up its whole grace."""
    monkeypatch.setattr("oxide_tui.git.program.runner._GRACE_SECONDS", 0.5)


async def interrupted_in_hook(repo, chat, hook, work):
    started = repo.path / "hook-started.pyc"
    repo.hook(hook, f"touch {started}; exec sleep 100")
    task = asyncio.create_task(work)
    await until(lambda: started.exists() or task.done())
    started.unlink()
    chat.jobs.interrupt()
    return await task


@pytest.mark.parametrize("stage", ["stream", "subject", "review", "hook"])
async def test_an_interrupted_turn_keeps_its_edits_uncommitted(repo, open_chat, stage):
    chat, before = open_chat(commit__review=stage == "review"), repo.state()
    chat.answers = [chat.stall]
    if stage == "subject":
        chat.models.weak.script = [chat.stall]
    turn = chat.turn(UTIL, *([chat.stall] if stage == "stream" else []))
    ended = await (interrupted_in_hook(repo, chat, "pre-commit", turn) if stage == "hook" else turn)
    assert ended.ending == "interrupted" and "can be undone" in ended.outcome.reason
    assert (repo.status(), chat.jobs.busy) == (" M util.py", False)
    await chat.git.undo()
    assert repo.state() == before


@pytest.mark.parametrize("hook", ["post-commit", "pre-push"])
async def test_an_interruption_after_the_commit_reports_it_and_pushes_nothing(repo, open_chat, hook):
    remote, chat = repo.add_remote(), open_chat(push__auto=True)
    ended = await interrupted_in_hook(repo, chat, hook, chat.turn(UTIL))
    assert (ended.ending, ended.outcome.commit) == ("interrupted", repo.head())
    assert ended.outcome.push_error and remote.head() != repo.head()


async def test_an_interruption_during_an_edits_commit_stops_the_agent(repo, open_chat):
    chat = open_chat(commit__per="edit", commit__debounce=0)
    ended = await interrupted_in_hook(repo, chat, "post-commit", chat.turn(UTIL, EARLY))
    assert ended.ending == "interrupted" and "uncommitted" not in ended.outcome.reason
    assert [each.outcome.commit for each in chat.shown(Landed)] == [repo.head()]
    assert repo.status() == ""


async def test_an_interruption_during_the_users_commit_says_what_came_of_it(repo, chat):
    repo.write("util.py", "mine\n")
    commit = chat.do("commit_for_user", "Mine", ["util.py"])
    assert (await interrupted_in_hook(repo, chat, "pre-commit", commit)).status == "stopped"
    assert repo.subjects() == ["Start"]


async def test_an_interruption_before_the_agent_starts_asks_no_model(chat):
    turn = asyncio.create_task(chat.turn(UTIL))
    for _ in range(3):
        await asyncio.sleep(0)
    chat.jobs.interrupt()
    assert (await turn).ending == "interrupted" and not chat.models.main.requests


async def test_an_interrupted_compaction_changes_nothing(chat):
    await chat.turn()
    chat.models.main.script = [chat.stall]
    with pytest.raises(Interrupted):
        await chat.do("compact")
    assert chat.session.transcript.compaction is None


@pytest.mark.parametrize("error", [ModelError("No luck."), OSError(28, "No luck")])
async def test_a_failed_turn_says_why_and_the_next_one_works(repo, chat, error):
    ended = await chat.turn(UTIL, error)
    assert (ended.ending, repo.status()) == ("failed", " M util.py") and "No luck" in ended.error
    assert (await chat.turn(EARLY)).outcome.status == "committed"


async def test_one_thing_runs_at_a_time_and_closing_ends_it(chat):
    turn = asyncio.create_task(chat.turn(UTIL, asyncio.Event().wait))
    await until(lambda: len(chat.models.main.requests) == 2)
    with pytest.raises(Refused, match="A turn is running"):
        await chat.do("commit_turns")
    await chat.close()
    assert chat.shown(TurnEnded) == [await turn]
