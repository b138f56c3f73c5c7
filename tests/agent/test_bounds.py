"""What a turn may cost, and what stops one that runs away."""

import itertools
import json

import pytest
from msgspec.structs import replace

from oxide_tui.agent.built_in import conversation
from oxide_tui.agent.commands.progress_frames import ProgressFrameFilter
from oxide_tui.agent.events import Notice, ResultsDropped, Spent
from oxide_tui.config.table import LimitSettings, Settings
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import ModelError, ModelReply, TextDelta, TokenUsage, ToolCall
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.agent.test_loop import READ, calling, turn

MISS = ("read_file", {"path": "absent"})


@pytest.mark.parametrize("calls", [[MISS], [READ, MISS], [MISS] * 6], ids=["alone", "with a read", "at once"])
async def test_a_repeated_failure_is_pointed_out_after_three_and_stopped_after_five(host, calls):
    with pytest.raises(OxideError, match="read_file 5 times"):
        await turn(host, *[ScriptedAnswer(calls=calls)] * 20)
    steps = [list(each) for is_result, each in itertools.groupby(host.messages, _is_result) if is_result]
    assert ["has now failed" in step[-1]["content"] for step in steps] == [False, False, True, True, True]


def _is_result(message):
    return message["role"] == "tool"


async def test_a_failure_after_each_new_attempt_is_no_repetition(host):
    attempts = [
        ScriptedAnswer(calls=[("write_file", {"path": f"{n}.txt", "content": ""}), MISS]) for n in range(6)
    ]
    await turn(host, *attempts)
    assert host.said == "Done." and "has now failed" not in str(host.messages)


async def test_the_cost_limit_counts_helpers_and_stops_before_the_next_request(host):
    host.settings = Settings(limits=LimitSettings(cost=1))
    host.emit(Spent(TokenUsage(cost=0.5), sender="helper"))
    read = ModelReply(calling("a"), calls=(ToolCall("a", READ[0], json.dumps(READ[1])),))
    with pytest.raises(OxideError, match=r"\$1\.1, .*\$1\. .*limits\.cost"):
        await turn(host, *[replace(read, usage=TokenUsage(cost=0.3))] * 5)
    assert len(host.of(Spent)) == 3 and "price of scripted is unknown" in host.of(Notice)[0].text


async def test_a_last_reply_that_is_cut_off_leaves_the_turn_unfinished(host):
    with pytest.raises(OxideError, match="output limit"):
        await turn(host, ModelReply({"role": "assistant", "content": "Next I"}, "Next I", truncated=True))


@pytest.mark.parametrize("fault", ["endless", "refused"])
async def test_the_words_of_an_endless_or_refused_reply_are_never_sent_back(host, fault):
    with pytest.raises(ModelError):
        await turn(host, TextDelta("again and again"), ModelError("Stopped.", fault))
    assert [message["role"] for message in host.messages] == ["user"]


def test_results_that_the_model_has_not_seen_are_kept_though_the_user_spoke_after_them():
    def read(name, size):
        return [calling(name), conversation.message_of("tool", name * size, tool_call_id=name)]

    history = [*read("a", 500), *read("b", 5000), conversation.message_of("user", "And this.")]
    talk = conversation.ModelConversation(history, lambda _: None, dict)
    assert talk.make_room() and not talk.make_room() and talk.messages[3] == history[3]


async def test_old_output_is_masked_seldom_and_requests_only_grow_in_between(host, repo, monkeypatch):
    monkeypatch.setattr(conversation, "MASKED_PAST", 50_000)
    repo.write("long", "a row of plain words\n" * 200)
    model = await turn(host, *[ScriptedAnswer(calls=[("read_file", {"path": "long"})])] * 20)
    requests = [messages for messages, _ in model.requests]
    breaks = [new for old, new in itertools.pairwise(requests) if new[: len(old)] != old]
    assert len(breaks) == len(host.of(ResultsDropped)) == 2
    assert all("plain words" in messages[-1]["content"] for messages in breaks)


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    ("output", "passed"),
    [
        (b"a\n\r1%\r2%\r100%\nb", b"a\n\r100%\nb"),
        (b"1%\r2%\r3%\r100%\r", b"1%\r100%\r"),
        (b"\r1%\r100%\r\r\nb\r\n", b"\r100%\r\nb\r\n"),
    ],
)
def test_only_a_progress_bars_last_frame_is_passed_on(output, passed, size):
    frames = ProgressFrameFilter()
    pieces = [frames.feed(output[start : start + size]) for start in range(0, len(output), size)]
    assert b"".join(pieces) + frames.flush() == passed
