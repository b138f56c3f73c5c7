"""The installed program in a real terminal, by keys alone."""

import os
import pty
import signal
import subprocess
import termios

import pytest

from tests.support.programs import needs
from tests.support.providers import Answer, ProviderServer
from tests.support.tmux import OXIDE, Terminal

pytestmark = needs("tmux")
EDIT = {"path": "util.py", "old_string": "size = 1", "new_string": "size = 22"}


def leave(terminal):
    """Quit, and agree to it if some work has not quite ended."""
    terminal.press("C-q")
    terminal.until(lambda: "[ended" in (screen := terminal.screen()) or "Quit?" in screen)
    terminal.press("y")
    terminal.see("[ended 0]")


def test_a_turn_undo_redo_a_push_the_refusal_and_the_revert(repo):
    repo.add_remote()
    before = repo.state()
    command = [OXIDE, "--model", "openai/main", "--weak-model", "openai/weak"]
    with ProviderServer() as server, Terminal(command, repo.path, server.environment()) as terminal:
        server.script("main", Answer(calls=[("read_file", {"path": "util.py"}), ("edit_file", EDIT)]))
        server.defaults["weak"] = Answer("feat: grow the size")
        terminal.see("Ask for a change")
        terminal.send("Make it bigger")
        terminal.see("Edit util.py", "feat: grow the size")
        commit = repo.head()
        terminal.see("util.py +1 −1", "size = 22")
        terminal.see(f"✓ {commit[:7]}", f"◆ {commit[:7]} feat: grow the size")

        terminal.press("C-g", "u")
        terminal.see("Undo turn")
        terminal.press("Enter")
        terminal.see("Undone", "│ ❯ Make it bigger")
        assert repo.state() == before

        terminal.press("C-g", "U")
        terminal.see("Redo turn")
        terminal.press("Enter")
        terminal.lose("↶ Undone")
        terminal.until(lambda: repo.head() == commit and not repo.status())

        repo.git("push", "-q")
        terminal.press("C-g", "u")
        terminal.see("is pushed")
        assert repo.head() == commit
        terminal.press("r")
        terminal.see("Revert turn")
        terminal.press("Enter")
        terminal.until(lambda: repo.head("HEAD~") == commit)
        terminal.lose("Commit message")
        leave(terminal)
    assert (repo.read("util.py"), repo.status()) == ("size = 1\n", "")


def test_the_screen_steps_aside_for_a_command_and_for_the_editor(repo):
    repo.write("../editor", '#!/bin/sh\necho "$@" > ../edited\n')
    (repo.path / "../editor").chmod(0o755)
    repo.replace("poem.txt", "verse 20", "line twenty")
    with Terminal([OXIDE], repo.path, {"VISUAL": str(repo.path / "../editor")}, size=(80, 24)) as terminal:
        terminal.see("Welcome to oxide")
        terminal.press("Escape")
        terminal.see("No model is set.")
        terminal.send("!echo $((6 * 7)) apples; exec sleep 100")
        terminal.see("42 apples")
        terminal.press("C-c")
        terminal.see("✗ exit 130", "│ 42 apples")
        terminal.press("F2")
        terminal.see("line twenty")
        terminal.press("e")
        terminal.until(lambda: repo.exists("../edited") and "poem.txt" in repo.read("../edited"))
        terminal.see("line twenty")
        leave(terminal)
    assert repo.read("../edited").startswith("+")


def test_the_demo_takes_a_coloured_paste_as_one_prompt_and_plays_a_turn(tmp_path):
    with Terminal([OXIDE, "demo"], tmp_path, size=(80, 24)) as terminal:
        terminal.see("A demo, with a scripted model")
        terminal.paste("\x1b[31mFAILED\x1b[0m\n" + "/quit\n" * 20)
        terminal.see("❯ [Pasted #1: 21 lines]")
        terminal.press("Enter")
        terminal.see("feat: reject empty carts", "!git push", "add-discounts", "document-usage")
        leave(terminal)
        assert terminal.is_restored()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM])
def test_a_signal_ends_the_app_and_restores_the_terminal(repo, number):
    with Terminal(["sh", "-c", 'echo $$ > ../pid; exec "$0"', OXIDE], repo.path) as terminal:
        terminal.see("Welcome to oxide")
        os.kill(int(repo.read("../pid")), number)
        terminal.see(f"[ended {128 + number}]")
        assert terminal.is_restored()


def test_a_signal_to_end_waits_for_the_users_command(repo):
    with Terminal([OXIDE], repo.path) as terminal:
        terminal.see("Welcome to oxide")
        terminal.press("Escape")
        terminal.see("No model is set.")
        terminal.send("!kill $PPID; sleep 0.5")
        terminal.see("[ended 143]")
        assert terminal.is_restored()


def test_the_app_ends_when_its_terminal_goes_with_no_signal(repo):
    terminal, other_end = pty.openpty()
    termios.tcsetwinsize(other_end, (30, 120))
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    with subprocess.Popen([OXIDE], cwd=repo.path, start_new_session=True, **ends) as app:
        try:
            shown = b""
            while b"Welcome" not in shown:
                shown += os.read(terminal, 1 << 16)
            os.close(other_end)
            os.close(terminal)
            assert app.wait(60) == 128 + signal.SIGHUP
        finally:
            app.kill()


def test_keys_in_one_burst_act_in_order(repo):
    repo.replace("poem.txt", "verse 20", "line twenty")
    with Terminal([OXIDE], repo.path, size=(120, 35)) as terminal:
        terminal.see("Welcome to oxide")
        terminal.press("C-c")
        terminal.see("No model is set.", "line twenty")
        terminal.press("C-g", "Enter", "/twenty", "Escape", "c", "why?", "Enter", "Escape", "Escape", "Go on")
        terminal.see("❯ [Comment #1: ", "Go on")
