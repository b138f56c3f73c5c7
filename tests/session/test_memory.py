from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace

from oxide_tui.agent.events import MessageAdded
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.context import RunningTurn
from oxide_tui.git.types.patch import DiffSelection
from oxide_tui.llm.model import ModelError, TextDelta
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.session import EARLY, LATE, UTIL, running, said_to


async def test_the_model_hears_once_of_steps_taken_in_another_process(chat, open_chat):
    other = open_chat().git
    await chat.turn(UTIL, prompt="Grow it")
    await other.undo()
    await chat.turn()
    assert 'undid "Grow it"' in chat.last_prompt
    await other.redo()
    await chat.turn()
    assert 'redid "Grow it"' in chat.last_prompt and "undid" not in chat.last_prompt
    await other.apply(await other.plan_revert(await other.resolve(None)))
    await chat.turn()
    assert "reverted" in chat.last_prompt and "redid" not in chat.last_prompt


async def test_the_model_hears_which_hunk_was_reverted_and_that_the_rest_stands(chat):
    await chat.turn(EARLY, LATE)
    target = await chat.git.resolve(None)
    (file,) = (await chat.git.diff(target)).files
    await chat.git.apply(await chat.git.plan_revert(target, DiffSelection(file.path, file.hunks[:1])))
    await chat.turn()
    assert "-an early line\n+verse 03" in chat.last_prompt and "still stands" in chat.last_prompt
    assert "a late line" not in chat.last_prompt and "gone" not in chat.last_prompt


async def test_an_undo_is_still_told_after_a_turn_that_never_reached_the_model(open_chat):
    chat = open_chat(limits__context=100)
    await chat.turn(UTIL)
    await chat.git.undo()
    assert (await chat.turn(chat.stall)).ending == "interrupted"
    await chat.turn(ScriptedAnswer("A summary."))
    assert "undid" in chat.last_prompt


async def test_a_fork_hears_of_an_earlier_undo_and_of_changed_files(repo, chat, open_chat):
    await chat.turn(EARLY)
    await chat.turn(UTIL)
    await chat.git.undo()
    repo.replace("poem.txt", "verse 20", "mine")
    fork = open_chat(chat.session.catalog.fork(chat.session.info.id).id)
    await fork.turn()
    assert "undid" in fork.last_prompt and "read them again: poem.txt, util.py." in fork.last_prompt


async def test_a_rewound_chat_is_forgotten_and_redo_brings_it_back(chat, open_chat):
    session = chat.session
    first = await chat.turn(EARLY, prompt="heron")
    second = await chat.turn(UTIL, prompt="walrus")
    await chat.do("apply", await chat.git.plan_rewind(second.turn))
    assert await chat.do("rewind_chat", second.turn) == "walrus"
    assert session.catalog.transcript(session.info.id).turns == [first.turn]
    await chat.do("apply", await chat.git.plan_redo())
    assert session.catalog.transcript(session.info.id).turns == [first.turn, second.turn]
    await chat.do("apply", await chat.git.plan_rewind(second.turn))
    await chat.do("rewind_chat", second.turn)
    await chat.turn()
    assert "heron" in said_to(chat.models.main) and "walrus" not in said_to(chat.models.main)


async def test_compaction_lasts_keeps_the_transcript_and_can_be_rewound_past(chat, open_chat):
    with pytest.raises(Refused, match="nothing to compact"):
        await chat.do("compact")
    turns = [(await chat.turn(prompt=word)).turn for word in ("heron", "walrus", "otter", "lynx")]
    chat.models.main.script = [ScriptedAnswer("Two animals.")]
    await chat.do("compact")
    await chat.close()
    later = open_chat(chat.session.info.id)
    await later.turn()
    heard = said_to(later.models.main)
    assert "Two animals." in heard and "otter" in heard and "walrus" not in heard
    assert "walrus" in later.session.catalog.export(later.session.info.id)
    await later.do("rewind_chat", turns[1])
    await later.turn()
    assert "heron" in said_to(later.models.main) and "Two animals." not in said_to(later.models.main)


async def test_dropped_results_stay_dropped_in_later_turns_and_after_a_restart(chat, open_chat):
    read = ScriptedAnswer(calls=[("read_file", {"path": "poem.txt"})])
    await chat.turn(read, read, read, ModelError("Full.", "context"), read)
    sent = chat.models.main.requests[-1][0]
    assert ["verse" in each["content"] for each in sent if each["role"] == "tool"] == [
        False,
        True,
        True,
        True,
    ]
    await chat.close()
    later = open_chat(chat.session.info.id)
    await later.turn()
    assert later.models.main.requests[-1][0][: len(sent)] == sent


async def test_a_tool_that_a_session_adds_is_offered_in_that_session_alone(chat, open_chat):
    tools, other = chat.session.agents.tools, open_chat()
    tools.add(replace(tools["list_files"], name="look"))
    for each in (chat, other):
        await each.turn(ScriptedAnswer(calls=[("look", {})]))
    assert "poem.txt" in said_to(chat.models.main) and "no tool named" in said_to(other.models.main)


async def test_a_command_that_cannot_be_recorded_stops_the_turn_and_keeps_its_output(open_chat, monkeypatch):
    chat, watch = open_chat(commands__allow=True, sandbox__enabled=False), RunningTurn.watch

    @asynccontextmanager
    async def failing_at_the_end(turn, **options):
        async with watch(turn, **options) as watched:
            yield watched
        watched.edit = None
        raise OxideError("No space.")

    monkeypatch.setattr(RunningTurn, "watch", failing_at_the_end)
    assert (await chat.turn(running("echo $((6 * 7))"), UTIL)).ending == "failed"
    await chat.turn()
    assert "42\nThe command ran, but" in said_to(chat.models.main)


async def test_a_helpers_events_are_kept_apart_and_out_of_the_conversation(chat, open_chat):
    await chat.turn()
    aside = MessageAdded({"role": "user", "content": "heron"}, sender="helper")
    events = [TextDelta("mine"), TextDelta("theirs", sender="helper"), aside]
    for event in events:
        chat.session.ledger.emit(event)
    await chat.close()
    later = open_chat(chat.session.info.id)
    assert later.session.ledger.transcript.live_events()[-3:] == events
    await later.turn()
    assert "heron" not in said_to(later.models.main)


async def test_a_nearly_full_context_is_compacted_and_a_failure_costs_no_turn(open_chat):
    chat = open_chat(limits__context=100)
    await chat.turn(prompt="heron")
    assert (await chat.turn(ModelError("Busy."))).ending == "finished"
    assert "was not compacted. Busy." in chat.notices
    await chat.turn(ScriptedAnswer("A bird."))
    assert "A bird." in said_to(chat.models.main) and "heron" not in said_to(chat.models.main)


async def test_steps_that_add_up_to_nothing_are_not_told(chat):
    git, turn = chat.git, (await chat.turn(UTIL)).turn
    await git.apply(await git.plan_revert(await git.resolve(turn)))
    await git.undo()
    assert [(row.kind, row.step) for row in (await git.history()).rows[:1]] == [("undone", "revert")]
    await git.apply(await git.plan_rewind(turn))
    await git.redo()
    await chat.turn()
    assert "The user" not in chat.last_prompt
