import os
import re

import pytest

from oxide_tui.agent.sandbox import sandbox_problem
from oxide_tui.git.types.patch import OfTurn
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.session import EARLY, LATE, running, said_to, until


def starting(command):
    return ScriptedAnswer(calls=[("run_command", {"command": command, "background": True})])


def asking(tool, **arguments):
    return ScriptedAnswer(calls=[(tool, {"id": 1, **arguments})])


@pytest.fixture
def chat(open_chat):
    return open_chat(commands__allow=True, sandbox__enabled=False, commit__auto=True)


async def test_what_no_call_explains_is_neither_committed_as_the_ais_nor_undone(repo, chat):
    ended = await chat.turn(
        starting("sleep 60"),
        lambda: repo.write("mine.txt", "mine\n"),
        running("touch made"),
        EARLY,
        lambda: repo.replace("poem.txt", "verse 20", "my line"),
        LATE,
        lambda: repo.write("last.txt", "mine\n"),
    )
    assert ended.outcome.status == "committed" and repo.changed_in() == {"made", "poem.txt"}
    assert "my line" not in repo.git("show", "HEAD")
    assert all(name in chat.notices for name in ("mine.txt", "last.txt"))
    diff = await chat.git.diff(OfTurn(ended.turn))
    assert [file.path for file in diff.files] == ["made", "poem.txt"] and "mine.txt" in diff.note
    assert "+my line" not in str(diff)
    await chat.git.undo()
    assert repo.exists("mine.txt") and repo.exists("last.txt") and not repo.exists("made")
    poem = repo.read("poem.txt")
    assert "my line" in poem and "verse 03" in poem and "verse 38" in poem


async def test_what_a_background_command_removed_comes_back_on_request(repo, chat):
    repo.write("draft.txt", "unsaved\n")
    before = repo.state()
    ended = await chat.turn(
        starting("rm draft.txt; echo gone; exit 3"),
        asking("command_output", wait=30),
        asking("stop_command", id=2),
    )
    told = said_to(chat.models.main)
    assert "gone\n[Exit status 3.]" in told and "no background command 2" in told
    assert ended.ending == "finished" and not ended.outcome.commit
    await chat.git.undo(restore_uncertain=True)
    assert repo.state() == before


async def test_an_interruption_ends_background_commands(repo, chat):
    number = repo.path / "pid"
    ended = await chat.turn(
        starting("echo $$ > pid; exec sleep 60"),
        lambda: until(lambda: number.exists() and number.read_text()),
        chat.stall,
    )
    assert ended.ending == "interrupted" and ended.files == ("pid",)
    with pytest.raises(ProcessLookupError):
        os.kill(int(number.read_text()), 0)


@pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")
async def test_a_turns_commands_share_a_network_that_holds_only_a_loopback(repo, open_chat):
    chat, where = open_chat(commands__allow=True), "readlink /proc/self/ns/net"
    await chat.turn(
        starting(f"{where}; touch up; sleep 60"),
        lambda: until(lambda: repo.exists("up")),
        running(
            f"{where}; echo devices $(grep -o '^ *[a-z0-9]*:' /proc/net/dev); grep CapEff /proc/self/status"
        ),
        asking("stop_command"),
    )
    told = said_to(chat.models.main)
    first, second = re.findall(r"net:\[\d+\]", told)
    assert first == second != os.readlink("/proc/self/ns/net")  # noqa: PTH115
    assert "[Stopped.]" in told and "CapEff:\t0000000000000000" in told
    assert re.search("devices.* lo:", told) and not re.search("devices.* (eth|en|wl)", told)
