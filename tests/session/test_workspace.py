"""The workspace's queues and the end of a turn, with no screen."""

import asyncio

import pytest

from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.context import RunningTurn
from oxide_tui.llm.model import ModelError
from oxide_tui.session.control.updates import HandedBack, JobFailed, QueueChanged
from oxide_tui.session.events import ReviewVerdict, TurnEnded, TurnStarted
from oxide_tui.system.log import log_file
from tests.support.repository import Repository
from tests.support.session import EARLY, UTIL, running, until, writing


async def test_prompts_wait_their_turn(chat):
    for prompt in ("first", "second"):
        chat.workspace.send(prompt)
    chat.workspace.send("third", read_only=True)
    assert chat.shown(QueueChanged)[-1].typed == ("second", "/ask third")
    await chat.jobs.idle()
    assert [each.prompt for each in chat.shown(TurnStarted)] == ["first", "second", "third"]
    offered = {tool["name"] for tool in chat.models.main.requests[-1][1]}
    assert offered == {"read_file", "search", "list_files", "delegate"}


@pytest.mark.parametrize("trouble", ["interrupted", "failed"])
async def test_a_turn_that_ends_early_hands_back_the_queue(chat, trouble):
    chat.models.main.script = [chat.stall if trouble == "interrupted" else ModelError("No luck.")]
    for prompt in ("first", "second"):
        chat.workspace.send(prompt)
    chat.jobs.add("/compact", "Compacting", chat.session.compact)
    await chat.jobs.idle()
    assert [each.ending for each in chat.shown(TurnEnded)] == [trouble]
    assert chat.shown(HandedBack) == [HandedBack(("second",), ("/compact",))]


async def test_a_prompt_that_cannot_start_is_handed_back(open_chat):
    chat = open_chat(model="")
    chat.workspace.send("first")
    await chat.jobs.idle()
    assert chat.shown(HandedBack)[0].prompts == ("first",)
    assert "No model is set" in str(chat.shown(JobFailed)[0].error)


async def test_approvals_are_put_one_at_a_time_and_leave_covers_those_that_wait(chat):
    seen = asyncio.Event()

    async def slowly(_):
        await seen.wait()
        return ApprovalAnswer("session")

    chat.answers = [slowly, ApprovalAnswer("no")]
    wanted = (
        ApprovalRequest("command", "make"),
        ApprovalRequest("command", "ls"),
        ApprovalRequest("network", "curl"),
    )
    asking = asyncio.gather(*map(chat.session.approvals.ask, wanted))
    await until(lambda: chat.asked)
    assert chat.asked == [wanted[0]]
    seen.set()
    assert [answer.choice for answer in await asking] == ["session", "once", "no"]
    assert chat.asked == [wanted[0], wanted[2]]


async def test_stopping_one_workspace_leaves_another_running(open_chat, tmp_path):
    other, go_on = Repository.create(tmp_path / "other"), asyncio.Event()
    one, two = open_chat(), open_chat(folder=other.path)
    waiting = asyncio.create_task(two.turn(go_on.wait, UTIL))
    assert (await one.turn(one.stall)).ending == "interrupted" and two.jobs.busy
    go_on.set()
    assert (await waiting).outcome.commit == other.head() and len(two.shown(TurnEnded)) == 1


@pytest.mark.parametrize("place", ["model", "finish", "commit"])
async def test_a_bug_anywhere_still_closes_the_turn(chat, monkeypatch, place):
    def bug(*_, **__):
        raise ZeroDivisionError

    if place != "model":
        monkeypatch.setattr(
            *((RunningTurn, "finish") if place == "finish" else (GitContext, "ai_commit")), bug
        )
    ended = await chat.turn(UTIL, *([bug] if place == "model" else []))
    assert chat.session.transcript.events(ended.turn)[-1] == ended and not chat.jobs.busy
    assert ended.ending == "failed" and "bug in oxide" in ended.error
    assert "No files changed" not in ended.outcome.reason and "ZeroDivisionError" in log_file().read_text()


async def test_a_command_that_cannot_be_recorded_ends_the_turn(repo, open_chat, full_disk):
    chat = open_chat(commands__allow=True, sandbox__enabled=False)
    ended = await chat.turn(running("rm util.py"), EARLY)
    assert (ended.ending, ended.outcome.status, ended.error) == ("failed", "unknown", full_disk)
    assert repo.status() == " D util.py" and len(chat.models.main.requests) == 1


async def test_no_files_changed_is_not_said_of_a_change_that_undo_cannot_take_back(repo, open_chat):
    repo.commit({".gitignore": "data\n"})
    repo.write("data", "mine\n")
    chat = open_chat(commands__allow=True, sandbox__enabled=False)
    ended = await chat.turn(running("rm data"))
    assert "No files changed" not in ended.outcome.reason and "data" in chat.notices
    assert (await chat.turn()).outcome.reason == "No files changed."


async def test_a_stage_can_hold_back_the_commit(repo, chat):
    async def check(host):
        await host.write("check", repo.path / "a.txt", b"new\n", None)
        return "The check failed."

    ended = await chat.do("record", "Check it", "checker", check)
    assert ended.outcome.reason.startswith("The check failed.") and repo.status() == "?? a.txt"


async def test_a_step_names_the_turns_of_another_session(chat, open_chat):
    await chat.turn(UTIL)
    plan = await chat.git.plan_undo()
    assert chat.session.with_foreign_turns_note(plan).notes == plan.notes
    theirs = await open_chat().turn(EARLY)
    plan = chat.session.with_foreign_turns_note(await chat.git.plan_undo())
    assert plan.notes[0].startswith(f"Turn {theirs.turn} came from another session")


@pytest.mark.parametrize("moment", ["subject", "review"])
async def test_a_turn_that_another_process_has_undone_says_so(repo, open_chat, moment):
    chat, other = open_chat(commit__review=moment == "review"), open_chat()

    async def undo(*_):
        await other.git.undo()
        return ReviewVerdict("keep")

    chat.answers = [undo]
    if moment == "subject":
        chat.models.weak.script = [undo]
    outcome = (await chat.turn(writing("a.txt"))).outcome
    assert outcome.status == "undone" and "stay" not in outcome.reason and not repo.exists("a.txt")


async def test_settings_that_another_process_stores_are_taken_in_and_told(repo, chat):
    told = []
    chat.config.changes.add(lambda: told.append(chat.config.settings.commit.auto))
    following = asyncio.create_task(chat.workspace.follow())
    LayeredConfig(repo.path, repo.path).set_for_repository("commit.auto", False)
    await until(lambda: told)
    following.cancel()
    assert told == [False]


async def test_switching_frees_the_session_that_is_left_and_a_refusal_keeps_it(chat):
    await chat.turn()
    left = chat.session.info.id
    with pytest.raises(OxideError, match="no session"):
        await chat.workspace.switch("nowhere")
    assert chat.session.catalog.get(left).in_use
    await chat.workspace.switch(None)
    assert chat.workspace.session.info.id != left and not chat.session.catalog.get(left).in_use
