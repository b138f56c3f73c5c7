import pytest

from oxide_tui.agent.built_in.compaction import summarise, summary_messages
from oxide_tui.llm.model import ModelError, ModelReply
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel

CALL = {"id": "a", "type": "function", "function": {"name": "read_file", "arguments": '{"path": "util.py"}'}}
LONG = [{"role": "user", "content": f"wish-{number} " + "word " * 200} for number in range(20)]


def heard(model):
    return [messages[-1]["content"] for messages, _ in model.requests]


async def test_the_model_sees_plain_text_and_its_reasoning_is_dropped():
    model = ScriptedModel("scripted", [ScriptedAnswer("<think>hm</think>\nThe notes.")])
    messages = [
        {"role": "user", "content": "Rename size."},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "a", "content": "x" * 50_000},
    ]
    summary, usage = await summarise(model, messages)
    [request] = heard(model)
    assert summary == "The notes." and usage.input_tokens > 0
    assert "Rename size." in request and "util.py" in request and len(request) < 3000


async def test_more_than_fits_is_folded_in_piece_by_piece():
    model = ScriptedModel(
        "scripted", [ScriptedAnswer(f"notes {number}") for number in range(9)], context=4000
    )
    summary, _ = await summarise(model, LONG)
    first, second, third = heard(model)
    assert "wish-0 " in first and "notes 0" in second and "wish-19" in third and summary == "notes 2"


@pytest.mark.parametrize("fault", ["context", "oversized"])
async def test_pieces_shrink_when_the_server_takes_less_than_believed(fault):
    model = ScriptedModel("scripted", [ModelError("Full.", fault)])
    await summarise(model, LONG)
    refused, *accepted = heard(model)
    assert all(len(request) < len(refused) * 0.6 for request in accepted) and "wish-19" in accepted[-1]


@pytest.mark.parametrize(
    "script",
    [
        [ScriptedAnswer("")],
        [ModelReply({}, "Done: the", truncated=True)],
        [ModelError("No.", "key")],
        [ModelError("Full.", "context")] * 20,
    ],
)
async def test_no_summary_is_an_error(script):
    with pytest.raises(ModelError):
        await summarise(ScriptedModel("scripted", script), LONG)


def test_the_stand_in_is_a_whole_exchange():
    question, answer = summary_messages("The notes.")
    assert (question["role"], answer["role"]) == ("user", "assistant") and "The notes." in question["content"]
