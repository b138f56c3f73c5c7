"""One suite of scenarios, on the real screen of each agent. Every one is taken back from the chat."""

import json
import time

import pytest

from oxide_tui.attach.agents import adapter_of
from tests.attach.replay import begin
from tests.real_agents.mocks import call
from tests.real_agents.screens import SCREENS
from tests.support.programs import needs
from tests.support.providers import Answer

pytestmark = [pytest.mark.real_agents, pytest.mark.timeout(600)]


def in_chat(screen, words, expected):
    """Type a command, and wait for one more `expected` on the screen. The model must hear nothing."""
    heard = len(screen.server.heard("main"))
    # In one burst of keys, OpenCode would take a `!` for the first, which starts its shell mode.
    for text in (f"{adapter_of(screen.name).typed_as} ", words):
        screen.terminal.tmux("send-keys", "-l", text)
        time.sleep(1.5)
    screen.terminal.press("Enter")
    screen.terminal.see(expected)
    time.sleep(1)
    since = screen.server.heard("main")[heard:]
    assert not any(f"oxide {words}" in json.dumps(request.body) for request in since)
    # Codex hands a subagent's waiting report to the model at any prompt, even a blocked one.
    assert not since or (screen.name == "codex" and screen.server.heard("subagent"))


def undo(screen, prompt, state, uncertain=()):
    (row,) = json.loads(screen.oxide("log", "--json"))
    assert (row["prompt"], row["agent"], row["uncertain"]) == (prompt, screen.name, [*uncertain])
    in_chat(screen, "undo", f"Undo turn {row['id']}")
    assert screen.repo.state() == state
    return row


def an_edit(screen, repo):
    before = repo.state()
    screen.prompt("Write the plan", screen.create("plan.txt", "a plan\n"))
    screen.until(lambda: "oxide is recording" in screen.terminal.screen())
    screen.finish()
    assert repo.exists("plan.txt")
    row = undo(screen, "Write the plan", before)
    assert "That was answer 1." in screen.oxide("sessions", "export", row["session"])
    assert "oxide-record" in json.dumps(screen.server.heard("main")[0].body)


def a_destructive_command(screen, repo):
    before = repo.state()
    screen.turn("Start again", screen.shell("rm draft.txt && git reset -q --hard", asks=True))
    assert not repo.exists("draft.txt") and not repo.status()
    undo(screen, "Start again", before)
    told = screen.server.heard("main")[-1].body
    assert "undid" in json.dumps(told)


def a_hand_edit(screen, repo):
    repo.write("mine.txt", "by hand\n")
    expected = repo.state()
    (repo.path / "mine.txt").unlink()
    steps = (
        screen.create("one.txt", "1\n"),
        lambda: time.sleep(2),
        lambda: repo.write("mine.txt", "by hand\n"),
    )
    screen.turn("Write two files", *steps, screen.create("two.txt", "2\n"))
    assert repo.exists("two.txt")
    undo(screen, "Write two files", expected)


def esc_in_a_command(screen, repo):
    before = repo.state()
    screen.prompt("Take your time", screen.shell("rm util.py; sleep 8"))
    screen.until(lambda: not repo.exists("util.py"))
    time.sleep(1)
    escape(screen, twice=screen.name in ("opencode", "copilot"))
    assert screen._answer not in screen.terminal.screen()
    # Copilot reports neither that its dialog was approved nor that the command was stopped.
    undo(screen, "Take your time", before, ["util.py"] * (screen.name == "copilot"))
    time.sleep(6 * (screen.name == "codex"))  # which lets the command run on


def a_denied_call(screen, repo):
    screen.prompt("Remove the poem", screen.shell("rm poem.txt", asks=True))
    screen.see_dialog()
    time.sleep(1)
    repo.replace("poem.txt", "verse 30", "verse thirty, by hand")
    time.sleep(1)
    escape(screen)
    rows = json.loads(screen.oxide("log", "--json"))
    if rows and screen.name in ("gemini", "copilot"):  # which report the dialog, and not its answer
        assert [row["uncertain"] for row in rows] == [["poem.txt"]]
        in_chat(screen, "undo", "only in part")
        rows = json.loads(screen.oxide("log", "--json"))
    assert "by hand" in repo.read("poem.txt") and rows == []


def a_subagent(screen, repo):
    before = repo.state()
    end = call("complete_task", result="Written.") if screen.name == "gemini" else Answer("Written.")
    screen.script_subagent(screen.create("delegated.txt", "by a subagent\n"), end)
    screen.turn("Delegate it", screen.delegate())
    screen.until(lambda: repo.exists("delegated.txt") and not screen.server.steps["subagent"])
    time.sleep(4)  # a subagent in the background reports back
    undo(screen, "Delegate it", before)


def typed_words_reach_no_shell(screen, repo):
    in_chat(screen, "nothing; touch made $(touch made) !`touch made` !{touch made}", "nothing was run")
    assert not repo.exists("made")


def escape(screen, twice=False):
    for _ in range(1 + twice):
        screen.terminal.press("Escape")
        time.sleep(0.25)
    screen.terminal.until(
        lambda: screen._is_at_rest(shown := screen.terminal.screen()) and screen.dialog not in shown
    )
    time.sleep(2)
    screen.terminal.press("C-u")  # some put the prompt back in the input


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(name)) for name in SCREENS])
def test_the_scenarios(name, repo):
    scenarios = [an_edit, a_destructive_command, a_hand_edit, esc_in_a_command]
    scenarios += [a_denied_call, a_subagent] * (name != "pi") + [typed_words_reach_no_shell]
    begin(repo)
    with SCREENS[name](repo) as screen:
        screen.start()
        for scenario in scenarios:
            try:
                scenario(screen, repo)
            finally:
                print(f"--- {scenario.__name__}\n{screen.terminal.screen().strip()}")
