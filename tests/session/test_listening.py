"""What a turn is given besides its prompt: files, pictures, later words, and the wish for a plan."""

import base64

import pytest
from msgspec.structs import replace

from oxide_tui.agent.events import PlanStep, PlanUpdated
from oxide_tui.base.mentions import FileMention, dropped_pictures, mentions_in
from oxide_tui.llm.model import ModelError, ModelInfo
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.events import Steered, TurnStarted
from tests.support.session import UTIL, said_to

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(99))
URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
LOOK = ScriptedAnswer(calls=[("read_file", {"path": "shot.png"})])


def pictures_sent(chat):
    return [url for message in chat.models.main.requests[-1][0] for url in message.get("images", ())]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See @a.py, (@b.py:10-40) and @a.py's end.", [("a.py", 0, 0), ("b.py", 10, 40)]),
        ('@"a b.txt":7? @c:9-2 me@example.com', [("a b.txt", 7, 7), ("c", 2, 9)]),
        ("@odd:1 @日本.txt。", [("odd:1", 0, 0), ("日本.txt", 0, 0)]),
    ],
)
def test_mentions_are_told_from_the_words_around_them(tmp_path, text, found):
    (tmp_path / "odd:1").touch()
    assert mentions_in(text, tmp_path) == [FileMention(*each) for each in found]


def test_a_dropped_picture_is_known_however_the_terminal_spells_it(tmp_path):
    (shot := tmp_path / "a shot.png").write_bytes(PNG)
    for pasted in (str(shot), f"'{shot}' ", str(shot).replace(" ", "\\ "), shot.as_uri()):
        assert dropped_pictures(pasted) == [str(shot)]
    assert not any(map(dropped_pictures, (f"wrote '{shot}'", "it's", "", "/a\0.png", f"{tmp_path}/no.png")))


async def test_mentions_attach_what_the_rules_and_the_workspace_allow(open_chat, repo, tmp_path):
    chat = open_chat(permissions__deny=["read(.env*)"])
    repo.write(".env", "TOKEN=hidden\n")
    (tmp_path / "far.txt").write_text("hidden")
    (tmp_path / "far.png").write_bytes(PNG)
    prompt = (
        f"Mend @util.py like @poem.txt:3-4, @someone. @.env @{tmp_path}/far.txt @{tmp_path}/far.png @\0:1"
    )
    ended = await chat.turn(replace(UTIL, calls=UTIL.calls[1:]), prompt=prompt, pictures=[".env"])
    said = chat.last_prompt
    assert ended.files == ("util.py",) and chat.shown(TurnStarted)[0].prompt == prompt
    assert "3\tverse 03\n4\tverse 04\n" in said and "verse 05" not in said and "verse 02" not in said
    assert "hidden" not in said and not pictures_sent(chat) and said.count("Not attached") == 4
    assert "denied by read(.env*)" in chat.notices and "someone" not in chat.notices


async def test_pictures_are_kept_beside_the_transcript(open_chat, repo, tmp_path):
    chat = open_chat()
    for folder in (repo.path, tmp_path):
        (folder / "shot.png").write_bytes(PNG)
    await chat.turn(LOOK, pictures=[str(tmp_path / "shot.png")])
    catalog, first, file = chat.session.catalog, chat.session.info.id, chat.session.transcript.file
    assert pictures_sent(chat) == [URL, URL] and "base64" not in file.read_text()
    await chat.close()
    fork = catalog.fork(first).id
    catalog.delete(first)
    assert not list(file.parent.glob(f"{first}*")) and "shot.png" in catalog.export(fork)
    forked = open_chat(fork)
    await forked.turn()
    assert pictures_sent(forked) == [URL, URL]
    await forked.close()
    next(file.parent.glob("*.images/*")).write_bytes(b"damaged")
    again = open_chat(fork)
    await again.turn()
    assert not pictures_sent(again) and "no longer stored" in said_to(again.models.main)


@pytest.mark.parametrize("known", [True, False])
async def test_a_model_without_vision_says_so_and_is_not_stuck(chat, repo, known):
    async def info():
        return ModelInfo("blind", vision=False if known else None)

    chat.models.main.info = info
    refusal = [] if known else [ModelError("The request failed (image_url is not supported).")]
    (repo.path / "shot.png").write_bytes(PNG)
    ended = await chat.turn(*refusal, prompt="What is in @shot.png?")
    assert ended.ending == "failed" and "vision" in ended.error
    ended = await chat.turn(*refusal, LOOK)
    assert ended.ending == "finished" and not pictures_sent(chat)
    assert chat.notices.count("goes on without pictures") == 1


async def test_a_message_reaches_the_next_step_unless_it_is_held_or_late(chat):
    def type_two():
        chat.workspace.send("held")
        chat.workspace.send("Mind @poem.txt:1", steer=True)

    main = chat.models.main
    main.script = [type_two, LOOK, lambda: chat.workspace.send("late", steer=True), ScriptedAnswer("Done.")]
    chat.workspace.send("first")
    await chat.jobs.idle()
    result, heard = main.requests[1][0][-2:]
    assert (result["role"], heard["role"]) == ("tool", "user") and "verse 01" in heard["content"]
    assert "held" not in str(main.requests[1][0][1:]) and chat.shown(Steered)[0].text == "Mind @poem.txt:1"
    assert [each.prompt for each in chat.shown(TurnStarted)] == ["first", "held", "late"]
    assert "> Mind @poem.txt:1" in chat.session.catalog.export(chat.session.info.id)


async def test_a_wish_for_a_plan_never_reaches_a_turn_that_writes(chat):
    def ask_for_plan():
        chat.workspace.planning = True
        chat.workspace.send("Rework it", steer=True)

    chat.models.main.script = [ask_for_plan, LOOK]
    chat.workspace.send("first")
    await chat.jobs.idle()
    assert [each.plan for each in chat.shown(TurnStarted)] == [False, True] and not chat.shown(Steered)


async def test_a_plan_changes_nothing_and_waits_until_another_turn(open_chat, repo):
    chat = open_chat()
    await chat.turn(
        replace(UTIL, text="Looking."), ScriptedAnswer("1. Raise the size."), prompt="Grow", plan=True
    )
    assert not repo.status() and "wants a plan" in chat.last_prompt
    await chat.close()
    chat = open_chat(chat.session.info.id)
    plan = chat.session.plans.waiting
    assert (plan.request, plan.text) == ("Grow", "1. Raise the size.")
    ticking = ScriptedAnswer(calls=[("update_plan", {"plan": [{"step": "Raise", "status": "completed"}]})])
    await chat.turn(ticking, prompt=plan.prompt)
    assert chat.shown(PlanUpdated) == [PlanUpdated((PlanStep("Raise", "completed"),))]
    assert chat.session.plans.waiting is None
