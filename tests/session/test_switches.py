import pytest

from oxide_tui.errors import Refused, UsageError
from oxide_tui.session.commands import switches
from tests.support.session import EARLY, LATE, UTIL


async def say(chat, words):
    return await (chat.do("commit_turns") if words == "now" else switches.run(chat.workspace, words.split()))


async def test_a_switch_beats_the_flag_and_lasts_but_a_toggle_does_not(open_chat):
    chat = open_chat(commit__auto=True)
    await say(chat, "off")
    assert (await chat.turn(UTIL)).outcome.status == "uncommitted"
    switches.toggle_for_session(chat.workspace)
    assert (await chat.turn(EARLY)).outcome.status == "committed"
    assert "off (this repository's switch)" in await say(open_chat(), "status")
    assert (await say(chat, "now")).status == "committed"
    assert (await say(chat, "now")).status == "nothing"


async def test_auto_push_warns_waits_for_auto_commit_and_pushes(repo, chat):
    remote = repo.add_remote()
    await say(chat, "off")
    said = await say(chat, "push on")
    assert switches.PUSH_WARNING in said and "waits while auto-commit is off" in said
    await chat.turn(UTIL)
    assert not (await say(chat, "now")).pushed
    await say(chat, "on")
    assert (await chat.turn(EARLY)).outcome.pushed and remote.head() == repo.head()
    remote.hook("pre-receive", "echo closed today; exit 1", folder="hooks")
    outcome = (await chat.turn(LATE)).outcome
    assert outcome.commit == repo.head() and "closed today" in outcome.push_error
    events = [entry.event for entry in await chat.git.audit_log()]
    assert events == ["skip", "commit", "commit", "push", "commit", "failure"]
    assert "failure" in await say(chat, "log 1") and "skip" not in await say(chat, "log 1")


async def test_the_allow_list_applies_at_once_even_from_another_process(repo, chat, open_chat):
    other = open_chat()
    outcome = (await chat.turn(UTIL, lambda: say(other, "add /no/such place"))).outcome
    assert outcome.status == "stopped" and "allow-list" in outcome.reason
    assert "Warning" not in await say(chat, "add .")
    assert (await chat.turn(EARLY)).outcome.status == "committed"
    assert "the last one" not in await say(chat, f"remove {repo.path}")
    assert "the last one" in await say(chat, "remove /no/such place")
    with pytest.raises(Refused, match="not on the allow-list"):
        await say(chat, "remove .")


async def test_doubtful_roots_are_saved_with_a_warning(chat, home, monkeypatch):
    assert "not a git repository" in await say(chat, "add ~")
    assert "no such folder" in await say(chat, "add ~no-such-user")
    assert len(chat.config.settings.commit.roots) == 2
    monkeypatch.setenv("OXIDE_AUTO_COMMIT_PATHS", "/one:/two")
    assert "OXIDE_AUTO_COMMIT_PATHS overrides" in await say(chat, "add .")
    assert chat.config.settings.commit.roots == ("/one", "/two")


async def test_wrong_words_and_no_repository(open_chat, home):
    chat = open_chat(folder=home)
    with pytest.raises(UsageError, match="Did you mean `push on`"):
        await say(chat, "psh on")
    with pytest.raises(Refused, match="git init"):
        await say(chat, "on")
    assert all("git init" in switch.disabled for switch in switches.switches(chat.workspace))
