import pytest

from oxide_tui.agent.protocol import Answer, Approval
from tests.support.session import running, said_to


@pytest.mark.parametrize(
    ("sandbox", "asked"), [(True, ["network", "unsandboxed"]), (False, ["network"])], ids=["sandbox", "none"]
)
async def test_allowing_commands_never_loosens_the_sandbox(open_chat, sandbox, asked):
    chat = open_chat(commands__allow=True, sandbox__enabled=sandbox)
    chat.answers = [Answer("no")] * 2
    for kind in ("command", "action", "network", "unsandboxed"):
        await chat.session.approvals.ask(Approval(kind, "make"))
    assert [each.kind for each in chat.asked] == asked


async def test_leave_for_the_session_covers_other_words_only_in_the_sandbox(chat):
    chat.answers = [Answer("session")] * 3
    for kind in ("command", "network"):
        for words in ("make", "make", "curl"):
            await chat.session.approvals.ask(Approval(kind, words))
    assert [f"{each.kind} {each.subject}" for each in chat.asked] == [
        "command make",
        "network make",
        "network curl",
    ]


async def test_a_command_runs_only_with_leave_and_a_reason_reaches_the_model(repo, open_chat):
    chat = open_chat(sandbox__enabled=False)
    chat.answers = [Answer("no", "Not on Fridays."), Answer("once")]
    await chat.turn(running("touch denied"), running("touch allowed"))
    assert repo.changed_in() == {"allowed"} and "Not on Fridays." in said_to(chat.models.main)
