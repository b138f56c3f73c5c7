import pytest

from oxide_tui.agent.commands import shell
from oxide_tui.agent.events import ToolFinished, ToolStarted
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.programs import needs
from tests.support.session import EARLY, UTIL, editing, said_to, writing

WANTS_3 = "grep -q 'size = 3' util.py || { echo wanted $((1 + 2)), see @README.md; exit 4; }"


@pytest.fixture
def checked(open_chat):
    return lambda line, **settings: open_chat(checks__command=line, sandbox__enabled=False, **settings)


def runs_of(chat):
    return [event.summary for event in chat.shown(ToolFinished) if event.call.startswith("check")]


@needs("bwrap")
@pytest.mark.parametrize("per", ["turn", "edit"])
async def test_a_failure_is_mended_within_one_commit_with_what_the_check_wrote(repo, home, open_chat, per):
    line = f"touch ~/outside 2>/dev/null; {WANTS_3}; echo tidy >> util.py"
    chat, before = open_chat(checks__command=line, commit__per=per, commit__debounce=0), repo.state()
    ended = await chat.turn(UTIL, ScriptedAnswer("Done."), editing("util.py", "size = 2", "size = 3"))
    assert (ended.checks, runs_of(chat)) == ("passed", ["exit 4", "passed"])
    assert repo.git("rev-list", "--count", "HEAD") == "2" and repo.git("show", "HEAD:util.py").endswith(
        "tidy"
    )
    assert "wanted 3" in chat.last_prompt and "<file" not in chat.last_prompt
    assert not (home / "outside").exists()
    calls = [event.call for event in chat.shown(ToolStarted)]
    assert len(set(calls)) == len(calls)
    first, *_, last = (messages for messages, *_ in chat.models.main.requests)
    assert last[: len(first)] == first
    await chat.git.undo()
    assert repo.state() == before


async def test_a_check_that_keeps_failing_leaves_the_edits_and_the_next_turn_knows(repo, checked):
    chat, head = checked(WANTS_3, checks__rounds=2, commit__per="edit", commit__debounce=0), repo.head()
    ended = await chat.turn(UTIL, EARLY)
    assert (ended.checks, ended.outcome.status, runs_of(chat)) == ("failed", "stopped", ["exit 4"] * 3)
    assert "still fails (exit 4)" in ended.outcome.reason
    assert repo.head() == head and "size = 2" in repo.read("util.py")
    assert (await chat.turn(ScriptedAnswer("It wants 3."), prompt="Why?")).checks is None
    assert "wanted 3" in chat.last_prompt


async def test_a_formatter_that_fails_by_reformatting_costs_no_round(repo, checked):
    chat = checked("grep -q tidy util.py || { echo tidy >> util.py; exit 1; }", checks__rounds=0)
    assert (await chat.turn(UTIL)).outcome.commit and runs_of(chat) == ["exit 1", "passed"]


async def test_edits_that_cancel_out_are_not_checked(checked):
    assert (await checked("exit 1").turn(UTIL, editing("util.py", "size = 2", "size = 1"))).checks is None


async def test_a_check_gives_way_to_its_time_limit_and_to_the_user(checked):
    chat = checked("sleep 100", checks__timeout=0.01, checks__rounds=0)
    assert "timed out" in (await chat.turn(UTIL)).outcome.reason
    chat.workspace.updates.add(lambda event: getattr(event, "kind", "") == "check" and chat.jobs.interrupt())
    ended = await chat.turn(EARLY)
    assert (ended.ending, ended.checks, ended.outcome.status) == ("interrupted", None, "uncommitted")


async def test_where_no_sandbox_can_run_the_check_asks(repo, open_chat, monkeypatch):
    monkeypatch.setattr(shell, "sandbox_problem", lambda: "There is no sandbox.")
    chat = open_chat(checks__command="touch ran", commands__allow=True)
    chat.answers = [ApprovalAnswer("no")]
    ended = await chat.turn(UTIL)
    assert "did not run" in ended.outcome.reason and not (ended.outcome.commit or repo.exists("ran"))


async def test_a_proposed_command_runs_once_that_very_text_is_agreed_to(repo, open_chat):
    async def turn(chat, name, *answers):
        chat.answers = [*map(ApprovalAnswer, answers)]
        chat.config.refresh()
        ended = await chat.turn(writing(name))
        assert not chat.answers
        return ended.checks

    repo.write(".oxide.toml", '[checks]\ncommand = "true"\n')
    refusing, agreeing = (open_chat(sandbox__enabled=False) for _ in range(2))
    assert [await turn(refusing, "a", "no"), await turn(refusing, "b")] == [None, None]
    assert [await turn(agreeing, "c", "once"), await turn(refusing, "d")] == ["passed", "passed"]
    repo.write(".oxide.toml", '[checks]\ncommand = "touch ran"\n')
    assert await turn(agreeing, "e", "no") is None and not repo.exists("ran")


async def test_a_turn_cannot_edit_its_own_check_away(repo, open_chat):
    async def reread():
        chat.config.refresh()
        return ScriptedAnswer("Done.")

    repo.write(".oxide.toml", '[checks]\ncommand = "exit 1"\n')
    chat = open_chat(sandbox__enabled=False, checks__rounds=1)
    chat.answers = [ApprovalAnswer("once")]
    ended = await chat.turn(editing(".oxide.toml", "exit 1", ""), reread)
    assert ended.checks == "failed" and "$ exit 1" in said_to(chat.models.main)
