import pytest

from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from tests.support.session import UTIL, editing, running, said_to


@pytest.mark.parametrize(
    ("sandbox", "asked"), [(True, ["network", "unsandboxed"]), (False, ["network"])], ids=["sandbox", "none"]
)
async def test_allowing_commands_never_loosens_the_sandbox(open_chat, sandbox, asked):
    chat = open_chat(commands__allow=True, sandbox__enabled=sandbox)
    chat.answers = [ApprovalAnswer("no")] * 2
    for kind in ("command", "action", "network", "unsandboxed"):
        await chat.session.approvals.ask(ApprovalRequest(kind, "make"))
    assert [each.kind for each in chat.asked] == asked


async def test_leave_for_the_session_covers_other_words_only_in_the_sandbox(chat):
    chat.answers = [ApprovalAnswer("session")] * 3
    for kind in ("command", "network"):
        for words in ("make", "make", "curl"):
            await chat.session.approvals.ask(ApprovalRequest(kind, words))
    assert [f"{each.kind} {each.subject}" for each in chat.asked] == [
        "command make",
        "network make",
        "network curl",
    ]


async def test_a_command_runs_only_with_leave_and_a_reason_reaches_the_model(repo, open_chat):
    chat = open_chat(sandbox__enabled=False)
    chat.answers = [ApprovalAnswer("no", "Not on Fridays."), ApprovalAnswer("once")]
    await chat.turn(running("touch denied"), running("touch allowed"))
    assert repo.changed_in() == {"allowed"} and "Not on Fridays." in said_to(chat.models.main)


async def test_always_stores_its_rule_for_later_sessions_and_not_in_the_worktree(repo, open_chat):
    chat = open_chat(sandbox__enabled=False)
    chat.answers = [ApprovalAnswer("always")]
    await chat.turn(running("touch a.txt"), running("touch b.txt"))
    later = open_chat(sandbox__enabled=False)
    later.answers = [ApprovalAnswer("no")]
    await later.turn(running("touch c.txt"), running("touch d.txt; mkdir e"))
    assert later.config.settings.permissions.allow == ("run_command(touch *)",)
    assert [each.rules for each in later.asked] == [("run_command(mkdir e *)",)]
    assert repo.changed_in() == {"c.txt"} and not repo.status()


async def test_deny_beats_ask_which_beats_allowed_commands_and_a_repository_only_tightens(repo, open_chat):
    rules = 'allow = ["run_command"]\nask = ["run_command(touch *)"]\ndeny = ["run_command(touch b)"]'
    repo.write(".oxide.toml", f"[permissions]\n{rules}\n")
    chat = open_chat(sandbox__enabled=False, commands__allow=True, permissions__deny=["bash(rm *)"])
    chat.answers = [ApprovalAnswer("once")]
    await chat.turn(running("touch a"), running("touch b"), editing(".oxide.toml", "deny", "#"))
    assert [(each.subject, each.repeatable) for each in chat.asked] == [("touch a", False)]
    assert repo.changed_in() == {"a"} and not chat.config.settings.permissions.allow
    assert "bash(rm *) names no tool" in chat.notices


async def test_the_weak_model_is_not_shown_a_denied_file(repo, open_chat):
    repo.replace("poem.txt", "verse 03", "a private line")
    chat = open_chat(commit__dirty="all", permissions__deny=["read(poem.txt)"])
    assert (await chat.turn(UTIL)).outcome.dirty_commit
    assert "size = 2" in str(chat.models.weak.requests) and "private" not in str(chat.models.weak.requests)
