import asyncio

import pytest

from oxide_tui.llm.model import ModelError
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel
from oxide_tui.llm.subjects import write_subject

GOOD = "feat: add a cache"


async def subject_from(*steps, **given):
    model = ScriptedModel("weak", list(steps))
    subject = await write_subject(
        model, **{"prompt": "Cache", "diff": "+x", "files": ["a"], "timeout": 60} | given
    )
    return subject, model.requests[0][0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (GOOD, GOOD),
        (f"```text\n{GOOD}\n```", GOOD),
        (f'Sure! Here is the subject: "{GOOD}".', GOOD),
        (f"**Subject:** `{GOOD}`\n\nIt explains the change.", GOOD),
        (f"<think>\nfix: maybe this\n</think>\n{GOOD}", GOOD),
        (f"fix: maybe this\n</think>{GOOD}", GOOD),
        ("\x1b[1mFeat: add a\x00 cache\u202e.", GOOD),
        ("fix(ui)!: rename `a` to `b`", "fix(ui)!: rename `a` to `b`"),
        ("feat: " + "lengthy " * 20, "feat:" + " lengthy" * 8),
        (f"<think>\n{GOOD}", None),
        ("```python\nprint(1)\n```", None),
        ("I cannot see a diff.", None),
        ("feat: ...", None),
        ("", None),
    ],
)
async def test_only_a_subject_is_taken_from_the_answer(answer, expected):
    subject, _ = await subject_from(ScriptedAnswer(answer))
    assert (subject.text, subject.usage.input_tokens > 0) == (expected, True)


async def test_instructions_replace_the_convention():
    answer = ScriptedAnswer("Here you go:\n```\nAB-12 Cache hinzufügen\n```")
    subject, (system, user) = await subject_from(answer, instructions="German, with ticket", branch="AB-12")
    assert subject.text == "AB-12 Cache hinzufügen"
    assert "German, with ticket" in system["content"]
    assert "Conventional" not in system["content"]
    assert "AB-12" in user["content"]


async def test_a_long_diff_is_cut_with_every_file_named():
    files = [f"file{number}.py" for number in range(300)]
    diff = "START" + "x" * 20_000 + "MIDDLE" + "x" * 20_000 + "END"
    _, (_, user) = await subject_from(ScriptedAnswer(GOOD), diff=diff, files=files, prompt="")
    assert all(word in user["content"] for word in ("START", "... [truncated] ...", "END", *files))
    assert not any(word in user["content"] for word in ("MIDDLE", "Request"))


@pytest.mark.parametrize("step", [ModelError("No.", "key"), ValueError(), lambda: asyncio.Event().wait()])
async def test_a_failing_or_slow_model_gives_no_subject(step):
    subject, _ = await subject_from(step, timeout=0.05)
    assert subject.text is None


async def test_no_model_gives_no_subject():
    assert (await write_subject(None, prompt="", diff="", files=[], timeout=1)).text is None
