"""An ordinary day with Claude Code and Codex on their own screens: dialogs, Esc, formatters and subagents."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support.agent_screens import SCREENS
from tests.support.programs import needs
from tests.support.providers import Answer

pytestmark = [pytest.mark.real_agents, pytest.mark.timeout(600), needs("tmux")]
RUFF = Path(sys.executable).with_name("ruff")


@pytest.fixture(params=[pytest.param(name, marks=needs(name)) for name in SCREENS])
def screen(request, repo):
    with SCREENS[request.param](repo) as screen:
        yield screen


def prompts(screen):
    return [turn["prompt"] for turn in json.loads(screen.oxide("log", "--json"))]


def save_by_hand(repo):
    repo.replace("poem.txt", "verse 20", "saved by hand")


def check_hand_edit_stays_the_users(screen, repo):
    """The turn, which wrote only report.txt, is committed and undone without the hand edit."""
    screen.until(lambda: len(repo.subjects()) > 1)
    assert repo.changed_in() == {"report.txt"}
    screen.oxide("undo")
    assert repo.subjects() == ["Start"]
    assert repo.status() == " M poem.txt"
    assert "saved by hand" in repo.read("poem.txt")


def test_undo_after_esc_brings_back_what_the_command_removed(screen, repo):
    repo.write("a.txt", "never committed\n")
    screen.start()
    screen.prompt("Tidy up", screen.shell("rm a.txt; echo half > output.txt; sleep 60"))
    screen.until(lambda: repo.exists("output.txt"))
    time.sleep(2)
    screen.interrupt()
    screen.oxide("undo")
    assert repo.status() == "?? a.txt"
    assert repo.read("a.txt") == "never committed\n"


def test_undo_after_a_dialog_and_esc_takes_back_what_the_line_does_not_name(screen, repo):
    repo.write("a.txt", "never committed\n")
    repo.write("setup", "echo half > util.py\n")
    repo.git("add", "setup")
    repo.git("branch", "idea")
    before = repo.whole_state()
    screen.start()
    screen.prompt("Tidy up", screen.shell("git branch -D idea; sh setup; git clean -fq; sleep 60", asks=True))
    screen.see_dialog()
    time.sleep(3)
    screen.until(lambda: not repo.exists("a.txt"))
    time.sleep(2)
    screen.interrupt()
    assert "done" in screen.oxide("undo") and repo.whole_state() == before


def test_what_is_saved_at_a_dialog_stays_the_users(screen, repo):
    screen.oxide("auto-commit", "on")
    screen.start()
    screen.prompt("Write a report", screen.shell("echo passed > report.txt", asks=True))
    screen.see_dialog()
    time.sleep(1)
    save_by_hand(repo)
    time.sleep(2)
    screen.finish()
    check_hand_edit_stays_the_users(screen, repo)


def test_a_denied_command_claims_nothing(screen, repo):
    screen.start()
    screen.prompt("Remove the poem", screen.shell("rm poem.txt", asks=True))
    screen.see_dialog()
    time.sleep(1)
    save_by_hand(repo)
    time.sleep(1)
    screen.interrupt()
    assert prompts(screen) == []


def test_what_is_saved_during_a_long_test_run_stays_the_users(screen, repo):
    screen.oxide("auto-commit", "on")
    screen.start()
    screen.prompt("Run the tests", screen.shell("echo began > report.txt; sleep 12; echo ok >> report.txt"))
    screen.until(lambda: repo.exists("report.txt"))
    time.sleep(6)
    save_by_hand(repo)
    screen.finish()
    check_hand_edit_stays_the_users(screen, repo)


def test_a_prompt_is_undone_with_what_the_agents_formatter_did(screen, repo):
    # ruff stands in for black or prettier, which take this long to start.
    screen.add_hook("PostToolUse", "Edit|Write", f"sleep 1; {RUFF} format --quiet --no-cache .")
    before = repo.state()
    screen.start()
    screen.turn("Add a greeting", screen.create("greet.py", "def greet( name ):\n  return 'Hi '+name\n"))
    assert repo.read("greet.py") == 'def greet(name):\n    return "Hi " + name\n'
    screen.oxide("undo")
    assert repo.state() == before


def test_a_background_subagents_work_stays_with_the_prompt_that_started_it(screen, repo):
    may_write, has_written = threading.Event(), threading.Event()
    feature = screen.create("feature.py", "feature = True\n")
    screen.script_subagent(lambda: may_write.wait(120), feature, has_written.set, Answer("It is built."))
    screen.start()
    screen.turn("Build the feature", screen.delegate())
    screen.turn("Fix the typo", screen.create("typo.txt", "fixed\n"))
    may_write.set()
    screen.until(has_written.is_set)
    time.sleep(3)  # for the subagent's end, and Claude Code's answer to that

    turns = {turn["prompt"]: turn for turn in json.loads(screen.oxide("log", "--json"))}
    assert {prompt: turn["files"] for prompt, turn in turns.items()} == {
        "Build the feature": ["feature.py"],
        "Fix the typo": ["typo.txt"],
    }
    screen.oxide("undo" if next(iter(turns)) == "Fix the typo" else "revert", turns["Fix the typo"]["id"])
    assert repo.exists("feature.py") and not repo.exists("typo.txt")


def test_git_clean_waits_until_19000_untracked_files_are_kept(screen, repo):
    files = {f"data/{number // 200}/{number}.txt": os.urandom(2000).hex() for number in range(19_000)}
    for name, content in files.items():
        repo.write(name, content)
    screen.start()
    screen.turn("Clean up", screen.shell("git clean -fdq"))
    assert not repo.exists("data")
    screen.oxide("undo")
    assert sum(repo.exists(name) and repo.read(name) == text for name, text in files.items()) == len(files)


def test_recording_goes_on_after_the_agent_prunes_a_stash(screen, repo):
    repo.write("util.py", "stashed\n")
    repo.git("stash", "-q")
    repo.write("a.txt", "never committed\n")
    screen.start()
    screen.turn("Free some space", screen.shell("git stash clear && git gc -q --prune=now", asks=True))
    assert not repo.head("stash")
    before = repo.state()
    screen.turn("Tidy up", screen.shell("rm a.txt"))
    assert not repo.exists("a.txt")
    screen.oxide("undo")
    assert repo.state() == before
