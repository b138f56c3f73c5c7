import asyncio

from oxide_tui.llm.model import Retrying, TextDelta, ThoughtDelta
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel, ScriptedModels
from tests.support.models import failure_of, reply_of, streamed


async def test_steps_are_taken_in_order():
    ran, again = [], Retrying(1, 1, "Busy")
    say = ScriptedAnswer("Two words", [("read", {"path": "a"}), ("read", "{raw")], "Hm")
    model = ScriptedModel("main", [lambda: ran.append(1), lambda: asyncio.sleep(0), again, say])
    *items, reply = await streamed(model)
    assert items == [again, ThoughtDelta("Hm"), TextDelta("Two "), TextDelta("words")]
    assert [call.arguments for call in reply.calls] == ['{"path": "a"}', "{raw"]
    assert (ran, (await reply_of(model)).text, len(model.requests)) == ([1], "Done.", 2)


async def test_a_function_answers_and_an_unknown_name_fails():
    models = ScriptedModels(ScriptedModel("echo", lambda messages: ScriptedAnswer(messages[-1]["content"])))
    assert (await reply_of(models.get("echo"))).text == "Hello"
    assert (await failure_of(models.get("other")))[0].fault == "model"
